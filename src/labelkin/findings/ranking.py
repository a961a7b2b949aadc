"""From a detector's scores to a ranked list, with flags, suggestions and kinds of finding.

Each flagged label is of exactly one kind. Every expected count that a report shows is a part of
the estimate in its headline, rounded so that the parts add up to it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelkin.arrays import Floats, Ints, Mask, rank, shift_odds
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.detect import cut
from labelkin.detect.detection import Detection

# One class stands out if the evidence alone gives it the chance CLEAR, or if the evidence and the
# label together give the suggestion the chance SURE.
CLEAR, SURE = 0.6, 0.8

MEANINGS = {
    "overruled": "a review found the label wrong",
    "likely wrong": "more likely wrong than right, and one other class stands out",
    "hard to label": "more likely wrong than right, but the evidence is split between classes",
    "worth a look": "on the list, although more likely right than wrong",
    "": "not on the list",
}


@dataclass(frozen=True)
class Findings:
    """Arrays over all the items, and `order`: the labelled ones, most suspect first.

    `suggested` is NONE for an item that no class fits, and `confidence` is NaN where there is none.
    """

    order: Ints
    score: Floats
    flagged: Mask
    suggested: Ints
    confidence: Floats


def conclude(
    data: Encoded,
    detection: Detection,
    seed: int = 0,
    top: int | None = None,
    precision: float | None = None,
) -> Findings:
    """Rank the labels, flag the most suspect, and suggest a class for each item.

    A review overrides the detector: a label that it found wrong scores 1 and is always flagged, and
    one that it confirmed scores 0. Among the others, `top` or `precision` decide how many are
    flagged, and without either the detector does.
    """
    labels = data.labels
    open_, overruled = labels.unverified, labels.overruled
    score = np.where(open_, detection.score, overruled).astype(float)
    labelled = np.flatnonzero(labels.given != NONE)
    key = score + overruled - (~open_ & ~overruled)
    order = labelled[rank(key[labelled], np.random.default_rng(seed))]

    flagged = detection.flagged & open_
    if top is not None or precision is not None:
        ranked = order[open_[order]]
        length = top if precision is None else cut.at_precision(score[ranked], precision)
        flagged = np.zeros(len(data), bool)
        flagged[ranked[:length]] = True

    items = np.arange(len(data))
    place = (flagged & (detection.candidates[:, 0] == labels.given)).astype(int)
    suggested = detection.candidates[items, place].astype(int)
    confidence = np.full(len(data), np.nan)
    if detection.chances is not None:
        confidence[:] = detection.chances[items, place]
    ruled = (labels.verified != NONE) | labels.set_aside
    suggested[ruled] = labels.verified[ruled]
    confidence[ruled] = np.where(labels.set_aside[ruled], np.nan, 1)
    return Findings(order, score, flagged | overruled, suggested, confidence)


def kinds(labels: Labels, detection: Detection, findings: Findings) -> NDArray[np.object_]:
    """A key of `MEANINGS` for each item.

    If the method gives no probabilities, all that it flags counts as likely wrong.
    """
    unlikely = detection.is_calibrated & (findings.score < 0.5)
    split = np.zeros(len(unlikely), bool)
    if detection.clarity is not None:
        split = (detection.clarity < CLEAR) & ~(findings.confidence >= SURE)
        split |= findings.suggested == NONE  # for an outlier, no class stands out
    return np.select(
        [~findings.flagged, labels.overruled, unlikely, split],
        ["", "overruled", "worth a look", "hard to label"],
        "likely wrong",
    ).astype(object)


def account(kind: NDArray[np.object_], findings: Findings, wrong: int) -> list[dict[str, Any]]:
    """For each kind that occurs: its labels, and its part of the audit's estimate of `wrong`."""
    kind, score = kind[findings.order], findings.score[findings.order]
    present = [name for name in MEANINGS if (kind == name).any()]
    # Spot checks can show more errors than the scores add up to. Multiplying the scores themselves
    # could then give a kind more wrong labels than it has labels.
    chance = shift_odds(score, wrong)
    parts = apportion(wrong, np.array([chance[kind == name].sum() for name in present]))
    return [
        {
            "kind": name,
            "meaning": MEANINGS[name],
            "labels": int((kind == name).sum()),
            "wrong": part,
        }
        for name, part in zip(present, parts.tolist(), strict=True)
    ]


def apportion(total: int, weights: Floats) -> Ints:
    """Whole numbers in proportion to `weights` that add up to `total`, by largest remainders.

    >>> apportion(10, np.array([1.0, 1.0, 1.0, 0.0])).tolist()
    [4, 3, 3, 0]
    """
    if not (weights > 0).any():
        return np.zeros(len(weights), int)
    exact = total * (weights.astype(float) / weights.sum(dtype=float))
    parts = np.floor(exact).astype(int)
    parts[np.argsort(parts - exact, kind="stable")[: total - parts.sum()]] += 1
    return np.asarray(parts)
