"""How many labels are wrong, how sure that is, and which classes are taken for which."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, Mask, Sparse, one_hot
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.detect.detection import Detection
from labelkin.findings.ranking import Findings

Z = 1.645  # a 90% interval
FEWEST_SPOT_CHECKS = 20

Basis = Literal["spot check", "lower bound", "flags"]


@dataclass(frozen=True)
class Rates:
    """The share of wrong labels in each of some groups of items, with a 90% interval.

    `basis` says what they rest on. With a "spot check", the interval is for the true rate. As a
    "lower bound", it is for the mistakes that an unaided audit can see. A method that has no
    probabilities gives the share of "flags", and no interval.
    """

    labels: Ints
    rate: Floats
    low: Floats
    high: Floats
    basis: Basis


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

    open_, known = labels.unverified, share(labels.overruled)
    checked = labels.random & labelled
    basis: Basis
    if checked.sum() >= FEWEST_SPOT_CHECKS:
        basis = "spot check"
        tried, wrong = members @ checked, members @ (checked & labels.overruled)
        low, high = wilson(wrong, tried, size)
        modelled = detection.least is not None and not detection.weak
        rate = share(findings.score) if modelled else wrong / np.maximum(tried, 1)
    elif detection.least is not None:
        basis, least = "lower bound", np.where(open_, detection.least, 0)
        rate = known + share(least)
        # The observed information about a mixing weight: clear-cut scores pin the rate down.
        mean = np.clip(members @ least / np.maximum(members @ open_, 1), 1e-4, 1 - 1e-4)
        spread = members @ np.where(open_, (least - mean[group]) ** 2, 0)
        error = share(open_) * mean * (1 - mean) / np.sqrt(spread + TINY)
        low, high = rate - Z * error, rate + Z * error + (1 if detection.weak else 0)
    else:
        nothing = np.full(groups, np.nan)
        return Rates(size.astype(int), share(findings.flagged), nothing, nothing, "flags")
    most = known + share(open_)
    rate = np.clip(rate, known, most)
    return Rates(
        size.astype(int), rate, np.clip(low, known, rate), np.clip(high, rate, most), basis
    )


def wilson(wrong: Floats, tried: Floats | Ints, population: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval for a sample drawn without replacement."""
    unseen = np.maximum(population - tried, 0) / np.maximum(population - 1, 1)
    width = Z**2 * unseen / np.maximum(tried, TINY)
    share = wrong / np.maximum(tried, 1)
    centre, half = share + width / 2, np.sqrt(width * share * (1 - share) + width**2 / 4)
    return (centre - half) / (1 + width), (centre + half) / (1 + width)


def true_classes(data: Encoded, detection: Detection, findings: Findings) -> Sparse:
    """Items by classes: the chance of each being the true one. Without chances, flags decide."""
    labels, classes = data.labels, len(data.classes)
    if detection.least is None or detection.chances is None or detection.weak:
        return one_hot(np.where(findings.flagged, findings.suggested, labels.standing), classes)
    # The chance of the classes beyond the candidates is shared among the other candidates.
    own = detection.candidates == labels.given[:, None]
    others = np.where(own, 0, detection.chances + TINY)
    others /= others.sum(axis=1, keepdims=True)
    doubt = np.where(labels.given == NONE, 1, findings.score)[:, None]
    chances = np.where(own, 1 - doubt, doubt * others) * ~labels.set_aside[:, None]
    starts = np.arange(len(data) + 1) * chances.shape[1]
    entries = chances.ravel().astype(np.float32), detection.candidates.ravel(), starts
    return Sparse(entries, shape=(len(data), classes))


def confusion(truth: Sparse, said: Ints) -> Floats:
    """Expected counts of true class by what was `said` of each row of `truth`."""
    counts: Floats = (truth.T @ one_hot(said, truth.shape[1])).toarray()
    return counts
