"""Which classes are taken for which, as sums of the posterior."""

import numpy as np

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
from labelkin.findings.ranking import Findings

INSEPARABLE = 0.6  # balanced accuracy
MOST_ERROR = 0.1  # of that accuracy: two classes of a dozen items are too small to judge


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
    cells = chances.ravel().astype(np.float32), detection.candidates.ravel(), starts
    return Sparse(cells, shape=(len(data), classes))


def confusion(truth: Sparse, said: Ints) -> Sparse:
    """Expected counts of true class by what was `said` of each row of `truth`."""
    return Sparse(truth.T @ one_hot(said, truth.shape[1]))


def noise_matrix(joint: Matrix) -> Floats:
    """The chance of each label for each true class, from their expected counts."""
    return shares(dense(joint).astype(float) + 1e-9 * np.eye(joint.shape[0]))


def flagged_pairs(given: Ints, findings: Findings, classes: int) -> tuple[Ints, Ints, Ints]:
    """Each pair of label and suggestion among the flagged items, and how often it occurs."""
    flagged = findings.flagged & (findings.suggested != NONE)
    pairs = given[flagged] * classes + findings.suggested[flagged]
    pairs, sizes = np.unique(pairs, return_counts=True)
    return pairs // classes, pairs % classes, sizes


def inseparable(data: Encoded, detection: Detection, joint: Sparse) -> Sparse:
    """Classes by classes: 1 where the evidence does hardly better than a coin between the two.

    Either the accuracy is surely low, or it is low and a coin might have reached it. A label that
    is swamped by another class's items has a low accuracy too, but its confusion runs one way.
    Where the two make up most of the items, heavy noise lowers the accuracy as much, so only the
    coin counts, and only if ordinary noise does not explain it. Where they are all, the
    evidence would be `weak` if it could not part them.
    """
    # Votes and opinions may tell classes apart, and the belief does not hold them.
    voiced, classes = data.has_ballots or data.opinions, len(data.classes)
    if detection.belief is None or detection.weak or voiced or classes == 2:
        return Sparse(joint.shape)
    labels = data.labels.standing
    own = detection.candidates == labels[:, None]
    rows = np.flatnonzero(own.any(axis=1))
    sizes = np.maximum(np.bincount(labels[rows], minlength=classes), 1)
    lift = detection.belief[rows] / sizes[detection.candidates[rows]]
    beaten = (1 + np.sign(lift - lift[own[rows]][:, None])) / 2
    item, place = np.nonzero(beaten * ~own[rows])
    label, rival = labels[rows[item]], detection.candidates[rows[item], place]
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
