"""What was said of the items: votes, of which a single label is one, and verified classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, Sparse, one_hot
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.noise_matrix import NoiseMatrix

OVERLAP = 0.1  # the correlation of two votes' mistakes on one item: hard items are hard for all
RULED_OUT = np.float32(-1e4)


@dataclass(frozen=True)
class Observed:
    """An entry per vote, in the order of the items, and each item's `verified` class or NONE."""

    item: Ints
    voter: Ints
    label: Ints
    verified: Ints

    @classmethod
    def of(cls, data: Encoded) -> "Observed":
        """A label that is among its item's votes was drawn from them, and does not count again.

        A trusted label is no vote, since it shows nothing of how labellers err.
        """
        labels, alone = data.labels, (data.labels.given != NONE) & ~data.labels.trusted
        entries, nobody = [], 0
        if (votes := data.votes) is not None:
            alone[votes.item[votes.label == labels.given[votes.item]]] = False
            cast = np.array([votes.item, votes.annotator, votes.label])
            entries, nobody = (
                [cast[:, ~(votes.sole & labels.trusted[votes.item])]],
                len(votes.annotators),
            )
        rows = np.flatnonzero(alone)
        every = np.hstack([*entries, [rows, np.full(len(rows), nobody), labels.given[rows]]])
        every = every[:, ~labels.set_aside[every[0]]]
        item, voter, label = every[:, np.argsort(every[0], kind="stable")]
        return cls(item, voter, label, np.where(corrections(labels), NONE, labels.verified))

    def __getitem__(self, rows: Ints) -> "Observed":
        """Of these items, given in rising order."""
        place = np.full(len(self.verified), NONE)
        place[rows] = np.arange(len(rows))
        kept = place[self.item] != NONE
        item = place[self.item[kept]]
        return Observed(item, self.voter[kept], self.label[kept], self.verified[rows])

    @cached_property
    def weight(self) -> Floats:
        """What each vote counts for, beside the others on its item."""
        return (1 / (1 + OVERLAP * (np.bincount(self.item)[self.item] - 1))).astype(np.float32)

    @cached_property
    def owners(self) -> Sparse:
        """Items by votes, at their weights."""
        entries = self.weight, (self.item, np.arange(len(self.item)))
        return Sparse(entries, shape=(len(self.verified), len(self.item)))

    def named(self, classes: int) -> Sparse:
        """Items by classes: above 0 where a vote names the class."""
        return self.owners @ one_hot(self.label, classes)

    def clamp(self, candidates: Candidates) -> Floats:
        """The log likelihood of the verdicts, by candidate."""
        verified = self.verified[:, None]
        return np.asarray(RULED_OUT * ((verified != NONE) & (candidates.classes != verified)))

    def log_likelihood(self, noise: NoiseMatrix, candidates: Candidates) -> Floats:
        """The log chance of the votes under each candidate, when all voters share one matrix."""
        chances = noise.of_labels(self.label, candidates[self.item])
        return np.asarray(
            self.owners @ np.log(np.maximum(chances, 1e-30, out=chances), out=chances)
        )


def corrections(labels: Labels) -> Mask:
    """Reviews that were chosen by their outcome, and so say nothing of other labels.

    Reviews that were not drawn at random are taken for a list of corrections if none of them
    confirms a label. The likelihood then holds those items as they were before.
    """
    chosen = labels.reviewed & ~labels.random & (labels.given != NONE)
    return np.asarray(chosen & labels.overruled[chosen].all())
