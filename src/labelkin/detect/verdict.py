"""Weigh the witnesses and model the labellers' mistakes, in one fit.

    q_i  = softmax(sum over witnesses of weight x score + class bias)   belief in the true class
    T    = P(given label | true class)                                  the noise matrix
    fit:   maximise  sum_i log sum_c q_i(c) T(c, label_i)  + log priors

T is fitted together with the weights. Alternating between them lets the bias absorb a one-way
confusion before T has seen it.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Sparse, one_hot, row_sums, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.minimise import minimise

USUAL_RATE = 0.2  # where the error rate settles when the evidence cannot tell
RATE_PULL = 0.02  # its weight, as imaginary labels per real one, on small data
SHARPNESS = 0.05  # the first fit's reward per nat for a decided q
LAST_SHARPNESS = 0.008
OVERFIT = 25.0  # nats that an undecided q gains by fitting chance, which a decided one cannot
FIRST_SPREAD = 2.0  # of the logit of one confusion, in the first fit
LATER_SPREAD = 0.3
CLASS_RATE_PRECISION = 8.0
BIAS_PRECISION = 8.0
WEIGHT_PRECISION = 10.0
MOST_CONFUSIONS = 2_000


@dataclass(frozen=True)
class Observed:
    """What was said of some items: how often each class was named, and the verified class."""

    counts: Sparse
    verified: Ints

    @classmethod
    def of(cls, data: Encoded) -> "Observed":
        """An item with votes is known by them; its label is then the thing on trial."""
        labels, classes = data.labels, len(data.classes)
        given = np.where(labels.trusted | labels.set_aside, NONE, labels.given)
        if data.votes is None or data.votes.sole:
            return cls(one_hot(given, classes), labels.verified)
        votes = data.votes
        given[votes.item] = NONE
        ballots = np.where(labels.set_aside[votes.item], NONE, votes.label)
        counts = one_hot(votes.item, len(data)).T @ one_hot(ballots, classes)
        return cls(sp.csr_array(counts + one_hot(given, classes)), labels.verified)

    def __getitem__(self, rows: Ints) -> "Observed":
        return Observed(self.counts[rows], self.verified[rows])

    def log_likelihood(self, noise: Floats) -> Floats:
        """Items by true classes: the log chance of what was said."""
        said: Floats = self.counts @ np.log(noise.T + 1e-12).astype(np.float32, order="C")
        return said

    def clamp(self, log_likelihood: Floats) -> Floats:
        """Rule out every class but the verified one."""
        rows = np.flatnonzero(self.verified != NONE)
        if not len(rows):
            return log_likelihood
        clamped = log_likelihood.copy()
        clamped[rows] = -1e4
        clamped[rows, self.verified[rows]] = log_likelihood[rows, self.verified[rows]]
        return clamped


@dataclass(frozen=True)
class Verdict:
    """The fitted weights, class bias and noise matrix."""

    weights: Floats
    bias: Floats
    noise: Floats

    def hedged(self, prior: Floats, unsure: float) -> "Verdict":
        """The noise matrix drawn towards an even one, the more so the more `unsure` the belief.

        Where the evidence confuses classes, it cannot be told whose confusions T has learnt. With
        an even matrix, labels are ranked by the belief in them alone.
        """
        even = even_noise(len(prior), float(prior @ np.diag(self.noise)))
        noise = softmax((1 - unsure) * np.log(self.noise) + unsure * np.log(even))
        return Verdict(self.weights, self.bias, noise)


def even_noise(classes: int, right: float) -> Floats:
    """The noise matrix of a labeller who is `right` that often, and errs at random."""
    return np.where(np.eye(classes), right, (1 - right) / (classes - 1))


class Weigher:
    """Scores as a linear function of whitened weights, in which L-BFGS converges quickly."""

    def __init__(self, testimony: Floats) -> None:
        """`testimony` is forms by items by classes."""
        self.shape = testimony.shape[1:]
        centred = testimony - row_sums(testimony) / testimony.shape[2]
        self.flat = centred.reshape(len(testimony), -1)
        moments = (self.flat @ self.flat.T).astype(float) / self.flat.shape[1]
        self.size = np.sqrt(np.diag(moments)) + 1e-4
        spread, turn = np.linalg.eigh(moments / np.outer(self.size, self.size))
        self.whitening = turn / np.sqrt(spread + 0.02) / self.size[:, None]
        self.equal = np.linalg.solve(self.whitening, 1 / self.size / len(self.size))

    def weights(self, white: Floats) -> Floats:
        return np.asarray(self.whitening @ white, np.float32)

    def scores(self, white: Floats) -> Floats:
        return np.reshape(self.weights(white) @ self.flat, self.shape)

    def penalty(self, white: Floats, precision: float) -> float:
        return precision * float(np.square(self.weights(white) * self.size).sum()) / 2

    def gradient(self, white: Floats, by_score: Floats, precision: float) -> Floats:
        """Of a loss whose gradient by the scores is `by_score`, plus `penalty`."""
        by_weight = self.flat @ by_score.ravel() + precision * self.weights(white) * self.size**2
        return np.asarray(self.whitening.T @ by_weight)


def posterior_and_loss(belief: Floats, log_likelihood: Floats) -> tuple[Floats, float]:
    """Bayes' rule, and the negative log of the evidence."""
    peak = log_likelihood.max(axis=1, keepdims=True)
    joint = belief * np.exp(np.maximum(log_likelihood - peak, -80))
    evidence = row_sums(joint)
    return joint / evidence, -float((np.log(evidence) + peak).sum(dtype=float))


def fit_verdict(
    testimony: Floats, observed: Observed, shares: Floats, earlier: Verdict | None = None
) -> Verdict:
    """Fit on forms by items by classes of testimony; `shares` are those of the given labels.

    The first fit rewards a decided q, since witnesses that learnt from noisy labels fit equally
    well with an undecided q and no noise. A later one starts from the `earlier` noise matrix, and
    has a heavy-tailed prior that keeps its strong confusions and flattens the rest.
    """
    weigher, (items, classes) = Weigher(testimony), testimony.shape[1:]
    size = np.log(shares * classes).astype(float)
    noise_model = _NoiseModel(observed, weigher.scores(weigher.equal), size, earlier)
    sharpness = SHARPNESS if earlier is None else LAST_SHARPNESS
    sharpness += OVERFIT / float(np.log(classes)) / items
    ends = np.cumsum([len(testimony), classes, 1])
    named = observed.counts.T.tocsr()

    def objective(point: Floats) -> tuple[float, Floats]:
        white, offsets, slope, noise_point = np.split(point, ends)
        belief = softmax(weigher.scores(white) + (slope * size + offsets).astype(np.float32))
        noise = noise_model.matrix(noise_point)
        posterior, loss = posterior_and_loss(belief, observed.clamp(observed.log_likelihood(noise)))
        by_score = belief - posterior
        if sharpness:
            surprise = -np.log(belief)
            entropy = row_sums(belief * surprise)
            loss += sharpness * float(entropy.sum(dtype=float))
            by_score += sharpness * belief * (surprise - entropy)
        by_bias = np.ones(items, np.float32) @ by_score
        noise_loss, by_noise = noise_model.prior_and_gradient(
            noise_point, noise, (named @ posterior).T
        )
        loss += noise_loss + weigher.penalty(white, WEIGHT_PRECISION)
        loss += BIAS_PRECISION * float(offsets @ offsets + (slope[0] - 1) ** 2) / 2
        gradient = [
            weigher.gradient(white, by_score, WEIGHT_PRECISION),
            by_bias + BIAS_PRECISION * offsets,
            by_bias @ size + BIAS_PRECISION * (slope - 1),
            by_noise,
        ]
        return loss / items, np.concatenate(gradient) / items

    start = np.concatenate([weigher.equal, np.zeros(classes), [1], noise_model.start])
    best = minimise(objective, start, steps=120)
    white, offsets, slope, noise_point = np.split(best, ends)
    bias = (slope * size + offsets).astype(np.float32)
    return Verdict(weigher.weights(white), bias, noise_model.matrix(noise_point))


class _NoiseModel:
    """T's logits: a common accuracy, a lean towards common labels, and deviations from those.

    Each class's accuracy may deviate, and so may the confusions that the data hints at.
    """

    def __init__(
        self, observed: Observed, scores: Floats, size: Floats, earlier: Verdict | None
    ) -> None:
        classes = len(size)
        self.size = size
        # Between equal and true shares, or a rare class would be blamed on slips in a large one.
        self.shares = softmax(size / 2)
        self.imaginary = RATE_PULL * min(len(scores), 3_000) + 10
        self.stride = classes**0.5  # evens out the curvature between shared and own parameters
        self.tails, self.spread = (100, FIRST_SPREAD) if earlier is None else (1, LATER_SPREAD)
        # Among many classes there are many pairs, and each needs more proof.
        self.rarity = 1 if earlier is None else max(1, np.log(classes) / 2)
        guesses = np.where(observed.verified != NONE, observed.verified, scores.argmax(axis=1))
        seen = (one_hot(guesses, classes).T @ observed.counts).toarray()
        np.fill_diagonal(seen, 0)
        commonest = np.argsort(-seen.ravel(), kind="stable")[:MOST_CONFUSIONS]
        self.pairs = np.unravel_index(commonest[seen.ravel()[commonest] > 2], seen.shape)
        self.start = np.zeros(2 + classes + len(self.pairs[0]))
        self.start[:2] = np.log(5 * (classes - 1)), 0.5
        if earlier is not None:
            odds = np.log(earlier.noise / np.diag(earlier.noise)[:, None]) - 0.5 * size
            self.start[0] = -np.median(odds[~np.eye(classes, dtype=bool)])
            self.start[2 + classes :] = (odds[self.pairs] + self.start[0]) / self.stride

    def matrix(self, point: Floats) -> Floats:
        classes = len(self.size)
        logits = np.tile(point[1] * self.size, (classes, 1))
        logits[self.pairs] += point[2 + classes :] * self.stride
        np.fill_diagonal(logits, point[0] + point[2 : 2 + classes] * self.stride)
        return softmax(logits)

    def prior_and_gradient(
        self, point: Floats, noise: Floats, expected: Floats
    ) -> tuple[float, Floats]:
        """The negative log prior, and the whole loss's gradient given `expected` counts in T."""
        classes = len(self.size)
        lean, own, confusions = point[1] - 1, *np.split(point[2:] * self.stride, [classes])
        right = min(float(self.shares @ np.diag(noise)), 1 - 1e-9)
        loss = -self.imaginary * ((1 - USUAL_RATE) * np.log(right) + USUAL_RATE * np.log(1 - right))
        pull = self.imaginary * ((1 - USUAL_RATE) / right - USUAL_RATE / (1 - right))
        expected = expected + np.diag(pull * self.shares * np.diag(noise))
        by_logit = noise * expected.sum(axis=1, keepdims=True) - expected
        by_diagonal = np.diag(by_logit)

        width = self.tails * self.spread**2
        loss += self.rarity * (self.tails + 1) / 2 * np.log1p(confusions**2 / width).sum()
        loss += CLASS_RATE_PRECISION * (own @ own) / 2 + 5 * lean**2
        by_confusion = by_logit[self.pairs] + self.rarity * (self.tails + 1) * confusions / (
            width + confusions**2
        )
        gradient = [
            [by_diagonal.sum(), (by_logit.sum(axis=0) - by_diagonal) @ self.size + 10 * lean],
            (by_diagonal + CLASS_RATE_PRECISION * own) * self.stride,
            by_confusion * self.stride,
        ]
        return float(loss), np.concatenate(gradient)


def fit_weights(
    testimony: Floats, log_likelihood: Floats, shares: Floats
) -> tuple[Floats, Floats, float]:
    """Weights, bias and the loss per item, when the chance of what was said is already known."""
    weigher, items = Weigher(testimony), testimony.shape[1]
    size, forms = np.log(shares), len(testimony)
    peak = log_likelihood.max(axis=1, keepdims=True)
    likelihood = np.exp(np.maximum(log_likelihood - peak, -80))

    def objective(point: Floats) -> tuple[float, Floats]:
        white, offsets = point[:forms], point[forms:]
        belief = softmax(weigher.scores(white) + (size + offsets).astype(np.float32))
        joint = belief * likelihood
        evidence = row_sums(joint)
        by_score = belief - joint / evidence
        loss = -np.log(evidence).sum(dtype=float) + weigher.penalty(white, WEIGHT_PRECISION)
        loss += BIAS_PRECISION * (offsets @ offsets) / 2
        by_bias = np.ones(items, np.float32) @ by_score + BIAS_PRECISION * offsets
        gradient = np.concatenate([weigher.gradient(white, by_score, WEIGHT_PRECISION), by_bias])
        return loss / items, gradient / items

    start = np.concatenate([weigher.equal, np.zeros(len(shares))])
    best = minimise(objective, start, steps=30)
    bias = (size + best[forms:]).astype(np.float32)
    return weigher.weights(best[:forms]), bias, objective(best)[0]
