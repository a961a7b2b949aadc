"""The list of duplicates, conflicts, leaks and outliers."""

from dataclasses import dataclass, replace

import numpy as np

from labelkin.arrays import Floats, Ints, Mask
from labelkin.data.copies import find_copies
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.sources import Split
from labelkin.detect.detection import Detection
from labelkin.errors import log
from labelkin.findings.outliers import find_outliers
from labelkin.findings.ranking import Findings

MEANINGS = {
    "leak": "held out, with a copy in training",
    "conflict": "with a copy that has another label",
    "duplicate": "with a copy, exact or near",
    "outlier": "far from the items of every class",
}


@dataclass(frozen=True)
class Issue:
    """The items that have one issue, the plainest first. `other` is each one's copy, or NONE."""

    item: Ints
    other: Ints
    score: Floats


@dataclass(frozen=True)
class Issues:
    """What ails a data set besides wrong labels.

    Attributes:
        found: The issues that were looked for, by their names in `MEANINGS`.
        outliers: For every item, whether it is an outlier.
        nearest: For each entry of `found["outlier"]`, its three nearest items, the nearest first.
        coarse: Whether most items equal another by chance, which makes them no duplicates.
    """

    found: dict[str, Issue]
    outliers: Mask
    nearest: Ints
    coarse: bool


def find_issues(data: Encoded, split: Split | None, detection: Detection, seed: int) -> Issues:
    """List the issues. Leaks are looked for only if there is a `split`."""
    log.info("Looking for copies and outliers")
    labels, items, copies = data.labels.standing, np.arange(len(data)), find_copies(data, seed)
    labelled, everyone, found = labels != NONE, np.ones(len(data), bool), {}
    if split is not None:
        found["leak"] = Issue(*copies.closest(split.test, split.training, items))
    found["conflict"] = Issue(*copies.closest(labelled, labelled, labels))
    found["duplicate"] = Issue(*copies.closest(everyone, everyone, items))
    outliers = find_outliers(data, copies, detection, seed)
    strays = items[outliers.found][np.argsort(-outliers.score[outliers.found], kind="stable")]
    found["outlier"] = Issue(strays, np.full(len(strays), NONE), outliers.score[strays])
    return Issues(found, outliers.found, outliers.nearest[strays], copies.coarse)


def without_suggestions(findings: Findings, items: Mask) -> Findings:
    """Withdraw the suggestions for `items`: no class fits an outlier, not even the likeliest."""
    return replace(
        findings,
        suggested=np.where(items, NONE, findings.suggested),
        confidence=np.where(items, np.nan, findings.confidence),
    )
