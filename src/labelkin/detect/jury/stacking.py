"""Weigh the witnesses' scores s and fit the noise matrix T, in one likelihood.

    q_i(z) = softmax(sum over score matrices of a_m s_im(z) + b(z)),  every a_m >= 0     the belief
    L_i    = sum over true classes z of q_i(z) x product over votes of T(z, vote)

Scores that leave an item out are anti-correlated with its label wherever classes are balanced, so a
negative weight could read the label back. T is fitted together with the weights. If they were
fitted in turns, the bias would absorb a one-way confusion before T could see it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, minimize

from labelkin.arrays import Floats, Ints, row_sums, softmax
from labelkin.detect.jury.ballots import Ballots, update
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.noise import Known, Noise, NoiseMatrix, NoiseModel

# Precisions of Gaussian priors.
WEIGHT_PRECISION = 0.5  # scores of unit spread are seldom worth more than 3 nats
BIAS_PRECISION = 4.0  # a class's bias, beyond that due to its size, stays within a nat
SLOPE_PRECISION = 0.05  # the bias may follow size steeply, since noise evens sizes out
# The model is wrong in its details by a share of all that it explains, so it must not grow surer
# without end. When models of the noise are compared, the likelihood is tempered (Miller and Dunson,
# 2019) so that the witnesses' gain counts for at most this many nats per class.
TRUSTED_NATS = 60


@dataclass(frozen=True)
class Sample:
    """The items that a fit sees. `prior` is the share of each class among all the labels."""

    rows: Ints
    candidates: Candidates
    ballots: Ballots
    prior: Floats

    def thinned(self, cells: int) -> "Sample":
        """Every so many items, so that items times candidates come to at most `cells`."""
        kept = np.arange(0, len(self.rows), -(-self.candidates.classes.size // cells))
        return Sample(self.rows[kept], self.candidates[kept], self.ballots[kept], self.prior)

    def known(self, noise: NoiseMatrix) -> Known:
        return Known(noise.of_ballots(self.ballots, self.candidates))


@dataclass(frozen=True)
class Stack:
    """A fit of the weights. `loss` is minus its log posterior, `misfit` minus its log likelihood.

    `point` and `noise_point` are the parameters as the optimiser saw them.
    """

    weights: Floats
    bias: Floats
    loss: float
    misfit: float
    point: Floats
    noise_point: Floats

    def log_belief(self, matrices: Sequence[Floats], candidates: Candidates) -> Floats:
        """The log of q, up to a constant for each item."""
        scores = np.zeros(candidates.classes.shape, np.float32)
        scores += candidates.spread(self.bias) + candidates.offset
        for weight, matrix in zip(self.weights, matrices, strict=True):
            if weight:
                scores += weight * matrix
        return scores


@dataclass(frozen=True)
class Shape:
    """A shape of noise at its best rate, with the weights that go with it.

    `price` is minus the log prior of the shape, and `tempering` the power of the likelihood.
    """

    noise: NoiseMatrix
    stack: Stack
    price: float
    tempering: float

    @property
    def cost(self) -> float:
        return self.tempering * self.stack.misfit + self.price


class Stacker:
    """Fits weights for these score matrices, of all the items, under any model of the noise."""

    def __init__(self, matrices: Sequence[Floats], sample: Sample) -> None:
        self.sample, self.shape = sample, sample.candidates.classes.shape
        self.flat = np.empty((len(matrices), sample.candidates.classes.size), np.float32)
        for row, matrix in zip(self.flat, matrices, strict=True):
            row[:] = (matrix[sample.rows] - row_sums(matrix[sample.rows]) / self.shape[1]).ravel()
        squares = np.einsum("ij,ij->i", self.flat, self.flat)
        self.spread = np.sqrt(squares / self.flat.shape[1]) + 1e-6
        self.flat /= self.spread[:, None]
        self.sizes = np.log(sample.prior * len(sample.prior)).astype(float)
        self.counts = [len(matrices), len(self.sizes), 1]  # weights, biases, and the slope
        self.clamp = sample.ballots.clamp(sample.candidates)

    def belief(self, point: Floats) -> Floats:
        """The belief q of the sample's items."""
        candidates = self.sample.candidates
        scores = (point[: self.counts[0]].astype(np.float32) @ self.flat).reshape(self.shape)
        scores += candidates.spread(self._bias(point)) + candidates.offset
        return softmax(scores)

    def fit(self, noise: Noise, start: Stack | None = None) -> Stack:
        """An earlier fit of the same matrices is a good `start`."""
        counts, size = self.counts, sum(self.counts)
        precision = np.repeat([WEIGHT_PRECISION, BIAS_PRECISION, SLOPE_PRECISION], counts)
        centre = np.repeat([0, 0, 1], counts)

        def evaluate(both: Floats) -> tuple[float, Floats, float]:
            point, noise_point = both[:size], both[size:]
            belief = self.belief(point)
            posterior, misfit = update(belief, noise.log_likelihood(noise_point) + self.clamp)
            by_score = belief - posterior
            by_bias = self.sample.candidates.totals(by_score)
            gradient = np.concatenate(
                [self.flat @ by_score.ravel(), by_bias, [by_bias @ self.sizes]]
            )
            cost, by_noise = noise.gradient(noise_point, posterior)
            away = point - centre
            loss = misfit + cost + float(precision @ away**2 / 2)
            return loss, np.append(gradient + precision * away, by_noise), misfit

        # The search runs in units of rough standard errors, where it needs a quarter of the steps.
        information = np.concatenate(
            [np.ones(counts[0]), self.sample.prior, [self.sizes.var() / 3]]
        )
        scale = np.append((0.3 * self.shape[0] * information + 8) ** -0.5, noise.scale)
        even = np.repeat([2 / max(counts[0], 1), 0, 1], counts)
        first = np.append(even if start is None else start.point, noise.start)
        order = np.arange(len(first))
        least = np.where(order < counts[0], 0, -np.inf)
        most = np.where(order == size, noise.most_rate, np.inf)
        best = minimise(lambda both: evaluate(both)[:2], first, scale, least, most)
        loss, _, misfit = evaluate(best)
        weights = (best[: counts[0]] / self.spread).astype(np.float32)
        return Stack(weights, self._bias(best[:size]), loss, misfit, best[:size], best[size:])

    def fit_shapes(self, one_rate: bool = False) -> list[Shape]:
        """Fit even noise, and then noise in which classes have their own rates and confusions."""
        ballots, candidates, prior = self.sample.ballots, self.sample.candidates, self.sample.prior
        model = NoiseModel(ballots, candidates, prior)
        first = self.fit(model)
        gain = max(-float(ballots.weight @ np.log(prior[ballots.label])) - first.misfit, 0)
        tempering = 1 / (1 + gain / (TRUSTED_NATS * len(prior)))

        def shape(model: NoiseModel, fit: Stack) -> Shape:
            noise, price = model.matrix(fit.noise_point), model.price(fit.noise_point)
            return Shape(noise, fit, price, tempering)

        def uneven_after(earlier: Shape) -> Shape:
            guess = candidates.best(np.log(self.belief(earlier.stack.point)) + self.clamp)
            model = NoiseModel(ballots, candidates, prior, guess, one_rate)
            return shape(model, self.fit(model, earlier.stack))

        even = shape(model, first)
        uneven = uneven_after(even)
        # The guesses decide which pairs of classes may be confused. A fit of even noise has learnt
        # some real confusions as the truth, so if the noise is uneven, the pairs are chosen again.
        if uneven.cost < even.cost and len(prior) > 2:
            uneven = min(uneven, uneven_after(uneven), key=lambda one: one.cost)
        return [even, uneven]

    def _bias(self, point: Floats) -> Floats:
        return np.asarray(point[-1] * self.sizes + point[self.counts[0] : -1], np.float32)


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    scale: Floats,
    least: Floats | float = -np.inf,
    most: Floats | float = np.inf,
) -> Floats:
    """Minimise by L-BFGS, in units of `scale`. The objective gives its value and its gradient.

    A search that runs out of steps, or whose line search fails on rounding errors, is started again
    from where it ended. It has converged once a fresh start gains under a tenth of a nat.

    Raises:
        ArithmeticError: If it does not converge. Scores from such a fit could not be trusted.
    """

    def scaled(point: Floats) -> tuple[float, Floats]:
        value, gradient = objective(point * scale)
        return value, gradient * scale

    point, value, bounds = start / scale, np.inf, Bounds(least / scale, most / scale)
    options = {"maxiter": 150, "maxcor": 20, "ftol": 1e-6}
    for _ in range(10):
        found = minimize(scaled, point, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        if np.isfinite(found.fun) and (found.success or value - found.fun < 0.1):
            return np.asarray(found.x * scale)
        point, value = found.x, found.fun
    raise ArithmeticError(f"The jury's fit did not converge: {found.message}")
