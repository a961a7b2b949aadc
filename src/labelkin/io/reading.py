"""Turn a path or a frame, in any supported format, into a `Table`, or tagged text into a `Corpus`.

A new format is one module, and one line in one of the tables at the top of this file.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from labelkin.errors import InputError, Notes
from labelkin.io import cells, columnar, records, workbook
from labelkin.io.decoding import format_suffix, is_path, opening
from labelkin.io.delimited import read_delimited
from labelkin.io.formats import (
    conll,
    doccano,
    ground_truth,
    labelstudio,
    mturk,
    offsets,
    prodigy,
    token_lists,
)
from labelkin.io.formats.corpus import Asked, Corpus
from labelkin.io.outputs import PathLike
from labelkin.io.pictures import is_picture_folder, list_folder
from labelkin.io.table import Table, numbered

# How a file is read, by its suffix: `read(path, names, notes)`. Any other suffix is read as CSV.
FILES: dict[str, Callable[[Path, Sequence[str], Notes], Table]] = {
    ".csv": read_delimited,
    **dict.fromkeys(records.SUFFIXES, records.read_records),
    **dict.fromkeys(workbook.SUFFIXES, workbook.read_worksheet),
    **dict.fromkeys(columnar.SUFFIXES, columnar.read_columnar),
}
# The labelling tools whose exports are recognised. `formats.exports` says what each must do.
EXPORTS = (labelstudio.read, prodigy.read, ground_truth.read, mturk.read, doccano.read)
# Named entities in a file that is no table, as `read(path, asked, notes)`, and in a table, as
# `read(table, asked)`. Each gives a `Corpus`, or None if the input is not in its format.
TAGGED_FILES = (conll.read,)
TAGGED_TABLES = (offsets.read, token_lists.read)

# Suffixes that are refused, rather than read as CSV, unless `FILES` has a reader for them.
_NOT_CSV = (".xls", ".ods", ".npy", ".npz", ".pkl", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst")

_HEADING = re.compile(
    r"(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|somme|gesamt\w*|average|mean)\b\D{0,12}",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"\D{0,4}\d[\d\W]*\D{0,4}")  # with any sign, grouping, currency or unit
_UNIT_CHARACTERS = 24  # as in "[mg per 100 ml]"; a longer cell is a value
_ROWS_BELOW = 200  # that are read to tell which columns hold numbers


class ArrowFrame(Protocol):
    """A polars frame, an Arrow table, or anything else that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableLike: TypeAlias = PathLike | pd.DataFrame | ArrowFrame


def read_table(
    source: TableLike, role: str, names: Sequence[str], notes: Notes, worksheet: str | None = None
) -> Table:
    """Read `source`, without its blank rows. A labelling tool's export becomes a plain table.

    `role` says what the table is for, such as "items" or "links". `names` are columns that the
    caller will look for, the labels first. They show which row of a file is the header.
    """
    if worksheet is not None and not (
        is_path(source) and Path(source).suffix.lower() in workbook.SUFFIXES
    ):
        raise InputError(f"--worksheet needs the {role} to be an xlsx workbook.")
    if is_path(source):
        with opening(source, folders=True) as path:
            table = _without_blanks(_read_file(path, names, worksheet, notes))
        table = table.with_origin(suffix=format_suffix(path))
    elif isinstance(source, pd.DataFrame):
        named_index = [name for name in source.index.names if name and name not in source]
        frame = source.reset_index(named_index) if named_index else source
        table = numbered(f"The {role} table", frame, first=0)
    elif hasattr(source, "__arrow_c_stream__"):
        table = columnar.from_arrow(f"The {role} table", pa.table(source), 0, notes)
    else:
        raise InputError(
            f"{role} must be a path or a pandas or polars frame, not {type(source).__name__}."
        )
    table = replace(table, notes=notes)
    for read in EXPORTS:
        if (common := read(table, names, role == "items")) is not None:
            return common
    return table


def read_corpus(
    source: object, table: Callable[[], Table], asked: Asked, notes: Notes
) -> Corpus | None:
    """The named entities in `source`, or None if it holds another kind of label.

    `table` gives `source` as a table. It is called only if `source` is no file of tagged text.
    """
    if is_path(source) and format_suffix(Path(source)) not in FILES:
        with opening(source, folders=True) as path:
            for read in TAGGED_FILES if path.is_file() else ():
                if (corpus := read(path, asked, notes)) is not None:
                    return corpus
    return next(filter(None, (read(table(), asked) for read in TAGGED_TABLES)), None)


def _read_file(path: Path, names: Sequence[str], worksheet: str | None, notes: Notes) -> Table:
    if worksheet is not None:
        return workbook.read_worksheet(path, names, notes, worksheet)
    if is_picture_folder(path):
        return numbered(str(path), list_folder(path), first=1)
    if path.is_dir():
        return columnar.read_columnar(path, names, notes)
    if (suffix := format_suffix(path)) not in FILES and suffix in _NOT_CSV:
        raise InputError(f"{path}: give a table as CSV, TSV, Parquet, JSON or xlsx; gzip is fine.")
    return FILES.get(suffix, read_delimited)(path, names, notes)


def _without_blanks(table: Table) -> Table:
    """Drop empty rows, and empty columns without a name: spreadsheets save both."""
    frame = table.frame
    if table.origin.pictures:
        return table
    blank = np.ones(len(frame), bool)
    for column in table.columns:
        if blank.any():
            rest = frame[column] if blank.all() else frame[column][blank]
            blank[blank] = (cells.as_text(rest).str.strip() == "").to_numpy(bool)
    header = zip(table.columns, table.origin.restore(frame[:0]).columns.map(str), strict=True)
    padding = [name for name, own in header if not own.strip() and (table.text(name) == "").all()]
    return replace(table, frame=frame.drop(columns=padding)).only(~blank)


def without_margins(items: Table, label: str | None) -> Table:
    """Leave out the rows that a spreadsheet has around its items: units above, and totals below."""
    while len(items) > 2 and _ends_in_totals(items, label):
        row = items.frame.index[-1]
        items.notes.add(f"{items.name}, row {row} looks like totals, so it was left out.")
        items = items.only(np.arange(len(items)) < len(items) - 1)
    if len(items) > 2 and _starts_with_units(items, label):
        row = items.frame.index[0]
        items.notes.add(f"{items.name}, row {row} looks like units, so it was left out.")
        items = items.only(np.arange(len(items)) > 0)
    return items


def _starts_with_units(items: Table, label: str | None) -> bool:
    """Whether the first row has no id and no class, and words atop columns of numbers alone."""
    row = cells.as_text(items.frame.head(1).astype(object).iloc[0]).str.strip()
    filled = {str(name): cell for name, cell in row.items() if cell.lower() not in cells.NO_NUMBER}
    # A row of units may say "[-]" or "(text)" where a column has none.
    words = {name: cell for name, cell in filled.items() if not re.fullmatch(r"[(\[].*[)\]]", cell)}
    has_class = label is not None and row[label] and (items.text(label) == row[label]).sum() > 1
    has_value = any(
        len(cell) > _UNIT_CHARACTERS or re.fullmatch(r"\W*[\d., ]+\W*", cell)
        for cell in filled.values()
    )
    if has_class or has_value or label in words or items.find("id") in words:
        return False
    below = replace(items, frame=items.frame[1 : _ROWS_BELOW + 1], notes=Notes(silent=True))
    numeric = {
        name for name in filled if 2 * np.isfinite(below.try_times(name)[0]).sum() > len(below)
    }
    return bool(numeric) and set(words) <= numeric


def _ends_in_totals(items: Table, label: str | None) -> bool:
    """Whether the last row has no class, and is figures beside a word such as Total, or sums."""
    row = cells.as_text(items.frame.tail(1).astype(object).iloc[0]).str.strip()
    filled = {str(column): cell for column, cell in row.items() if cell}
    words = [column for column, cell in filled.items() if not _FIGURE.fullmatch(cell)]
    figures = [column for column in filled if column not in words]
    if len(words) > 1 or not figures or label in figures:
        return False
    sums = (_is_sum(items, column) for column in figures)
    if not words:
        return len(filled) < len(row) and all(sums)
    (column,) = words
    if not _HEADING.fullmatch(filled[column]) or (items.text(column) == filled[column]).sum() > 1:
        return False
    # Among ids or beside a blank id the word is enough; elsewhere it could be a class or a text.
    key = items.find("id")
    return (key is not None and key not in figures) or any(sums)


def _is_sum(items: Table, column: str) -> bool:
    """Whether the last cell is the sum of the others, as rounded. Two could match by chance."""
    values = items.try_numbers(column)[0]
    terms = values[:-1][np.isfinite(values[:-1])]
    return bool(np.count_nonzero(terms) >= 3 and np.isclose(values[-1], terms.sum(), rtol=1e-3))
