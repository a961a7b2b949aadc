"""A reviewer who is always right, for tests of the arrays alone."""

from dataclasses import replace

import numpy as np

from labelkin.sampling.certificate import most_left
from labelkin.sampling.draws import NEVER, Sample, draw
from labelkin.sampling.means import error_rate
from labelkin.sampling.planning import Planner, outlook


def unreviewed(size):
    return Sample(np.ones(size, bool), np.full(size, NEVER), np.zeros(size, bool))


def reviewed(sample, wrong, drawn=None, suspects=(), answered=slice(None)):
    """The sample after one more round."""
    ruled, draws = sample.ruled.copy(), sample.draws
    ruled[np.array(suspects, int)] = sample.next_round
    if drawn is not None:
        ruled[drawn.items[answered]], draws = drawn.round, (*draws, drawn)
    return replace(sample, ruled=ruled, wrong=wrong & (ruled != NEVER), draws=draws)


def planner(sample, scores):
    order = np.flatnonzero(sample.open)
    order = order[np.argsort(-scores[order], kind="stable")]
    return Planner(sample, outlook(sample, scores, error_rate(sample, scores)), order)


def until_certified(wrong, scores, target, rng, sheets=40, sample=None):
    """Follow the plans. Returns the sample at the end, and whether the target was met."""
    sample = sample or unreviewed(len(wrong))
    for _ in range(sheets):
        plan = (planning := planner(sample, scores)).plan(target)
        if not plan.reviews_left:
            return sample, True
        drawn = draw(sample, plan.spot_checks, rng, plan.weights, plan.horizon)
        sample = reviewed(sample, wrong, drawn, planning.order[: plan.suspects])
    return sample, most_left(sample) <= target * len(wrong)
