"""How the jury judges a set of labels: as slots, each of which is a choice among single classes.

There are too many distinct sets for the jury to learn each as a class. So an item gets one slot for
each of its labels, and a last one labelled "no more". Another class in a slot is one edit of the
item's set: a class swapped, dropped or added. The slot's odds of that class against its label are
the odds of the edited set against the given one, so the odds of an item's edits add up to the odds
that its set is wrong.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, Mask, Sparse, one_hot, shares
from labelkin.data.encoded import NONE, Encoded, Labels, Slots
from labelkin.detect import cut, jury
from labelkin.detect.detection import Detection, Settings
from labelkin.io import lists
from labelkin.io.lists import JOIN, join

NO_MORE = "(no more)"
SUREST = 1e-4  # how near to 0 or 1 a model's probability is believed


@dataclass(frozen=True)
class LabelSets:
    """Items with several labels each.

    In `sets`, each distinct set of labels is one class, named as in "acq|earn". Its `probs` have a
    column for each of the single `classes`.
    """

    sets: Encoded

    @cached_property
    def classes(self) -> list[str]:
        """The single classes of which the sets are made."""
        return lists.members(self.sets.classes)

    @cached_property
    def members(self) -> Sparse:
        """Sets by classes: 1 where the set holds the class. NONE indexes a last, empty row."""
        place = {name: code for code, name in enumerate(self.classes)}
        codes = [sorted(place[name] for name in one.split(JOIN)) for one in self.sets.classes]
        starts = np.cumsum([0, *map(len, codes), 0])
        flat = np.array([code for one in codes for code in one], int)
        marks = np.ones(len(flat), np.float32), flat, starts
        return Sparse(marks, shape=(len(codes) + 1, len(self.classes)))

    def as_slots(self) -> Encoded:
        """The same data with a row for each slot.

        In a slot whose item has the other labels S, the odds of class c against "no more" are the
        odds of the set S + c against the set S.
        """
        labels, members = self.sets.labels, self.members
        no_more, names = len(self.classes), [*self.classes, NO_MORE]
        sets = np.where(labels.given == NONE, labels.verified, labels.given)
        held = members[sets]
        ends = held.indptr[1:]
        given = np.insert(held.indices.astype(int), ends, np.where(sets == NONE, NONE, no_more))
        item = np.repeat(np.arange(len(sets)), np.diff(held.indptr) + 1)
        others = held[item]
        others.resize(len(item), len(names))
        others = others - one_hot(np.where(given == no_more, NONE, given), len(names))
        others.eliminate_zeros()

        starts = np.searchsorted(item, np.arange(len(sets) + 1))

        def fill(slots: Ints, first: int, code: int) -> None:
            """Write the set `code` into the slots of the item whose first slot is `first`.

            Labels that both sets share keep their slots. The set's other labels take the slots of
            those that it lacks, and then the slot of "no more".
            """
            true = members.indices[members.indptr[code] : members.indptr[code + 1]]
            own = slots[first : first + int(np.argmax(slots[first:][: len(names)] == no_more)) + 1]
            free = np.flatnonzero(~np.isin(own, true))
            own[free] = [*np.setdiff1d(true, own), *[no_more] * len(free)][: len(free)]

        verified = np.where(labels.verified[item] != NONE, given, NONE)
        for one in np.flatnonzero(labels.overruled & ~labels.set_aside):
            fill(verified, starts[one], labels.verified[one])
        if (votes := self.sets.votes) is not None:
            cast = np.flatnonzero(labels.given[votes.item] != NONE)
            vote, slot = one_hot(item, len(sets)).T.tocsr()[votes.item[cast]].nonzero()
            said = given[slot]
            for one in np.flatnonzero(votes.label[cast] != labels.given[votes.item[cast]]):
                fill(said, int(np.searchsorted(vote, one)), votes.label[cast[one]])
            order = np.argsort(slot, kind="stable")
            who = votes.annotator[cast][vote]
            votes = replace(votes, item=slot[order], annotator=who[order], label=said[order])

        probs = None
        if self.sets.probs is not None:
            sure = self.sets.probs.clip(SUREST, 1 - SUREST)
            probs = shares(np.column_stack([sure / (1 - sure), np.ones_like(sure[:, 0])]))
        of_items = self.sets.relabelled(Labels.unreviewed(_rarest(members)[labels.standing]))
        slots = Slots(item, others, replace(of_items, classes=names, probs=probs))
        return Encoded(
            names, _slot_labels(labels, item, given, verified), votes=votes, structure=slots
        )


def _rarest(members: Sparse) -> Ints:
    """The rarest class of each set, which says most about it, for witnesses that learn only one."""
    rarity = members.multiply(1 / np.maximum(members.sum(axis=0), 1)).tocsr()
    return np.where(np.diff(members.indptr) > 0, rarity.argmax(axis=1), NONE)


def _slot_labels(sets: Labels, item: Ints, given: Ints, verified: Ints) -> Labels:
    """Reviews of whole sets as reviews of their slots. `item` is the item of each slot.

    The jury takes reviews that confirm no label for a list of corrections, which says nothing of
    how often labels are right. A corrected set still has some right slots. If every chosen review
    is a correction, those slots therefore count as trusted, and not as confirmed.
    """
    reviewed = (sets.reviewed & (sets.given != NONE))[item]
    chosen = sets.reviewed & ~sets.random & (sets.given != NONE)
    if sets.overruled[chosen].all():
        reviewed &= ~(chosen[item] & (given == verified))
    return Labels(given, verified, reviewed, np.asarray(sets.random[item]), sets.set_aside[item])


@dataclass(frozen=True)
class Edits:
    """The verdict on each item's set, and on its likeliest edit.

    Attributes:
        data: With the sets that only an edit makes added after the others.
        detection: Its candidates are the given set and the edited one.
        dropped: The class that each item's edit takes away, or NONE. `added` is the reverse.
        slots: The slots with their labels.
        candidates: Slots by a few classes, of which the last is "no more".
        chances: For each of those, the chance that it is the one edit that the item needs.
    """

    data: LabelSets
    detection: Detection
    dropped: Ints
    added: Ints
    slots: Encoded
    candidates: Ints
    chances: Floats

    @cached_property
    def doubts(self) -> Floats:
        """The expected numbers of wrong slots that nobody has ruled on, by true class and label."""
        given, number = self.slots.labels.given, len(self.slots.classes)
        open_, doubts = self.slots.labels.unverified & self._own, np.zeros((number, number))
        np.add.at(doubts, (self.candidates[open_], given[open_, None]), self.chances[open_])
        return doubts

    @property
    def joint(self) -> Floats:
        """The same for all slots, whether right or wrong, and ruled on or not."""
        labels = self.slots.labels
        ruled = (labels.verified != NONE) & ~labels.set_aside & self._own
        sizes = np.bincount(labels.given[labels.unverified & self._own], minlength=len(self.doubts))
        joint = self.doubts + np.diag(sizes - self.doubts.sum(axis=0))
        np.add.at(joint, (labels.verified[ruled], labels.given[ruled]), 1)
        return np.asarray(joint)

    @property
    def _own(self) -> Mask:
        """The slots of the items in `data`. A delivery was judged with other items after those."""
        assert isinstance(self.slots.structure, Slots)
        return self.slots.structure.item < len(self.data.sets)


def detect(data: LabelSets, settings: Settings) -> Edits:
    """Have the jury judge the slots, and find each item's likeliest edit."""
    parts = data.as_slots()
    assert isinstance(parts.structure, Slots)
    slots, item, labels = jury.detect(parts, settings), parts.structure.item, data.sets.labels
    assert slots.belief is not None
    odds, labelled = _odds(parts, slots), labels.given != NONE
    total = np.bincount(item, odds.sum(axis=1))
    chances, score = odds / (labelled + total + TINY)[item, None], labelled * total / (1 + total)
    slot = np.lexsort((-odds.max(axis=1), item))[np.flatnonzero(np.diff(item, prepend=-1))]
    place, label = odds[slot].argmax(axis=1), parts.labels.given[slot]
    dropped, added = (
        np.where(codes == len(data.classes), NONE, codes)
        for codes in (label, slots.candidates[slot, place].astype(int))
    )
    edited, names = _edited(data, dropped, added)

    chance = chances[slot, place]
    ahead = ((chance > 1 - score) | ~labelled)[:, None]
    own = (slots.candidates[slot] == label[:, None]).argmax(axis=1)
    places = np.where(ahead, np.column_stack([place, own]), np.column_stack([own, place]))
    sets = np.column_stack([np.where(labelled, labels.given, edited), edited])
    both = np.column_stack([labelled - score, chance])

    def between_the_two(values: Floats) -> Floats:
        return shares(values[slot[:, None], places].astype(np.float32) + np.float32(1e-7))

    detection = Detection(
        score=score,
        flagged=cut.flags(score, labels.unverified & (not slots.weak)),
        candidates=np.where(ahead, sets[:, ::-1], sets),
        chances=np.where(ahead, both[:, ::-1], both),
        opinions=tuple(replace(one, values=between_the_two(one.values)) for one in slots.opinions),
        belief=between_the_two(slots.belief),
        clarity=chance / np.maximum(score, TINY),
        usefulness=slots.usefulness,
        weak=slots.weak,
        repair_margin=None if slots.repair_margin is None else slots.repair_margin[slot],
        left_out=slots.left_out,
        notes=slots.notes,
    )
    grown = LabelSets(replace(data.sets, classes=names))
    return Edits(grown, detection, dropped, added, parts, slots.candidates, chances)


def _odds(data: Encoded, slots: Detection) -> Floats:
    """Slots by candidates: the odds against the label; for a slot without one, the chances."""
    assert isinstance(data.structure, Slots)
    assert slots.chances is not None
    others, given, classes = data.structure.others, data.labels.given, slots.candidates.astype(int)
    rivals, rows = classes != given[:, None], np.arange(len(given)).repeat(classes.shape[1])
    repeats = others[rows, classes.ravel()].reshape(classes.shape) > 0
    empties = (classes == len(data.classes) - 1) & (np.diff(others.indptr) == 0)[:, None]
    possible = rivals & ~repeats & ~empties
    # The chance of the classes beyond the candidates is shared among the possible ones.
    doubt = np.maximum(slots.score - (slots.chances * (rivals & ~possible)).sum(axis=1), TINY)
    odds = np.where(given == NONE, 1, doubt / (1 - slots.score + TINY))
    return np.asarray(odds[:, None] * shares((slots.chances.astype(float) + TINY) * possible))


def _edited(data: LabelSets, dropped: Ints, added: Ints) -> tuple[Ints, list[str]]:
    """The code of each item's set after its edit, and the names of all the sets."""
    sets, classes, labels = [*data.sets.classes, ""], [*data.classes, ""], data.sets.labels
    codes = {name: code for code, name in enumerate(data.sets.classes)}
    before = np.where(labels.given == NONE, labels.verified, labels.given)
    edits, which = np.unique(np.column_stack([before, dropped, added]), axis=0, return_inverse=True)
    after = [
        codes.setdefault(
            join({*sets[own].split(JOIN), classes[more]} - {classes[less], ""}), len(codes)
        )
        for own, less, more in edits.tolist()
    ]
    return np.array(after)[which.ravel()], list(codes)
