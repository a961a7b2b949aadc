"""Every answer of a campaign as arrays, and the one label per item that follows from them."""

from dataclasses import dataclass, replace

import numpy as np

from labelkin.arrays import Floats, Ints, Mask
from labelkin.data.encoded import NONE, Encoded, Labels, Votes
from labelkin.detect.detection import Detection


@dataclass(frozen=True)
class Answers:
    """Parallel arrays with an entry per answer, oldest first.

    Attributes:
        item: The position of the item that was answered.
        label: The code of the class. NONE says that no class fits.
        annotator: The code of whoever answered.
        trusted: Whether the answer is known to be right.
        random: Whether it is a trusted answer to a spot check.
        weight: How much the policy lets the answer count; NaN until it has been screened.
    """

    item: Ints
    label: Ints
    annotator: Ints
    trusted: Mask
    random: Mask
    weight: Floats

    @classmethod
    def of(cls, item: Ints, label: Ints, trusted: bool = False) -> "Answers":
        """New, unscreened answers from one annotator."""
        no = np.zeros(len(item), bool)
        return cls(item, label, no.astype(int), no | trusted, no, np.full(len(item), np.nan))

    def __add__(self, later: "Answers") -> "Answers":
        return Answers(*map(np.append, vars(self).values(), vars(later).values()))

    def latest(self, among: Mask, items: int) -> Ints:
        """For each item, the position of its last answer `among` these, or NONE."""
        places = np.full(items, NONE)
        np.maximum.at(places, self.item[among], np.flatnonzero(among))
        return places

    def apply(self, data: Encoded, annotators: list[str], fixed: Ints | None = None) -> Encoded:
        """Give `data` the labels and votes that these answers make.

        Untrusted answers are votes. An item's label is its commonest vote, and of tied ones the
        earliest, unless `fixed` names another vote. Its last trusted answer acts as a review.
        """
        cast = np.flatnonzero(self._votes(len(data)))
        cast = cast[np.argsort(self.item[cast], kind="stable")]
        present, who = np.unique(self.annotator[cast], return_inverse=True)
        sole = bool((np.diff(self.item[cast]) > 0).all())
        names = [annotators[code] for code in present]
        votes = Votes(names, self.item[cast], who, self.label[cast], sole)

        voted = _commonest(votes, len(data))
        if fixed is not None:
            upheld = votes.item[votes.label == fixed[votes.item]]
            voted[upheld] = fixed[upheld]
        ruling = self.latest(self.trusted, len(data))
        ruled, verified = ruling != NONE, np.append(self.label, NONE)[ruling]
        answered = np.bincount(self.item, minlength=len(data)) > 0
        set_aside = answered & (np.where(ruled, verified, voted) == NONE)
        given = np.where(voted != NONE, voted, verified)
        checked = (self.latest(self.random, len(data)) != NONE) & (given != NONE)
        labels = Labels(given, verified, ruled & (voted != NONE), checked, set_aside)
        return replace(data, labels=labels, votes=votes if len(cast) else None)

    def _votes(self, items: int) -> Mask:
        """The untrusted answers that name a class, unless all their givers have withdrawn them.

        An annotator withdraws a class by answering later that no class fits the item.
        """
        named, withdrawals = (
            ~self.trusted & same for same in (self.label != NONE, self.label == NONE)
        )
        pair = self.item * (self.annotator.max(initial=0) + 1) + self.annotator
        _, pair = np.unique(pair, return_inverse=True)
        last_withdrawal = np.full(len(pair), NONE)
        np.maximum.at(last_withdrawal, pair[withdrawals], np.flatnonzero(withdrawals))
        upheld = named & (np.arange(len(pair)) > last_withdrawal[pair])
        return np.asarray(named & (np.bincount(self.item[upheld], minlength=items) > 0)[self.item])


def _commonest(votes: Votes, items: int) -> Ints:
    """Each item's commonest vote, and of tied ones the earliest. NONE where it has none."""
    pair = votes.item * (votes.label.max(initial=0) + 1) + votes.label
    _, first, sizes = np.unique(pair, return_index=True, return_counts=True)
    best_last = first[np.lexsort((-first, sizes))]
    labels = np.full(items, NONE)
    labels[votes.item[best_last]] = votes.label[best_last]
    return labels


def disputed(data: Encoded) -> Mask:
    """The items that have a vote for another class than their label."""
    votes, found = data.votes, np.zeros(len(data), bool)
    if votes is not None:
        found[votes.item[votes.label != data.labels.given[votes.item]]] = True
    return found


def best_supported(data: Encoded, detection: Detection, among: Mask) -> Ints:
    """The labels, with each of those `among` replaced by the likeliest class that it was voted.

    A class that nobody voted for is never chosen, so a label is always somebody's answer. A
    reviewed item is judged without its verdict, since its label is what that verdict judged.
    """
    votes, given = data.votes, data.labels.given.copy()
    chances = detection.chances if detection.held_out is None else detection.held_out
    assert votes is not None
    assert chances is not None
    item, label = votes.item[among[votes.item]], votes.label[among[votes.item]]
    support = (chances[item] * (detection.candidates[item] == label[:, None])).sum(axis=1)
    best_last = np.lexsort((label == given[item], support))
    given[item[best_last]] = label[best_last]
    return given


def rescored(detection: Detection, before: Ints, after: Ints) -> Detection:
    """The same posterior as a judgement of the labels `after`, where they differ from `before`."""
    changed = np.flatnonzero(before != after)
    if not len(changed) or detection.chances is None:
        return detection
    own = detection.candidates[changed] == after[changed, None]
    score, flagged = detection.score.copy(), detection.flagged.copy()
    score[changed] = 1 - (detection.chances[changed] * own).sum(axis=1)
    flagged[changed] &= ~own[:, 0]
    return replace(detection, score=score, flagged=flagged)
