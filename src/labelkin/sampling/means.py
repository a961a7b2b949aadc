"""Intervals for any mean over the items: an error rate, a class's share, a model's accuracy.

Each is a model's mean, corrected by the model's mean error on the spot checks. Survey sampling
calls that the difference estimator, and machine learning prediction-powered inference. A good
model narrows the interval and a poor one widens it; neither biases it, provided that the model
predicted each spot check without seeing its verdict. Reviewed items are known exactly.

Unlike a certificate, these intervals are approximate, and are meant for one look.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from labelkin.arrays import TINY, Floats, Ints, Mask, Sparse
from labelkin.sampling.draws import LOST, NEVER, Sample

LEVEL = 0.9
# A model that learnt from the other spot checks errs a little alike on all of them. On real sets
# that made an error rate vary about 5% more than with a model that had learnt from other reviews.
LEARNT = 1.05
Z = float(ndtri((1 + LEVEL) / 2))


@dataclass(frozen=True)
class Means:
    """For each group: its number of members, the estimate of their mean, and an interval."""

    size: Floats
    mean: Floats
    low: Floats
    high: Floats


def means(
    sample: Sample,
    predicted: Sparse,
    observed: Sparse,
    members: Sparse | None = None,
    level: float = LEVEL,
) -> Means:
    """The mean of a value from 0 to 1 over the labelled items, for several groups at once.

    Args:
        sample: The reviews and the draws.
        predicted: Items by groups: the model's guess at the value, made without the verdict.
        observed: The value itself. Only the rows of items that were ruled on are read.
        members: 1 where an item belongs to a group. Without it, the values are shares of the
            whole, which is what the groups divide between them.
        level: How often the interval should hold the mean.
    """
    groups = predicted.shape[1]

    def count(weights: Floats | Mask) -> Floats:
        return weights @ members if members is not None else np.full(groups, weights.sum(), float)

    changed = np.zeros_like(sample.labelled) if sample.changed is None else sample.changed
    covered, ruled = sample.labelled & ~changed, sample.ruled != NEVER
    everyone = covered | changed
    known, size = (everyone & ruled) @ observed, count(everyone)
    residual = observed - predicted

    items, weight, unseen, inside = _design(sample)
    outside = (1 - inside) * ruled
    answered = sample.answered(items)
    weight = weight * (covered[items] | (items == LOST))
    checks = residual[items[answered]].toarray()
    among = members[items].toarray() if members is not None else np.ones((len(items), groups))
    among[items == LOST] = 1
    guesses = predicted[items[~answered]].toarray() * (items[~answered] != LOST)[:, None]
    pool = count(inside * covered)
    base = covered @ predicted + (outside * covered) @ residual + (changed & ruled) @ observed
    drawn = weight @ among
    scale = pool / np.maximum(drawn, TINY)

    def end(skipped: float) -> tuple[Floats, Floats, Floats]:
        """The total, its variance and its skew, if passed-over items have the value `skipped`."""
        errors = np.empty_like(among, float)
        errors[answered], errors[~answered] = checks, skipped * among[~answered] - guesses
        bias = weight @ errors / np.maximum(drawn, TINY)
        spread = errors - bias * among
        variance = scale**2 * ((weight**2 * unseen) @ spread**2)
        third = scale**3 * ((weight**3 * unseen * (2 * unseen - 1)) @ spread**3)
        return base + pool * bias, variance, third

    # A few spot checks may well show no error of the model at all. So the variance is that of a
    # sample with one more error in each direction, as in Agresti and Coull's interval, and those
    # two fade as real ones are seen.
    one = scale**2 * ((weight**2 * unseen) @ among) / np.maximum((weight > 0) @ among, 1)
    z, ends = float(ndtri((1 + level) / 2)), []
    for side, skipped in ((-1, 0), (1, 1)):
        total, variance, third = end(skipped)
        variance = np.maximum(variance + 8 * one**2 / np.maximum(4 * one + variance, TINY), TINY)
        shift = (2 * z**2 + 1) / 6 * third / variance  # Hall's correction for skew
        half = z * np.sqrt(variance)
        if members is not None:
            half = LEARNT * half + np.sqrt(one) / 2  # with a correction for continuity
        ends.append(total + shift + side * half)

    most, unproven = known + count(everyone & ~ruled), count(changed & ~ruled)
    modelled = known + (everyone & ~ruled) @ predicted
    # With rows passed over, the model's guess for them stands between the two extremes.
    errors = weight[answered] @ checks / np.maximum(drawn, TINY)
    centre = base + pool * errors + (changed & ~ruled) @ predicted
    blind = drawn == 0
    centre = np.clip(np.where(blind, modelled, centre), known, most)
    low = np.clip(np.where(blind, known, ends[0]), known, centre)
    high = np.clip(np.where(blind, most, ends[1] + unproven), centre, most)
    return Means(size, *(total / np.maximum(size, 1) for total in (centre, low, high)))


def _design(sample: Sample) -> tuple[Ints, Floats, Floats, Floats]:
    """The spot checks, how many items each stands for, and the chance that it had of being missed.

    Each draw gives an estimate of its own, and they are averaged by the inverse of their variances.
    The last result is, for every item, the weight of the draws whose pools held it.
    """
    inside = np.zeros(len(sample.labelled))
    pools = [sample.pool(draw.round) for draw in sample.made]
    drawn = np.array([len(draw.items) for draw in sample.made])
    sizes = np.maximum([pool.sum() for pool in pools], drawn)
    precision = drawn / (sizes * np.maximum(sizes - drawn, 0.5))
    items, weight, unseen = [np.zeros(0, int)], [np.zeros(0)], [np.zeros(0)]
    for draw, pool, size, share in zip(
        sample.made, pools, sizes, precision / max(precision.sum(), TINY), strict=True
    ):
        inside += share * pool
        # Rosén's approximation for a weighted draw. It is exact for an even one.
        missed = (1 - len(draw.items) / size) ** (draw.weights * size / draw.total)
        items.append(draw.items)
        weight.append(share / (1 - missed) * (pool[draw.items] | (draw.items == LOST)))
        unseen.append(missed)
    return np.concatenate(items), np.concatenate(weight), np.concatenate(unseen), inside


def error_rate(sample: Sample, scores: Floats) -> Means:
    """The share of wrong labels as they were given. `scores` are made without the verdicts."""
    columns = scores, sample.wrong, np.ones(len(scores))
    predicted, observed, members = (Sparse(one[:, None], dtype=float) for one in columns)
    return means(sample, predicted, observed, members)
