"""Whether cleaning improves a model, measured on labels that the audit never saw."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Literal

import numpy as np

from labelkin.arrays import Floats, Ints, Mask
from labelkin.data.copies import find_copies
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.data.sources import Split
from labelkin.detect import jury
from labelkin.detect.detection import Detection, Settings
from labelkin.errors import InputError, log, quietly
from labelkin.findings import confusions
from labelkin.findings.ranking import Findings
from labelkin.witnesses.classifier import Fitted, inputs, inputs_for, take

FOLDS = 5
FEWEST_TESTED = 30  # below which a normal interval means little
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
    test_labels: int
    biased_reviews: bool  # there are enough reviews to judge on, but they are of suspects

    @property
    def outcome(self) -> Literal["helps", "hurts", "no measurable gain"]:
        if (self.low[1:] > 0).any():
            return "helps"
        return "hurts" if (self.high[1:] < 0).all() else "no measurable gain"


def compare(data: Encoded, split: Split | None, examine: Examine, settings: Settings) -> Comparison:
    """Audit and train without each fold in turn, and predict that fold.

    Copies stay in one fold. Probabilities are left out, since the models that made them learnt
    from the test labels.
    """
    data, labels = replace(data, probs=None), data.labels
    if inputs(data) is None:
        raise InputError(
            "Measuring the gain trains a classifier, which needs content: give --text, --use, "
            "--features or --attributes."
        )
    content = inputs_for(settings.classifier, data)
    predicted = np.full((len(WAYS), len(data)), NONE)
    credit = np.zeros(predicted.shape)
    for number, (training, test) in enumerate(_folds(data, split, settings.seed), 1):
        log.info("Auditing and training without part %d", number)
        part = data.subset(training)
        if not jury.can_judge(part):
            raise InputError("There are too few labels to audit once a test set is held out.")
        with quietly():
            detection, findings = examine(part)
        seen, unseen = take(content, training), take(content, test)
        for way, taught in enumerate(_training_labels(part.labels, detection, findings)):
            model = Fitted(settings.classifier, seen, taught, len(data.classes), settings.seed)
            predicted[way, test] = model.chances(unseen).argmax(axis=1)
        credit[:, test] = _credits(part, detection, findings)[
            labels.standing[test], predicted[:, test]
        ]

    tested = predicted[0] != NONE
    judges, biased = _verified_tests(labels, tested, predicted[-1])
    verified = judges is not None
    judges = tested if judges is None else judges
    if judges.sum() < FEWEST_TESTED:
        raise InputError(
            f"Measuring the gain needs {FEWEST_TESTED} test labels, and there are {judges.sum()}."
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
    groups = find_copies(data, seed).groups
    labelled = data.labels.standing != NONE
    if split is not None:
        leaked = np.isin(groups, groups[split.training])
        sides = [(split.training, split.test & ~leaked)]
    else:
        # A stream of its own: made-up labels are often dealt by `default_rng(0).permutation` too.
        fold = np.random.default_rng([seed, FOLDS]).permutation(len(data))[groups] % FOLDS
        sides = [(fold != number, fold == number) for number in range(FOLDS)]
    for training, test in sides:
        if (test & labelled).any():
            yield np.flatnonzero(training), np.flatnonzero(test & labelled)


def _training_labels(labels: Labels, detection: Detection, findings: Findings) -> list[Ints]:
    """The labels to train on, in each of `WAYS`."""
    dropped = np.where(findings.flagged, NONE, labels.given)
    if (dropped == NONE).all():
        raise InputError("Every label is flagged, which leaves none to train on.")
    return [labels.given, dropped, detection.repaired(labels)]


def _credits(data: Encoded, detection: Detection, findings: Findings) -> Floats:
    """The credit for each prediction (columns) against each test label (rows), which may be wrong.

    With the inverse of the noise matrix as credits, their mean over noisy labels estimates the true
    accuracy. Directions that the noise all but erases are left out, since they add only variance.
    """
    truth = confusions.true_classes(data, detection, findings)
    noise = confusions.noise_matrix(confusions.confusion(truth, data.labels.given))
    return np.linalg.pinv(noise, rtol=0.1)


def _verified_tests(labels: Labels, tested: Mask, predicted: Ints) -> tuple[Mask | None, bool]:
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
    if judges.sum() >= FEWEST_TESTED:
        return judges, False
    return None, biased and bool(verified.sum() >= FEWEST_TESTED)


def _paired(credit: Floats, share: float) -> tuple[Floats, Floats, Floats]:
    """The mean of each row of `credit` less that of the first row, with its 90% interval.

    Another draw of training items would move the gain too. That is allowed as much variance as a
    test on all the items has, of which these are the `share`. One more item of each sign counts,
    so that a run of ties does not prove that there is no difference.
    """
    gaps, size = credit - credit[0], credit.shape[1]
    gain = gaps.mean(axis=1)
    variance = (gaps.var(axis=1) + 2 / size * (np.arange(len(gaps)) > 0)) / size
    half = NormalDist().inv_cdf(0.95) * np.sqrt(variance * (1 + share))
    return gain, gain - half, gain + half
