"""Read a table from one sheet of an xlsx workbook, and write one with users' text as text."""

import datetime
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook

from labelkin.errors import InputError, Notes
from labelkin.io import cells, limits
from labelkin.io.table import HEADER_ROWS, Table, fold, header_row, named_in, numbered
from labelkin.wording import did_you_mean, quote, some

SUFFIXES = (".xlsx", ".xlsm")
ROWS = 1_048_575
COLUMNS = 16_384
CHARACTERS = 32_767
EXACT = 10**15  # a spreadsheet rounds longer whole numbers
FIRST_YEAR = 1900  # and has no earlier dates
_FIX = "Write CSV or Parquet."


def read_worksheet(
    path: Path, names: Sequence[str], notes: Notes, title: str | None = None
) -> Table:
    """The sheet of that title. Without one, the first of those whose header has most of `names`."""
    limits.check_unpacked_size(path, limits.XLSX_BYTES)
    found = []
    with CalamineWorkbook.from_path(path) as book:
        every = book.sheet_names
        titles = [one for one in every if title is None or fold(one) == fold(title)]
        if title is not None and not titles:
            raise InputError(
                f"{path} has no sheet {quote(title)}; its sheets are {some(every, 12)}."
                + did_you_mean(title, every)
            )
        for one in titles:
            sheet = book.get_sheet_by_name(one, load_merged_cells=False)
            rows = sheet.to_python(skip_empty_area=False)
            if (top := header_row(rows[:HEADER_ROWS], names)) is not None:
                found.append((named_in(rows[top], names), one, rows[top:], top))
    if not found:
        raise InputError(f"{path}{f': the sheet {quote(title)}' if title else ''} is empty.")
    most, chosen, rows, top = max(found, key=lambda sheet: sheet[0])
    if others := [one for named, one, *_ in found if one != chosen and (named or not most)]:
        notes.add(
            f"Of {path}, the sheet {quote(chosen)} was read, and not {some(others)}. For the "
            "items, --worksheet chooses another."
        )
    header = cells.as_text(pd.Series(rows[0], dtype=object))
    table = numbered(str(path), pd.DataFrame(rows[1:], columns=header, dtype=object), top + 2)
    return replace(table, is_worksheet=True)


@contextmanager
def workbook(path: Path) -> Iterator[Any]:
    """An XlsxWriter workbook, which is saved to `path` at the end of the block."""
    import xlsxwriter

    options = {
        "in_memory": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "remove_timezone": True,
    }
    packed = io.BytesIO()  # so that a full disk is a plain OSError, and not XlsxWriter's own
    book = xlsxwriter.Workbook(packed, options)
    book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # same input, same bytes
    yield book
    book.close()
    path.write_bytes(packed.getbuffer())


def check_size(rows: int, columns: int) -> None:
    if rows > ROWS or columns > COLUMNS:
        raise InputError(f"xlsx holds {ROWS:,} rows of {COLUMNS:,} columns. {_FIX}")


def check_cells(table: Table, columns: Iterable[str]) -> None:
    """Refuse the first cell that is too long for a workbook, by its row and column."""
    problem = f"is over the {CHARACTERS:,} characters that an xlsx cell holds. {_FIX}"
    for column in columns:
        if len(column) > CHARACTERS:
            raise InputError(f"{table.name}: the column name {quote(column)} {problem}")
        if not pd.api.types.is_numeric_dtype(values := table.frame[column]):
            table.check(cells.as_text(values).str.len() > CHARACTERS, column, problem)


def fill(sheet: Any, frame: pd.DataFrame, header_style: Any = None) -> None:
    """Write a frame into a sheet. A value that a spreadsheet would change goes in as text."""
    check_size(*frame.shape)
    table = numbered("The workbook", frame, first=2)
    check_cells(table, table.columns)
    sheet.set_row(0, None, header_style)
    for column, (name, values) in enumerate(frame.items()):
        if str(name):
            _write_text(sheet, 0, column, str(name))
        pairs = zip(values.tolist(), cells.as_text(values).tolist(), strict=True)
        for row, (value, text) in enumerate(pairs, 1):
            if text and _has_own_type(value):
                sheet.write(row, column, value)
            elif text:
                _write_text(sheet, row, column, text)


def _has_own_type(value: object) -> bool:
    if isinstance(value, int | float):
        return math.isfinite(value) and abs(value) < EXACT
    return isinstance(value, datetime.date) and value.year >= FIRST_YEAR


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would store it as markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
