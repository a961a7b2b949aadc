"""From the jury's verdict on each slot to one on whole sets of labels.

Another class in a slot is one edit of the item's set: a class swapped, dropped or added. The slot's
odds of that class against its label are the odds of the edited set against the given one, so the
odds of an item's edits add up to the odds that its set is wrong.
"""

from dataclasses import dataclass, replace

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, shares
from labelkin.data.encoded import NONE, Encoded, Slots
from labelkin.detect import cut, jury
from labelkin.detect.detection import Detection, Settings
from labelkin.io.lists import JOIN, join
from labelkin.tasks.label_sets.encoding import LabelSets


@dataclass(frozen=True)
class Edits:
    """The verdict on each item's set, and on its likeliest edit.

    Attributes:
        data: With the sets that only an edit makes added after the others.
        detection: Its candidates are the given set and the edited one.
        dropped: The class that each item's edit takes away, or NONE. `added` is the reverse.
        doubts: Expected wrong slots of the items that nobody has ruled on, by true class and label.
            The last class is "no more".
        joint: The same for all slots, right or wrong.
    """

    data: LabelSets
    detection: Detection
    dropped: Ints
    added: Ints
    doubts: Floats
    joint: Floats


def detect(data: LabelSets, settings: Settings) -> Edits:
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
    )
    grown = replace(data, sets=replace(data.sets, classes=names))
    return Edits(grown, detection, dropped, added, *_by_class(parts, slots, chances))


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


def _by_class(data: Encoded, slots: Detection, chances: Floats) -> tuple[Floats, Floats]:
    labels, number = data.labels, len(data.classes)
    open_, ruled = labels.unverified, (labels.verified != NONE) & ~labels.set_aside
    doubts = np.zeros((number, number))
    np.add.at(doubts, (slots.candidates[open_], labels.given[open_, None]), chances[open_])
    right = np.bincount(labels.given[open_], minlength=number) - doubts.sum(axis=0)
    joint = doubts + np.diag(right)
    np.add.at(joint, (labels.verified[ruled], labels.given[ruled]), 1)
    return doubts, joint
