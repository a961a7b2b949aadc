"""Write xlsx, with users' text as text."""

import datetime
import io
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from labelkin.errors import InputError
from labelkin.io import cells
from labelkin.io.table import Table
from labelkin.wording import quote

ROWS = 1_048_575
COLUMNS = 16_384
CHARACTERS = 32_767
EXACT = 10**15  # a spreadsheet rounds longer whole numbers
FIRST_YEAR = 1900  # and has no earlier dates
_FIX = "Write CSV or Parquet."


@contextmanager
def workbook(path: Path) -> Iterator[Any]:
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
    check_size(*frame.shape)
    check_cells(Table("The workbook", frame.set_axis(range(2, len(frame) + 2))), frame.columns)
    sheet.set_row(0, None, header_style)
    for column, name in enumerate(frame.columns):
        _write_text(sheet, 0, column, name)
        pairs = zip(frame[name].tolist(), cells.as_text(frame[name]).tolist(), strict=True)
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
