"""The kinds of finding. Each flagged label is of exactly one, so that their counts add up."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelkin.data.encoded import NONE, Labels
from labelkin.detect.detection import Detection
from labelkin.findings.ranking import Findings

CLEAR = 0.6  # the chance that the evidence alone must give one class
SURE = 0.8  # or else the chance of the suggestion, with the label taken into account

MEANINGS = {
    "overruled": "a review found the label wrong",
    "likely wrong": "more likely wrong than right, and one other class stands out",
    "hard to label": "more likely wrong than right, but the evidence is split between classes",
    "worth a look": "on the list, although more likely right than wrong",
    "": "below the cut",
}


def kinds(labels: Labels, detection: Detection, findings: Findings) -> NDArray[np.object_]:
    """A key of `MEANINGS` for each item. A method that gives no chances has its own word taken."""
    unlikely = (detection.chances is not None) & (findings.score < 0.5)
    split = np.zeros(len(unlikely), bool)
    if detection.clarity is not None:
        split = (detection.clarity < CLEAR) & ~(findings.confidence >= SURE)
        split |= findings.suggested == NONE  # for an outlier, no class stands out
    return np.select(
        [~findings.flagged, labels.overruled, unlikely, split],
        ["", "overruled", "worth a look", "hard to label"],
        "likely wrong",
    ).astype(object)


def account(kind: NDArray[np.object_], findings: Findings) -> list[dict[str, Any]]:
    """For each kind that occurs: its labels, and its part of the audit's estimate of wrong ones.

    The running total is what is rounded, so that the parts add up to the rounded whole.
    """
    kind, part = kind[findings.order], findings.score[findings.order]
    present = [name for name in MEANINGS if (kind == name).any()]
    totals = np.cumsum([part[kind == name].sum() for name in present]).round().astype(int)
    return [
        {
            "kind": name,
            "meaning": MEANINGS[name],
            "labels": int((kind == name).sum()),
            "wrong": number,
        }
        for name, number in zip(present, np.diff(totals, prepend=0).tolist(), strict=True)
    ]
