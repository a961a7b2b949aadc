"""How many labels are wrong, and how sure that is. Every rate is a mean of the scores."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, Mask, one_hot
from labelkin.data.encoded import NONE, Labels
from labelkin.detect.detection import Detection
from labelkin.findings.ranking import Findings

Z = 1.645  # a 90% interval
FEWEST_SPOT_CHECKS = 20
UNEVEN = 1.95  # Kolmogorov's statistic, which a fair sample exceeds one time in a thousand

Basis = Literal["spot check", "lower bound", "flags"]


@dataclass(frozen=True)
class Rates:
    """The share of wrong labels in each of some groups of items, with a 90% interval.

    `basis` says what they rest on. A "spot check" measures the rate. As a "lower bound", the rate
    misses most consistent mistakes: the interval runs from what the likelihood proves to a wide
    allowance for them. A method without probabilities gives the share of "flags" and no interval.
    """

    labels: Ints
    rate: Floats
    low: Floats
    high: Floats
    basis: Basis


def is_fair_sample(labels: Labels) -> bool:
    """Whether the spot checks are spread over all the rows, as a draw from today's items would be.

    Items added since lie at the end, where no check fell. The test needs no record of the adding.
    """
    checked = labels.random[labels.given != NONE]
    if not checked.any():
        return True
    gaps = checked.cumsum() / checked.sum() - np.arange(1, len(checked) + 1) / len(checked)
    return bool(np.abs(gaps).max() * checked.sum() ** 0.5 < UNEVEN)


def has_spot_check(labels: Labels) -> bool:
    enough = (labels.random & (labels.given != NONE)).sum() >= FEWEST_SPOT_CHECKS
    return bool(enough) and is_fair_sample(labels)


def error_rates(
    labels: Labels, detection: Detection, findings: Findings, group: Ints, groups: int
) -> Rates:
    """Rates over the labelled items of each `group`."""
    labelled = labels.given != NONE
    members = one_hot(np.where(labelled, group, NONE), groups).T.astype(float)
    size = members.sum(axis=1)

    def share(values: Floats | Mask) -> Floats:
        shares: Floats = members @ values / np.maximum(size, 1)
        return shares

    open_, known, rate = labels.unverified, share(labels.overruled), share(findings.score)
    most = known + share(open_)
    basis: Basis
    if has_spot_check(labels):
        basis, checked = "spot check", labels.random & labelled
        tried, wrong = members @ checked, members @ (checked & labels.overruled)
        low, high = wilson(wrong, tried, size)
        if detection.least is None:
            rate = np.clip(wrong / np.maximum(tried, 1), known, most)
    elif detection.least is not None and detection.most is not None:
        basis, least = "lower bound", open_ * detection.least
        low = known + share(least) - Z * np.sqrt(share(least * (1 - least)) / np.maximum(size, 1))
        # The evidence has learnt the consistent mistakes, and vouches for them. No data says how
        # many they are: this allows for as large a share of the rest as it doubts of the whole.
        doubted = share(open_ * detection.most)
        high = known + doubted * (2 - doubted / np.maximum(share(open_), TINY))
    else:
        nothing = np.full(groups, np.nan)
        return Rates(size.astype(int), share(findings.flagged), nothing, nothing, "flags")
    low, high = np.minimum(np.maximum(low, known), rate), np.maximum(np.minimum(high, most), rate)
    return Rates(size.astype(int), rate, low, high, basis)


def wilson(
    wrong: Floats | Ints, tried: Floats | Ints, population: Floats | float = 1e12, z: float = Z
) -> tuple[Floats, Floats]:
    """Wilson's interval for a sample drawn without replacement."""
    unseen = np.maximum(population - tried, 0) / np.maximum(population - 1, 1)
    width = z**2 * unseen / np.maximum(tried, TINY)
    share = wrong / np.maximum(tried, 1)
    centre, half = share + width / 2, np.sqrt(width * share * (1 - share) + width**2 / 4)
    return (centre - half) / (1 + width), (centre + half) / (1 + width)
