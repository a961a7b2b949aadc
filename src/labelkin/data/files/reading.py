"""Turn a path or a frame, in any supported format, into a `Table`."""

import json
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypeGuard

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from labelkin.data import cells, limits
from labelkin.data.files.delimited import HEADER_SEARCH_ROWS, header_row, read_delimited, read_text
from labelkin.data.formats import labelstudio
from labelkin.data.table import Table, column_names, fold
from labelkin.errors import InputError, Notes


class ArrowFrame(Protocol):
    """A polars frame, an Arrow table, or anything else that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


PathLike: TypeAlias = str | os.PathLike[str]
TableLike: TypeAlias = PathLike | pd.DataFrame | ArrowFrame


def is_path(source: object) -> TypeGuard[PathLike]:
    return isinstance(source, str | os.PathLike)


@contextmanager
def opening(source: Any) -> Iterator[Path]:
    """Give the path of `source`, and report a failure to read it as the user's to mend."""
    path = Path(source).expanduser()
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give a file.")
        yield path
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, CalamineError, pa.ArrowException) as error:
        raise InputError(f"{path} is not a readable {path.suffix} file: {error}") from None


def read_table(source: TableLike, role: str, names: Sequence[str], notes: Notes) -> Table:
    """Read `source`, less its blank rows. `names` are columns by which to know its header."""
    if is_path(source):
        with opening(source) as path:
            table = _READERS.get(path.suffix.lower(), read_delimited)(path, names, notes)
    elif isinstance(source, pd.DataFrame):
        named_index = [name for name in source.index.names if name and name not in source]
        frame = source.reset_index(named_index) if named_index else source
        table = _numbered(f"The {role} table", frame, first=0)
    elif hasattr(source, "__arrow_c_stream__"):
        table = _numbered(f"The {role} table", _from_arrow(pa.table(source)), first=0)
    else:
        raise InputError(
            f"{role} must be a path or a pandas or polars frame, not {type(source).__name__}."
        )
    return _without_blanks(table) if is_path(source) else table


def read_json(path: Path, notes: Notes) -> Any:
    return _parse_json(read_text(path, notes), str(path))


def _parse_json(text: str, name: str) -> Any:
    try:
        value = json.loads(text)
    except RecursionError:
        raise limits.too_deep(name) from None
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON: {error}.") from None
    limits.check_nesting(value, name)
    if re.search(r"\\ud[89a-f]", text, re.IGNORECASE):  # half an emoji cannot be stored as text
        value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def _numbered(name: str, frame: pd.DataFrame, first: int) -> Table:
    frame = frame.set_axis(column_names(frame.columns, name), axis="columns")
    return Table(name, frame.set_axis(pd.RangeIndex(first, first + len(frame))))


def _from_arrow(table: pa.Table) -> pd.DataFrame:
    # Long whole numbers must not pass through floats when a column has gaps.
    frame: pd.DataFrame = table.to_pandas(integer_object_nulls=True, ignore_metadata=True)
    return frame.drop(columns="__index_level_0__", errors="ignore")


def _without_blanks(table: Table) -> Table:
    """Drop empty rows, and empty columns without a name: spreadsheets save both."""
    frame = table.frame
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


def _read_parquet(path: Path, names: Sequence[str], notes: Notes) -> Table:
    import pyarrow.parquet

    with path.open("rb") as file:
        return _numbered(str(path), _from_arrow(pyarrow.parquet.read_table(file)), first=1)


def _read_workbook(path: Path, names: Sequence[str], notes: Notes) -> Table:
    """The first sheet whose header holds one of `names`, else the first with anything in it."""
    limits.check_unpacked_size(path, limits.XLSX_BYTES)
    found = []
    with CalamineWorkbook.from_path(path) as workbook:
        for sheet in map(workbook.get_sheet_by_name, workbook.sheet_names):
            rows = sheet.to_python(skip_empty_area=False)
            if (top := header_row(rows[:HEADER_SEARCH_ROWS], names)) is not None:
                named = not {fold(str(cell)) for cell in rows[top]}.isdisjoint(map(fold, names))
                found.append((named, sheet.name, rows[top:], top))
    if not found:
        raise InputError(f"{path} is empty.")
    _, title, rows, top = max(found, key=lambda sheet: sheet[0])
    if sum(named for named, *_ in found) > 1:
        notes.add(f"{path} has several such tables; only the sheet {title!r} was read.")
    header = cells.as_text(pd.Series(rows[0], dtype=object))
    return _numbered(str(path), pd.DataFrame(rows[1:], columns=header, dtype=object), top + 2)


def _read_json_lines(path: Path, names: Sequence[str], notes: Notes) -> Table:
    lines = enumerate(re.split(r"\r\n?|\n", read_text(path, notes)), 1)
    rows = {at: _parse_json(line, f"{path}, row {at}") for at, line in lines if line.strip()}
    return _from_records(str(path), rows)


def _read_json_array(path: Path, names: Sequence[str], notes: Notes) -> Table:
    records = read_json(path, notes)
    if not isinstance(records, list):
        raise InputError(f"{path} must hold an array: of rows, or of Label Studio tasks.")
    if labelstudio.is_export(records):
        records = labelstudio.flatten(records, str(path), names)
    return _from_records(str(path), dict(enumerate(records, 1)))


def _from_records(name: str, records: dict[int, Any]) -> Table:
    for row, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f'{name}, row {row}: expected an object such as {{"id": 1, ...}}.')
    frame = pd.DataFrame(list(records.values()), index=list(records), dtype=object)
    return Table(name, frame.set_axis(column_names(frame.columns, name), axis="columns"))


def _refuse_format(path: Path, names: Sequence[str], notes: Notes) -> Table:
    raise InputError(f"{path}: give a table as CSV, TSV, Parquet, JSON Lines or xlsx, unpacked.")


_READERS = {
    ".parquet": _read_parquet,
    ".xlsx": _read_workbook,
    ".xlsm": _read_workbook,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".json": _read_json_array,
} | dict.fromkeys([".xls", ".ods", ".gz", ".zip", ".npy", ".npz", ".pkl"], _refuse_format)
