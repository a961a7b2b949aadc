from dataclasses import replace
from itertools import combinations, permutations

import numpy as np
import pytest
from reviewing import reviewed, unreviewed
from scipy.stats import hypergeom

from labelkin.sampling.betting import against_more
from labelkin.sampling.certificate import gate, most_left
from labelkin.sampling.draws import Draw, draw


def looks(wrong, order, sizes, horizon, weights=None):
    """The samples after each of some sheets of spot checks, drawn in this order."""
    sample, start = unreviewed(len(wrong)), 0
    weights = np.ones(len(wrong)) if weights is None else weights
    for size in sizes:
        items, total = np.array(order[start : start + size]), weights[sample.open].sum()
        drawn = Draw(sample.next_round, items, weights[items], total, max(horizon - start, 0))
        start += size
        yield (sample := reviewed(sample, wrong, drawn))


@pytest.mark.parametrize("horizon", [0, 8])
def test_by_enumeration_a_bound_is_ever_too_low_at_most_one_time_in_twenty(horizon):
    chances = []
    for errors in (3, 4, 9):
        places = [np.isin(range(12), some) for some in combinations(range(12), errors)]
        low = [
            any(against_more(one).most < errors for one in looks(wrong, range(12), (5, 3), horizon))
            for wrong in places
        ]
        chances.append(np.mean(low))
    assert 0.015 < max(chances) <= 0.05


@pytest.mark.parametrize("hidden", [(0, 1, 2), (0, 1, 2, 3), (1, 4, 6)])
def test_by_enumeration_weights_cannot_hide_errors(hidden):
    weights, wrong = np.array([1, 1, 1, 1, 1.5, 2, 2]), np.isin(range(7), hidden)
    too_low = every = 0
    for order in permutations(range(7), 3):
        own = weights[list(order)]
        chance = np.prod(own / (weights.sum() - own.cumsum() + own))
        (sample,) = looks(wrong, order, [3], 3, weights)
        every, too_low = (
            every + chance,
            too_low + chance * (against_more(sample).most < len(hidden)),
        )
    assert every == pytest.approx(1)
    assert too_low <= 0.05


def test_a_planned_bound_is_nearly_that_of_the_exact_test_of_fixed_size():
    wrong, ratios = np.arange(900) < 130, []
    for seed in range(8):
        drawn = draw(unreviewed(900), 150, np.random.default_rng(seed), horizon=150)
        seen = wrong[drawn.items].sum()
        exact = np.flatnonzero(hypergeom.cdf(seen, 900, np.arange(400), 150) > 0.05).max()
        most = against_more(reviewed(unreviewed(900), wrong, drawn)).most
        ratios.append((most - 6 * seen) / (exact - 6 * seen))
    assert 0.98 < np.mean(ratios) < 1.15


def test_a_draw_without_an_order_gives_one_bound_in_any_order():
    wrong, bounds = np.arange(500) < 20, set()
    for items in (np.arange(200), np.arange(200)[::-1], np.arange(200) * 7 % 200):
        sample = reviewed(unreviewed(500), wrong, Draw.unordered(1, items, 500))
        bounds.add(against_more(sample).most)
    assert len(bounds) == 1
    assert 50 < bounds.pop() < 90


def test_passed_over_rows_count_as_wrong_and_changed_labels_too():
    right, drawn = np.zeros(400, bool), draw(unreviewed(400), 100, np.random.default_rng(0))
    whole = reviewed(unreviewed(400), right, drawn)
    gaps = reviewed(unreviewed(400), right, replace(drawn, reached=100), answered=slice(0, 100, 2))
    assert most_left(whole) < 20 < 200 < most_left(gaps)
    changed = whole.open & (whole.open.cumsum() <= 30)
    assert most_left(replace(whole, changed=changed)) == most_left(whole) + 30


@pytest.mark.parametrize(("errors", "false"), [(4, "over"), (5, "under")])
def test_by_enumeration_a_gate_at_its_edge_errs_at_most_one_time_in_twenty(errors, false):
    said = []
    for some in combinations(range(12), errors):
        samples = looks(np.isin(range(12), some), range(12), (4, 2, 2), 0)
        said.append({gate(sample, 4 / 12, 0.3).outcome for sample in samples})
    assert np.mean([false in outcomes for outcomes in said]) <= 0.05
    assert any(outcomes != {"unknown"} for outcomes in said)


@pytest.mark.parametrize(("rate", "outcome"), [(0.02, "under"), (0.1, "over")])
def test_a_gate_is_mostly_settled_by_the_spot_checks_that_it_asks_for(rate, outcome):
    wrong, settled = np.arange(20_000) < rate * 20_000, []
    for seed in range(20):
        sample, rng = unreviewed(len(wrong)), np.random.default_rng(seed)
        sample = reviewed(sample, wrong, draw(sample, 30, rng))
        sample = reviewed(sample, wrong, draw(sample, gate(sample, 0.05, rate).spot_checks, rng))
        settled.append(gate(sample, 0.05, rate).outcome == outcome)
    assert np.mean(settled) >= 0.7
