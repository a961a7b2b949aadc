"""The three statements that spot checks can prove, each from the bounds of `betting`.

A `Certificate` bounds the errors that are left after cleaning. A `Gate` says whether the labels as
given are within a limit. A `Lead` says which of two labellings of the same items is the better.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.special import rel_entr

from labelkin.arrays import Mask, Sparse
from labelkin.sampling.betting import GAPS, RISK, against_more, wealth_against
from labelkin.sampling.draws import NEVER, Outcomes, Sample
from labelkin.sampling.means import means

HISTORY_POINTS = 12
FIRST_GUESS = 100, 400  # spot checks for a gate, while there are none to forecast by


def allowance(rate: float, labels: int) -> int:
    """The most wrong labels that keep to `rate`, though 0.29 x 100 is under 29 in floats."""
    return math.floor(rate * labels + 1e-9)


def most_left(sample: Sample, most: int | None = None) -> int:
    """At most this many labels of the cleaned table are wrong, with 95% confidence.

    `most` is the bound on the given labels, for a caller who has it already.
    """
    most = against_more(sample).most if most is None else most
    unchanged = int((sample.open & ~sample.unproven).sum())
    return min(most - sample.found, unchanged) + int(sample.unproven.sum())


@dataclass(frozen=True)
class Certificate:
    """The statement that at most the share `high` of the cleaned labels is wrong.

    It is false with a chance of at most 5%, however poor the model and however often it is made,
    provided that the reviewer is right.

    Attributes:
        target: The share that was asked for.
        met: Whether `high` is at or under the target.
        high: The bound so far on the share of wrong labels in the cleaned table.
        reviews: How many have been made.
        reviews_left: About how many more it should take to meet the target.
        history: After each sheet so far: the reviews made, and `high`.
        forecast: The same for a quarter, a half, three quarters and all of the reviews left.
    """

    target: float
    met: bool
    high: float
    reviews: int
    reviews_left: int
    history: list[tuple[int, float]]
    forecast: list[tuple[int, float]]


def history(sample: Sample, reviewed: Mask) -> list[tuple[int, float]]:
    """The reviews made and the bound on the share left, before each round, or each few."""
    rounds = np.unique(sample.ruled[reviewed & sample.labelled])
    points = []
    for round in rounds[:: math.ceil(len(rounds) / HISTORY_POINTS) or 1]:
        known = sample.ruled < round
        then = Sample(
            sample.labelled,
            np.where(known | ~reviewed, sample.ruled, NEVER),
            sample.wrong & known,
            tuple(draw for draw in sample.draws if draw.round < round),
        )
        made = int((known & reviewed & sample.labelled).sum())
        points.append((made, most_left(then) / then.cleaned_size))
    return points


@dataclass(frozen=True)
class Gate:
    """Whether the share of wrong labels, as they were given, is shown to be within a limit.

    Each of "under" and "over" is said falsely with a chance of at most 5%, however often the gate
    is asked. While the outcome is "unknown", about `spot_checks` more should settle it.
    """

    outcome: Literal["under", "over", "unknown"]
    spot_checks: int = 0


def gate(sample: Sample, limit: float, expected: float) -> Gate:
    """`expected` is the best guess at the share. It serves only to forecast the spot checks."""
    size, found, left = int(sample.labelled.sum()), sample.found, int(sample.open.sum())
    allowed = allowance(limit, size)
    if found > allowed:
        return Gate("over")
    if found + left <= allowed:
        return Gate("under")
    under = wealth_against(sample, allowed + 1, more=True)
    over = wealth_against(sample, allowed, more=False)
    if max(under, over) >= 1:
        return Gate("under" if under > over else "over")

    # A spot check adds the divergence between the truth and the limit to the log of the best
    # guess's wealth. That guess and its neighbours hold about a third of the whole.
    truth = float(np.clip((expected * size - found) / left, 0, 1))
    bound = (allowed + 0.5 - found) / left
    divergence = rel_entr(truth, bound) + rel_entr(1 - truth, 1 - bound)
    wealth = under if truth < bound else over
    needed = -math.log(max(wealth, RISK / len(GAPS)) / 3) / max(divergence, 1e-9)
    # That many would settle it about half the time, so half as many again are asked for.
    needed = max(1.5 * needed, 20) if sample.spot_checks else np.clip(1.5 * needed, *FIRST_GUESS)
    return Gate("unknown", math.ceil(needed * left / (needed + left)))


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

    Each item poses two questions: is the first label wrong, and is the second one right? If the
    first labelling has `lead` more right labels among n items, then n - lead of the 2n answers are
    yes. A spot check answers both questions of an item, so that number can be bounded in the same
    way as a number of errors.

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
