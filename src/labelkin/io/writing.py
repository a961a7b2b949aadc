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
from labelkin.io.cells import escape_formulas, needs_apostrophe
from labelkin.io.outputs import PathLike, check_outputs, prepare_folder, replacing
from labelkin.io.table import Origin, Table

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".json", ".xlsx")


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
    origin = Origin() if original is None else original.origin
    with replacing(target, sources) as path:
        if original is not None and origin.as_records and suffix == origin.suffix:
            _write_json(origin.as_records(original, frame), path)
            return
        frame = origin.restore(frame)
        if suffix in records.SUFFIXES:
            _write_json(frame.astype(object).where(frame.notna(), None).to_dict("records"), path)
        elif suffix == ".xlsx":
            with workbook.workbook(path) as book:
                workbook.fill(book.add_worksheet(), frame)
        elif suffix == ".parquet":
            from pyarrow import parquet

            columns = {name: _typed(frame[name]) for name in frame.columns}
            parquet.write_table(pa.table(columns), path)
        else:
            with path.open("wb") as file:
                file.write(codecs.BOM_UTF8 * origin.has_byte_order_mark)
                usual = (original.separator if original is not None else "") or ","
                write_delimited(frame, file, "\t" if suffix == ".tsv" else usual, original)


def _write_json(rows: Iterable[dict[Any, Any]], path: Path) -> None:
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
            own.update(text[needs_apostrophe(text)])

    def harmless(text: pd.Series) -> pd.Series:
        return text.where(text.isin(own), escape_formulas(text))

    def column(values: pd.Series) -> pa.Array:
        if not pd.api.types.is_numeric_dtype(values):
            values = (text := harmless(cells.as_text(values))).mask(text == "")
        return pa.array(values)

    header = harmless(pd.Series(frame.columns, dtype=cells.TEXT))
    table = pa.table([column(frame[name]) for name in frame.columns], header.tolist())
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
