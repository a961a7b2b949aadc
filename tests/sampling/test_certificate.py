from dataclasses import replace

import numpy as np
import pytest
from reviewing import reviewed, unreviewed

from labelkin.sampling.certificate import lead
from labelkin.sampling.draws import draw


def labellings(first, second, neither):
    """Where the first labelling is right, and where the second is."""
    who = np.repeat([1, 2, 0], [first, second, neither])
    return who == 1, who == 2


def looks(first, second, sheets, rng):
    sample = unreviewed(len(first))
    for size in sheets:
        sample = reviewed(sample, ~first, draw(sample, size, rng))
        yield lead(sample, first, second)


def test_nothing_is_known_before_a_review():
    found = lead(unreviewed(30), *labellings(30, 0, 0))
    assert (found.estimate, found.low, found.high) == (None, -30, 30)


def test_the_lead_is_exact_once_everything_is_reviewed():
    *_, found = looks(*labellings(7, 12, 4), [10, 13], np.random.default_rng(0))
    assert (found.estimate, found.low, found.high) == (-5, -5, -5)


def test_chosen_reviews_say_nothing_of_the_other_items():
    first, second = labellings(40, 50, 10)
    found = lead(reviewed(unreviewed(100), ~first, suspects=range(40)), first, second)
    assert (found.estimate, found.low, found.high) == (None, 40 - 60, 100)


@pytest.mark.parametrize("sizes", [(60, 60, 0), (30, 30, 60), (80, 25, 15)])
def test_each_bound_holds_at_every_look(sizes):
    (first, second), rng, runs = labellings(*sizes), np.random.default_rng(1), 60
    truth, missed = sizes[0] - sizes[1], np.zeros(2)
    for _ in range(runs):
        found = list(looks(first, second, [10, 10, 20, 40], rng))
        missed += any(one.low > truth for one in found), any(one.high < truth for one in found)
    assert missed.max() <= 0.1 * runs
    assert found[-1].high - found[-1].low < 80  # the 40 unseen items alone would leave 80


def test_a_clear_lead_shows_after_one_sheet():
    (found,) = looks(*labellings(1700, 200, 100), [50], np.random.default_rng(2))
    assert 0 < found.low <= 1500 <= found.high
    assert found.estimate == pytest.approx(1500, abs=300)


def test_passing_over_the_other_side_proves_nothing():
    first, second = labellings(500, 500, 0)
    sample = unreviewed(1000)
    drawn = draw(sample, 200, np.random.default_rng(3))
    drawn = replace(drawn, reached=200)
    found = lead(reviewed(sample, ~first, drawn, answered=first[drawn.items]), first, second)
    assert found.low <= 0 <= found.high
