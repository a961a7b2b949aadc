"""Labellers' slips: the noise matrix T = P(given label | true class), and its prior."""

import numpy as np

from labelkin.arrays import Floats, one_hot, softmax
from labelkin.data.encoded import NONE
from labelkin.detect.observed import Observed

USUAL_RATE = 0.2  # where the error rate settles when the evidence cannot tell
RATE_PULL = 0.02  # its weight, as imaginary labels per real one, on small data
FIRST_SPREAD = 2.0  # of the logit of one confusion, in the first fit
LATER_SPREAD = 0.3
CLASS_RATE_PRECISION = 8.0
MOST_CONFUSIONS = 2_000


def even_noise(classes: int, right: float) -> Floats:
    """The noise matrix of a labeller who is `right` that often, and errs at random."""
    return np.where(np.eye(classes), right, (1 - right) / (classes - 1))


class NoiseModel:
    """T's logits: a common accuracy, a lean towards common labels, and deviations from those.

    Each class's accuracy may deviate, and so may the confusions that the data hints at.
    """

    def __init__(
        self, observed: Observed, scores: Floats, size: Floats, earlier: Floats | None
    ) -> None:
        """`size` is the log of each label's share times K, and `earlier` a T to start from."""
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
            odds = np.log(earlier / np.diag(earlier)[:, None]) - 0.5 * size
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
