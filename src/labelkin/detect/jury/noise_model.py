"""The noise matrix T(z, y): the chance that an item of class z is given the label y.

    T(z, z) = 1 - r(z)                     logit r(z) = rate + d(z)
    T(z, y) = r(z) s(y) exp u(z, y) / Z    s = the classes' shares, to the power `lean`

With d = u = 0, every class is mislabelled equally often, and to any other. Both have heavy-tailed
priors, which flatten small differences and leave a real confusion whole.
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit, logit

from labelkin.arrays import Floats, Ints, Sparse, one_hot, softmax
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.noise_matrix import NoiseMatrix
from labelkin.detect.jury.observed import Observed

PRIOR_RATE = 0.1  # about what audits of public data sets find
RATE_SPREAD = 1.0  # in log odds: 2% to 37% of the labels, nine times in ten
# Witnesses imitate the noisy labels, which tilts the likelihood towards no noise by a little for
# every vote. So below its centre, the prior counts once more for each so many votes.
IMITATED_VOTES = 2_000
LEAN_SPREAD = 0.5  # round a half: between any class alike (0) and common classes first (1)
CLASS_PRIOR = 0.1, 4.0  # the scale and the degrees of freedom of Student's t, for d
PAIR_PRIOR = 0.3, 1.0  # the same for u
FEWEST_CONFUSED = 3  # votes, for a pair of classes to have a u of its own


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
        observed: Observed,
        candidates: Candidates,
        prior: Floats,
        guess: Ints | None = None,
        one_rate: bool = False,
    ) -> None:
        classes, votes = len(prior), len(observed.item)
        self.observed, self.sizes = observed, np.log(prior * classes).astype(float)
        self.free, rate = guess is not None and not one_rate, 2 * PRIOR_RATE
        # Labels worse than chance would turn a witness's weight round, and let a leak back in.
        self.most_rate = float(logit(0.95 * (1 - 1 / classes)))
        seen = expected = np.zeros(0)
        self.true = self.said = np.zeros(0, int)
        if guess is not None and classes > 2:
            counts = (
                one_hot(guess[observed.item], classes).T @ one_hot(observed.label, classes)
            ).tocoo()
            off = counts.row != counts.col
            kept = off & (counts.data >= FEWEST_CONFUSED)
            self.true, self.said, seen = counts.row[kept], counts.col[kept], counts.data[kept]
            expected = (
                counts.data[off].sum() * prior[self.true] * prior[self.said] / (1 - prior @ prior)
            )

        # The cells of T that the likelihood touches; among many classes, those are few.
        self.cell, self.rows, self.columns = candidates[observed.item].pairs(observed.label)
        cells = self.rows * classes + self.columns
        self.pair = np.full(len(cells), len(seen))
        self.pair[np.searchsorted(cells, self.true.astype(int) * classes + self.said)] = np.arange(
            len(seen)
        )

        # The search starts where the guesses point, since heavy tails make 0 a local optimum.
        by_class = uneven = prior[:0]
        if guess is not None:
            guessed = guess[observed.item]
            missed = np.bincount(guessed, guessed != observed.label, classes) + 1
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
        return np.asarray(self.observed.owners @ logs[self.cell])

    def gradient(self, point: Floats, posterior: Floats) -> tuple[float, Floats]:
        rates, shares, boosts, totals = self._terms(point)
        classes, (d, u) = len(rates), self._departures(point)
        by_vote = self.observed.owners.T @ posterior
        counts = np.bincount(self.cell.ravel(), by_vote.ravel(), len(self.rows))
        wrong = counts * (self.rows != self.columns)
        mistakes = np.bincount(self.rows, wrong, classes)
        by_rates = rates * np.bincount(self.rows, counts, classes) - mistakes
        pull = mistakes / totals
        paired = pull[self.true] * shares[self.said]
        by_u = paired * boosts - np.bincount(self.pair, wrong, len(u) + 1)[:-1]
        by_shares = shares * (pull.sum() - pull) - np.bincount(self.columns, wrong, classes)
        by_shares += np.bincount(self.said, paired * (boosts - 1), classes)

        away, spreads = point[:2] - [logit(PRIOR_RATE), 0.5], np.array([RATE_SPREAD, LEAN_SPREAD])
        if away[0] < 0:
            spreads[0] /= np.sqrt(1 + len(self.observed.item) / IMITATED_VOTES)
        overall = away / spreads
        (d_cost, d_slope), (u_cost, u_slope) = _student(d, *CLASS_PRIOR), _student(u, *PAIR_PRIOR)
        gradient = [
            np.array([by_rates.sum(), by_shares @ self.sizes]) + overall / spreads,
            by_rates[: len(d)] + d_slope,
            by_u + u_slope,
        ]
        return float(overall @ overall / 2 + d_cost + u_cost), np.concatenate(gradient)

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
