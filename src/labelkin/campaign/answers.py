"""Every answer of a campaign, oldest first, and the labels that follow from them."""

from dataclasses import dataclass, replace

import numpy as np

from labelkin.arrays import Floats, Ints, Mask
from labelkin.data.encoded import NONE, Encoded, Labels, Votes


@dataclass(frozen=True)
class Answers:
    """An entry per answer.

    A `label` of NONE says that no class fits. `weight` is how much screening let the answer count,
    and is NaN until it has been screened. `random` marks a spot check.
    """

    item: Ints
    label: Ints
    annotator: Ints
    trusted: Mask
    random: Mask
    weight: Floats

    @classmethod
    def of(cls, item: Ints, label: Ints, trusted: bool = False) -> "Answers":
        """New answers from one annotator."""
        no = np.zeros(len(item), bool)
        return cls(item, label, no.astype(int), no | trusted, no, np.full(len(item), np.nan))

    def __add__(self, later: "Answers") -> "Answers":
        return Answers(*map(np.append, vars(self).values(), vars(later).values()))

    def latest(self, among: Mask, items: int) -> Ints:
        """For each item, the place of its last answer `among` these; else NONE."""
        places = np.full(items, NONE)
        np.maximum.at(places, self.item[among], np.flatnonzero(among))
        return places

    def apply(self, data: Encoded, annotators: list[str]) -> Encoded:
        """An item's last answer stands, unless it has a trusted one, which acts as a review.

        All its untrusted answers remain as votes.
        """
        label = np.append(self.label, NONE)
        said, ruled = (self.latest(among, len(data)) for among in (~self.trusted, self.trusted))
        reviewed = (ruled != NONE) & (label[said] != NONE)
        standing = np.where(ruled != NONE, ruled, said)
        set_aside = (standing != NONE) & (label[standing] == NONE)
        given = np.where(label[said] != NONE, label[said], label[ruled])
        checked = (self.latest(self.random, len(data)) != NONE) & (given != NONE)
        labels = Labels(given, label[ruled], reviewed, checked, set_aside)

        cast = np.flatnonzero(
            ~self.trusted & (self.label != NONE) & (label[said] != NONE)[self.item]
        )
        cast = cast[np.argsort(self.item[cast], kind="stable")]
        present, who = np.unique(self.annotator[cast], return_inverse=True)
        sole = bool((np.diff(self.item[cast]) > 0).all())
        votes = Votes(
            [annotators[code] for code in present], self.item[cast], who, self.label[cast], sole
        )
        return replace(data, labels=labels, votes=votes if len(cast) else None)
