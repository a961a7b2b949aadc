"""The two statements that spot checks can prove: a certificate, and a gate's verdict."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import rel_entr

from labelkin.arrays import Mask
from labelkin.sampling.betting import GAPS, RISK, against_more, wealth_against
from labelkin.sampling.draws import NEVER, Sample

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
