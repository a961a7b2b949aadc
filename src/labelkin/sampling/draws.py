"""Spot checks: what they were drawn from, in what order, and what came of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labelkin.arrays import Floats, Ints, Mask

NEVER = np.iinfo(np.int32).max  # the round of a label on which nobody has ruled
LOST = -1  # a drawn item whose row is missing


@dataclass(frozen=True)
class Draw:
    """Items drawn one after another, without replacement, from those unreviewed at the time.

    Attributes:
        round: From 1. The pool was every label on which no earlier round had ruled.
        items: In the order in which they were drawn.
        weights: Each item was drawn with a chance in proportion to its weight. No item of the
            pool weighed less than 1, and in an even draw all weigh 1.
        total: The sum of the weights in the pool.
        horizon: How many spot checks a plan still meant to make, these included, when they were
            drawn. It is 0 without a plan. Like the weights, it is fixed before any verdict.
        reached: The reviewer got at least this far, so a row without a verdict among the first
            `reached` was passed over. The rows after the next one without a verdict are waiting.
        ordered: False if the order was not recorded. Then only the counts are used.
    """

    round: int
    items: Ints
    weights: Floats
    total: float
    horizon: int = 0
    reached: int = 0
    ordered: bool = True

    @classmethod
    def unordered(cls, round: int, items: Ints, pool: int) -> "Draw":
        """An even draw from `pool` labels, of which only the set of items is known."""
        return cls(round, items, np.ones(len(items)), pool, reached=len(items), ordered=False)

    def first(self, number: int) -> "Draw":
        return replace(self, items=self.items[:number], weights=self.weights[:number])


@dataclass(frozen=True)
class Sample:
    """A set of labels, the reviews of them so far, and the draws that chose the spot checks.

    Attributes:
        labelled: The items that had a label when the draws were made.
        ruled: The round in which each item's true class became known: 0 for a trusted one or
            before any draw, and NEVER if it is not known.
        wrong: The labels that a review found wrong. They are mended in the cleaned table.
        draws: By rising round.
        changed: Items whose label is not the one that was drawn from: it was given or replaced
            since. The draws say nothing of those, so each counts as wrong until it is reviewed.
        size: How many labels the cleaned table has, if not as many as were given.
    """

    labelled: Mask
    ruled: Ints
    wrong: Mask
    draws: tuple[Draw, ...] = ()
    changed: Mask | None = None
    size: int | None = None

    @cached_property
    def open(self) -> Mask:
        """The labels that the next draw is made from."""
        return self.pool(NEVER)

    @cached_property
    def unproven(self) -> Mask:
        """The changed labels that nobody has reviewed."""
        changed = np.zeros_like(self.labelled) if self.changed is None else self.changed
        unproven: Mask = changed & (self.ruled == NEVER)
        return unproven

    @property
    def found(self) -> int:
        return int((self.wrong & self.labelled).sum())

    @property
    def cleaned_size(self) -> int:
        return int((self.labelled | self.unproven).sum()) if self.size is None else self.size

    @property
    def next_round(self) -> int:
        ruled = self.ruled[self.ruled != NEVER].max(initial=0)
        return 1 + max([int(ruled), *(draw.round for draw in self.draws)])

    def pool(self, round: int) -> Mask:
        pool: Mask = self.labelled & (self.ruled >= round)
        return pool

    def answered(self, items: Ints) -> Mask:
        answered: Mask = (items != LOST) & (self.ruled[items] != NEVER)
        return answered

    @cached_property
    def made(self) -> tuple[Draw, ...]:
        """The draws, each cut off where its reviewer stopped.

        Somebody who stops at a row because it is hard, and goes on with a new draw, has passed
        over that row. So every draw but the last keeps its first waiting row.
        """
        stops = [self._stop(draw) for draw in self.draws]
        begun = [(draw, stop) for draw, stop in zip(self.draws, stops, strict=True) if stop]
        return tuple(draw.first(stop + (draw is not begun[-1][0])) for draw, stop in begun)

    def _stop(self, draw: Draw) -> int:
        return draw.reached + int(
            np.append(self.answered(draw.items[draw.reached :]), False).argmin()
        )

    @property
    def spot_checks(self) -> int:
        """How many of the draws that count have a verdict."""
        return sum(int(self.answered(draw.items).sum()) for draw in self.made)

    @property
    def passed_over(self) -> Ints:
        """The draws that count and have no verdict. LOST stands for a row that is missing."""
        skipped = [draw.items[~self.answered(draw.items)] for draw in self.made]
        return np.concatenate([np.zeros(0, int), *skipped])

    def outcomes(self, skipped: bool) -> Iterator["Outcomes"]:
        """What each draw found. `skipped` says whether passed-over labels count as wrong."""
        for draw in self.made:
            pool = self.pool(draw.round)
            wrong = np.where(self.answered(draw.items), self.wrong[draw.items], skipped)
            # An earlier sheet may have been completed since. Its errors must not count twice.
            wrong &= pool[draw.items] | (draw.items == LOST)
            before = int((self.wrong & self.labelled & ~pool).sum())
            yield Outcomes(
                draw,
                wrong,
                found=before + wrong.cumsum() - wrong,
                left=int(pool.sum()) - np.arange(len(wrong)),
                total=draw.total - draw.weights.cumsum() + draw.weights,
            )


@dataclass(frozen=True)
class Outcomes:
    """For each spot check of a draw: whether it was `wrong`, and how things stood just before it.

    `found` errors were known by then, and `left` labels of `total` weight were in the pool.
    """

    draw: Draw
    wrong: Mask
    found: Ints
    left: Ints
    total: Floats


def draw(
    sample: Sample,
    number: int,
    rng: np.random.Generator,
    weights: Floats | None = None,
    horizon: int = 0,
) -> Draw:
    """Draw `number` of the open labels. `weights` has one for every item, and none under 1.

    A longer draw from the same generator starts with the shorter one.
    """
    pool = np.flatnonzero(sample.open)
    own = np.ones(len(pool)) if weights is None else weights[pool]
    # Exponential clocks that run at the speed of the weights ring in the order of such a draw.
    order = np.argsort(rng.exponential(size=len(pool)) / own)[:number]
    return Draw(sample.next_round, pool[order], own[order], float(own.sum()), horizon)
