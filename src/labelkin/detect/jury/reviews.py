"""Learn from reviews how real mistakes depend on the item.

A softmax regression of the verified class, whose score for class z is the log posterior plus:

    a weight on the label being z, and on each source of scores     (shared by all classes)
    a term for z, and one for the pair (label, z)
    a weight on the belief in every other class                     (if classes are few)

The last two can learn "labelled B, looks like B or C, is really A". Every term is shrunk towards
nothing, and so towards the posterior. Cross-validation chooses how hard.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from labelkin.arrays import Floats, Ints, chunks, row_sums, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.crossfit import Evidence

# Standard deviations of the priors, in nats, before cross-validation scales them.
LABEL_SPREAD = 2.0  # never scaled: it sets the rate, which reviews are there to measure
SCORE_SPREAD = 0.5  # for scores of unit spread
CLASS_SPREAD = 1.0
FREEDOMS = (0.1, 0.4, 1.0)
FOLDS = 4
FEW_REVIEWS = 15  # below which every term is shrunk harder, so that one odd verdict changes little
FLOOR = 1e-3  # no class starts less likely than this, or no review could raise it


class _Design(NamedTuple):
    """Of some items, by candidate."""

    base: Floats
    shared: Floats  # terms by items by candidates
    classes: Ints
    pairs: Ints
    look: Floats  # items by classes, or by none

    def only(self, rows: Ints) -> "_Design":
        base, shared, classes, pairs, look = self
        return _Design(base[rows], shared[:, rows], classes[rows], pairs[rows], look[rows])


def with_reviews(
    posterior: Floats, data: Encoded, evidence: Evidence, log_belief: Floats, broad: Floats
) -> Floats:
    """The `posterior`, which has not been told the verdicts, corrected on the open labels."""
    labels, candidates, verified = data.labels, evidence.candidates, evidence.observed.verified
    reviewed = np.flatnonzero(labels.reviewed & (verified != NONE) & (labels.given != NONE))
    if not len(reviewed):
        return posterior
    scores = [broad - candidates.offset, *evidence.first.forms]
    scores += [candidates.classes == said[:, None] for said in data.opinions.values()]
    truth = verified[reviewed]
    model = _Regression(posterior, log_belief, scores, labels.given, reviewed, truth, candidates)
    design = model.design(reviewed)
    terms = model.average(design, design.classes == truth[:, None])
    parts = chunks(len(data), posterior.shape[1] * len(scores))
    corrected = np.concatenate([model.chances(terms, model.design(rows)) for rows in parts])
    return np.where(labels.unverified[:, None], corrected, posterior)


class _Regression:
    def __init__(
        self,
        posterior: Floats,
        log_belief: Floats,
        scores: Sequence[Floats],
        given: Ints,
        reviewed: Ints,
        truth: Ints,
        candidates: Candidates,
    ) -> None:
        self.posterior, self.given, self.candidates = posterior, given, candidates
        self.belief = softmax(log_belief)
        self.scores = [(one, float(one.std(axis=1).mean()) + 1e-9) for one in scores]
        number = candidates.number
        keys = (
            np.unique(given[reviewed] * number + truth)
            if not candidates.complete
            else np.arange(number**2)
        )
        self.keys = np.append(keys, number**2)  # the last stands for every pair that has no term
        crossed = number**2 if candidates.complete else 0
        sizes = [1, 4 + len(scores), number + len(keys), 1, crossed]
        spreads = [LABEL_SPREAD, SCORE_SPREAD, CLASS_SPREAD, 0, CLASS_SPREAD / 3]
        self.spread = np.repeat(spreads, sizes)
        self.ends = np.cumsum([5 + len(scores), number, len(self.keys)])

    def design(self, rows: Ints | slice) -> _Design:
        classes, offset = self.candidates.classes[rows], self.candidates.offset
        own = (classes == self.given[rows, None]).astype(np.float32)
        base = np.log(self.posterior[rows] + FLOOR)
        look = np.log(self.belief[rows] + FLOOR) - offset
        look -= look.mean(axis=1, keepdims=True)
        support = row_sums(own * self.belief[rows])
        shared = [
            own,
            base - offset,
            look,
            own * (2 * support - 1),
            own * np.log(support + FLOOR) / 2,
        ]
        shared += [one[rows] / spread for one, spread in self.scores]
        keys = self.given[rows, None] * self.candidates.number + classes
        pairs = np.searchsorted(self.keys, keys)
        pairs[self.keys[pairs] != keys] = len(self.keys) - 1
        look = look if self.candidates.complete else look[:, :0]
        return _Design(base, np.array(shared, np.float32), classes, pairs, look)

    def chances(self, terms: Floats, design: _Design) -> Floats:
        shared, bias, pairs, crossed = np.split(terms, self.ends)
        scores = design.base + np.tensordot(shared, design.shared, 1)
        scores += bias[design.classes] + pairs[design.pairs]
        return softmax(scores + design.look @ crossed.reshape(-1, scores.shape[1]))

    def average(self, design: _Design, target: Floats) -> Floats:
        """The fits at each freedom, weighted by how well they predict the reviews left out."""
        folds = np.arange(len(target)) % FOLDS
        losses = np.zeros(len(FREEDOMS))
        for place, freedom in enumerate(FREEDOMS):
            for fold in np.unique(folds):
                out, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
                terms = self.fit(design.only(rest), target[rest], freedom)
                chances = row_sums(self.chances(terms, design.only(out)) * target[out])
                losses[place] -= np.log(chances + FLOOR).sum()
        fits = np.array([self.fit(design, target, freedom) for freedom in FREEDOMS])
        # At half weight, since each review is held out only once, and by chance may be odd.
        return np.asarray(softmax(-losses / 2) @ fits)

    def fit(self, design: _Design, target: Floats, freedom: float) -> Floats:
        spread = np.append(self.spread[:1], freedom * self.spread[1:])
        spread *= len(target) / (len(target) + FEW_REVIEWS)

        def objective(point: Floats) -> tuple[float, Floats]:
            chances = self.chances(point * spread, design)
            misses = chances - target
            parts = (
                np.tensordot(design.shared, misses),
                np.bincount(design.classes.ravel(), misses.ravel(), self.candidates.number),
                np.bincount(design.pairs.ravel(), misses.ravel(), len(self.keys)),
                (design.look.T @ misses).ravel(),
            )
            loss = point @ point / 2 - np.vdot(np.log(chances), target)
            return float(loss), np.concatenate(parts) * spread + point

        options = {"maxiter": 100, "ftol": 1e-5}
        found = minimize(
            objective, np.zeros(len(spread)), jac=True, method="L-BFGS-B", options=options
        )
        return np.asarray(spread * found.x)
