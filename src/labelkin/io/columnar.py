"""Read Parquet and Arrow files and folders, with what pandas and Hugging Face keep beside them."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.decoding import format_suffix, read_bytes
from labelkin.io.records import read_document
from labelkin.io.table import Table, numbered
from labelkin.wording import count, quote, some, unused_name

PARQUET = (".parquet", ".pq")
SUFFIXES = (*PARQUET, ".arrow", ".feather")
_UNNAMED_INDEX = r"__index_level_\d+__"


def read_columnar(path: Path, names: Sequence[str], notes: Notes) -> Table:
    """A file, a folder of Parquet parts, or a folder that Hugging Face's `save_to_disk` wrote."""
    if not path.is_dir():
        return from_arrow(str(path), _load(path), 1, notes)
    if (path / "dataset_dict.json").exists():
        splits = {
            name: _saved_set(path / name, notes)
            for name in _listed(path / "dataset_dict.json", "splits", notes)
        }
        if len({table.schema for table in splits.values()}) != 1:
            raise InputError(f"The splits in {path} have different columns. Give one's folder.")
        whole = from_arrow(str(path), pa.concat_tables(splits.values()), 1, notes)
        return with_splits(whole, {name: len(table) for name, table in splits.items()})
    if (path / "state.json").exists():
        return from_arrow(str(path), _saved_set(path, notes), 1, notes)
    files = parts(path)
    if not files:
        raise InputError(f"{path} is a folder without Parquet parts. Give a file.")
    tables = [from_arrow(str(path), _load(file), 1, notes) for file in files]
    files = [file.relative_to(path) for file in files]
    for file, table in zip(files, tables, strict=True):
        check_same_columns(path, files[0], tables[0].columns, file, table.columns)
    notes.add(f"{path} was read as one table, from {count(len(files), 'part')}: {some(files, 3)}.")
    frames = [one.frame.assign(**partition(file)) for file, one in zip(files, tables, strict=True)]
    if len({tuple(frame.dtypes) for frame in frames}) > 1:  # or whole numbers could become floats
        frames = [frame.astype(object) for frame in frames]
    return replace(tables[0], frame=numbered(str(path), pd.concat(frames), 1).frame)


def _saved_set(folder: Path, notes: Notes) -> pa.Table:
    """The shards that `state.json` lists. Other Arrow files in the folder are caches."""
    shards = _listed(folder / "state.json", "_data_files", notes)
    return pa.concat_tables(_load(folder / Path(name).name) for name in shards)


def _listed(path: Path, key: str, notes: Notes) -> list[str]:
    try:
        entries = read_document(path, notes)[key]
        return [str(entry["filename"] if isinstance(entry, dict) else entry) for entry in entries]
    except (KeyError, TypeError):
        raise InputError(f"{path} was not written by Hugging Face's save_to_disk.") from None


def with_splits(table: Table, sizes: dict[str, int]) -> Table:
    """A table of several splits, one after the other, with a column that names each row's.

    If each split counts its ids from the start, they become `train/0`, `test/0` and so on.
    """
    column = unused_name("split", table.columns)
    names = pd.Series(np.repeat(list(sizes), list(sizes.values())), table.frame.index, cells.TEXT)
    table = replace(table, frame=table.frame.assign(**{column: names})).with_origin(split=column)
    if (key := table.find("id")) is None or table.text(key).is_unique:
        return table
    ids = names + "/" + table.text(key)
    own = dict(zip(ids, table.frame[key], strict=True))
    return table.rewritten({key: ids}, lambda frame: frame.assign(**{key: frame[key].map(own)}))


def parts(folder: Path) -> list[Path]:
    """In the order of their numbers. Spark and Delta keep their own files under `_` and `.`."""
    found = [
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in PARQUET
        and file.is_file()
        and not any(name.startswith(("_", ".")) for name in file.relative_to(folder).parts)
    ]
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


def check_same_columns(
    folder: Path, first: Path, columns: Iterable[str], other: Path, others: Iterable[str]
) -> None:
    """Refuse two files of a folder that are not parts of one table."""
    if odd := set(columns) ^ set(others):
        raise InputError(
            f"{folder}: {first} and {other} are not parts of one table, since only one has the "
            f"column {quote(min(odd))}. Give a file."
        )


def partition(part: Path) -> dict[str, str]:
    """The columns that folders such as `label=cat` stand for. As text, so that 007 stays 007."""
    pairs = (name.split("=", 1) for name in part.parent.parts if "=" in name)
    return {
        unquote(key): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
    }


def _load(path: Path) -> pa.Table:
    from pyarrow import parquet

    content = read_bytes(path)
    if format_suffix(path) in PARQUET:
        return parquet.ParquetFile(pa.BufferReader(content)).read()
    opener = pa.ipc.open_file if content.startswith(b"ARROW1") else pa.ipc.open_stream
    return opener(content).read_all()


def from_arrow(
    name: str, stored: pa.Table, first: int, notes: Notes, of_rows: int | None = None
) -> Table:
    """Rows count from `first`. If they are only some of a file's, that has `of_rows` in all."""
    # Long whole numbers must not pass through floats when a column has gaps.
    table = numbered(name, stored.to_pandas(integer_object_nulls=True, ignore_metadata=True), first)
    try:
        table = _with_index(table, stored.schema.pandas_metadata or {}, notes, of_rows)
        about = json.loads((stored.schema.metadata or {}).get(b"huggingface", "{}"))
        return _with_class_names(table, about.get("info", {}).get("features") or {})
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{name} has damaged metadata: {error}.") from None


def _with_index(table: Table, about: dict[str, Any], notes: Notes, of_rows: int | None) -> Table:
    """Make pandas' index a column. One without a name is the ids if it is text and none exist."""
    frame = table.frame
    for index in about.get("index_columns", []):
        # Evenly spaced numbers are stored only as their range, which a filter may have outdated.
        if isinstance(index, dict) and index["name"] and index["name"] not in frame:
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == of_rows:
                numbers = numbers[frame.index[0] - 1 : frame.index[-1]]
            if len(numbers) == len(frame):
                frame = frame.assign(**{str(index["name"]): np.array(numbers, int)})
    unnamed = [name for name in frame.columns if re.fullmatch(_UNNAMED_INDEX, name)]
    if len(unnamed) == 1 and table.find("id") is None and "id" not in frame:
        index = frame[unnamed[0]]
        if pd.api.types.infer_dtype(index) == "string" and index.is_unique:
            frame = frame.assign(id=index)
        elif index.is_unique and list(index) != list(range(len(index))):
            notes.add(
                f"{table.name} has a pandas index without a name, which was not read. If it "
                "holds the ids, save it with rename_axis('id')."
            )
    return replace(table, frame=frame.drop(columns=unnamed))


def _with_class_names(table: Table, features: dict[str, Any]) -> Table:
    """Hugging Face stores a class as its place in a list of names, and no label as -1."""
    frame, lists = table.frame.copy(deep=False), {}
    for column, feature in features.items():
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if column not in frame or not isinstance(feature, dict):
            continue
        if feature.get("_type") == "ClassLabel":
            lists[column] = list(map(str, feature["names"]))
            named = dict(enumerate(lists[column])) | {-1: None}
            spelt = [_named(cell, named) for cell in frame[column].tolist()]
            frame[column] = pd.Series(spelt, frame.index, object)
    kinds = {
        name: kind.get("_type")
        for name, kind in features.items()
        if isinstance(kind, dict) and name in frame
    }
    coded = [name for name, kind in kinds.items() if kind == "ClassLabel"]
    origin = replace(
        table.origin,
        aliases={"label": coded[0]} if len(coded) == 1 else {},
        bookkeeping=[name for name, kind in kinds.items() if kind in ("Image", "Audio", "Video")],
        pictures=[name for name, kind in kinds.items() if kind == "Image"],
    )
    return replace(table, frame=frame, class_names=lists, origin=origin)


def _named(cell: Any, names: dict[int, Any]) -> Any:
    if isinstance(cell, np.ndarray):
        return [_named(code, names) for code in cell.tolist()]
    return names.get(cell, cell)
