"""What was said of the items, as votes. A single label is one vote, and so is an opinion."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labelkin.arrays import Floats, Ints, Sparse, entries, one_hot, row_maxima, row_sums, shares
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.jury.candidates import Candidates

OVERLAP = 0.15  # the least that two votes on one item share, since hard items are hard for all


@dataclass(frozen=True)
class Ballots:
    """An entry per vote, in the order of the items, and each item's `verified` class or NONE.

    `weight` is what a vote counts for beside the others on its item.
    """

    item: Ints
    voter: Ints
    label: Ints
    weight: Floats
    verified: Ints

    @classmethod
    def of(cls, data: Encoded, with_opinions: bool = False) -> "Ballots":
        """Gather the votes. A label that is among its item's votes does not count again.

        A trusted label is no vote, since it shows nothing of how labellers err.
        """
        labels, alone = data.labels, (data.labels.given != NONE) & ~data.labels.trusted
        cast, named = [], 0
        if (votes := data.votes) is not None:
            alone[votes.item[votes.label == labels.given[votes.item]]] = False
            kept = ~(votes.sole & labels.trusted[votes.item])
            cast.append(np.array([votes.item, votes.annotator, votes.label])[:, kept])
            named = len(votes.annotators)
        opinions = data.opinions.values() if with_opinions else ()
        for voter, said in enumerate([np.where(alone, labels.given, NONE), *opinions], named):
            rows = np.flatnonzero(said != NONE)
            cast.append(np.array([rows, np.full(len(rows), voter), said[rows]]))
        every = np.hstack(cast)
        every = every[:, ~labels.set_aside[every[0]]]
        item, voter, label = every[:, np.argsort(every[0], kind="stable")]
        verified = np.where(labels.corrections, NONE, labels.verified)
        return cls(item, voter, label, _weights(item, voter, label), verified)

    def weighed(self, skill: Floats) -> "Ballots":
        """The same votes, with less weight where voters agree more than their `skill` explains.

        Any two votes on an item also share `OVERLAP`. A fit of the noise must not use that
        discount, since it would favour voters who answer at random.
        """
        separate = _weights(self.item, self.voter, self.label, skill)
        others = np.maximum(np.bincount(self.item, separate)[self.item] - 1, 0)
        return replace(self, weight=(separate / (1 + OVERLAP * others)).astype(np.float32))

    def __getitem__(self, rows: Ints) -> "Ballots":
        """The votes on these items, which are given in rising order."""
        place = np.full(len(self.verified), NONE)
        place[rows] = np.arange(len(rows))
        kept = place[self.item] != NONE
        votes = place[self.item[kept]], self.voter[kept], self.label[kept], self.weight[kept]
        return Ballots(*votes, self.verified[rows])

    @cached_property
    def owners(self) -> Sparse:
        """Items by votes, at their weights."""
        cells = self.weight, (self.item, np.arange(len(self.item)))
        return Sparse(cells, shape=(len(self.verified), len(self.item)))

    def tally(self, classes: int) -> Sparse:
        """Items by classes: the weight of the votes for each."""
        return self.owners @ one_hot(self.label, classes)

    def clamp(self, candidates: Candidates) -> Floats:
        """The log likelihood of the verdicts, which rule every other candidate out."""
        verified = self.verified[:, None]
        return np.asarray(
            np.float32(-1e4) * ((verified != NONE) & (candidates.classes != verified))
        )

    def log_chance(self, chances: Floats) -> Floats:
        """From each vote's chance under each candidate, the log chance of each item's votes."""
        return np.asarray(self.owners @ np.log(chances + np.float32(1e-30)))


def _weights(item: Ints, voter: Ints, label: Ints, skill: Floats | None = None) -> Floats:
    """One over the number of an item's votes that are, in effect, this one.

    How far two voters are one is read from their agreement beyond chance, Cohen's kappa. Two good
    voters reach 0.85 without having anything else in common, so its eighth power is taken. If the
    voters' `skill` is known, any kappa above the product of their skills counts in full.
    """
    if not (np.diff(item) == 0).any():
        return np.ones(len(item), np.float32)
    by_voter = one_hot(voter, voter.max() + 1)
    answer = np.unique(item * (label.max() + 1) + label, return_inverse=True)[1]
    present, saying = (one_hot(key, key.max() + 1).T.tocsr() @ by_voter for key in (item, answer))
    pairs = (saying.T @ saying).tocoo()
    met = entries(Sparse(present.T @ present), pairs.row, pairs.col)
    by_chance = met * (shares(np.bincount(label) / 1) ** 2).sum()
    # Two imaginary disagreements keep voters who met on a few items from being called alike.
    kappa = np.maximum((pairs.data - by_chance) / (met - by_chance + 2), 0)
    due = 1 if skill is None else skill[pairs.row] * skill[pairs.col]
    alike = np.maximum(kappa**8, (kappa - due) / (1 - due + 0.1))
    kept = (alike > OVERLAP) & (pairs.row != pairs.col)
    excess = (alike[kept] - OVERLAP) / (1 - OVERLAP), (pairs.row[kept], pairs.col[kept])
    same = 1 + entries(Sparse(present @ Sparse(excess, pairs.shape)), item, voter)
    return np.asarray(1 / same, np.float32)


def update(belief: Floats, log_likelihood: Floats) -> tuple[Floats, float]:
    """Bayes' rule. Gives the posterior, and minus the log chance of what was said."""
    peak = row_maxima(log_likelihood)
    joint = np.maximum(log_likelihood - peak, -60)
    joint = belief * np.exp(joint, out=joint)
    evidence = row_sums(joint)
    return joint / evidence, -float((np.log(evidence) + peak).sum(dtype=float))
