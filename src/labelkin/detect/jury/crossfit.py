"""Hear the witnesses, so that no item's label reaches its own scores.

They first learn from the labels as given. Then they learn again from the posterior, which has fewer
mistakes and covers unlabelled items too. That posterior holds each label's echo in its neighbours,
so each fold is scored by witnesses whose posterior was made without that fold's labels.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from labelkin.arrays import Floats, Ints, chunks, in_threads, one_hot, scale_rows, shares, softmax
from labelkin.data.encoded import NONE, Encoded, Slots
from labelkin.detect.detection import Settings
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.observed import Observed
from labelkin.detect.jury.stacking import Sample, Stack, fit_with_noise
from labelkin.errors import log
from labelkin.witnesses import panel
from labelkin.witnesses.content.ridge import Ridge
from labelkin.witnesses.witness import Holdout, Scorer, Seat, Targets

FOLDS = 4
SAMPLE = 20_000  # items that the fits see, besides all the reviewed: plenty for a few dozen weights
SLOT_SAMPLE = 10_000  # sets of labels have many classes, so their fits are most of an audit's time


@dataclass(frozen=True)
class Testimony:
    """Forms of scores, items by candidates, each with the seat that gave it."""

    forms: list[Floats]
    seats: list[Seat]

    def __add__(self, other: "Testimony") -> "Testimony":
        return Testimony(self.forms + other.forms, self.seats + other.seats)

    def only(self, kept: Callable[[Seat], bool]) -> "Testimony":
        return self._at([place for place, seat in enumerate(self.seats) if kept(seat)])

    def without_imitations(self) -> "Testimony":
        """Without classifiers' log probabilities, which can imitate the noise and so hide it."""
        firsts = [
            seat is not last for seat, last in zip(self.seats, [None, *self.seats], strict=False)
        ]
        return self._at([at for at, seat in enumerate(self.seats) if seat.refits or firsts[at]])

    def _at(self, places: list[int]) -> "Testimony":
        return Testimony([self.forms[at] for at in places], [self.seats[at] for at in places])


@dataclass(frozen=True)
class Evidence:
    """What the witnesses said in each pass, beside what the labellers said."""

    first: Testimony
    second: Testimony
    candidates: Candidates
    observed: Observed
    sample: Sample


def hear(data: Encoded, settings: Settings) -> Evidence:
    log.info("Hearing the witnesses")
    labels, classes, observed = data.labels, len(data.classes), Observed.of(data)
    sizes = np.bincount(labels.standing[labels.standing != NONE], minlength=classes)
    targets = Targets.of_labels(labels.standing, shares((sizes + 0.5).astype(np.float32)))
    holdout = panel.hold_out(data, settings.seed)
    seats = panel.assemble(data, targets, holdout, settings.classifier)
    scorers = in_threads(lambda seat: seat.witness.learn(targets), seats)
    voiced = sum((one_hot(one, classes) for one in data.opinions.values()), observed.named(classes))
    named = voiced.sign() + 2 * (one_hot(labels.given, classes) + one_hot(labels.verified, classes))
    candidates = Candidates.choose(scorers, named, np.random.default_rng(settings.seed))
    first = _ask(seats, scorers, candidates)
    del scorers, voiced, named

    size = SLOT_SAMPLE if isinstance(data.structure, Slots) else SAMPLE
    rows = np.union1d(holdout.sample(size), np.flatnonzero(labels.reviewed & holdout.fitted))
    sample = Sample(rows, candidates[rows], observed[rows], targets.prior)
    second = quick = first.only(lambda seat: seat.refits)
    if quick.forms:
        log.info("Hearing them again, on mended labels")
        # With a rate of its own, a rare label that is full of a common class's items would be taken
        # for that class, and the witnesses would then learn it under the wrong name.
        stack, noise, _ = fit_with_noise(quick.forms, sample, one_rate=True)
        said = observed.log_likelihood(noise, candidates)
        said += observed.clamp(candidates)
        second = _second_pass(quick, stack, said, candidates, targets, holdout)
    evidence = Evidence(first, second, candidates, observed, sample)
    if 0 < (observed.verified != NONE).sum() < holdout.fitted.sum():
        return replace(evidence, first=first + _hear_verified(evidence))
    return evidence


def _hear_verified(evidence: Evidence) -> Testimony:
    """The linear witnesses again, taught by the verified labels alone, which have no bad habits."""
    verified = evidence.observed.verified
    holdout = Holdout(verified != NONE, np.arange(len(verified)), 0)
    targets = Targets.of_labels(verified, evidence.sample.prior)
    linear = {
        replace(seat, broad=False): seat.witness
        for seat in evidence.first.seats
        if isinstance(seat.witness, Ridge) and "kernel" not in seat.name
    }
    scorers = in_threads(lambda ridge: ridge.among(holdout).learn(targets), linear.values())
    return _ask(list(linear), scorers, evidence.candidates)


def _ask(seats: list[Seat], scorers: list[Scorer], candidates: Candidates) -> Testimony:
    heard = {seat: _Forms(candidates) for seat in seats}
    in_threads(lambda at: heard[seats[at]].fill(scorers[at]), range(len(seats)))
    return _testimony(heard)


def _second_pass(
    first: Testimony,
    stack: Stack,
    log_likelihood: Floats,
    candidates: Candidates,
    labels: Targets,
    holdout: Holdout,
) -> Testimony:
    """The scores after learning from posteriors. `stack` is the fit of `first`."""
    seats = list(dict.fromkeys(first.seats))
    posterior = softmax(stack.log_belief(first.forms, candidates) + log_likelihood)
    # A tenth of the labels' own shares keeps a class that the posterior doubts from vanishing.
    prior = shares(candidates.totals(posterior) / len(posterior) + labels.prior / 10)
    folds = holdout.folds(FOLDS)
    del posterior

    def without(fold: int) -> Targets:
        """The posterior that the other folds' labels give."""
        shown = folds != fold
        rest = Targets(scale_rows(labels.chances, shown), labels.prior)
        weights = {seat: stack.weights[[one is seat for one in first.seats]] for seat in seats}
        scorers = {seat: seat.witness.learn(rest) for seat in seats if weights[seat].any()}
        chances = np.empty(log_likelihood.shape, np.float32)
        for rows in _parts(len(shown), candidates):
            scores, some = log_likelihood[rows] * shown[rows, None], candidates[rows]
            scores += some.spread(stack.bias) + candidates.offset
            for seat, score in scorers.items():
                for weight, form in zip(weights[seat], score(candidates.query(rows)), strict=True):
                    scores += weight * form
            chances[rows] = softmax(scores)
        return Targets(candidates.matrix(chances), prior.astype(np.float32), refined=True)

    heard = {seat: _Forms(candidates) for seat in seats}

    def hear_fold(fold: int) -> None:
        refined = without(fold)
        for seat in seats:
            heard[seat].fill(seat.witness.learn(refined), np.flatnonzero(folds == fold))

    in_threads(hear_fold, np.unique(folds).tolist())
    return _testimony(heard)


class _Forms:
    """One witness's forms, filled a few rows at a time: no array is items by many classes."""

    def __init__(self, candidates: Candidates) -> None:
        self.candidates = candidates
        self.forms: dict[int, Floats] = {}

    def fill(self, scorer: Scorer, items: Ints | None = None) -> None:
        shape = self.candidates.classes.shape
        for part in _parts(shape[0] if items is None else len(items), self.candidates):
            rows = part if items is None else items[part]
            for place, form in enumerate(scorer(self.candidates.query(rows))):
                self.forms.setdefault(place, np.empty(shape, np.float32))[rows] = form


def _testimony(heard: dict[Seat, _Forms]) -> Testimony:
    sitting = [seat for seat, one in heard.items() for _ in one.forms]
    return Testimony([form for one in heard.values() for form in one.forms.values()], sitting)


def _parts(items: int, candidates: Candidates) -> Iterator[slice]:
    # Few witnesses score more than the candidates, and many small calls are slow.
    return chunks(items, max(candidates.classes.shape[1], candidates.number // 16))
