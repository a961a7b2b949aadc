"""A table that knows its name and row numbers, so that every error can say where it is."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import methodcaller
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Mask
from labelkin.errors import InputError, Notes
from labelkin.io import cells, limits
from labelkin.io.values import (
    UNKNOWN_ORDER,
    as_seconds,
    has_digits,
    may_be_thousands,
    of_unknown_order,
    plain_numbers,
    read_numbers,
)
from labelkin.wording import did_you_mean, quote, some, unused_name

HEADER_ROWS = 50  # the rows searched for a header: titles and export details take only a few


@dataclass(frozen=True)
class Origin:
    """What a file's format says about a table beyond its cells, and the way back into that format.

    Attributes:
        suffix: The file's own, such as ".jsonl".
        has_byte_order_mark: Whether it had the mark by which a spreadsheet knows UTF-8.
        aliases: Other names by which columns are found, such as those that they had in the file.
        bookkeeping: Columns that say nothing about the items, and so are no evidence.
        pictures: Columns whose cells hold pictures, as Hugging Face stores them.
        annotator: The column that says who answered, if each row is one answer about an item.
        split: The column that says which split of a data set each row came from.
        restore: Given a new frame for the table, undoes how its cells were rewritten on reading.
        as_records: Given the table and a new frame for it, gives the labelling tool's own records.
    """

    suffix: str = ""
    has_byte_order_mark: bool = False
    aliases: Mapping[str, str] = field(default_factory=dict)
    bookkeeping: Sequence[str] = ()
    pictures: Sequence[str] = ()
    annotator: str | None = None
    split: str | None = None
    restore: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame
    as_records: Callable[["Table", pd.DataFrame], list[dict[str, Any]]] | None = None


@dataclass(frozen=True)
class Table:
    """A table as it was read. Its columns are turned into text or numbers when they are asked for.

    Attributes:
        name: What messages call it, such as its file's path.
        frame: The cells, which never change. The index is the row number that a user sees.
        separator: That of a CSV file, and blank for any other table.
        by_row: Whether its ids were not given, but taken from the items by position.
        is_worksheet: Whether it came from a workbook.
        wider: Whether it may well cover many more things than the items, as COCO files do.
        class_names: For each column that stored its classes as codes, their names in order.
        notes: Where to put the warnings that arise as columns are read.
        origin: What else its format says, and how to write that format again.
    """

    name: str
    frame: pd.DataFrame
    separator: str = ""
    by_row: bool = False
    is_worksheet: bool = False
    wider: bool = False
    class_names: dict[str, list[str]] = field(default_factory=dict)
    notes: Notes = field(default_factory=Notes)
    origin: Origin = field(default_factory=Origin)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> list[str]:
        return list(self.frame.columns)

    def only(self, rows: Mask) -> "Table":
        """The table with only these rows, which keep their numbers."""
        return self if rows.all() else replace(self, frame=self.frame[rows])

    def holding(self, **columns: object) -> "Table":
        """A table with the same name and rows, and these columns."""
        return Table(self.name, pd.DataFrame(columns, index=self.frame.index))

    def rewritten(
        self, columns: Mapping[str, Any], undo: Callable[[pd.DataFrame], pd.DataFrame]
    ) -> "Table":
        """The table with these columns. `undo` takes them back in a cleaned frame."""
        earlier = self.origin.restore
        origin = replace(self.origin, restore=lambda frame: earlier(undo(frame)))
        return replace(self, frame=self.frame.assign(**columns), origin=origin)

    def find(self, name: str) -> str | None:
        """The column of that name, or the only one that differs in case, or else by an alias."""
        if name in self.frame.columns:
            return name
        alike = [column for column in self.columns if fold(column) == fold(name)]
        aliases = self.origin.aliases.items()
        alike = alike or [own for other, own in aliases if fold(other) == fold(name)][:1]
        return alike[0] if len(alike) == 1 and alike[0] in self.frame.columns else None

    def with_origin(self, **fields: Any) -> "Table":
        """The table with these fields of its `origin` changed."""
        return replace(self, origin=replace(self.origin, **fields))

    def require(self, name: str, fix: str = "") -> str:
        """The same as `find`, but a missing column is an error, whose message ends with `fix`."""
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
        """Raise an error if any row is `bad`."""
        if bad.any():
            self.refuse(np.asarray(bad, bool), column, problem)

    def text(self, column: str) -> pd.Series:
        """Trimmed text; "" where the cell is empty."""
        if column not in self._texts:
            text = cells.as_text(self.frame[column])
            problem = f"is over the limit of {limits.CELL_CHARACTERS:,} characters."
            self.check(text.str.len() > limits.CELL_CHARACTERS, column, problem)
            trimmed = (cells.unescape_formulas(text) if self.separator else text).str.strip()
            self._texts[column] = text if trimmed.equals(text) else trimmed  # to share its memory
        return self._texts[column].copy()

    @cached_property
    def _texts(self) -> dict[str, pd.Series]:
        return {}

    def flags(self, column: str) -> Mask:
        """Which cells say yes, in any of the usual ways. A blank cell says no."""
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
        if unread.any() and (unsure := of_unknown_order(self.text(column))).any():
            self.refuse(unsure, column, f"is a date, but {UNKNOWN_ORDER}")
        self.check(unread, column, "is not a number or a date. Write dates as 2024-01-31 14:05.")
        return values

    def plain(self, column: str) -> Floats | None:
        """The numbers if each cell is blank or a plain number, else None. Do not change them."""
        if column not in self._plain:
            values = plain_numbers(self.frame[column])
            unsure = values is None or (
                self._may_group_by_points(column) and may_be_thousands(values)
            )
            self._plain[column] = None if unsure else values
        return self._plain[column]

    @cached_property
    def _plain(self) -> dict[str, Floats | None]:
        return {}

    def try_numbers(self, column: str) -> tuple[Floats, Mask]:
        """The numbers, with NaN for other cells; and which cells are filled but no number."""
        if (plain := self.plain(column)) is not None:
            return plain.copy(), np.zeros(len(self), bool)
        if column not in self._numbers:
            self._numbers[column] = self._typed_numbers(column)
        values, unread = self._numbers[column]
        return values.copy(), unread.copy()

    @cached_property
    def _numbers(self) -> dict[str, tuple[Floats, Mask]]:
        return {}

    def _typed_numbers(self, column: str) -> tuple[Floats, Mask]:
        """Read a column with a decimal point and with a decimal comma, and keep the better fit."""
        codes, distinct = pd.factorize(self.text(column))
        written = pd.Series(distinct, dtype=cells.TEXT)
        present = ~written.str.lower().isin(cells.NO_NUMBER).to_numpy(bool)[codes]
        if not has_digits(written):
            return np.full(len(self), np.nan), present
        read = read_numbers(written, np.bincount(codes, minlength=len(distinct)))
        point, comma = read.point[codes], read.comma[codes]
        lead = np.isnan(comma).sum() - np.isnan(point).sum()
        values = comma if lead < 0 else point
        # A column that is mostly text needs no note or error about the style of its numbers.
        if lead == 0 and 2 * np.isfinite(point).sum() > present.sum():
            values = self._settle_style(column, point, comma, read.is_money)
        return values, np.isnan(values) & present

    def _may_group_by_points(self, column: str) -> bool:
        """Whether 2.677 could mean 2677: among semicolons or tabs, or as text in a workbook."""
        if self.is_worksheet:
            return pd.api.types.infer_dtype(self.frame[column]) == "string"
        return self.separator in (";", "\t")

    def _settle_style(self, column: str, point: Floats, comma: Floats, is_money: bool) -> Floats:
        """Choose between two readings, with a decimal point or comma, that fit equally well.

        That happens when every cell is like 800, 1,234 or 2.677. A file with semicolons comes from
        a place with decimal commas, a file with commas does not, and money has no thousandths.
        """
        differ = np.nan_to_num(point) != np.nan_to_num(comma)
        if not differ.any():
            return point
        has_commas = bool((np.abs(point) > np.abs(comma))[differ].any())
        # Without a plain number such as 800 beside them, a wrong choice only rescales the column.
        whole_beside = bool((~differ & (np.nan_to_num(point) != 0)).any())
        if has_commas and (is_money or self.separator == ";"):
            return point if is_money else comma
        if has_commas and whole_beside and self.separator != ",":
            self.refuse(differ, column, "may have a decimal or a thousands comma. Use a point.")
        as_thousands = self.separator == ";" and (is_money or whole_beside)
        if has_commas or self._may_group_by_points(column):
            self.notes.add(
                f"{self.name}, column {quote(column)}: the {'comma' if has_commas else 'point'} "
                "may mark decimals or thousands, and was read as marking "
                f"{'thousands' if has_commas or as_thousands else 'decimals'}. If that is wrong, "
                "write the numbers as 2677 or as 2.6770."
            )
        return comma if as_thousands else point

    def try_times(self, column: str) -> tuple[Floats, Mask]:
        """The same as `try_numbers`, for a column that may be of dates instead."""
        values, unread = self.try_numbers(column)
        numbers = ~np.isnan(values)
        if unread.sum() > numbers.sum() and has_digits(self.text(column)):
            seconds = as_seconds(self.text(column))
            if np.isfinite(seconds).sum() > numbers.sum():
                return seconds, np.isnan(seconds) & (unread | numbers)
        return values, unread


def with_header(name: str, frame: pd.DataFrame, **fields: Any) -> Table:
    """A table whose columns have usable names. Its `origin` can put the frame's own back."""
    names = column_names(frame.columns, name)
    changed = {new: old for new, old in zip(names, frame.columns, strict=True) if new != old}
    origin = Origin(restore=methodcaller("rename", columns=changed))
    return Table(name, frame.set_axis(names, axis="columns"), origin=origin, **fields)


def numbered(name: str, frame: pd.DataFrame, first: int) -> Table:
    """The same as `with_header`, with rows that count from `first`."""
    return with_header(name, frame.set_axis(pd.RangeIndex(first, first + len(frame))))


def fold(name: str) -> str:
    """A column's name without differences of case or of the spaces around it."""
    return name.strip().casefold()


def column_names(header: Iterable[object], table: str) -> list[str]:
    """Trimmed names for a header's cells; an empty one is named for its place."""
    own = [str(cell).strip() for cell in header]
    names = [name or unused_name(f"column {place}", own) for place, name in enumerate(own, 1)]
    repeated = pd.Index(names).duplicated()
    if repeated.any():
        name = names[int(repeated.argmax())]
        raise InputError(f"{table} has two columns named {quote(name)}. Rename one.")
    return names


def named_in(row: Sequence[object], names: Sequence[str]) -> int:
    """How many of `names` are cells of `row`."""
    return len({fold(str(cell)) for cell in row}.intersection(map(fold, names)))


def header_row(rows: Sequence[Sequence[object]], names: Sequence[str]) -> int | None:
    """Which row is the header, below any title. None if all rows are empty.

    It is the first row that holds one of `names`, else the first with two cells, else with one.
    """
    filled = [[cell for cell in row if str(cell).strip()] for row in rows]
    fits = [(named_in(row, names) > 0, len(row) > 1, len(row) > 0) for row in filled]
    return fits.index(max(fits)) if any(filled) else None
