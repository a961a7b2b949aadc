"""A table that knows its name and row numbers, so that every complaint can say where."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Mask
from labelkin.data import cells, limits
from labelkin.errors import InputError
from labelkin.wording import did_you_mean, quote, some


@dataclass(frozen=True)
class Table:
    """`frame` holds the cells as they were read; its index is the row number that a user sees."""

    name: str
    frame: pd.DataFrame
    separator: str = ""
    by_row: bool = False  # its ids were not given, but taken from the items by position

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def only(self, rows: Mask) -> "Table":
        return self if rows.all() else replace(self, frame=self.frame[rows])

    def holding(self, **columns: object) -> "Table":
        """A table with the same name and rows, and these columns."""
        return Table(self.name, pd.DataFrame(columns, index=self.frame.index))

    def find(self, name: str) -> str | None:
        """The column of that name, or the only one that differs from it in case alone."""
        if name in self.frame.columns:
            return name
        alike = [column for column in self.columns if fold(column) == fold(name)]
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str, fix: str = "") -> str:
        if (column := self.find(name)) is None:
            raise InputError(
                f"{self.name} has no column {quote(name)}; its columns are "
                f"{some(self.columns, 12)}.{did_you_mean(name, self.columns)} {fix}".rstrip()
            )
        return column

    def refuse(self, rows: Mask, column: str, problem: str) -> NoReturn:
        """Raise an error about the first of `rows`."""
        first = int(np.argmax(rows))
        value = cells.as_text(self.frame[column].iloc[[first]]).iloc[0]
        raise InputError(
            f"{self.name}, row {self.frame.index[first]}, column {quote(column)}: "
            f"{quote(value) if value else 'the empty cell'} {problem}"
        )

    def check(self, bad: Mask | pd.Series, column: str, problem: str) -> None:
        if bad.any():
            self.refuse(np.asarray(bad, bool), column, problem)

    def text(self, column: str) -> pd.Series:
        """Trimmed text; "" where the cell is empty."""
        text = cells.as_text(self.frame[column])
        too_long = text.str.len() > limits.CELL_CHARACTERS
        self.check(too_long, column, f"is over the limit of {limits.CELL_CHARACTERS:,} characters.")
        return text.str.strip()

    def flags(self, column: str) -> Mask:
        text = self.text(column).str.lower()
        self.check(~text.isin(cells.YES + cells.NO), column, "is neither true nor false.")
        return text.isin(cells.YES).to_numpy(bool)

    def numbers(self, column: str) -> Floats:
        """Numbers, with NaN for a missing one."""
        values, unread = self.try_numbers(column)
        self.check(unread, column, "is not a number.")
        return values

    def times(self, column: str) -> Floats:
        """Numbers as they are, and dates in seconds, with NaN for a missing one."""
        values, unread = self.try_times(column)
        self.check(unread, column, "is not a number or a date. Write dates as 2024-01-31 14:05.")
        return values

    def try_numbers(self, column: str) -> tuple[Floats, Mask]:
        """The cells that are numbers, and which of the others are not simply missing."""
        if (plain := cells.plain_numbers(self.frame[column])) is not None:
            return plain, np.zeros(len(self), bool)
        codes, distinct = pd.factorize(self.text(column))
        point, comma = (values[codes] for values in cells.readings(pd.Series(distinct)))
        present = ~distinct.str.lower().isin(cells.NO_NUMBER)[codes]
        lead = np.isnan(comma).sum() - np.isnan(point).sum()
        differ = np.nan_to_num(point) != np.nan_to_num(comma)
        if lead == 0 and differ.any() and distinct.str.contains(",").any():
            if self.separator != ";" and not (np.isnan(point) & present).any():
                self.refuse(differ, column, "may have a decimal or a thousands comma. Use a point.")
            lead = -1
        values = comma if lead < 0 else point
        return values, np.isnan(values) & present

    def try_times(self, column: str) -> tuple[Floats, Mask]:
        values, unread = self.try_numbers(column)
        if unread.any() and np.isnan(values).all():
            values = cells.as_seconds(self.text(column))
            unread &= np.isnan(values)
        return values, unread


def fold(name: str) -> str:
    return name.strip().casefold()


def column_names(header: Iterable[object], table: str) -> list[str]:
    """Trimmed names for a header's cells; an empty one is named for its place."""
    names = [str(cell).strip() or f"column {place}" for place, cell in enumerate(header, 1)]
    repeated = pd.Index(names).duplicated()
    if repeated.any():
        name = names[int(repeated.argmax())]
        raise InputError(f"{table} has two columns named {quote(name)}. Rename one.")
    return names
