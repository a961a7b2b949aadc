from dataclasses import replace

import numpy as np
import pytest
from reviewing import reviewed, unreviewed

from labelkin.arrays import Sparse, one_hot
from labelkin.sampling.draws import draw
from labelkin.sampling.means import error_rate, means

RNG = np.random.default_rng(0)
CHANCES = RNG.beta(0.4, 1.6, 1500)
WRONG = RNG.random(1500) < CHANCES
GROUP = RNG.choice(3, 1500, p=[0.8, 0.17, 0.03])


def test_without_a_model_an_even_draw_gives_the_sample_mean():
    drawn = draw(unreviewed(1500), 200, np.random.default_rng(0))
    found = error_rate(reviewed(unreviewed(1500), WRONG, drawn), np.zeros(1500))
    share = WRONG[drawn.items].mean()
    assert found.mean[0] == pytest.approx(share)
    textbook = 2 * 1.645 * (share * (1 - share) / 200 * (1 - 200 / 1500)) ** 0.5
    assert found.high[0] - found.low[0] == pytest.approx(1.05 * textbook + 1 / 200, rel=0.04)


@pytest.mark.parametrize("model", [CHANCES, 1 - CHANCES, 0.1 * CHANCES], ids=["good", "bad", "low"])
def test_intervals_hold_in_groups_of_any_size_through_suspects_and_weighted_draws(model):
    members, held = Sparse(one_hot(GROUP, 3), dtype=float), []
    truth, weights = WRONG @ members / members.sum(axis=0), 1 + 3 * model**0.5
    for seed in range(150):
        sample, rng = unreviewed(1500), np.random.default_rng(seed)
        sample = reviewed(sample, WRONG, draw(sample, 40, rng))
        top = [item for item in np.argsort(-model)[:300] if sample.open[item]]
        sample = reviewed(sample, WRONG, suspects=top)
        sample = reviewed(sample, WRONG, draw(sample, 100, rng, weights))
        values = (Sparse(members * one[:, None]) for one in (model, 1.0 * WRONG))
        found = means(sample, *values, members)
        held.append((found.low <= truth) & (truth <= found.high))
    assert np.mean(held, axis=0).min() >= 0.85
    assert np.mean(held, axis=0)[0] <= 0.98


def test_a_clean_sample_leaves_room_for_errors_and_a_census_leaves_none():
    right, rng = np.zeros(1500, bool), np.random.default_rng(0)
    clean = reviewed(unreviewed(1500), right, draw(unreviewed(1500), 100, rng))
    assert 0.02 < error_rate(clean, np.zeros(1500)).high[0] < 0.035
    found = error_rate(reviewed(unreviewed(1500), WRONG, suspects=range(1500)), CHANCES)
    assert found.low[0] == found.high[0] == pytest.approx(WRONG.mean())


def test_passing_over_the_wrong_rows_widens_the_interval_to_hold_them():
    drawn = replace(draw(unreviewed(1500), 200, np.random.default_rng(0)), reached=200)
    sample = reviewed(unreviewed(1500), WRONG, drawn, answered=~WRONG[drawn.items])
    found = error_rate(sample, CHANCES)
    assert found.low[0] < 0.03 < WRONG.mean() < found.high[0]
