"""What cleaning gains, as a table and in words."""

from dataclasses import replace
from typing import Any

import pandas as pd

from labelkin.data.encoded import Encoded
from labelkin.detect.detection import Detection
from labelkin.findings.gain import WAYS, Comparison, compare
from labelkin.findings.ranking import Findings
from labelkin.tasks.dataset import Dataset
from labelkin.tasks.task import Options
from labelkin.views.summary import records


class Gain:
    """Whether cleaning improves a model. `Audit.gain` measures it.

    Examples:
        A quarter of the labels are wrong. The examples below go on from here.

        >>> import labelkin
        >>> from sklearn.datasets import make_blobs
        >>> from sklearn.neighbors import KNeighborsClassifier
        >>> X, truth = make_blobs(200, n_features=5, random_state=0)
        >>> audit = labelkin.audit(labelkin.Dataset(X, labelkin.noise.ncar(truth, 0.25)))
        >>> gain = audit.gain(KNeighborsClassifier(1))
    """

    def __init__(self, found: Comparison, had_probs: bool) -> None:
        self._found, self._had_probs = found, had_probs

    @property
    def table(self) -> pd.DataFrame:
        """A row per way to train: `training, accuracy, gain, low, high`.

        `gain` is over the labels as given, and `low` to `high` is its 90% interval.

        Examples:
            >>> gain.table["training"].tolist()
            ['as given', 'flagged dropped', 'flagged repaired']
        """
        names = ("accuracy", "gain", "low", "high")
        return pd.DataFrame({"training": WAYS} | {key: getattr(self._found, key) for key in names})

    @property
    def basis(self) -> str:
        """What the models were judged on: "verified labels" or "given labels".

        Examples:
            >>> gain.basis
            'given labels'
        """
        return self._found.basis

    @property
    def verdict(self) -> str:
        """One of "helps", "hurts" and "no measurable gain".

        It helps if the interval of dropping or of repairing lies above 0, and hurts if both lie
        below.

        Examples:
            >>> gain.verdict
            'helps'
        """
        return self._found.outcome

    def summary(self) -> dict[str, Any]:
        """The same as values that JSON can hold. The command's `--json` prints it.

        Examples:
            >>> gain.summary()["test_labels"]
            200
        """
        return {
            "verdict": self.verdict,
            "basis": self.basis,
            "test_labels": self._found.test_labels,
            "headline": self._headline(),
            "table": records(self.table),
        }

    def _headline(self) -> list[str]:
        found = self._found
        way = 1 + int((found.low if self.verdict == "helps" else found.gain)[1:].argmax())
        gain, low, high = (points(values[way]) for values in (found.gain, found.low, found.high))
        sentences = [
            f"{'Cleaning ' * (self.verdict != 'no measurable gain')}{self.verdict}".capitalize()
            + f": {('dropping', 'repairing')[way - 1]} the flagged labels changes accuracy by "
            f"{gain} points (90% interval {low} to {high})."
        ]
        if found.basis == "verified labels":
            sentences.append(
                f"Judged on {found.test_labels:,} reviewed or trusted labels, which the audits "
                "did not see."
            )
        else:
            sentences.append(
                f"Judged on {found.test_labels:,} given labels, which the audits neither saw nor "
                "changed. Their own mistakes hide part of any gain. The interval allows for those "
                "that an audit can find; a spot check would show the consistent ones too."
            )
        if found.biased_reviews:
            sentences.append(
                "The reviews are of suspects, where cleaning is bound to win, so they correct "
                "those test labels but do not judge alone."
            )
        if self._had_probs:
            sentences.append("The probabilities were not used: their model saw the test labels.")
        return sentences

    def __repr__(self) -> str:
        return f"<labelkin.Gain: {' '.join(self._headline())}>"


def measure_gain(data: Dataset, options: Options, classifier: Any = None) -> Gain:
    """Compare training on the labels as given and as cleaned by an audit with these `options`.

    The model is the `classifier`, or else the audit's own, or else logistic regression.
    """
    data.task.require(data.task.has_classifier, "The measure of gain")
    arrays, settings = data.labelled(), options.settings

    def examine(part: Encoded) -> tuple[Detection, Findings]:
        detection = options.judge(data.task, part).detection
        top = options.top and round(options.top * len(part) / len(arrays))
        return detection, replace(options, top=top).conclude(part, detection)

    trained = settings if classifier is None else replace(settings, classifier=classifier)
    return Gain(compare(arrays, data.split, examine, trained), arrays.probs is not None)


def points(share: float) -> str:
    return f"{100 * share:+.1f}"
