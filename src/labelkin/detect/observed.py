"""What was said of the items, and how likely that is under each true class."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Sparse, one_hot, row_sums
from labelkin.data.encoded import NONE, Encoded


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


def posterior_and_loss(belief: Floats, log_likelihood: Floats) -> tuple[Floats, float]:
    """Bayes' rule, and the negative log of the evidence."""
    peak = log_likelihood.max(axis=1, keepdims=True)
    joint = belief * np.exp(np.maximum(log_likelihood - peak, -80))
    evidence = row_sums(joint)
    return joint / evidence, -float((np.log(evidence) + peak).sum(dtype=float))
