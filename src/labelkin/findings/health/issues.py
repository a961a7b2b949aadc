"""The list of duplicates, conflicts, leaks and outliers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints, Mask
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.splits import Split
from labelkin.detect.detection import Detection
from labelkin.findings.health.copies import Copies
from labelkin.findings.health.outliers import find_outliers
from labelkin.findings.ranking import Findings

MEANINGS = {
    "leak": "held out, with a copy in training",
    "conflict": "with a copy that has another label",
    "duplicate": "with a copy, exact or near",
    "outlier": "far from the items of every class",
}


@dataclass(frozen=True)
class Issue:
    """The items that have one issue, the plainest case first. `other` is the twin, or NONE."""

    item: Ints
    other: Ints
    score: Floats


@dataclass(frozen=True)
class Issues:
    """`found` has the keys of `MEANINGS` that were looked for."""

    found: dict[str, Issue]
    outliers: Mask
    coarse: bool


def find_issues(
    data: Encoded,
    texts: Sequence[pd.Series],
    copies: Copies,
    split: Split | None,
    detection: Detection,
    seed: int,
) -> Issues:
    labels, items = data.labels.standing, np.arange(len(data))
    labelled, everyone, found = labels != NONE, np.ones(len(data), bool), {}
    if split is not None:
        found["leak"] = Issue(*copies.closest(split.test, split.training, items))
    found["conflict"] = Issue(*copies.closest(labelled, labelled, labels))
    found["duplicate"] = Issue(*copies.closest(everyone, everyone, items))
    outliers, score = find_outliers(data, texts, copies.groups, detection, seed)
    strays = items[outliers][np.argsort(-score[outliers], kind="stable")]
    found["outlier"] = Issue(strays, np.full(len(strays), NONE), score[strays])
    return Issues(found, outliers, copies.coarse)


def without_suggestions(findings: Findings, items: Mask) -> Findings:
    """The likeliest class of an outlier is only the least unlikely."""
    return replace(
        findings,
        suggested=np.where(items, NONE, findings.suggested),
        confidence=np.where(items, np.nan, findings.confidence),
    )
