"""The classes that the jury weighs for each item, so that its cost does not grow with them all."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import CHUNK_CELLS, Floats, Ints, Matrix, Sparse, chunks, dense, in_threads
from labelkin.witnesses.witness import NARROW, Query, Rows, Scorer

SAMPLED = 6  # of the NARROW places, those drawn at random to stand for all the other classes
NEGLIGIBLE = 0.01  # a chance that witnesses need not learn from
SPREAD_ITEMS = 500  # enough to put the witnesses on one scale


@dataclass(frozen=True)
class Candidates:
    """Items by places: the class in each place, and the log of how many classes it stands for.

    Among few classes, all are candidates. Among many, they are those that anyone named for the
    item, those that the witnesses favour, and a sample of the rest, as in sampled softmax.
    """

    classes: Ints
    offset: Floats
    number: int

    @classmethod
    def choose(cls, scorers: list[Scorer], named: Sparse, rng: np.random.Generator) -> "Candidates":
        """`named` is items by classes: whole numbers that put a class before any lower one."""
        items, number = named.shape
        if number <= NARROW:
            every = np.broadcast_to(np.arange(number), named.shape)
            return cls(every, np.zeros(number, np.float32), number)
        classes, best = np.empty((items, NARROW), np.int32), NARROW - SAMPLED
        # One draw from each stretch of the rest, so that none is drawn twice.
        stretch = (number - best) // SAMPLED
        draws = np.arange(SAMPLED) * stretch + rng.integers(stretch, size=(items, SAMPLED))
        draws = best + (draws + rng.integers(number - best, size=(items, 1))) % (number - best)
        some = Query(np.arange(0, items, -(-items // SPREAD_ITEMS)))
        spreads = [score(some)[0].std() + np.float32(1e-9) for score in scorers]

        def fill(rows: slice) -> None:
            against = dense(-1e6 * named[rows]).astype(np.float32, copy=False)
            for score, spread in zip(scorers, spreads, strict=True):
                against -= score(Query(rows))[0] / spread
            order = np.argpartition(against, best, axis=1)
            classes[rows, :best] = order[:, :best]
            classes[rows, best:] = np.take_along_axis(order, draws[rows], axis=1)

        in_threads(fill, chunks(items, number, 2 * CHUNK_CELLS))
        offset = np.where(np.arange(NARROW) < best, 0, np.log((number - best) / SAMPLED))
        return cls(classes, offset.astype(np.float32), number)

    @property
    def complete(self) -> bool:
        return self.number <= NARROW

    def __getitem__(self, rows: Rows) -> "Candidates":
        if self.complete:  # stays a view of one row
            shape = len(self.classes[:, 0][rows]), self.number
            return replace(self, classes=np.broadcast_to(np.arange(self.number), shape))
        return replace(self, classes=self.classes[rows])

    def query(self, rows: Rows) -> Query:
        return Query(rows, None if self.complete else self.classes[rows])

    def best(self, scores: Floats) -> Ints:
        """Each item's best class, by scores that include the offset."""
        return self.at((scores - self.offset).argmax(axis=1)[:, None])[:, 0]

    def at(self, places: Ints) -> Ints:
        """The classes in some places of each item."""
        return np.take_along_axis(self.classes, places, axis=1)

    def spread(self, by_class: Floats) -> Floats:
        """A value for each class, as a value for each place."""
        return by_class if self.complete else by_class[self.classes]

    def totals(self, values: Floats) -> Floats:
        """A value for each place, summed by class."""
        if self.complete:
            return np.ones(len(values), values.dtype) @ values
        return np.bincount(self.classes.ravel(), values.ravel(), self.number).astype(float)

    def pairs(self, labels: Ints) -> tuple[Ints, Ints, Ints]:
        """Number the pairs of candidate and label: each place's number, and each number's pair."""
        if self.complete:
            every = np.arange(self.number**2, dtype=np.int16)
            by_label = every.reshape(self.number, self.number).T
            return by_label[labels], *np.divmod(every.astype(int), self.number)
        keys = self.classes.astype(np.int32) * self.number + labels[:, None].astype(np.int32)
        cells, codes = np.unique(keys, return_inverse=True)
        return codes.reshape(keys.shape), *np.divmod(cells.astype(int), self.number)

    def matrix(self, chances: Floats) -> Matrix:
        """Items by classes."""
        if self.complete:
            return chances
        kept = (chances > NEGLIGIBLE) & (self.offset == 0)
        starts = np.append(0, kept.sum(axis=1).cumsum())
        return sp.csr_array((chances[kept], self.classes[kept], starts), (len(kept), self.number))
