"""Turn a path or a frame, in any supported format, into a `Table`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from labelkin.errors import InputError, Notes
from labelkin.io import cells, columnar, folders, records, workbook
from labelkin.io.decoding import format_suffix, is_path, opening
from labelkin.io.delimited import read_delimited
from labelkin.io.formats import doccano, ground_truth, labelstudio, mturk, prodigy
from labelkin.io.outputs import PathLike
from labelkin.io.table import Table, numbered

# The labelling tools whose exports are recognised. `formats.exports` says what each must do.
EXPORTS = (labelstudio.read, prodigy.read, ground_truth.read, mturk.read, doccano.read)
_NO_TABLES = (".xls", ".ods", ".npy", ".npz", ".pkl", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst")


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
        table = replace(table, origin=replace(table.origin, suffix=format_suffix(path)))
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


def _read_file(path: Path, names: Sequence[str], worksheet: str | None, notes: Notes) -> Table:
    suffix = format_suffix(path)
    if folders.is_picture_folder(path):
        return numbered(str(path), folders.list_folder(path), first=1)
    if path.is_dir() or suffix in columnar.SUFFIXES:
        return columnar.read_columnar(path, notes)
    if suffix in _NO_TABLES:
        raise InputError(f"{path}: give a table as CSV, TSV, Parquet, JSON or xlsx; gzip is fine.")
    if suffix in records.SUFFIXES:
        return records.as_table(str(path), records.read_records(path, names, notes))
    if suffix in workbook.SUFFIXES:
        return workbook.read_worksheet(path, names, worksheet, notes)
    return read_delimited(path, names, notes)


def _without_blanks(table: Table) -> Table:
    """Drop empty rows, and empty columns without a name: spreadsheets save both."""
    frame = table.frame
    if table.origin.pictures:
        return table
    blank = np.ones(len(frame), bool)
    for column in table.columns:
        rest = frame[column] if blank.all() else frame[column][blank]
        blank[blank] = (cells.as_text(rest).str.strip() == "").to_numpy(bool)
    padding = [
        column
        for column in table.columns
        if re.fullmatch(r"column \d+", column) and (table.text(column) == "").all()
    ]
    return replace(table, frame=frame.drop(columns=padding)).only(~blank)
