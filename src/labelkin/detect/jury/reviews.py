"""Step 4: learn from reviews how real mistakes depend on the item.

This is a softmax regression of the verified class. Its score for class z is the log of the
unreviewed posterior, plus:

    a weight on z being the label, on each witness's score for z, and on each opinion's naming z
    if the classes are numbers, a weight on how far z is from the label, and from the opinions
    a term for z, and one for the pair (label, z)
    a linear function of the content for z being the label
    if classes are few, a linear function for each z of the content and of the belief

Every term is shrunk towards zero, and so the result towards the unreviewed posterior. How far to
follow the regression is then learnt from its predictions for reviews that it was fitted without.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints, Mask, chunks, in_threads, row_sums, softmax
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.detect.jury.averaging import Fit
from labelkin.detect.jury.ballots import Ballots
from labelkin.detect.jury.crossfit import Evidence
from labelkin.detect.jury.stacking import minimise

# Standard deviations of the priors, in nats, for features of unit spread.
LABEL_SPREAD = 2.0  # wide, since it sets the error rate, which the reviews are there to measure
SCORE_SPREAD = 0.25  # the witnesses have been weighed already
CLASS_SPREAD = 0.5
CONTENT_SPREAD = 1.2  # for the content as a whole
STRETCH_SPREAD = 0.15  # for the factor by which the whole regression is stretched
FOLDS = 4
FEW_REVIEWS = 15  # at which the reviews have half their say, so that one odd verdict changes little
FLOOR = 1e-3  # no class starts less likely than this, or no review could raise it


def informative(labels: Labels) -> Ints:
    """The reviewed items that show how the labellers err."""
    judged = labels.reviewed & (labels.verified != NONE) & (labels.given != NONE)
    return np.flatnonzero(judged & ~labels.corrections)


def say(reviews: int) -> float:
    """How much say this many reviews have, from 0 to 1."""
    return reviews / (reviews + FEW_REVIEWS)


def calibrate(posterior: Floats, data: Encoded, evidence: Evidence, fit: Fit) -> Floats:
    """Correct the `posterior` of the labelled items. A reviewed one is predicted out of fold."""
    reviewed = informative(data.labels)
    if not len(reviewed):
        return posterior
    model = _Regression(posterior, data, evidence, fit, reviewed)
    design, folds = model.design(reviewed), np.arange(len(reviewed)) % FOLDS
    target = design.classes == data.labels.verified[reviewed, None]

    terms, shifts = model.fit(design, target), np.empty(target.shape, np.float32)

    def hold_out(out: Mask) -> None:
        shifts[out] = model.shifts(
            model.fit(design.only(~out), target[~out], terms), design.only(out)
        )

    in_threads(hold_out, [folds == fold for fold in np.unique(folds)])
    both = np.array([shifts, design.shared[:, :, 0]])
    weights = _stretch(design.base, both, target)
    terms = weights[0] * terms + weights[1] * (np.arange(len(terms)) == 0)
    calibrated = posterior.copy()
    for rows in chunks(len(data), max(design.shared[0].size, design.content.shape[1])):
        part = model.design(rows)
        chances = softmax(part.base + model.shifts(terms, part))
        np.copyto(calibrated[rows], chances, where=data.labels.given[rows, None] != NONE)
    calibrated[reviewed] = softmax(design.base + np.tensordot(weights, both, 1))
    return calibrated


def _stretch(base: Floats, shifts: Floats, target: Mask) -> Floats:
    """Fit two weights: for the regression's held-out shifts, and for a bonus to the label."""
    centre, spread = np.array([1.0, 0.0]), np.array([STRETCH_SPREAD, LABEL_SPREAD])
    spread *= say(len(target)) ** 2

    def objective(weights: Floats) -> tuple[float, Floats]:
        chances, away = (
            softmax(base + np.tensordot(weights, shifts, 1)),
            (weights - centre) / spread,
        )
        loss = away @ away / 2 - np.log(chances[target]).sum()
        return float(loss), np.tensordot(shifts, chances - target) + away / spread

    return minimise(objective, centre, spread)


class _Design(NamedTuple):
    """The regression's inputs for some items. All but `content` have a column per candidate."""

    base: Floats
    shared: Floats  # items by candidates by the features whose weight all classes share
    classes: Ints
    pairs: Ints
    content: Floats

    def only(self, rows: Mask) -> "_Design":
        return _Design(*(part[rows] for part in self))  # type: ignore[arg-type]


class _Regression:
    """The optimiser sees all the terms as one vector, which `ends` cuts into four parts.

    They are the weights that all classes share, a bias for each class, a term for each pair of
    label and class, and the coefficients of the content.
    """

    def __init__(
        self, posterior: Floats, data: Encoded, evidence: Evidence, fit: Fit, reviewed: Ints
    ) -> None:
        self.posterior, self.given = posterior, data.labels.given
        self.candidates = candidates = evidence.candidates
        self.belief, number = softmax(fit.log_belief), candidates.number
        scores = [fit.log_looks - candidates.offset, *evidence.first.matrices]
        scores += _of_voters(data, evidence.ballots, candidates.classes)
        self.scores = [(one, float(one.std(axis=1).mean()) + 1e-9) for one in scores]
        # Each opinion is already in the tally, so its own term gets a third of the usual spread.
        self.scores += [
            (candidates.classes == said[:, None], 3.0) for said in data.opinions.values()
        ]
        self.blocks = []
        for block in evidence.features:
            some = block[evidence.sample.rows]
            spread = np.sqrt(some.var(axis=0).sum() * len(evidence.features)) + 1e-9
            self.blocks.append((block, some.mean(axis=0), spread))
        seen = np.unique(self.given[reviewed] * number + data.labels.verified[reviewed])
        keys = np.arange(number**2) if candidates.complete else seen
        self.keys = np.append(keys, number**2)  # the last stands for every pair that has no term
        self.crossed = number if candidates.complete else 0
        self.width = sum(block.shape[1] for block in evidence.features)
        self.ends = np.cumsum([5 + len(self.scores), number, len(self.keys)])

    def design(self, rows: Ints | slice) -> _Design:
        classes, offset = self.candidates.classes[rows], self.candidates.offset
        own = (classes == self.given[rows, None]).astype(np.float32)
        base = np.log(self.posterior[rows] + FLOOR)
        look = np.log(self.belief[rows] + FLOOR) - offset
        look -= look.mean(axis=1, keepdims=True)
        support = row_sums(own * self.belief[rows])
        shared = [own, base - offset, look, own * (2 * support - 1)]
        shared += [own * np.log(support + FLOOR) / 2]
        shared += [one[rows] / spread for one, spread in self.scores]
        keys = self.given[rows, None] * self.candidates.number + classes
        pairs = np.searchsorted(self.keys, keys)
        pairs[self.keys[pairs] != keys] = len(self.keys) - 1
        blocks = [(block[rows] - centre) / spread for block, centre, spread in self.blocks]
        content = np.hstack([look[:, : self.crossed], *blocks], dtype=np.float32)
        return _Design(base, np.stack(shared, 2, dtype=np.float32), classes, pairs, content)

    def shifts(self, terms: Floats, design: _Design) -> Floats:
        """What the terms add to the log of the unreviewed posterior."""
        shared, bias, pairs, linear = np.split(terms.astype(np.float32), self.ends)
        scores = design.shared @ shared + bias[design.classes] + pairs[design.pairs]
        by_content = design.content @ linear.reshape(-1, 1 + self.crossed)
        scores += design.shared[:, :, 0] * by_content[:, :1]
        return np.asarray(scores + by_content[:, 1:] if self.crossed else scores)

    def fit(self, design: _Design, target: Mask, start: Floats | None = None) -> Floats:
        outputs = 1 + self.crossed
        # For each kind of term: how many, the prior's spread, and what one review tells of each.
        sizes, spreads, information = zip(
            (1, LABEL_SPREAD, 0.2),
            (self.ends[0] - 1, SCORE_SPREAD, 0.2),
            (self.ends[2] - self.ends[0] - 1, CLASS_SPREAD, 0.02),
            (1, 0, 0),
            (self.crossed * outputs, CLASS_SPREAD / 3, 0.2),
            (self.width * outputs, CONTENT_SPREAD, 0.2 / max(self.width, 1)),
            strict=True,
        )
        spread = np.repeat(spreads, sizes) * say(len(target)) + 1e-9

        def objective(terms: Floats) -> tuple[float, Floats]:
            chances = softmax(design.base + self.shifts(terms, design))
            misses = (chances - target).astype(np.float32)
            by_output = np.hstack(
                [row_sums(misses * design.shared[:, :, 0]), misses[:, : self.crossed]]
            )
            parts = (
                np.tensordot(misses, design.shared),
                np.bincount(design.classes.ravel(), misses.ravel(), self.candidates.number),
                np.bincount(design.pairs.ravel(), misses.ravel(), len(self.keys)),
                (design.content.T @ by_output).ravel(),
            )
            loss = ((terms / spread) ** 2).sum() / 2 - np.log(chances[target]).sum(dtype=float)
            return float(loss), np.concatenate(parts) + terms / spread**2

        errors = (np.repeat(information, sizes) * len(target) + spread**-2.0) ** -0.5
        return minimise(objective, np.zeros(len(spread)) if start is None else start, errors)


def _of_voters(data: Encoded, ballots: Ballots, classes: Ints) -> list[Floats]:
    """Scores by candidate from the votes: their tally, and near misses among ordered classes.

    Classes that are all numbers, such as stars or grades, are taken to be in that order.
    """
    said, scores = classes[ballots.item], []
    several = len(np.unique(ballots.item)) < len(ballots.item)
    if several:
        scores.append(ballots.owners @ (said == ballots.label[:, None]))
    rank = pd.to_numeric(pd.Series(data.classes), errors="coerce").rank().to_numpy(np.float32)
    if len(rank) > 2 and not np.isnan(rank).any():
        steps = rank[classes] - rank[data.labels.given, None]
        scores += [np.abs(steps), steps]
        if several:
            scores.append(ballots.owners @ (rank[said] - rank[ballots.label, None]) ** 2)
    return scores
