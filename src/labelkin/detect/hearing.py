"""Hear the witnesses twice: on the raw labels, then on labels that the first verdict has mended.

A mended label reflects the labels around it, so an item's own label could come back to it as
evidence. To rule that out, the items are dealt into folds. For each fold the first verdict is
made again with that fold's labels hidden, and the fold's items hear only what follows from it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labelkin.arrays import Floats, Ints, chunks, shares, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect import annotators
from labelkin.detect.verdict import Observed, Verdict, fit_verdict
from labelkin.errors import log
from labelkin.evidence.panel import Seat
from labelkin.evidence.witness import EVERY_ROW, Beliefs, Rows

SAMPLE_ITEMS = 20_000
SAMPLE_CELLS = 300_000
FOLD_CELLS = 10_000_000  # folds x items x classes
FEWEST_FOLDS, MOST_FOLDS = 3, 6


@dataclass(frozen=True)
class Testimony:
    """Scores of items by classes, in half precision, and the seat that each came from."""

    seats: list[Seat]
    forms: list[Floats]

    def __add__(self, other: "Testimony") -> "Testimony":
        return Testimony(self.seats + other.seats, self.forms + other.forms)

    def only(self, kept: list[bool]) -> "Testimony":
        places = np.flatnonzero(kept)
        return Testimony([self.seats[at] for at in places], [self.forms[at] for at in places])

    def at(self, rows: Rows) -> Floats:
        """Forms by rows by classes."""
        return np.stack([form[rows] for form in self.forms], dtype=np.float32)

    def belief(self, weights: Floats, bias: Floats) -> Floats:
        belief = np.empty(self.forms[0].shape, np.float32)
        for rows in chunks(len(belief), len(bias) * len(weights)):
            belief[rows] = softmax(np.tensordot(weights, self.at(rows), 1) + bias)
        return belief


@dataclass(frozen=True)
class Hearing:
    """What the witnesses came to.

    Attributes:
        first: What they said on the raw labels.
        belief: Items by true classes, blind to each item's own label.
        said: The log chance of the item's label or votes under each true class.
        log_likelihood: The same, with all but a verified class ruled out.
        prior: The share of each true class.
        sample: The labelled items on which weights are fitted.
    """

    first: Testimony
    belief: Floats
    said: Floats
    log_likelihood: Floats
    prior: Floats
    sample: Ints


def hear(data: Encoded, panel: list[Seat], labels: Beliefs, rng: np.random.Generator) -> Hearing:
    observed, sample = Observed.of(data), _sample(data, rng)

    def decide(testimony: Testimony, earlier: Verdict | None) -> tuple[Verdict, Floats, Floats]:
        scores = testimony.at(sample)
        verdict = fit_verdict(scores, observed[sample], labels.prior, earlier)
        belief = testimony.belief(verdict.weights, verdict.bias)
        return verdict, belief, annotators.log_likelihood(data, observed, belief, verdict.noise)

    log.info("Hearing the witnesses")
    heard = [(seat, _pack(form)) for seat, form in _testify(panel, labels, EVERY_ROW)]
    first = Testimony([seat for seat, _ in heard], [form for _, form in heard])
    verdict, belief, said = decide(first, None)
    log_likelihood = observed.clamp(said)
    prior = shares(
        softmax(np.log(belief[sample]) + log_likelihood[sample]).mean(axis=0) + labels.prior / 10
    )
    del belief
    second = _hear_again(data, panel, labels.prior, prior, verdict, log_likelihood, rng)
    log.info("Weighing the evidence")
    del said, log_likelihood
    _, belief, said = decide(first + second, verdict)
    return Hearing(first, belief, said, observed.clamp(said), prior, sample)


def _hear_again(
    data: Encoded,
    panel: list[Seat],
    label_shares: Floats,
    prior: Floats,
    verdict: Verdict,
    log_likelihood: Floats,
    rng: np.random.Generator,
) -> Testimony:
    number = int(np.clip(FOLD_CELLS // log_likelihood.size, FEWEST_FOLDS, MOST_FOLDS))
    folds = rng.permutation(len(data)) % number
    standing = data.labels.standing
    second = Testimony([], [])
    for fold in range(number):
        log.info("Hearing the witnesses again, %d of %d", fold + 1, number)
        hidden = folds == fold
        others = Beliefs.from_labels(np.where(hidden, NONE, standing), label_shares)
        scores = log_likelihood + verdict.bias
        for weight, (_, form) in zip(
            verdict.weights, _testify(panel, others, EVERY_ROW), strict=True
        ):
            scores += weight * form
        mended = Beliefs(softmax(scores), prior, others.counted, refined=True)
        del others, scores
        rows = np.flatnonzero(hidden)
        for place, (seat, form) in enumerate(_testify(panel, mended, rows)):
            if fold == 0:
                second.seats.append(seat)
                second.forms.append(np.empty(log_likelihood.shape, np.float16))
            second.forms[place][rows] = _pack(form)
    return second


def _testify(panel: list[Seat], beliefs: Beliefs, rows: Rows) -> Iterator[tuple[Seat, Floats]]:
    for seat in panel:
        for form in seat.witness.testify(beliefs, rows):
            yield seat, form


def _pack(form: Floats) -> Floats:
    return np.clip(form, -6e4, 6e4, out=form).astype(np.float16)


def _sample(data: Encoded, rng: np.random.Generator) -> Ints:
    """The weights are few, so a sample of the labelled items fits them."""
    size = int(np.clip(SAMPLE_CELLS // len(data.classes), 3_000, SAMPLE_ITEMS))
    shuffled = rng.permutation(len(data))
    return np.sort(shuffled[data.labels.standing[shuffled] != NONE][:size])
