"""Write xlsx, with users' text as text."""

import datetime
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from labelkin.data import cells
from labelkin.errors import InputError

ROWS = 1_048_575
COLUMNS = 16_384
CHARACTERS = 32_767
EXACT = 10**15  # a spreadsheet rounds longer whole numbers


@contextmanager
def workbook(path: Path) -> Iterator[Any]:
    import xlsxwriter

    options = {
        "in_memory": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
        "remove_timezone": True,
    }
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})  # same input, same bytes
        yield book


def fill(sheet: Any, frame: pd.DataFrame, header_style: Any = None) -> None:
    if len(frame) > ROWS or frame.shape[1] > COLUMNS:
        raise InputError(f"xlsx holds {ROWS:,} rows of {COLUMNS:,} columns. Write CSV or Parquet.")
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
    return isinstance(value, datetime.date)


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > CHARACTERS:
        raise InputError(f"An xlsx cell holds {CHARACTERS:,} characters. Write CSV or Parquet.")
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would store it as markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)
