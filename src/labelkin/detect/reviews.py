"""Learn from reviews how the verdict errs, with a second, small model fitted on them alone.

Its score for class c is the verdict's own plus corrections, each shrunk towards nothing:

    a weight on the verdict, on the belief and on each witness    (shared by all classes)
    a term for c, for the label being c, and for the pair (label, c)
    a weight on the belief in every other class                   (if classes are few)

The last two can learn "labelled B, looks like B or C, is really A". Where the verdict is already
right, corrections only add noise, so cross-validation decides how hard to shrink them.
"""

from typing import NamedTuple

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, chunks, one_hot, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.hearing import Hearing
from labelkin.detect.minimise import minimise

# The prior's standard deviation for each kind of correction.
TRUST_SPREAD = 2.0
SCALE_SPREAD = 0.5
DOUBT_SPREAD = 0.3
WITNESS_SPREAD = 0.22
CLASS_SPREAD = 1.0
PAIR_SPREAD = 1.2
CROSS_SPREAD = 0.35
FREEDOMS = (0.08, 0.35, 1.0)  # multiples of all but the first of those
FEW_REVIEWS = 15  # so that one or two odd verdicts change little
FOLDS = 4
TEMPER = 3.0  # nats of held-out loss that count as a clear lead
HABIT_LEAD = 6.0
FLOOR = 1e-3
MOST_CROSSED_CLASSES = 40
MOST_CELLS = 60_000


def learn_from_reviews(
    data: Encoded, hearing: Hearing, posterior: Floats, habitual: float
) -> Floats:
    """The corrected `posterior`, of whose doubt the share `habitual` is only an assumption."""
    labels = data.labels
    rows = np.flatnonzero(labels.reviewed & (labels.verified != NONE) & (labels.given != NONE))
    if not len(rows):
        return posterior
    rows = rows[:: -(-len(rows) * posterior.shape[1] // MOST_CELLS)]
    model = _Corrections(data, hearing, posterior)
    terms = model.choose(model.inputs(rows), labels.verified[rows], habitual)
    corrected, open_ = posterior.copy(), np.flatnonzero(labels.unverified)
    for part in chunks(len(open_), posterior.shape[1] * len(hearing.first.forms)):
        corrected[open_[part]] = model.chances(terms, model.inputs(open_[part]))
    return corrected


class _Inputs(NamedTuple):
    verdict: Floats
    shared: Floats  # items by classes by terms
    given: Ints
    look: Floats

    def only(self, kept: Mask) -> "_Inputs":
        return _Inputs(self.verdict[kept], self.shared[kept], self.given[kept], self.look[kept])


class _Corrections:
    def __init__(self, data: Encoded, hearing: Hearing, posterior: Floats) -> None:
        self.given, self.hearing, self.posterior = data.labels.given, hearing, posterior
        self.classes = classes = posterior.shape[1]
        self.crossed = classes if classes <= MOST_CROSSED_CLASSES else 0
        witnesses = hearing.first.at(hearing.sample[:2_000])
        self.sizes = witnesses.std(axis=2).mean(axis=1)[:, None, None] + 1e-3
        shared = [TRUST_SPREAD, *[SCALE_SPREAD] * 2, *[DOUBT_SPREAD] * 2]
        shared += [WITNESS_SPREAD] * len(witnesses)
        sizes = [classes, classes**2, self.crossed * classes]
        self.ends = np.cumsum([len(shared), *sizes[:2]])
        self.spread = np.append(shared, np.repeat([CLASS_SPREAD, PAIR_SPREAD, CROSS_SPREAD], sizes))

    def inputs(self, rows: Ints) -> _Inputs:
        belief = self.hearing.belief[rows]
        own = one_hot(self.given[rows], self.classes).toarray()
        look = np.log(belief + FLOOR)
        look -= look.mean(axis=1, keepdims=True)
        verdict = np.log(self.posterior[rows] + FLOOR**2)
        support = (own * belief).sum(axis=1, keepdims=True)
        shared = [own, verdict, look, own * (4 * support - 2), own * np.log(support + FLOOR)]
        shared += list(self.hearing.first.at(rows) / self.sizes)
        return _Inputs(verdict, np.stack(shared, axis=2), self.given[rows], look[:, : self.crossed])

    def chances(self, terms: Floats, inputs: _Inputs) -> Floats:
        shared, bias, pairs, cross = np.split(terms.astype(np.float32), self.ends)
        scores = inputs.verdict + np.tensordot(inputs.shared, shared, 1) + bias
        scores += pairs.reshape(self.classes, -1)[inputs.given]
        return softmax(scores + inputs.look @ cross.reshape(-1, self.classes))

    def choose(self, inputs: _Inputs, truth: Ints, habitual: float) -> Floats:
        """The fits at each freedom, averaged by how well they predict reviews left out.

        With few wrong labels among the reviews that says little, and `habitual` tips the balance.
        """
        folds, losses = np.arange(len(truth)) % FOLDS, np.zeros(len(FREEDOMS))
        for place, freedom in enumerate(FREEDOMS):
            for fold in np.unique(folds):
                out = folds == fold
                terms = self.fit(inputs.only(~out), truth[~out], freedom)
                chances = self.chances(terms, inputs.only(out))
                losses[place] -= np.log(chances[np.arange(out.sum()), truth[out]] + FLOOR).sum()
        fits = np.array([self.fit(inputs, truth, freedom) for freedom in FREEDOMS])
        return np.asarray(
            softmax(HABIT_LEAD * habitual * np.array(FREEDOMS) - losses / TEMPER) @ fits
        )

    def fit(self, inputs: _Inputs, truth: Ints, freedom: float) -> Floats:
        target = one_hot(truth, self.classes).toarray()
        labelled = one_hot(inputs.given, self.classes).T
        spread = np.append(self.spread[:1], freedom * self.spread[1:])
        spread *= len(truth) / (len(truth) + FEW_REVIEWS)

        def objective(point: Floats) -> tuple[float, Floats]:
            chances = self.chances(point * spread, inputs)
            misses = chances - target
            parts = (
                np.tensordot(misses, inputs.shared),
                misses.sum(0),
                labelled @ misses,
                inputs.look.T @ misses,
            )
            gradient = np.concatenate([part.ravel() for part in parts]) * spread + point
            return point @ point / 2 - np.vdot(np.log(chances), target), gradient

        return np.asarray(spread * minimise(objective, np.zeros(len(spread)), steps=80))
