"""From a detector's scores to a ranked list, with flags and suggestions."""

from dataclasses import dataclass

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, rank
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect import cut
from labelkin.detect.detection import Detection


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
