"""Hear each kind of evidence by itself: what it says of each item, and how much it helps."""

from dataclasses import dataclass

import numpy as np

from labelkin.arrays import Floats, Ints, chunks, in_threads, softmax
from labelkin.detect.detection import Opinion, Usefulness, pick
from labelkin.detect.hearing import Hearing, Testimony
from labelkin.detect.observed import posterior_and_loss
from labelkin.detect.weights import fit_weights
from labelkin.witnesses.witness import Source

SAMPLE_CELLS = 100_000
WEAK_SHARE = 0.01  # of the uncertainty about the labels
WEAK_NATS = 8.0  # in all, on top of a half per fitted weight, which chance alone would give


@dataclass(frozen=True)
class Weighed:
    """Some of the testimony, with the weights that suit it when it is all there is."""

    testimony: Testimony
    weights: Floats
    bias: Floats
    loss: float

    @classmethod
    def fit(cls, testimony: Testimony, hearing: Hearing) -> "Weighed":
        rows = _sample(hearing)
        fit = fit_weights(testimony.at(rows), hearing.log_likelihood[rows], hearing.prior)
        return cls(testimony, *fit)

    def chances(self, candidates: Ints) -> Floats:
        chances = np.empty(candidates.shape, np.float16)
        for rows in chunks(len(chances), len(self.bias) * len(self.weights)):
            scores = np.tensordot(self.weights, self.testimony.at(rows), 1) + self.bias
            chances[rows] = pick(softmax(scores), candidates[rows])
        return chances


def consult(hearing: Hearing, candidates: Ints) -> tuple[list[Opinion], list[Usefulness]]:
    """Only witnesses that read one kind of evidence take part."""
    first = hearing.first
    sources = list(dict.fromkeys(seat.source for seat in first.seats if seat.source))

    def weigh(kept: tuple[Source, ...]) -> Weighed:
        return Weighed.fit(first.only([seat.source in kept for seat in first.seats]), hearing)

    blind = _without_evidence(hearing)
    rest = {source: tuple(other for other in sources if other != source) for source in sources}
    groups = [*((source,) for source in sources), *rest.values(), tuple(sources)]
    groups = [group for group in dict.fromkeys(groups) if group]
    fits = dict(zip(groups, in_threads(weigh, groups), strict=True))
    loss = {group: fit.loss for group, fit in fits.items()} | {(): blind}
    usefulness = [
        Usefulness(
            source,
            alone=max(blind - loss[source,], 0) / blind,
            added=max(loss[rest[source]] - loss[tuple(sources)], 0) / blind,
        )
        for source in sources
    ]
    heard = in_threads(lambda source: Opinion(source, fits[source,].chances(candidates)), sources)
    return heard, usefulness


def is_weak(hearing: Hearing) -> bool:
    """Whether all the evidence together predicts the labels no better than chance might."""
    rows = _sample(hearing)
    blind = _without_evidence(hearing)
    gain = blind * len(rows) - posterior_and_loss(hearing.belief[rows], _relative(hearing))[1]
    by_chance = WEAK_NATS + len(hearing.first.forms) / 2
    return gain < max(by_chance, WEAK_SHARE * blind * len(rows))


def _without_evidence(hearing: Hearing) -> float:
    """The loss per item when nothing is known but the shares of the classes."""
    said = _relative(hearing)
    belief = hearing.prior
    for _ in range(10):
        posterior, loss = posterior_and_loss(belief[None], said)
        belief = posterior.mean(axis=0)
    return max(loss / len(said), 1e-6)


def _relative(hearing: Hearing) -> Floats:
    """The log chance of what was said, relative to that under the class that best explains it."""
    said = hearing.log_likelihood[_sample(hearing)]
    relative: Floats = said - said.max(axis=1, keepdims=True)
    return relative


def _sample(hearing: Hearing) -> Ints:
    size = max(SAMPLE_CELLS // len(hearing.prior), 3_000)
    return hearing.sample[:: -(-len(hearing.sample) // size)]
