"""Which of two labellings of the same items has more right labels, by spot checks of both at once.

Each item poses two questions: is the first label wrong, and is the second one right? If the first
labelling has `lead` more right labels among n items, then n - lead of the 2n answers are yes. A
spot check answers both questions of an item, so `betting` can bound that number as it bounds a
number of errors. The bounds hold however often somebody looks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from labelkin.arrays import Mask, Sparse
from labelkin.sampling.betting import against_more
from labelkin.sampling.draws import NEVER, Outcomes, Sample
from labelkin.sampling.means import means


@dataclass(frozen=True)
class Lead:
    """How many more right labels the first labelling has than the second. It may be negative.

    Each of the bounds `low` and `high` is false with a chance of at most 5%. There is no
    `estimate` before the first spot check, unless every item has been reviewed.
    """

    estimate: float | None
    low: int
    high: int


def lead(sample: Sample, first: Mask, second: Mask) -> Lead:
    """`first` and `second` mark the items where a review found that labelling right.

    The draws of `sample` must be even ones. A spot check that was passed over counts against each
    bound in turn.
    """
    size = int(sample.labelled.sum())
    low = size - against_more(_Questions.of(sample, first, second)).most
    high = against_more(_Questions.of(sample, second, first)).most - size
    # The bounds can cross only if one of them is false, and then neither is believed.
    low, high = min(low, high), max(low, high)
    if sample.open.any() and not sample.spot_checks:
        return Lead(None, low, high)
    points = (1.0 + first - second)[:, None] / 2
    mean = means(sample, Sparse(np.full_like(points, 0.5)), Sparse(points)).mean[0]
    return Lead(float(np.clip(size * (2 * mean - 1), low, high)), low, high)


@dataclass(frozen=True)
class _Questions(Sample):
    """Both questions of every item, one in each of the `halves`. A yes counts as a wrong label."""

    halves: tuple[Sample, ...] = field(kw_only=True)

    @classmethod
    def of(cls, sample: Sample, first: Mask, second: Mask) -> "_Questions":
        answers = [one & (sample.ruled != NEVER) for one in (~first, second)]
        halves = tuple(replace(sample, wrong=one) for one in answers)
        labelled, ruled = np.tile(sample.labelled, 2), np.tile(sample.ruled, 2)
        return cls(labelled, ruled, np.concatenate(answers), halves=halves)

    def outcomes(self, skipped: bool) -> Iterator[Outcomes]:
        """A drawn item weighs 2, so that its 0, 1 or 2 yeses make an outcome of 0, 1/2 or 1."""
        for one, other in zip(*(half.outcomes(skipped) for half in self.halves), strict=True):
            draw = replace(one.draw, weights=2 * one.draw.weights)
            yeses = one.wrong.astype(int) + other.wrong
            yield Outcomes(draw, yeses, one.found + other.found, 2 * one.left, 2 * one.total)
