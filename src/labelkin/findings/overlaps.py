"""Classes that the evidence confuses in both directions: a fault of the classes, not the labels."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Mask, Sparse, entries
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.detection import Detection

LEAST_OVERLAP = 0.1  # less is common between classes that are well defined
FEWEST_SHARED = 10  # items, so that a few odd ones cannot make two small classes overlap
MOST_PAIRS = 50


@dataclass(frozen=True)
class Overlaps:
    """An entry for each pair of classes.

    Attributes:
        overlap: The area that the two classes' distributions share, from 0 to 1.
        inseparable: Whether the evidence does hardly better than a coin between the two.
        examples: Two rows: the item of `one` that is most like `other`, and the reverse.
    """

    one: Ints
    other: Ints
    overlap: Floats
    inseparable: Mask
    examples: Ints


_NONE = np.empty(0, int)
NO_OVERLAPS = Overlaps(_NONE, _NONE, np.empty(0), _NONE > 0, np.empty((2, 0), int))


def overlaps(data: Encoded, detection: Detection, alike: Sparse) -> Overlaps:
    """The inseparable pairs, which `alike` marks, and then those that overlap most.

    The overlap is the area that two classes' distributions share. It is read from the evidence
    without the labels, so wrong labels alone do not raise it.
    """
    if detection.belief is None or detection.weak or data.has_ballots or data.opinions:
        return NO_OVERLAPS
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
