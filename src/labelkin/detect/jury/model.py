"""A jury that is fitted once, and then forms a belief about any items that it has never seen.

The witnesses learn without a fold of the items, and are weighed by how well they predict that
fold's labels. The belief is therefore calibrated for new items, however few of them come. A small
set gives several such panels, each without another fold, and their scores are averaged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from labelkin.arrays import Floats, Matrix, chunks, entries, in_threads, shares, softmax
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.detect.detection import pick
from labelkin.detect.jury import averaging
from labelkin.detect.jury.ballots import Ballots
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.crossfit import SAMPLE, Evidence, WitnessScores, class_shares, named
from labelkin.detect.jury.stacking import Sample, Stack, Stacker
from labelkin.errors import log
from labelkin.witnesses import kernel, panel
from labelkin.witnesses.witness import (
    Holdout,
    Items,
    Kin,
    Learner,
    NamedWitness,
    Predictor,
    Scorer,
    Source,
    Targets,
)

FEWEST_FOLDS = 6  # so that a panel learns from at least five sixths of the items
WEIGHING_ITEMS = 1000  # held-out items that are enough to fit a dozen weights
SCORED_CELLS = 4_000_000  # items times classes or landmarks, at a time


@dataclass(frozen=True)
class _Panels:
    """One witness, as fitted without each fold."""

    predictors: Sequence[Predictor]

    def __call__(self, items: Items) -> list[Floats]:
        by_matrix = zip(*(predict(items) for predict in self.predictors), strict=True)
        return [np.asarray(sum(each) / len(each), np.float32) for each in by_matrix]

    def learn(self, targets: Targets) -> Scorer:
        raise TypeError("This witness has been fitted, and learns no more.")


@dataclass(frozen=True)
class Model:
    """Fitted witnesses with their weights.

    Attributes:
        scored_by: The witness behind each of the score matrices.
        prior: The share of each class among the items that the witnesses learnt from.
        usual: The mean belief in each class, over the held-out items.
        full: The weights of all the witnesses.
        looks: The weights of the low-variance witnesses alone.
        alone: The weights of each source's witnesses by themselves.
        rate: The rate of noise in the held-out items' labels.
        beyond_luck: From 0 to 1, how surely the witnesses predict those labels better than luck.
    """

    witnesses: dict[NamedWitness, _Panels]
    scored_by: list[NamedWitness]
    prior: Floats
    usual: Floats
    full: Stack
    looks: Stack
    alone: dict[Source, Stack]
    rate: float
    beyond_luck: float

    @classmethod
    def fit(
        cls,
        items: Items,
        holdout: Holdout,
        posterior: Matrix | None = None,
        classifier: Any = None,
    ) -> "Model":
        """Learn from an audit's `posterior`, as items by classes, or else from the labels."""
        data, seed = items.data, holdout.seed
        prior = class_shares(data.labels.standing, len(data.classes))
        targets = Targets.of_labels(data.labels.standing, prior)
        if posterior is not None:
            targets = Targets(posterior, prior, refined=True)
        size = int(holdout.fitted.sum())
        number = max(FEWEST_FOLDS, size // SAMPLE)
        folds = np.where(holdout.fitted, holdout.folds(number), NONE)
        used = np.unique(folds[holdout.fitted])[: -(-WEIGHING_ITEMS * number // size)]
        learners = panel.learners(items, classifier, seed)

        log.info("Fitting a model for new items")
        fitted, scores = [], []
        with threadpool_limits(1):
            for fold in used:
                rows = np.flatnonzero(holdout.fitted & (folds != fold))
                train, known = items.subset(rows), replace(targets, chances=targets.chances[rows])
                fitted.append(in_threads(lambda one: one.fit(train, known), learners))  # noqa: B023
                latest = _named(learners, fitted[-1:])
                scores.append(_score(latest, items.subset(np.flatnonzero(folds == fold)), prior))

            order = np.concatenate([np.flatnonzero(folds == fold) for fold in used])
            witnesses = _named(learners, fitted)
            by = dict(zip(latest, witnesses, strict=True))
            matrices, candidates = _stacked(scores)
            first = WitnessScores(matrices, [by[one] for one in scores[-1][0].witnesses])
            rising = np.argsort(order)
            first = replace(first, matrices=[matrix[rising] for matrix in matrices])
            ballots = Ballots.of(data)[order[rising]]
            sample = Sample(np.arange(len(order)), candidates[rising], ballots, prior)
            fit = averaging.fit(
                Evidence(first, WitnessScores([], []), sample.candidates, sample, ballots, [])
            )
            # Witnesses that are nearly always sure can imitate even noise, and so hide it. The
            # audit saw the same labels with more witnesses, so its rate stands if it is higher.
            noise, labelled = fit.noise, np.flatnonzero(data.labels.given != NONE)
            if posterior is not None:
                audited = 1 - float(
                    entries(posterior, labelled, data.labels.given[labelled]).mean()
                )
                noise = noise.at_rate(prior, audited) if audited > noise.rate(prior) else noise

            def weigh(scores: WitnessScores) -> Stack:
                return Stacker(scores.matrices, sample).fit(sample.known(noise))

            sources = dict.fromkeys(one.source for one in witnesses if one.source)
            alone = {source: weigh(of_source(first, source)) for source in sources}
            usual = shares(sample.candidates.totals(softmax(fit.log_belief)) + prior)
            stacks = weigh(first), weigh(low_variance(first))
            return cls(
                witnesses,
                first.witnesses,
                prior,
                usual,
                *stacks,
                alone,
                noise.rate(prior),
                fit.beyond_luck,
            )

    def score(self, items: Items) -> tuple[WitnessScores, Candidates]:
        """The witnesses' scores. Classes that the model does not know get the lowest."""
        return _score(self.witnesses, items, self.prior)

    def from_links(self, kin: Kin) -> Floats:
        """Items by classes: what these counts of neighbours add to the log of the belief."""
        size = next(iter(kin.values())).shape[0]
        items = Items(Encoded([], Labels.unreviewed(np.full(size, NONE))), kin)
        total = np.zeros((size, len(self.prior)), np.float32)
        for witness, predict in self.witnesses.items():
            if witness.source and witness.source.kind == "relation":
                weights = self.full.weights[[one is witness for one in self.scored_by]]
                for weight, matrix in zip(weights, predict(items), strict=True):
                    total += weight * matrix
        return total

    def log_belief(self, stack: Stack, scores: WitnessScores, candidates: Candidates) -> Floats:
        """The log of the belief by one of the model's stacks. It rules unknown classes out."""
        bias = np.pad(stack.bias, (0, candidates.number - len(stack.bias)), constant_values=-30)
        return replace(stack, bias=bias).log_belief(scores.matrices, candidates)


def low_variance(scores: WitnessScores) -> WitnessScores:
    """The low-variance witnesses' scores, or all if there is none."""
    simple = scores.only(lambda one: one.low_variance)
    return simple if simple.matrices else scores


def of_source(scores: WitnessScores, source: Source) -> WitnessScores:
    return scores.only(lambda one: one.source == source)


def _named(learners: list[Learner], fitted: list[list[Predictor]]) -> dict[NamedWitness, _Panels]:
    panels = map(_Panels, zip(*fitted, strict=True))
    return {
        NamedWitness(one.name, each, one.source, one.refits, one.low_variance): each
        for one, each in zip(learners, panels, strict=True)
    }


def _score(
    witnesses: dict[NamedWitness, _Panels], items: Items, prior: Floats
) -> tuple[WitnessScores, Candidates]:
    """Score some items at a time, and keep the scores of each item's candidate classes."""
    size, classes, rng = len(items.data), len(items.data.classes), np.random.default_rng(0)

    def of_part(rows: slice) -> tuple[WitnessScores, Candidates]:
        part = items if rows == slice(0, size) else items.subset(np.arange(size)[rows])
        found = [(one, matrix) for one, predict in witnesses.items() for matrix in predict(part)]
        matrices = [matrix for _, matrix in found]
        if classes > len(prior):
            matrices = [
                np.pad(one, ((0, 0), (0, classes - len(prior))), "minimum") for one in matrices
            ]
        said = named(part.data, Ballots.of(part.data, with_opinions=True))
        candidates = Candidates.choose(list(map(_scorer, matrices)), said, rng)
        if not candidates.complete:
            matrices = [pick(matrix, candidates.classes) for matrix in matrices]
        return WitnessScores(matrices, [one for one, _ in found]), candidates

    parts = [
        of_part(rows) for rows in chunks(size, max(classes, kernel.NEW_LANDMARKS), SCORED_CELLS)
    ]
    matrices, candidates = _stacked(parts)
    return WitnessScores(matrices, parts[0][0].witnesses), candidates


def _scorer(matrix: Floats) -> Scorer:
    return lambda query: [matrix[query.rows]]


def _stacked(parts: list[tuple[WitnessScores, Candidates]]) -> tuple[list[Floats], Candidates]:
    matrices = [np.vstack(each) for each in zip(*(one.matrices for one, _ in parts), strict=True)]
    classes = np.vstack([candidates.classes for _, candidates in parts])
    return matrices, replace(parts[0][1], classes=classes)
