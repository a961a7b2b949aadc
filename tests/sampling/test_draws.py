from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from reviewing import reviewed, unreviewed

from labelkin.sampling.draws import LOST, draw

RIGHT = np.zeros(50, bool)


def test_a_weighted_draw_takes_each_order_with_its_chance():
    rng, weights = np.random.default_rng(0), np.array([1.0, 2, 3])
    seen = Counter(tuple(draw(unreviewed(3), 2, rng, weights).items) for _ in range(4000))
    for (first, second), times in seen.items():
        chance = weights[first] / 6 * weights[second] / (6 - weights[first])
        assert times / 4000 == pytest.approx(chance, abs=0.02)
    assert len(seen) == 6


def test_only_open_labels_are_drawn():
    sample = reviewed(unreviewed(50), RIGHT, suspects=range(45))
    drawn = draw(sample, 10, np.random.default_rng(0))
    assert (sorted(drawn.items), drawn.total, drawn.round) == ([45, 46, 47, 48, 49], 5, 2)


def test_gaps_are_passed_over_and_the_tail_waits():
    drawn = replace(draw(unreviewed(50), 10, np.random.default_rng(0)), reached=5)
    sample = reviewed(unreviewed(50), RIGHT, drawn, answered=[0, 1, 4])
    assert (sample.spot_checks, list(sample.passed_over)) == (3, list(drawn.items[2:4]))
    assert [next(sample.outcomes(skipped)).wrong.sum() for skipped in (False, True)] == [0, 2]


def test_stopping_at_a_row_and_drawing_anew_passes_over_it():
    first = draw(unreviewed(50), 10, np.random.default_rng(0))
    sample = reviewed(unreviewed(50), RIGHT, first, answered=slice(3))
    assert not len(sample.passed_over)
    second = draw(sample, 2, np.random.default_rng(5))
    assert list(reviewed(sample, RIGHT, second).passed_over) == [first.items[3]]


def test_a_lost_row_is_not_taken_for_the_last_item():
    drawn = draw(unreviewed(50), 3, np.random.default_rng(0))
    drawn = replace(drawn, items=np.array([3, LOST, 49]), reached=3)
    sample = reviewed(unreviewed(50), RIGHT, drawn, answered=[0, 2])
    assert list(next(sample.outcomes(skipped=True)).wrong) == [False, True, False]
