"""Hear the witnesses twice: on the raw labels, then on labels that the first verdict has mended.

A mended label reflects the labels around it, so an item's own label could come back to it as
evidence. To rule that out, the items are dealt into folds. For each fold the first verdict is
made again with that fold's labels hidden, and the fold's items hear only what follows from it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labelkin.arrays import Floats, Ints, chunks, in_threads, shares, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect import annotators
from labelkin.detect.observed import Observed
from labelkin.detect.slips import USUAL_RATE, even_noise
from labelkin.detect.verdict import Verdict, fit_verdict
from labelkin.detect.weights import fit_weights
from labelkin.errors import log
from labelkin.witnesses.panel import Seat
from labelkin.witnesses.witness import EVERY_ROW, Beliefs, Rows

SAMPLE_ITEMS = 20_000
SAMPLE_CELLS = 300_000
FOLD_CELLS = 10_000_000  # folds x items x classes
THREAD_CELLS = 25_000_000  # threads x items x classes: each fold holds its own arrays
FEWEST_FOLDS, MOST_FOLDS = 4, 6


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

        def weigh(rows: slice) -> None:
            belief[rows] = softmax(np.tensordot(weights, self.at(rows), 1) + bias)

        in_threads(weigh, chunks(len(belief), len(bias) * len(weights)))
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
        unsure: From 0 to 1: the squared chance that the belief's first choice is wrong.
        sample: The labelled items on which weights are fitted.
    """

    first: Testimony
    belief: Floats
    said: Floats
    log_likelihood: Floats
    prior: Floats
    unsure: float
    sample: Ints


def hear(data: Encoded, panel: list[Seat], labels: Beliefs, rng: np.random.Generator) -> Hearing:
    observed, sample = Observed.of(data), _sample(data, rng)

    def decide(testimony: Testimony, earlier: Verdict | None) -> tuple[Verdict, Floats]:
        if data.has_ballots:
            verdict = _verdict_on_ballots(data, observed, testimony, sample, labels.prior)
        else:
            verdict = fit_verdict(testimony.at(sample), observed[sample], labels.prior, earlier)
        return verdict, testimony.belief(verdict.weights, verdict.bias)

    log.info("Hearing the witnesses")
    first = testimony = _first_testimony(panel, labels)
    verdict, belief = decide(first, None)
    likelihood = observed.clamp(annotators.log_likelihood(data, observed, belief, verdict.noise))
    posterior = softmax(np.log(belief[sample]) + likelihood[sample])
    prior = shares(posterior.mean(axis=0) + labels.prior / 10)
    del belief

    log.info("Hearing the witnesses again")
    testimony += _hear_again(data, panel, labels.prior, prior, verdict, likelihood, rng)
    del likelihood

    log.info("Weighing the evidence")
    verdict, belief = decide(testimony, verdict)
    unsure = float(1 - belief[sample].max(axis=1).mean()) ** 2
    said = annotators.log_likelihood(data, observed, belief, verdict.hedged(prior, unsure).noise)
    return Hearing(first, belief, said, observed.clamp(said), prior, unsure, sample)


def _verdict_on_ballots(
    data: Encoded, observed: Observed, testimony: Testimony, sample: Ints, prior: Floats
) -> Verdict:
    """Several votes an item show the mistakes by themselves, which leaves the weights to fit."""
    noise = even_noise(len(prior), 1 - USUAL_RATE)
    said = annotators.log_likelihood(data, observed, np.tile(prior, (len(data), 1)), noise)
    weights, bias, _ = fit_weights(testimony.at(sample), observed.clamp(said)[sample], prior)
    return Verdict(weights, bias, noise)


def _first_testimony(panel: list[Seat], labels: Beliefs) -> Testimony:
    def ask(seat: Seat) -> Testimony:
        forms = [_pack(form) for form in seat.witness.testify(labels, EVERY_ROW)]
        return Testimony([seat] * len(forms), forms)

    return sum(in_threads(ask, panel), Testimony([], []))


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

    def hear_fold(fold: int) -> Testimony:
        hidden = folds == fold
        others = Beliefs.from_labels(np.where(hidden, NONE, standing), label_shares)
        scores = log_likelihood + verdict.bias
        heard = _testify(panel, others, EVERY_ROW)
        for weight, (_, form) in zip(verdict.weights, heard, strict=True):
            form *= weight
            scores += form
        mended = Beliefs(softmax(scores), prior, others.counted, refined=True)
        del others, scores, heard, form
        said = [(s, _pack(form)) for s, form in _testify(panel, mended, np.flatnonzero(hidden))]
        return Testimony([seat for seat, _ in said], [form for _, form in said])

    parts = in_threads(hear_fold, range(number), max(THREAD_CELLS // log_likelihood.size, 1))
    back = np.argsort(np.argsort(folds, kind="stable"))
    forms = [np.concatenate([part.forms.pop(0) for part in parts])[back] for _ in parts[0].seats]
    return Testimony(parts[0].seats, forms)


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
