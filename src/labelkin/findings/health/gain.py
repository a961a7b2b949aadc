"""Whether cleaning improves a model, measured on labels that the audit never saw."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from labelkin.arrays import Floats, Ints, Mask
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.data.splits import Split
from labelkin.detect import jury
from labelkin.detect.detection import Detection, Settings
from labelkin.errors import InputError, log, quietly
from labelkin.findings import confusions, rates
from labelkin.findings.ranking import Findings
from labelkin.witnesses.content.classifier import Fitted, inputs, on_inputs, take
from labelkin.witnesses.witness import Holdout

FOLDS = 5
FEWEST_JUDGES = 30  # below which a normal interval means little
WAYS = ("as given", "flagged dropped", "flagged repaired")

Basis = Literal["verified labels", "given labels"]
Examine = Callable[[Encoded], tuple[Detection, Findings]]


@dataclass(frozen=True)
class Comparison:
    """An entry for each of `WAYS`. `low` and `high` bound the gain in true accuracy, at 90%."""

    accuracy: Floats
    gain: Floats
    low: Floats
    high: Floats
    basis: Basis
    judges: int
    biased_reviews: bool  # there are enough reviews to judge on, but they are of suspects

    @property
    def outcome(self) -> Literal["helps", "hurts", "no measurable gain"]:
        if (self.low[1:] > 0).any():
            return "helps"
        return "hurts" if (self.high[1:] < 0).all() else "no measurable gain"


def compare(data: Encoded, split: Split | None, examine: Examine, settings: Settings) -> Comparison:
    """Audit and train without each fold in turn, and predict that fold.

    `data.twins` keep copies in one fold. Probabilities are left out, since the models that made
    them learnt from the test labels.
    """
    data, labels = replace(data, probs=None), data.labels
    if inputs(data) is None:
        raise InputError(
            "Measuring the gain trains a classifier, which needs content: give --text, --use, "
            "--features or --attributes."
        )
    predicted = np.full((len(WAYS), len(data)), NONE)
    credit = np.zeros(predicted.shape)
    for number, (training, test) in enumerate(_folds(data, split, settings.seed), 1):
        log.info("Auditing and training without part %d", number)
        part = data.subset(training)
        if not jury.can_judge(part):
            raise InputError("There are too few labels to audit once a test set is held out.")
        with quietly():
            detection, findings = examine(part)
        train = partial(_predict, _lessons(part.labels, findings), training, test, data, settings)
        predicted[:, test] = on_inputs(settings.classifier, data, train)
        credit[:, test] = _denoiser(part, detection, findings)[
            labels.standing[test], predicted[:, test]
        ]

    tested = predicted[0] != NONE
    judges, biased = _verified_judges(labels, tested, predicted[-1])
    verified = judges is not None
    judges = tested if judges is None else judges
    if judges.sum() < FEWEST_JUDGES:
        raise InputError(
            f"Measuring the gain needs {FEWEST_JUDGES} test labels, and there are {judges.sum()}."
        )
    right = (predicted == labels.standing)[:, judges].astype(float)
    gain, low, high = _paired(right, judges.sum() / tested.sum() if split is None else 1)
    if not verified:  # wrong test labels shrink a gain, and reward a model that has learnt them
        credit = np.where(labels.verified[judges] == NONE, credit[:, judges], right)
        _, least, most = _paired(credit, 1)
        low, high = np.minimum(low, least), np.maximum(high, most)
    basis: Basis = "verified labels" if verified else "given labels"
    return Comparison(right.mean(axis=1), gain, low, high, basis, int(judges.sum()), biased)


def _folds(data: Encoded, split: Split | None, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """Rows to train on, and labelled rows to test on, of which none has a copy among the first."""
    assert data.twins is not None
    labelled = data.labels.standing != NONE
    if split is not None:
        leaked = np.isin(data.twins, data.twins[split.training])
        sides = [(split.training, split.test & ~leaked)]
    else:
        fold = Holdout(labelled, data.twins, seed).folds(FOLDS)
        sides = [(fold != number, fold == number) for number in range(FOLDS)]
    for training, test in sides:
        if (test & labelled).any():
            yield np.flatnonzero(training), np.flatnonzero(test & labelled)


def _lessons(labels: Labels, findings: Findings) -> list[Ints]:
    """The labels to train on, in each of `WAYS`."""
    return [
        labels.given,
        np.where(findings.flagged, NONE, labels.given),
        np.where(findings.flagged, findings.suggested, labels.standing),
    ]


def _predict(
    lessons: list[Ints], training: Ints, test: Ints, data: Encoded, settings: Settings, content: Any
) -> list[Ints]:
    if any((lesson == NONE).all() for lesson in lessons):
        raise InputError("Every label is flagged, which leaves none to train on.")
    seen, classes = take(content, training), len(data.classes)
    models = (Fitted(settings.classifier, seen, one, classes, settings.seed) for one in lessons)
    return [model.chances(take(content, test)).argmax(axis=1) for model in models]


def _denoiser(data: Encoded, detection: Detection, findings: Findings) -> Floats:
    """Labels by predictions: a credit whose mean over noisy labels is the true accuracy.

    That is the inverse of the noise matrix. Directions that the noise all but erases are left out.
    """
    truth = confusions.true_classes(data, detection, findings)
    noise = confusions.noise_matrix(confusions.confusion(truth, data.labels.given))
    return np.linalg.pinv(noise, rtol=0.1)


def _verified_judges(labels: Labels, tested: Mask, predicted: Ints) -> tuple[Mask | None, bool]:
    """The verified labels to judge on, if enough; and whether reviews were passed over as biased.

    Reviews of suspects are where cleaning is bound to win. They show in that the cleaned model
    disputes their first labels more often than it does the others.
    """
    verified = tested & (labels.verified != NONE)
    chosen = verified & labels.reviewed & ~labels.random & (labels.given != NONE)
    disputed = predicted != labels.given
    usual = disputed[tested & (labels.given != NONE)].mean()
    excess = disputed[chosen].sum() - usual * chosen.sum()
    biased = bool(excess > 2 * np.sqrt(chosen.sum() * usual * (1 - usual)))
    biased |= bool(chosen.any() and labels.overruled[chosen].all())  # a list of corrections
    judges = verified & ~chosen if biased else verified
    if judges.sum() >= FEWEST_JUDGES:
        return judges, False
    return None, biased and bool(verified.sum() >= FEWEST_JUDGES)


def _paired(credit: Floats, share: float) -> tuple[Floats, Floats, Floats]:
    """The mean of each row less the first, and its interval. `share` of the test items judged.

    Another draw of training items would move the gain too. That is allowed as much variance as
    testing on all the items has. One more item of each sign keeps a run of ties from proving
    that there is no difference.
    """
    gaps, size = credit - credit[0], credit.shape[1]
    gain = gaps.mean(axis=1)
    variance = (gaps.var(axis=1) + 2 / size * (np.arange(len(gaps)) > 0)) / size
    half = rates.Z * np.sqrt(variance * (1 + share))
    return gain, gain - half, gain + half
