"""Weigh the witnesses and fit the noise, in one likelihood.

    q_i(z) = softmax(sum over forms of a_f s_if(z) + b(z)),  every a_f >= 0      the belief
    L_i    = sum over z of q_i(z) x product over votes of T(z, vote)

Scores that leave an item out are anti-correlated with its label wherever classes are balanced, so a
negative weight could read the label back. T is fitted together with the weights: in turns, the bias
would absorb a one-way confusion before T saw it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from labelkin.arrays import Floats, Ints, row_maxima, row_sums, softmax
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.noise_matrix import NoiseMatrix
from labelkin.detect.jury.noise_model import Known, Noise, NoiseModel
from labelkin.detect.jury.observed import Observed

# Precisions of Gaussian priors.
WEIGHT_PRECISION = 0.5  # a form of unit spread is seldom worth more than 3 nats
BIAS_PRECISION = 4.0  # a class's bias, beyond that due to its size, stays within a nat
SLOPE_PRECISION = 0.05  # the bias may follow size steeply, since noise evens sizes out

# An outcome that is partly chance, such as a sale, looks like a class that is often mislabelled. It
# leaves the belief undecided. With a wholly undecided one, each such mistake must gain this.
UNEVEN_PRICE = 0.75  # nats
# An undecided belief without noise fits the labels as well as a decided one with it. Classes are
# meant to be told apart, so the prior gives the second this many nats over a wholly undecided one.
DECIDED_NATS = 30.0


@dataclass(frozen=True)
class Sample:
    """The items that the fit sees. `prior` is the share of each class among all the labels."""

    rows: Ints
    candidates: Candidates
    observed: Observed
    prior: Floats

    def only(self, kept: Ints) -> "Sample":
        return Sample(self.rows[kept], self.candidates[kept], self.observed[kept], self.prior)

    def known(self, noise: NoiseMatrix) -> Known:
        return Known(self.observed.log_likelihood(noise, self.candidates))


@dataclass(frozen=True)
class Stack:
    """A fit. `loss` is minus its log posterior, and `misfit` minus its log likelihood."""

    weights: Floats
    bias: Floats
    noise_point: Floats
    loss: float
    misfit: float
    point: Floats

    def log_belief(self, forms: Sequence[Floats], candidates: Candidates) -> Floats:
        """Up to a constant for each item."""
        scores = np.zeros(candidates.classes.shape, np.float32)
        scores += candidates.spread(self.bias) + candidates.offset
        for weight, form in zip(self.weights, forms, strict=True):
            if weight:
                scores += weight * form
        return scores


def fit_stack(
    forms: Sequence[Floats], sample: Sample, noise: Noise, start: Stack | None = None
) -> Stack:
    """`forms` are of all the items. A fit of the same forms is a good `start`."""
    candidates, (items, places) = sample.candidates, sample.candidates.classes.shape
    flat = np.empty((len(forms), items * places), np.float32)
    for row, form in zip(flat, forms, strict=True):
        row[:] = (form[sample.rows] - row_sums(form[sample.rows]) / places).ravel()
    spread = np.sqrt(np.einsum("ij,ij->i", flat, flat) / flat.shape[1]) + 1e-6
    flat /= spread[:, None]
    sizes = np.log(sample.prior * len(sample.prior)).astype(float)
    clamp, ends = sample.observed.clamp(candidates), np.cumsum([len(forms), len(sizes), 1])
    counts = [len(forms), len(sizes), 1]
    precision = np.repeat([WEIGHT_PRECISION, BIAS_PRECISION, SLOPE_PRECISION], counts)
    centre = np.repeat([0, 0, 1], counts)
    # The search runs in units of rough standard errors, where it needs a quarter of the steps.
    information = np.concatenate([np.ones(len(forms)), sample.prior, [sizes.var() / 3]])
    scale = np.append((0.3 * items * information + 8) ** -0.5, noise.scale)

    def evaluate(point: Floats) -> tuple[float, float, Floats]:
        weights, offsets, slope, noise_point = np.split(point, ends)
        scores = (weights.astype(np.float32) @ flat).reshape(items, places)
        scores += (
            candidates.spread((slope * sizes + offsets).astype(np.float32)) + candidates.offset
        )
        belief, said = softmax(scores), noise.log_likelihood(noise_point) + clamp
        posterior, misfit = update(belief, said)
        by_score = belief - posterior
        cost, by_noise = noise.gradient(noise_point, posterior)
        if len(noise_point):  # it is there to settle the noise
            surprise, price = (
                candidates.offset - np.log(belief),
                DECIDED_NATS / np.log(len(sizes)) / items,
            )
            entropy = row_sums(belief * surprise)
            cost += price * float(entropy.sum(dtype=float))
            by_score += np.float32(price) * belief * (surprise - entropy)
        by_bias = candidates.totals(by_score)
        away = point[: ends[-1]] - centre
        gradient = np.concatenate([flat @ by_score.ravel(), by_bias, [by_bias @ sizes]])
        cost += float(precision @ away**2 / 2)
        return misfit + cost, misfit, np.append(gradient + precision * away, by_noise)

    def objective(scaled: Floats) -> tuple[float, Floats]:
        loss, _, gradient = evaluate(scaled * scale)
        return loss, gradient * scale

    even = np.repeat([2 / max(len(forms), 1), 0, 1], counts)
    first = np.append(even if start is None else start.point, noise.start)
    order = np.arange(len(first))
    least = np.where(order < len(forms), 0, -np.inf)
    bounds = Bounds(least, np.where(order == ends[-1], noise.most_rate / scale, np.inf))
    options = {"maxiter": 150, "maxcor": 20, "ftol": 1e-6}
    found = minimize(
        objective, first / scale, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    )
    best = found.x * scale
    weights, offsets, slope, noise_point = np.split(best, ends)
    bias = (slope * sizes + offsets).astype(np.float32)
    loss, misfit, _ = evaluate(best)
    return Stack(
        (weights / spread).astype(np.float32), bias, noise_point, loss, misfit, best[: ends[-1]]
    )


def update(belief: Floats, log_likelihood: Floats) -> tuple[Floats, float]:
    """Bayes' rule: the posterior, and minus the log chance of what was said."""
    peak = row_maxima(log_likelihood)
    joint = np.maximum(log_likelihood - peak, -60)
    joint = belief * np.exp(joint, out=joint)
    evidence = row_sums(joint)
    return joint / evidence, -float((np.log(evidence) + peak).sum(dtype=float))


def fit_with_noise(
    forms: Sequence[Floats], sample: Sample, one_rate: bool = False
) -> tuple[Stack, NoiseMatrix, NoiseMatrix]:
    """The fit, its noise matrix, and the matrix that best shows the pattern of the mistakes.

    Classes get their own rates and confusions only at a price: log n nats for naming one, and
    `UNEVEN_PRICE` for each mistake that the rates move between classes. The pattern, which only
    orders labels and accuses none, need not pay the second.
    """
    observed, candidates = sample.observed, sample.candidates
    model = NoiseModel(observed, candidates, sample.prior)
    even = fit_stack(forms, sample, model)
    noise = model.matrix(even.noise_point)
    scores = even.log_belief([form[sample.rows] for form in forms], candidates)
    guess = candidates.best(scores + observed.clamp(candidates))
    model = NoiseModel(observed, candidates, sample.prior, guess, one_rate)
    free = fit_stack(forms, sample, model, even)
    uneven = model.matrix(free.noise_point)
    moved = sample.prior @ np.abs(uneven.right - sample.prior @ uneven.right)
    gain = min(even.loss - free.loss, even.misfit - free.misfit) - np.log(len(sample.rows))
    belief = softmax(free.log_belief([form[sample.rows] for form in forms], candidates))
    sizes = candidates.totals(belief) / len(belief)
    undecided = (1 - belief.max(axis=1).mean()) / (1 - sizes.max() + 1e-9)
    if gain > UNEVEN_PRICE * undecided * moved * len(sample.rows):
        return free, uneven, uneven
    return even, noise, uneven if gain > 0 else noise


def indecision(stack: Stack, forms: Sequence[Floats], sample: Sample) -> float:
    """What the prior charges for how undecided this fit's belief is, in nats."""
    belief = softmax(stack.log_belief([form[sample.rows] for form in forms], sample.candidates))
    entropy = row_sums(belief * (sample.candidates.offset - np.log(belief))).mean()
    return float(DECIDED_NATS * entropy / np.log(len(sample.prior)))
