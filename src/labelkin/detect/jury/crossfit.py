"""Step 1: have the witnesses score each item, so that no item's label reaches its own scores.

The witnesses first learn from the labels as given. The cheap ones then learn again from the
posterior, which has fewer mistakes and covers unlabelled items too. An item's label has influenced
its neighbours' posteriors, so in this second pass each fold is scored by witnesses that learnt from
a posterior made without that fold's labels.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labelkin.arrays import (
    Floats,
    Ints,
    Sparse,
    chunks,
    in_threads,
    one_hot,
    scale_rows,
    shares,
    softmax,
)
from labelkin.data.encoded import NONE, Encoded, Slots
from labelkin.detect.jury.ballots import Ballots
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.stacking import Sample, Stack, Stacker
from labelkin.errors import log
from labelkin.witnesses import panel
from labelkin.witnesses.material import Material
from labelkin.witnesses.ridge import Ridge
from labelkin.witnesses.witness import Holdout, NamedWitness, Scorer, Targets

FOLDS = 4
SAMPLE = 20_000  # items that the fits see, besides all the reviewed: plenty for a few dozen weights


@dataclass(frozen=True)
class WitnessScores:
    """Score matrices, each of items by candidate classes, and the witness that gave each."""

    matrices: list[Floats]
    witnesses: list[NamedWitness]

    def __add__(self, other: "WitnessScores") -> "WitnessScores":
        return WitnessScores(self.matrices + other.matrices, self.witnesses + other.witnesses)

    def only(self, kept: Callable[[NamedWitness], bool]) -> "WitnessScores":
        return self._at([place for place, one in enumerate(self.witnesses) if kept(one)])

    def without_log_probabilities(self) -> "WitnessScores":
        """Keep only the first matrix of each witness that is a whole classifier.

        The second holds its log probabilities. They reproduce the noisy labels' distribution so
        well that no noise would be left to measure.
        """
        first = [self.witnesses.index(one) == at for at, one in enumerate(self.witnesses)]
        return self._at([at for at, one in enumerate(self.witnesses) if one.refits or first[at]])

    def _at(self, places: list[int]) -> "WitnessScores":
        matrices = [self.matrices[at] for at in places]
        return WitnessScores(matrices, [self.witnesses[at] for at in places])


@dataclass(frozen=True)
class Evidence:
    """The witnesses' scores from both passes, and the sample of items on which they are weighed.

    `ballots` holds everything that was said of the items, opinions included.
    `features` holds the content as the regression on the reviews reads it, in one or two blocks.
    """

    first: WitnessScores
    second: WitnessScores
    candidates: Candidates
    sample: Sample
    ballots: Ballots
    features: list[Floats]


def cross_fit(data: Encoded, holdout: Holdout, classifier: Any) -> Evidence:
    log.info("Fitting the witnesses")
    labels, classes, ballots = data.labels, len(data.classes), Ballots.of(data)
    targets = Targets.of_labels(labels.standing, class_shares(labels.standing, classes))
    witnesses = panel.assemble(Material(data, targets, holdout, classifier))
    scorers = in_threads(lambda one: one.witness.learn(targets), witnesses)
    heard = Ballots.of(data, with_opinions=True) if data.opinions else ballots
    rng = np.random.default_rng(holdout.seed)
    candidates = Candidates.choose(scorers, named(data, heard), rng)
    first = _score(witnesses, scorers, candidates)
    del scorers

    # Sets of labels have many classes, so that their fits would be most of an audit's time.
    size = SAMPLE // 2 if isinstance(data.structure, Slots) else SAMPLE
    rows = np.union1d(holdout.sample(size), np.flatnonzero(labels.reviewed & holdout.fitted))
    sample = Sample(rows, candidates[rows], ballots[rows], targets.prior)
    second = cheap = first.only(lambda one: one.refits)
    if cheap.matrices:
        log.info("Fitting them again, on mended labels")
        # All classes share one rate here. With a rate of its own, a rare label that is full of a
        # common class's items would be taken for that class, which would be learnt under its name.
        shapes = Stacker(cheap.matrices, sample).fit_shapes(one_rate=True)
        shape = min(shapes, key=lambda one: one.cost)
        said = shape.noise.of_ballots(ballots, candidates) + ballots.clamp(candidates)
        second = _second_pass(cheap, shape.stack, said, candidates, targets, holdout)
    ridges = {one: one.witness for one in witnesses if isinstance(one.witness, Ridge)}
    if 0 < (ballots.verified != NONE).sum() < holdout.fitted.sum():
        first += _from_verified(ridges, ballots.verified, targets.prior, candidates)
    features = [ridge.own for one, ridge in ridges.items() if one.own_content]
    return Evidence(first, second, candidates, sample, heard, features)


def class_shares(labels: Ints, classes: int) -> Floats:
    """Each class's share of the labels, of which none is 0."""
    return shares((np.bincount(labels[labels != NONE], minlength=classes) + 0.5).astype(np.float32))


def named(data: Encoded, ballots: Ballots) -> Sparse:
    """Items by classes: 1 for a class that anyone named, and more for the label and the verdict."""
    labels, classes = data.labels, len(data.classes)
    voted = ballots.tally(classes).sign()
    return voted + 2 * (one_hot(labels.given, classes) + one_hot(labels.verified, classes))


def _from_verified(
    ridges: dict[NamedWitness, Ridge], verified: Ints, prior: Floats, candidates: Candidates
) -> WitnessScores:
    """Refit the linear witnesses on the verified labels alone, which have no labeller's habits."""
    holdout = Holdout(verified != NONE, np.arange(len(verified)), 0)
    targets = Targets.of_labels(verified, prior)
    linear = [one for one in ridges if ridges[one].is_linear]
    scorers = in_threads(lambda one: ridges[one].among(holdout).learn(targets), linear)
    return _score([replace(one, low_variance=False) for one in linear], scorers, candidates)


def _score(
    witnesses: list[NamedWitness], scorers: list[Scorer], candidates: Candidates
) -> WitnessScores:
    tables = {one: _ScoreTable(candidates) for one in witnesses}
    in_threads(lambda at: tables[witnesses[at]].fill(scorers[at]), range(len(witnesses)))
    return _collected(tables)


def _second_pass(
    first: WitnessScores,
    stack: Stack,
    log_likelihood: Floats,
    candidates: Candidates,
    labels: Targets,
    holdout: Holdout,
) -> WitnessScores:
    """Score the items again after learning from posteriors. `stack` is the fit of `first`."""
    witnesses = list(dict.fromkeys(first.witnesses))
    weights = {one: stack.weights[[by is one for by in first.witnesses]] for one in witnesses}
    posterior = softmax(stack.log_belief(first.matrices, candidates) + log_likelihood)
    # A tenth of the labels' own shares keeps a class that the posterior doubts from vanishing.
    prior = shares(candidates.totals(posterior) / len(posterior) + labels.prior / 10)
    folds = holdout.folds(FOLDS)
    del posterior

    def without(fold: int) -> Targets:
        """The posterior that the other folds' labels give."""
        shown = folds != fold
        rest = Targets(scale_rows(labels.chances, shown), labels.prior)
        scorers = {one: one.witness.learn(rest) for one in witnesses if weights[one].any()}
        chances = np.empty(log_likelihood.shape, np.float32)
        for rows in _parts(len(shown), candidates):
            scores = log_likelihood[rows] * shown[rows, None]
            scores += candidates[rows].spread(stack.bias) + candidates.offset
            for one, score in scorers.items():
                for weight, part in zip(weights[one], score(candidates.query(rows)), strict=True):
                    scores += weight * part
            chances[rows] = softmax(scores)
        return Targets(candidates.matrix(chances), prior.astype(np.float32), refined=True)

    tables = {one: _ScoreTable(candidates) for one in witnesses}

    def score_fold(fold: int) -> None:
        refined = without(fold)
        for one in witnesses:
            tables[one].fill(one.witness.learn(refined), np.flatnonzero(folds == fold))

    in_threads(score_fold, np.unique(folds).tolist())
    return _collected(tables)


class _ScoreTable:
    """One witness's matrices, filled a few rows at a time so that none is items by all classes."""

    def __init__(self, candidates: Candidates) -> None:
        self.candidates = candidates
        self.matrices: dict[int, Floats] = {}

    def fill(self, scorer: Scorer, items: Ints | None = None) -> None:
        shape = self.candidates.classes.shape
        for part in _parts(shape[0] if items is None else len(items), self.candidates):
            rows = part if items is None else items[part]
            for place, scores in enumerate(scorer(self.candidates.query(rows))):
                self.matrices.setdefault(place, np.empty(shape, np.float32))[rows] = scores


def _collected(tables: dict[NamedWitness, _ScoreTable]) -> WitnessScores:
    matrices = [matrix for table in tables.values() for matrix in table.matrices.values()]
    return WitnessScores(matrices, [one for one, table in tables.items() for _ in table.matrices])


def _parts(items: int, candidates: Candidates) -> Iterator[slice]:
    # Few witnesses score more than the candidates, and many small calls are slow.
    return chunks(items, max(candidates.classes.shape[1], candidates.number // 16))
