"""Learn from reviews how the verdict errs, with a second, small model fitted on them alone.

Its score for class c is the verdict's own plus corrections, each shrunk towards nothing:

    a weight on the belief, on the label's likelihood and on each witness    (shared by all classes)
    a term for c, for the label being c, and for the pair (label, c)
    a weight on the belief in every other class                               (if classes are few)

The last two can learn "labelled B, looks like B or C, is really A".
"""

import numpy as np

from labelkin.arrays import Floats, Ints, chunks, one_hot, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.hearing import Hearing
from labelkin.detect.minimise import minimise

# The prior's standard deviation for each kind of correction.
SCALE_SPREAD = 0.5
WITNESS_SPREAD = 0.15
TRUST_SPREAD = 2.0
DOUBT_SPREAD = 0.3
CLASS_SPREAD = 0.5
PAIR_SPREAD = 1.0
CROSS_SPREAD = 0.2
FLOOR = 1e-3
MOST_CROSSED_CLASSES = 40
MOST_CELLS = 300_000


def learn_from_reviews(data: Encoded, hearing: Hearing, posterior: Floats) -> Floats:
    """The corrected `posterior`."""
    labels = data.labels
    rows = np.flatnonzero(labels.reviewed & (labels.verified != NONE) & (labels.given != NONE))
    if not len(rows):
        return posterior
    rows = rows[:: -(-len(rows) * posterior.shape[1] // MOST_CELLS)]
    model = _Corrections(data, hearing, posterior)
    point = model.fit(rows, labels.verified[rows])
    corrected = posterior.copy()
    open_ = np.flatnonzero(labels.unverified)
    for part in chunks(len(open_), posterior.shape[1] * len(hearing.first.forms)):
        corrected[open_[part]] = softmax(model.scores(point, *model.inputs(open_[part])))
    return corrected


class _Corrections:
    def __init__(self, data: Encoded, hearing: Hearing, posterior: Floats) -> None:
        self.given, self.hearing, self.posterior = data.labels.given, hearing, posterior
        self.classes = classes = posterior.shape[1]
        witnesses = hearing.first.at(hearing.sample[:2_000])
        self.sizes = witnesses.std(axis=2).mean(axis=1)[:, None, None] + 1e-3
        shared = [SCALE_SPREAD] * 2 + [TRUST_SPREAD] + [DOUBT_SPREAD] * 2
        shared += [WITNESS_SPREAD] * len(witnesses)
        crossed = classes if classes <= MOST_CROSSED_CLASSES else 0
        spreads = [shared, [CLASS_SPREAD] * classes, [PAIR_SPREAD] * classes**2]
        self.ends = np.cumsum([len(part) for part in spreads])
        self.spread = np.concatenate([*spreads, [CROSS_SPREAD] * (crossed * classes)])
        self.crossed = crossed

    def inputs(self, rows: Ints) -> tuple[Floats, Floats, Ints, Floats]:
        belief = self.hearing.belief[rows]
        own = one_hot(self.given[rows], self.classes).toarray()
        look = np.log(belief + FLOOR)
        look -= look.mean(axis=1, keepdims=True)
        base = np.log(self.posterior[rows] + FLOOR**2)
        support = (own * belief).sum(axis=1, keepdims=True)
        shared = [base, look, own, own * (4 * support - 2), own * np.log(support + FLOOR)]
        forms = np.concatenate([shared, self.hearing.first.at(rows) / self.sizes])
        return base, forms, self.given[rows], look[:, : self.crossed]

    def scores(
        self, point: Floats, base: Floats, forms: Floats, given: Ints, look: Floats
    ) -> Floats:
        shared, bias, pairs, cross = np.split((point * self.spread).astype(np.float32), self.ends)
        scores: Floats = base + np.tensordot(shared, forms, 1) + bias
        scores += pairs.reshape(self.classes, -1)[given] + look @ cross.reshape(-1, self.classes)
        return scores

    def fit(self, rows: Ints, truth: Ints) -> Floats:
        _, forms, given, look = inputs = self.inputs(rows)
        target, labelled = one_hot(truth, self.classes).toarray(), one_hot(given, self.classes).T

        def objective(point: Floats) -> tuple[float, Floats]:
            chances = softmax(self.scores(point, *inputs))
            misses = chances - target
            parts = np.tensordot(forms, misses), misses.sum(0), labelled @ misses, look.T @ misses
            gradient = np.concatenate([part.ravel() for part in parts]) * self.spread + point
            return point @ point / 2 - np.vdot(np.log(chances), target), gradient

        return minimise(objective, np.zeros(len(self.spread)), steps=200)
