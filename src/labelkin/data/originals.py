"""The content as the user gave it, for a pipeline that does its own encoding."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Matrix
from labelkin.io import cells
from labelkin.io.table import Table


@dataclass(frozen=True)
class Originals:
    """Of the columns of `items`, `used` are content, and `allowed` may be if a pipeline asks."""

    items: Table
    text: Sequence[str]
    numbers: Sequence[str]
    used: Sequence[str]
    allowed: Sequence[str]
    features: Matrix | None

    def subset(self, rows: Ints) -> "Originals":
        items = replace(self.items, frame=self.items.frame.iloc[rows])
        features = None if self.features is None else self.features[rows]
        return replace(self, items=items, features=features)

    def without(self, columns: Collection[str]) -> "Originals":
        """Give these columns one value throughout. A pipeline that names them still finds them."""
        frame = self.items.frame.copy()
        for name in frame.columns.intersection(list(columns)):
            filled = cells.as_text(frame[name]).str.strip() != ""
            frame[name] = frame[name].iloc[np.full(len(frame), filled.argmax())].array
        return replace(self, items=replace(self.items, frame=frame))

    def texts(self) -> pd.Series:
        """The text columns, joined."""
        texts = [cells.as_text(self.items.frame[name]) for name in self.text]
        return cells.joined(texts).astype(object)

    def frame(self, columns: Sequence[str]) -> pd.DataFrame:
        """These columns in the table's order. Numbers that a file held as text are numbers."""
        chosen = {name: self._column(name) for name in self.items.columns if name in columns}
        return pd.DataFrame(chosen)

    def _column(self, name: str) -> pd.Series:
        column = self.items.frame[name]
        if name in self.text:
            return cells.as_text(column).astype(object)
        if not pd.api.types.is_string_dtype(column):
            return column
        if name in self.numbers or name not in self.used:
            values, unread = self.items.try_numbers(name)
            if np.isfinite(values).any() and (name in self.numbers or not unread.any()):
                return pd.Series(values, column.index)
        return column.astype(object).where(column.notna() & (column != ""), np.nan)
