"""Step 2: average over rates and shapes of noise, and weigh the witnesses under that average.

Labels that the witnesses predict badly may be noisy, or the items may be hard. The likelihood
rules out high rates sharply, since no label can then be more predictable than the noise allows. It
is often almost flat below that edge, so its maximum leaps about when a few labels change. The
posterior mean moves smoothly instead.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from labelkin.arrays import Floats, in_threads, row_sums
from labelkin.detect.jury.ballots import update
from labelkin.detect.jury.crossfit import Evidence
from labelkin.detect.jury.noise import NoiseMatrix, highest_rate
from labelkin.detect.jury.stacking import Sample, Shape, Stack, Stacker

CELLS = 60_000  # items times candidates in these fits: plenty for a rate and a few dozen weights
CLASS_ITEMS = 100  # but at least this many items a class, or its confusions would not show
RATES = 7  # rates are fitted for each shape, then four more near the best
HOPELESS = 30  # nats behind the best, beyond which no prior can bring a model back
# Classes are meant to be told apart. So of the rates that fit alike, the prior favours the highest,
# under which the belief is most decided. Its log rises by `TILT` from flawless to random labels,
# but it falls again past `WORST_RATE`, which few labellers exceed.
TILT, WORST_RATE = 16.0, 0.4
DECIDED = 7.0  # nats that the prior gives a wholly decided belief over a wholly undecided one


@dataclass(frozen=True)
class Fit:
    """What the witnesses say together, and how the labels err.

    Attributes:
        log_belief: The log of q, items by candidates, from all the witnesses.
        log_looks: The same from the low-variance witnesses alone: what each item looks like.
        noise: The posterior mean of the noise matrix.
        pattern: The uneven noise that fits best. It shows which classes are taken for which.
        strength: The share of the uncertainty about the labels that the witnesses remove.
        beyond_luck: How surely they predict the labels better than luck could, from 0 to 1.
    """

    log_belief: Floats
    log_looks: Floats
    noise: NoiseMatrix
    pattern: NoiseMatrix
    strength: float
    beyond_luck: float


def fit(evidence: Evidence) -> Fit:
    every, sample = evidence.first + evidence.second, evidence.sample
    cells = max(CELLS, CLASS_ITEMS * len(sample.prior) * sample.candidates.classes.shape[1])
    stacker = Stacker(every.without_log_probabilities().matrices, sample.thinned(cells))
    shapes = stacker.fit_shapes()
    noise = _mean_noise(stacker, shapes)
    simple, known = evidence.first.only(lambda one: one.low_variance).matrices, sample.known(noise)
    groups = [every.matrices, simple, []]
    full, plain, blind = in_threads(lambda group: Stacker(group, sample).fit(known), groups)
    log_belief = full.log_belief(every.matrices, evidence.candidates)
    log_looks = plain.log_belief(simple, evidence.candidates) if simple else log_belief
    gain = max(blind.misfit - full.misfit, 0)
    strength = gain / (blind.misfit - known.least_misfit + 1e-6)
    # On labels that were drawn at random, nine fits in ten gain less than `luck`. A gain counts for
    # nothing up to there, and in full from twice as much.
    luck = 3 + len(every.matrices) / 4
    beyond_luck = float(np.clip(gain / luck - 1, 0, 1))
    return Fit(log_belief, log_looks, noise, shapes[-1].noise, strength, beyond_luck)


def _mean_noise(stacker: Stacker, shapes: list[Shape]) -> NoiseMatrix:
    """The posterior mean of the noise matrix, over these shapes and all rates."""
    shapes = [one for one in shapes if one.cost < min(one.cost for one in shapes) + HOPELESS]
    rates, log_weights = np.stack(in_threads(lambda one: _profile(stacker, one), shapes), axis=1)
    return NoiseMatrix.mean([one.noise for one in shapes], stacker.sample.prior, rates, log_weights)


def _profile(stacker: Stacker, shape: Shape) -> Floats:
    """Two rows: many rates, and the log posterior of this shape at each."""
    sample, stack, classes = stacker.sample, shape.stack, len(stacker.sample.prior)
    costs: dict[float, float] = {}

    def add(angle: float, start: Stack) -> Stack:
        known = sample.known(shape.noise.at_rate(sample.prior, np.sin(angle) ** 2))
        stack = stacker.fit(known, start)
        prior = _implausibility(stacker.belief(stack.point), known.known, sample)
        prior += _rate_cost(np.sin(angle) ** 2, classes)
        costs[angle] = shape.tempering * stack.loss + prior
        return stack

    # A binomial likelihood has the same curvature at every angle, where rate = sin(angle)^2.
    angles, step = np.linspace(0.05, np.arcsin(highest_rate(classes) ** 0.5), RATES, retstep=True)
    stacks: dict[float, Stack] = {}
    for angle in angles:
        stack = stacks[angle] = add(angle, stack)
        if len(costs) > 2 and costs[angle] > min(costs.values()) + HOPELESS:
            break
    # The edge is sharp on large data, so look more closely on both sides of the best rate.
    for distance in (step / 2, step / 4):
        best = min(costs, key=costs.__getitem__)
        for angle in (best - distance, best + distance):
            if angles[0] < angle < angles[-1]:
                stacks[angle] = add(angle, stacks[best])
    tried = sorted(costs)
    fine = np.linspace(tried[0], tried[-1], 200)
    cost = PchipInterpolator(tried, [costs[angle] for angle in tried])(fine) + shape.price
    return np.array([np.sin(fine) ** 2, np.log(fine[1] - fine[0]) - cost])


def _rate_cost(rate: float, classes: int) -> float:
    """Minus the log prior of the rate of noise."""
    return TILT * abs(rate - WORST_RATE) / (1 - 1 / classes)


def _implausibility(belief: Floats, log_likelihood: Floats, sample: Sample) -> float:
    """Minus the log prior of what a fit implies.

    The belief should be decided. And no label should be wrong nearly every time it is given,
    however rare it is: each one's share of right uses has the prior Beta(3, 1).
    """
    ballots, candidates, classes = sample.ballots, sample.candidates, len(sample.prior)
    entropy = row_sums(belief * (candidates.offset - np.log(belief))).mean() / np.log(classes)
    posterior = update(belief, log_likelihood)[0][ballots.item]
    right = row_sums(posterior * (candidates.classes[ballots.item] == ballots.label[:, None]))[:, 0]
    uses = np.bincount(ballots.label, minlength=classes)
    by_label = (np.bincount(ballots.label, right, classes) + 1) / (uses + 1)
    return float(DECIDED * entropy - 2 * np.log(by_label).mean())
