"""How many labels are wrong, and how sure that is. Only spot checks give an interval."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from labelkin.arrays import Floats, Ints, Sparse
from labelkin.data.encoded import NONE, Labels
from labelkin.detect.detection import Detection
from labelkin.sampling.draws import Sample
from labelkin.sampling.means import LEVEL, means

FEWEST_SPOT_CHECKS = 20  # with fewer, the approximations behind an interval are too rough
UNEVEN = 1.95  # Kolmogorov's statistic, which a fair sample exceeds one time in a thousand

Basis = Literal["spot check", "evidence", "flags"]


@dataclass(frozen=True)
class Rates:
    """A share of the `labels` in each of some groups, and its 90% interval.

    `basis` says what they rest on. A "spot check" measures the share. The "evidence" only points at
    it, since mistakes that are made consistently look like the truth. A method that has no
    probabilities gives the share of "flags". Without a spot check, the interval's ends are NaN.
    """

    labels: Ints
    rate: Floats
    low: Floats
    high: Floats
    basis: Basis


def is_measured(sample: Sample) -> bool:
    """Whether enough labels were checked at random for an interval, or all were reviewed."""
    return sample.spot_checks >= FEWEST_SPOT_CHECKS or not (sample.open | sample.unproven).any()


def measured(
    sample: Sample,
    predicted: Sparse,
    observed: Sparse,
    members: Sparse | None,
    level: float = LEVEL,
) -> Rates:
    """The means of `sampling.means.means`, as rates that rest on a spot check."""
    found = means(sample, predicted, observed, members, level)
    return Rates(found.size.round().astype(int), found.mean, found.low, found.high, "spot check")


def unmeasured(totals: Floats, sizes: Floats, detection: Detection) -> Rates:
    """The detector's own `totals` in groups of these `sizes`."""
    nothing = np.full(len(sizes), np.nan)
    basis: Basis = "evidence" if detection.is_calibrated else "flags"
    return Rates(sizes.round().astype(int), totals / np.maximum(sizes, 1), nothing, nothing, basis)


def held_out_classes(labels: Labels, detection: Detection, classes: int) -> Sparse:
    """Items by classes: the chance that each is the true one, judged without the item's verdict.

    A detector that has no such chances is taken to believe every label.
    """
    if detection.held_out is None:
        candidates, chances = labels.given[:, None].clip(0), (labels.given != NONE)[:, None]
    else:
        candidates, chances = detection.candidates, detection.held_out
    starts = np.arange(len(chances) + 1) * chances.shape[1]
    cells = chances.ravel().astype(float), candidates.ravel().astype(np.int32), starts
    return Sparse(cells, shape=(len(chances), classes))


def held_out_scores(labels: Labels, detection: Detection) -> Floats:
    """The chance that each label is wrong, judged without its verdict; 0 if there is none."""
    if detection.held_out is None:
        return np.zeros(len(labels.given))
    own = detection.candidates == labels.given[:, None]
    return np.asarray(1 - (detection.held_out * own).sum(axis=1), float).clip(0, 1)


def is_evenly_spread(drawn: Ints, pool: Ints) -> bool:
    """Whether the rows `drawn` are spread over the rising rows of the `pool`, as a fair draw is.

    Items that were added after a draw lie at the end of the table, where no spot check fell.
    """
    places = np.sort(np.searchsorted(pool, drawn)) / max(len(pool), 1)
    gaps = places - (np.arange(len(drawn)) + 0.5) / max(len(drawn), 1)
    return bool(np.abs(gaps).max(initial=0) * len(drawn) ** 0.5 < UNEVEN)
