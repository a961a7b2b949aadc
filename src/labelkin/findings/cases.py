"""Suspect items, and the means to say something of each."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelkin.arrays import Ints, Mask, Sparse
from labelkin.data.encoded import Encoded

Phrases = NDArray[np.object_]  # "" where there is nothing to say


@dataclass(frozen=True)
class Cases:
    """Some items, each with its label and the class that is suggested instead."""

    data: Encoded
    items: Ints
    given: Ints
    suggested: Ints

    def __getitem__(self, kept: Mask) -> "Cases":
        return Cases(self.data, self.items[kept], self.given[kept], self.suggested[kept])

    def blank(self) -> Phrases:
        return np.full(len(self.items), "", object)

    def names(self, codes: Ints) -> Phrases:
        return np.array(self.data.classes, object)[codes]

    def tally(self, counts: Sparse) -> tuple[Ints, Ints, Ints]:
        """From a row of counts per case: those for the suggestion, for the label, and in all."""
        rows = np.arange(len(self.items))
        columns = counts[rows, self.suggested], counts[rows, self.given], counts.sum(axis=1)
        for_suggestion, for_label, total = (np.rint(column).astype(int) for column in columns)
        return for_suggestion, for_label, total


def fill(template: str, *columns: Iterable[Any]) -> list[str]:
    lists = (column.tolist() if isinstance(column, np.ndarray) else column for column in columns)
    return list(map(template.format, *lists))
