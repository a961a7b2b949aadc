"""The noise matrix T(z, y): the chance that an item of class z is given the label y.

    T(z, z) = 1 - r(z)                     logit r(z) = rate + d(z)
    T(z, y) = r(z) s(y) exp u(z, y) / Z    s = the classes' shares, to the power `lean`

With d = u = 0, every class is mislabelled equally often, and to any other. Both have heavy-tailed
priors, which flatten small differences and leave a real confusion whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit, logit

from labelkin.arrays import Floats, Ints, Sparse, entries, one_hot, softmax
from labelkin.detect.jury.ballots import Ballots
from labelkin.detect.jury.candidates import Candidates

# A weak prior that steadies a single fit: 10%, and from 2% to 37% nine times in ten.
USUAL_RATE, RATE_SPREAD = 0.1, 1.0
LEAN_SPREAD = 0.5  # round a half: between any class alike (0) and common classes first (1)
CLASS_PRIOR = 0.1, 4.0  # the scale and the degrees of freedom of Student's t, for d
PAIR_PRIOR = 0.3, 1.0  # the same for u
FEWEST_CONFUSED = 3  # votes, for a pair of classes to have a u of its own


def highest_rate(classes: int) -> float:
    """Labels as bad as chance would turn the witnesses' weights round, so rates stay below that."""
    return 0.93 * (1 - 1 / classes)


@dataclass(frozen=True)
class NoiseMatrix:
    """A noise matrix whose size follows the number of classes, and not its square.

    T(z, z) = right(z), and elsewhere T(z, y) = spread(z) share(y) + confused(z, y).
    """

    right: Floats
    spread: Floats
    share: Floats
    confused: Sparse

    @classmethod
    def mean(
        cls, shapes: Sequence["NoiseMatrix"], prior: Floats, rates: Floats, log_weights: Floats
    ) -> "NoiseMatrix":
        """The posterior mean over some shapes of noise, each at many rates.

        `rates` and `log_weights` have a row for each shape. The mean is exact on the diagonal and
        for the `confused` pairs. The rest of each row is spread by the mean of the shapes' `share`.
        """
        weights = softmax(log_weights.ravel()).reshape(log_weights.shape)
        totals = weights.sum(axis=1)
        means = (weights * rates).sum(axis=1) / totals
        at_mean = [shape.at_rate(prior, rate) for shape, rate in zip(shapes, means, strict=True)]
        right, share = (
            totals @ [one.right for one in at_mean],
            totals @ [one.share for one in at_mean],
        )
        true, said = reduce(add, (abs(one.confused) for one in at_mean)).nonzero()
        paired = totals @ [one.at(true, said) for one in at_mean]
        classes = len(right)
        rest = 1 - right - np.bincount(true, paired, classes)
        others = 1 - share - np.bincount(true, share[said], classes)
        spread = np.maximum(rest, 0) / np.maximum(others, 1e-9)
        more = paired - spread[true] * share[said]
        return cls(right, spread, share, Sparse((more, (true, said)), (classes, classes)))

    def at(self, true: Ints, said: Ints) -> Floats:
        wrong = self.spread[true] * self.share[said] + entries(self.confused, true, said)
        return np.where(true == said, self.right[true], wrong)

    def whole(self) -> Floats:
        every = np.arange(len(self.right))
        return self.at(every[:, None], every)

    def of_labels(self, labels: Ints, candidates: Candidates) -> Floats:
        """The chance of each item's label, under each of its candidates."""
        if candidates.complete:
            return self.whole().T.astype(np.float32)[labels]
        return self.at(candidates.classes, labels[:, None]).astype(np.float32)

    def of_ballots(self, ballots: Ballots, candidates: Candidates) -> Floats:
        """The log chance of each item's votes under each candidate, if all voters err like this."""
        return ballots.log_chance(self.of_labels(ballots.label, candidates[ballots.item]))

    def rate(self, prior: Floats) -> float:
        return float(1 - prior @ self.right)

    def at_rate(self, prior: Floats, rate: float) -> "NoiseMatrix":
        """The same pattern of mistakes, with their odds scaled to those of `rate`."""
        factor = np.exp(logit(rate) - logit(np.clip(self.rate(prior), 1e-9, 1 - 1e-9)))
        total = self.right + factor * (1 - self.right)
        return self.scaled(self.right / total, factor / total)

    def scaled(self, right: Floats, factors: Floats) -> "NoiseMatrix":
        """With another diagonal, and the rest of each row times its factor."""
        confused = Sparse(self.confused.multiply(factors[:, None]))
        return NoiseMatrix(right, self.spread * factors, self.share, confused)


class Noise(Protocol):
    """The part of the likelihood that says how votes follow from true classes."""

    start: Floats
    most_rate: float  # the bound on the first parameter, if there is one
    scale: Floats  # of each parameter's standard error, roughly: it conditions the search

    def log_likelihood(self, point: Floats) -> Floats:
        """Of each item's votes, by candidate."""
        ...

    def gradient(self, point: Floats, posterior: Floats) -> tuple[float, Floats]:
        """Minus the log prior, and the gradient of that less the log likelihood."""
        ...


class Known:
    """Noise with nothing left to fit."""

    def __init__(self, log_likelihood: Floats) -> None:
        self.known, self.most_rate = log_likelihood, np.inf
        self.start: Floats = np.zeros(0)
        self.scale: Floats = np.zeros(0)
        self.least_misfit = -float(log_likelihood.max(axis=1).sum(dtype=float))  # by any belief

    def log_likelihood(self, point: Floats) -> Floats:
        return self.known

    def gradient(self, point: Floats, posterior: Floats) -> tuple[float, Floats]:
        return 0, point


class _Terms(NamedTuple):
    rates: Floats  # r
    shares: Floats  # s
    boosts: Floats  # exp u
    totals: Floats  # Z


class NoiseModel:
    """The parameters are the rate and the lean; then, given a `guess` of each class, d and u.

    With `one_rate` there is no d.
    """

    def __init__(
        self,
        ballots: Ballots,
        candidates: Candidates,
        prior: Floats,
        guess: Ints | None = None,
        one_rate: bool = False,
    ) -> None:
        classes, votes = len(prior), len(ballots.item)
        self.ballots, self.sizes = ballots, np.log(prior * classes).astype(float)
        self.free, rate = guess is not None and not one_rate, 2 * USUAL_RATE
        self.most_rate = float(logit(highest_rate(classes)))
        seen = expected = np.zeros(0)
        self.true = self.said = np.zeros(0, int)
        if guess is not None and classes > 2:
            counts = (
                one_hot(guess[ballots.item], classes).T @ one_hot(ballots.label, classes)
            ).tocoo()
            off = counts.row != counts.col
            kept = off & (counts.data >= FEWEST_CONFUSED)
            self.true, self.said, seen = counts.row[kept], counts.col[kept], counts.data[kept]
            expected = (
                counts.data[off].sum() * prior[self.true] * prior[self.said] / (1 - prior @ prior)
            )

        # The cells of T that the likelihood touches; among many classes, those are few.
        self.cell, self.rows, self.columns = candidates[ballots.item].pairs(ballots.label)
        cells = self.rows * classes + self.columns
        self.pair = np.full(len(cells), len(seen))
        self.pair[np.searchsorted(cells, self.true.astype(int) * classes + self.said)] = np.arange(
            len(seen)
        )

        # The search starts where the guesses point, since heavy tails make 0 a local optimum.
        by_class = uneven = prior[:0]
        if guess is not None:
            guessed = guess[ballots.item]
            missed = np.bincount(guessed, guessed != ballots.label, classes) + 1
            odds = logit(missed / (np.bincount(guessed, minlength=classes) + 2 + classes))
            if self.free:
                by_class, uneven = prior, odds - np.median(odds)
            rate = min(rate, expit(np.median(odds)))
        boosts = np.log(np.maximum((seen + 1) / (expected + 1), 1))
        self.start = np.concatenate([[logit(rate), 0.5], uneven, boosts])
        overall = [votes / 20 + 1, votes / 20 * self.sizes.var() + 4]
        self.scale = np.concatenate([overall, votes / 20 * by_class + 8, seen / 5 + 2]) ** -0.5

    def matrix(self, point: Floats) -> NoiseMatrix:
        rates, shares, boosts, totals = self._terms(point)
        more = (rates / totals)[self.true] * shares[self.said] * (boosts - 1)
        confused = Sparse((more, (self.true, self.said)), (len(rates), len(rates)))
        return NoiseMatrix(1 - rates, rates / totals, shares, confused)

    def log_likelihood(self, point: Floats) -> Floats:
        rates, shares, boosts, totals = self._terms(point)
        wrong = (rates / totals)[self.rows] * shares[self.columns] * np.append(boosts, 1)[self.pair]
        chances = np.where(self.rows == self.columns, 1 - rates[self.rows], wrong)
        logs = np.log(chances + 1e-30).astype(np.float32)
        return np.asarray(self.ballots.owners @ logs[self.cell])

    def gradient(self, point: Floats, posterior: Floats) -> tuple[float, Floats]:
        rates, shares, boosts, totals = self._terms(point)
        classes, (d, u) = len(rates), self._departures(point)
        by_vote = self.ballots.owners.T @ posterior
        counts = np.bincount(self.cell.ravel(), by_vote.ravel(), len(self.rows))
        wrong = counts * (self.rows != self.columns)
        mistakes = np.bincount(self.rows, wrong, classes)
        by_rates = rates * np.bincount(self.rows, counts, classes) - mistakes
        pull = mistakes / totals
        paired = pull[self.true] * shares[self.said]
        by_u = paired * boosts - np.bincount(self.pair, wrong, len(u) + 1)[:-1]
        by_shares = shares * (pull.sum() - pull) - np.bincount(self.columns, wrong, classes)
        by_shares += np.bincount(self.said, paired * (boosts - 1), classes)

        spreads = np.array([RATE_SPREAD, LEAN_SPREAD])
        away = (point[:2] - [logit(USUAL_RATE), 0.5]) / spreads
        (d_cost, d_slope), (u_cost, u_slope) = _student(d, *CLASS_PRIOR), _student(u, *PAIR_PRIOR)
        overall = np.array([by_rates.sum(), by_shares @ self.sizes]) + away / spreads
        gradient = np.concatenate([overall, by_rates[: len(d)] + d_slope, by_u + u_slope])
        return float(away @ away / 2 + d_cost + u_cost), gradient

    def price(self, point: Floats) -> float:
        """The nats by which this shape must fit better than even noise to be as likely.

        It is a third of minus the log prior of d and u. That prior is narrow so as to flatten small
        differences within a fit. In full, it would hide a real one-way confusion.
        """
        d, u = self._departures(point)
        return (_student(d, *CLASS_PRIOR)[0] + _student(u, *PAIR_PRIOR)[0]) / 3

    def _departures(self, point: Floats) -> tuple[Floats, Floats]:
        """d and u."""
        end = len(point) - len(self.true)
        return point[2:end], point[end:]

    def _terms(self, point: Floats) -> _Terms:
        (rate, lean), (d, u) = point[:2], self._departures(point)
        rates = expit(rate + (d if self.free else 0 * self.sizes))
        shares, boosts = softmax(lean * self.sizes), np.exp(np.minimum(u, 30))
        extra = np.bincount(self.true, shares[self.said] * (boosts - 1), len(shares))
        return _Terms(rates, shares, boosts, np.maximum(1 - shares + extra, 1e-12))


def _student(values: Floats, scale: float, freedom: float) -> tuple[float, Floats]:
    """Minus the log density of Student's t, up to a constant, and its slope."""
    width = freedom * scale**2
    cost = (freedom + 1) / 2 * np.log1p(values**2 / width).sum()
    return float(cost), (freedom + 1) * values / (width + values**2)
