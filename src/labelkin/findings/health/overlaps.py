"""Classes that the evidence confuses in both directions: a fault of the classes, not the labels."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Mask, Sparse, entries, one_hot
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect import cut
from labelkin.detect.detection import Detection, pick
from labelkin.findings import confusions
from labelkin.findings.ranking import conclude

LEAST_OVERLAP = 0.1
FEWEST_SHARED = 10  # items, lest a few odd ones make an overlap of two small classes
MOST_PAIRS = 50
TOLD_APART = 3  # reviews between two classes which show that a person can do what no witness can


@dataclass(frozen=True)
class Overlaps:
    """An entry per pair. `examples` has two rows: of each class, the item most like the other."""

    one: Ints
    other: Ints
    overlap: Floats
    inseparable: Mask
    examples: Ints


def set_apart(data: Encoded, detection: Detection) -> Detection:
    """Count a label as right where the true class is one that nothing separates from it."""
    labels, candidates, classes = data.labels, detection.candidates, len(data.classes)
    # Without the confusions, which cost more, no pair is missed.
    if not confusions.inseparable(data, detection, Sparse((classes, classes))).nnz:
        return detection
    assert detection.belief is not None
    assert detection.chances is not None
    truth = confusions.true_classes(data, detection, conclude(data, detection))
    joint = confusions.confusion(truth, labels.given)
    ruled = one_hot(np.where(labels.overruled, labels.verified, NONE), classes)
    moves = confusions.confusion(ruled, labels.given)
    alike = confusions.inseparable(data, detection, joint)
    alike -= alike.multiply(moves + moves.T >= TOLD_APART)
    if not alike.count_nonzero():
        return detection
    same = (entries(alike, labels.given[:, None], candidates) > 0) & labels.unverified[:, None]
    moved = (detection.chances * same).sum(axis=1)
    own = candidates == labels.given[:, None]
    chances = np.where(same, 0, detection.chances + own * moved[:, None])
    order = np.argsort(-chances, axis=1, kind="stable")
    score = np.maximum(detection.score - moved, 0)
    return replace(
        detection,
        score=score,
        flagged=cut.flags(score, labels.unverified),
        candidates=np.take_along_axis(candidates, order, axis=1),
        chances=pick(chances, order),
        belief=pick(detection.belief, order),
        opinions=tuple(replace(one, values=pick(one.values, order)) for one in detection.opinions),
        least=None if detection.least is None else np.minimum(detection.least, score),
    )


def overlaps(data: Encoded, detection: Detection, alike: Sparse) -> Overlaps:
    """The pairs that are `alike`, then those that overlap most.

    The overlap is the area that two classes' distributions share. It is read from the evidence
    without the labels, so wrong labels alone do not raise it.
    """
    if detection.belief is None or detection.weak or data.has_ballots or data.opinions:
        none = np.empty(0, int)
        return Overlaps(none, none, np.empty(0), none > 0, np.empty((2, 0), int))
    classes, labels = len(data.classes), data.labels.standing
    candidates, belief = detection.candidates.astype(int), detection.belief
    sizes = np.bincount(candidates.ravel(), belief.ravel(), classes)
    density = belief / np.maximum(sizes, 1)[candidates]
    shared = Sparse((classes, classes))
    for left, right in combinations(range(candidates.shape[1]), 2):
        least = np.minimum(density[:, left], density[:, right])
        shared += Sparse((least, (candidates[:, left], candidates[:, right])), shared.shape)
    shared += shared.T
    one, other = sp.triu(shared + alike, 1, "csr").nonzero()
    area, inseparable = entries(shared, one, other), entries(alike, one, other) > 0
    many = area * np.minimum(sizes[one], sizes[other]) >= FEWEST_SHARED
    # Of only two classes, the overlap is no more than the difficulty of the task.
    kept = np.flatnonzero(inseparable | ((area >= LEAST_OVERLAP) & many & (classes > 2)))
    kept = kept[np.lexsort((-area[kept], ~inseparable[kept]))[:MOST_PAIRS]]
    one, other = one[kept], other[kept]

    def example(label: np.integer, rival: np.integer) -> int:
        rows = np.flatnonzero(labels == label)
        mine, its = ((belief[rows] * (candidates[rows] == z)).sum(axis=1) for z in (label, rival))
        return int(rows[(mine * its).argmax()]) if len(rows) else NONE

    examples = [list(map(example, *sides)) for sides in ((one, other), (other, one))]
    return Overlaps(one, other, area[kept], inseparable[kept], np.array(examples, int))
