"""Which labels an expert should review next: random ones until the rate is known, then suspects."""

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.data.encoded import NONE, Labels
from labelkin.detect.detection import Detection
from labelkin.findings.ranking import Findings
from labelkin.findings.rates import has_spot_check, is_fair_sample

SPOT_CHECKS = 100  # they give the rate to within 8 points at worst, and 5 at a rate of 10%
MOST_SUSPECTS = 200  # about an hour's work
WORTH_A_REVIEW = 0.1  # the chance of being wrong
# A suspect's place falls by this much score for each e-fold of verdicts on its kind of mistake.
VARIETY = 0.03


def shuffled(size: int, seed: int) -> Ints:
    """A random order. An item keeps its number when others are added, so those catch up first."""
    return np.argsort(np.random.default_rng([seed, 1729]).random(size))


def spot_check_order(labels: Labels, seed: int) -> Ints:
    """The labels that no spot check has drawn yet, in a random order that depends on no label."""
    order = shuffled(len(labels.given), seed)
    undrawn: Mask = (labels.given != NONE) & ~labels.random
    return order[np.flatnonzero(undrawn[order])]


def spot_checks_due(labels: Labels, wanted: int = SPOT_CHECKS) -> int:
    """Those already made count, while they are a fair sample."""
    made = int(labels.random.sum()) if is_fair_sample(labels) else 0
    return max(wanted - made, 0)


def suspects(labels: Labels, detection: Detection, findings: Findings) -> Ints:
    """The open labels that are worth a review, and then the others, in the order to review them.

    A verdict teaches the model about its pair of label and likeliest other class, so each one
    makes the next of that pair worth a little less.
    """
    ranked = findings.order[labels.unverified[findings.order]]
    if detection.chances is None:
        return ranked
    first, second = detection.candidates[:, :2].T.astype(int)
    kind = labels.given * (detection.candidates.max() + 1.0) + np.where(
        first == labels.given, second, first
    )
    queue = np.append(np.flatnonzero(labels.reviewed), ranked)
    before = (
        pd.Series(kind[queue])
        .groupby(kind[queue])
        .cumcount()
        .to_numpy()[len(queue) - len(ranked) :]
    )
    worth = findings.score[ranked] - VARIETY * np.log1p(before)
    return ranked[np.lexsort((-worth, ~_worthy(labels, detection, findings)[ranked]))]


def number_worth_reviewing(labels: Labels, detection: Detection, findings: Findings) -> int:
    return int(_worthy(labels, detection, findings).sum())


def _worthy(labels: Labels, detection: Detection, findings: Findings) -> Mask:
    """The flagged labels; and once a spot check vouches for the scores, any that may pay."""
    calibrated = detection.chances is not None and has_spot_check(labels)
    worthy = findings.flagged | (calibrated & (findings.score >= WORTH_A_REVIEW))
    return np.asarray(labels.unverified & worthy)


def next_round(
    labels: Labels,
    detection: Detection,
    findings: Findings,
    seed: int,
    number: int | None = None,
    spot_checks: int = SPOT_CHECKS,
    free: Mask | None = None,
) -> tuple[Ints, Mask]:
    """`number` suspects among the `free` and the spot checks due, and which are the spot checks.

    Spot checks are drawn from all labels, suspects and reviewed ones too, or they would not be a
    fair sample. They are spread evenly, so that a review that stops early still has one.
    """
    spot = spot_check_order(labels, seed)[: spot_checks_due(labels, spot_checks)]
    top = suspects(labels, detection, findings)
    if free is not None:
        spot, top = spot[free[spot]], top[free[top]]
    if number is None:
        number = min(number_worth_reviewing(labels, detection, findings), MOST_SUSPECTS)
    top = top[:number]
    top = top[~np.isin(top, spot)]
    order = mixed(len(top), len(spot))
    return np.concatenate([top, spot])[order], order >= len(top)


def mixed(top: int, spot: int) -> Ints:
    """The order for so many suspects followed by so many spot checks."""
    places = [np.arange(top) / max(top, 1), (np.arange(spot) + 1) / max(spot, 1)]
    return np.argsort(np.concatenate(places), kind="stable")
