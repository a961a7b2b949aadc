"""Write a table in the format that its file's suffix names."""

import codecs
import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import scipy.sparse as sp

from labelkin.arrays import Matrix
from labelkin.io import cells, records, workbook
from labelkin.io.outputs import PathLike, check_outputs, prepare_folder, replacing
from labelkin.io.table import Table, with_header


def cleaned_suffixes(original: Table) -> tuple[str, ...]:
    """The suffixes for a new version of a table. A JSON file's own comes first."""
    own = [original.origin.suffix] if original.origin.suffix in records.SUFFIXES else []
    return tuple(dict.fromkeys([*own, *TABLE_SUFFIXES]))


def check_items_fit(
    items: Table,
    keys: Iterable[str | None],
    *,
    whole: Path | None,
    ids_and_labels: Iterable[Path | None],
) -> None:
    """Refuse, before any work, workbooks that could not hold their part of the items.

    The output `whole` will hold every column, and the others only the columns `keys`.
    """
    if _is_workbook(whole):
        workbook.check_size(len(items), len(items.columns) + 2)  # two more mark the changes
        workbook.check_cells(items, items.columns)
    elif any(map(_is_workbook, ids_and_labels)):
        workbook.check_cells(items, filter(None, keys))


def _is_workbook(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".xlsx"


def write_table(
    frame: pd.DataFrame,
    target: PathLike,
    *,
    sources: Iterable[PathLike],
    original: Table | None = None,
) -> None:
    """Write `frame`, which was made from the files `sources`.

    If it is a new version of the user's table `original`, with the same rows, the user's own cells
    stay as they came. Under that table's own suffix, a labelling tool's export keeps its format.
    """
    suffixes = TABLE_SUFFIXES if original is None else cleaned_suffixes(original)
    check_outputs([(target, suffixes)], [])
    suffix = Path(target).suffix.lower()
    with replacing(target, sources) as path:
        if original is None:
            WRITERS[suffix](frame, path, None)
        elif original.origin.as_records and suffix == original.origin.suffix:
            _write_records(original.origin.as_records(original, frame), path)
        else:
            write = _write_json if suffix in records.SUFFIXES else WRITERS[suffix]
            write(original.origin.restore(frame), path, original)


def _write_csv(frame: pd.DataFrame, path: Path, original: Table | None) -> None:
    own = original.separator if original is not None else ""
    with path.open("wb") as file:
        if original is not None and original.origin.has_byte_order_mark:
            file.write(codecs.BOM_UTF8)
        write_delimited(
            frame, file, "\t" if path.suffix.lower() == ".tsv" else own or ",", original
        )


def _write_workbook(frame: pd.DataFrame, path: Path, original: Table | None) -> None:
    with workbook.workbook(path) as book:
        workbook.fill(book.add_worksheet(), frame)


def _write_parquet(frame: pd.DataFrame, path: Path, original: Table | None) -> None:
    from pyarrow import parquet

    columns = {str(name): _typed(values) for name, values in _with_unique_names(frame).items()}
    parquet.write_table(pa.table(columns), path)


def _write_json(frame: pd.DataFrame, path: Path, original: Table | None) -> None:
    frame = _with_unique_names(frame).astype(object)
    _write_records(frame.where(frame.notna(), None).to_dict("records"), path)


# How a frame is written under each suffix. The last argument is the table that it was made from.
WRITERS = {
    ".csv": _write_csv,
    ".tsv": _write_csv,
    ".parquet": _write_parquet,
    ".jsonl": _write_json,
    ".json": _write_json,
    ".xlsx": _write_workbook,
}
TABLE_SUFFIXES = tuple(WRITERS)


def _with_unique_names(frame: pd.DataFrame) -> pd.DataFrame:
    """A CSV file may have several columns without a name, but JSON and Parquet may not."""
    return frame if frame.columns.is_unique else with_header("The table", frame).frame


def _write_records(rows: Iterable[dict[Any, Any]], path: Path) -> None:
    """A record a line. Only a `.json` file has the brackets and commas of an array too."""
    lines = [json.dumps(_plain(row), ensure_ascii=False) for row in rows]
    text = "[\n" + ",\n".join(lines) + "\n]" if path.suffix.lower() == ".json" else "\n".join(lines)
    path.write_bytes(text.encode() + b"\n")


def write_delimited(
    frame: pd.DataFrame, file: BinaryIO, separator: str = ",", original: Table | None = None
) -> None:
    """Write CSV in which a spreadsheet finds no formula, but for any that `original` holds."""
    own = set[str]()
    if original is not None:
        own.update(original.columns)
        for name in original.frame.select_dtypes(exclude=["number", "bool"]):
            text = cells.as_text(original.frame[name])
            own.update(text[cells.needs_apostrophe(text)])

    def harmless(text: pd.Series) -> pd.Series:
        return text.where(text.isin(own), cells.escape_formulas(text))

    def column(values: pd.Series) -> pa.Array:
        if not pd.api.types.is_numeric_dtype(values):
            values = (text := harmless(cells.as_text(values))).mask(text == "")
        return pa.array(values)

    names = pd.Series(frame.columns.map(str), dtype=cells.TEXT)
    header = names.where(names.str.strip().isin(own), harmless(names))
    table = pa.table([column(values) for _, values in frame.items()], header.tolist())
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(delimiter=separator))


def _typed(values: pd.Series) -> pa.Array:
    """A column in its own type, or as text if its cells are of several."""
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return pa.array(cells.as_text(values))


def _plain(value: Any) -> Any:
    """As JSON can hold it. What it has no type for, such as a date or infinity, becomes text."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if isinstance(value, str | int | None) else str(value)


def write_folder(
    folder: Path,
    tables: dict[str, pd.DataFrame],
    features: Matrix | None,
    sources: Sequence[PathLike],
) -> dict[str, Path]:
    """A data set as plain files. Gives the path of each under the name of its option."""
    paths = {name: folder / f"{name}.csv" for name in tables}
    if features is not None:
        paths["features"] = folder / ("features.npz" if sp.issparse(features) else "features.npy")
    prepare_folder(folder, [path.name for path in paths.values()], sources)
    for name, table in tables.items():
        write_table(table, paths[name], sources=sources)
    if features is not None:
        with replacing(paths["features"], sources) as draft:
            (sp.save_npz if sp.issparse(features) else np.save)(draft, features)
    return paths
