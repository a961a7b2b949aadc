"""Which classes are taken for which, and which the evidence itself cannot tell apart.

Confusions are sums of the posterior, and are the labellers' mistakes. Overlaps are read from the
evidence without the labels, and are a fault in how the classes are defined.
"""

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import (
    TINY,
    Floats,
    Ints,
    Mask,
    Matrix,
    Sparse,
    dense,
    entries,
    one_hot,
    shares,
)
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.detection import Detection
from labelkin.findings.ranking import Findings, apportion

INSEPARABLE = 0.6  # balanced accuracy
MOST_ERROR = 0.1  # of that accuracy: two classes of a dozen items are too small to judge
LEAST_OVERLAP = 0.1  # less is common between classes that are well defined
FEWEST_SHARED = 10  # items, so that a few odd ones cannot make two small classes overlap
MOST_PAIRS = 50


def true_classes(data: Encoded, detection: Detection, findings: Findings) -> Sparse:
    """Items by classes: the chance of each being the true one. Without chances, flags decide."""
    labels, classes = data.labels, len(data.classes)
    if detection.chances is None:
        return one_hot(np.where(findings.flagged, findings.suggested, labels.standing), classes)
    # The chance of the classes beyond the candidates is shared among the other candidates.
    own = detection.candidates == labels.given[:, None]
    others = np.where(own, 0, detection.chances + TINY)
    others /= others.sum(axis=1, keepdims=True)
    doubt = np.where(labels.given == NONE, 1, findings.score)[:, None]
    chances = np.where(own, 1 - doubt, doubt * others) * ~labels.set_aside[:, None]
    starts = np.arange(len(data) + 1) * chances.shape[1]
    # The candidates are copied, since SciPy may sort a matrix's indices in place.
    cells = chances.ravel().astype(np.float32), detection.candidates.flatten(), starts
    return Sparse(cells, shape=(len(data), classes))


def confusion(truth: Sparse, said: Ints) -> Sparse:
    """Expected counts of true class by what was `said` of each row of `truth`."""
    return Sparse(truth.T @ one_hot(said, truth.shape[1]))


def noise_matrix(joint: Matrix) -> Floats:
    """The chance of each label for each true class, from their expected counts."""
    return shares(dense(joint).astype(float) + 1e-9 * np.eye(joint.shape[0]))


def mistaken_pairs(joint: Sparse, wrong: Ints) -> Sparse:
    """Labels by true classes: each label's `wrong` items, divided among the other classes.

    `joint` has the expected counts of true class by label, which give the proportions.
    """
    by_label = joint.T.tocsr().astype(float)
    by_label.setdiag(0)
    for label, (start, end) in enumerate(pairwise(by_label.indptr)):
        by_label.data[start:end] = apportion(wrong[label], by_label.data[start:end])
    by_label.eliminate_zeros()
    return Sparse(by_label.astype(int))


def flagged_pairs(given: Ints, findings: Findings, classes: int) -> tuple[Ints, Ints, Ints]:
    """Each pair of label and suggestion among the flagged items, and how often it occurs."""
    flagged = findings.flagged & (findings.suggested != NONE)
    pairs = given[flagged] * classes + findings.suggested[flagged]
    pairs, sizes = np.unique(pairs, return_counts=True)
    return pairs // classes, pairs % classes, sizes


def _inseparable(data: Encoded, candidates: Ints, belief: Floats, joint: Sparse) -> Sparse:
    """Classes by classes: 1 where the evidence does hardly better than a coin between the two.

    The measure is the balanced accuracy with which the evidence, without the items' own labels,
    picks the labelled class out of the two. A pair is inseparable if that accuracy is surely low,
    or if it is low and a coin could have reached it.

    Wrong labels lower the accuracy too, so two cases need more care. If the pair makes up most of
    the items, only the comparison with a coin counts. If the confusion runs one way, as when a
    small class is swamped by another's mislabelled items, the pair must also be mislabelled more
    often than the other classes are. With only two classes, `Detection.weak` says the same thing.
    """
    if (classes := len(data.classes)) == 2:
        return Sparse(joint.shape)
    labels = data.labels.standing
    own = candidates == labels[:, None]
    rows = np.flatnonzero(own.any(axis=1))
    sizes = np.maximum(np.bincount(labels[rows], minlength=classes), 1)
    lift = belief[rows] / sizes[candidates[rows]]
    beaten = (1 + np.sign(lift - lift[own[rows]][:, None])) / 2
    item, place = np.nonzero(beaten * ~own[rows])
    label, rival = labels[rows[item]], candidates[rows[item], place]
    losses = Sparse((beaten[item, place] / sizes[label], (label, rival)), joint.shape)
    both = (losses + losses.T).tocoo()
    one, other, accuracy = both.row, both.col, np.maximum(1 - both.data / 2, 0.5)
    error = np.sqrt(1 / sizes[one] + 1 / sizes[other]) / 4
    taken, given = (
        entries(joint, one, other) / sizes[other],
        entries(joint, other, one) / sizes[one],
    )
    swamped = np.maximum(taken, given) > 2 * np.minimum(taken, given) + 0.05
    low = accuracy + error < INSEPARABLE
    as_a_coin = (accuracy < np.minimum(INSEPARABLE, 0.5 + 1.5 * error)) & (error < MOST_ERROR)
    minor = 2 * (sizes[one] + sizes[other]) < len(rows)
    usual = _as_usual(joint, one, other)
    alike = np.where(swamped, as_a_coin & minor & ~usual, as_a_coin | (low & minor))
    return Sparse((np.ones(alike.sum()), (one[alike], other[alike])), joint.shape)


def _as_usual(joint: Sparse, one: Ints, other: Ints) -> Mask:
    """Whether two classes' items are mislabelled hardly more often than those of the others."""
    sizes = joint.sum(axis=1)
    wrong = sizes - joint.diagonal()
    theirs, items = wrong[one] + wrong[other], sizes[one] + sizes[other]
    elsewhere = (wrong.sum() - theirs) / (sizes.sum() - items + TINY)
    return np.asarray(theirs < 1.5 * elsewhere * items)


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


def overlaps(data: Encoded, detection: Detection, joint: Sparse) -> Overlaps:
    """The inseparable pairs, and then those that overlap most.

    The overlap is the area that two classes' distributions share. It is read from the evidence
    without the labels, so wrong labels alone do not raise it.
    """
    # Votes and opinions may tell classes apart, and `belief` does not include them.
    if detection.belief is None or detection.weak or data.has_ballots or data.opinions:
        return NO_OVERLAPS
    alike = _inseparable(data, detection.candidates, detection.belief, joint)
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
