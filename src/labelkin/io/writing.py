"""Write files whole or not at all."""

import json
import math
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import scipy.sparse as sp

from labelkin.arrays import Matrix
from labelkin.data.sources import Sources
from labelkin.errors import InputError
from labelkin.io import cells, columnar, workbook
from labelkin.io.reading import PathLike

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".xlsx")


def check_outputs(
    outputs: Iterable[tuple[PathLike | None, Iterable[str]]], inputs: Iterable[PathLike]
) -> None:
    """Refuse, before any work, outputs that cannot be written. Each comes with its suffixes."""
    taken = [Path(path).expanduser() for path in inputs]
    for output, suffixes in outputs:
        if output is None:
            continue
        path = Path(output).expanduser()
        if any(_same(path, other) for other in taken):
            raise InputError(f"{path} is an input or another output. Choose another name.")
        if path.suffix.lower() in columnar.PARQUET and any(
            other.resolve() in path.resolve().parents for other in taken
        ):
            raise InputError(f"{path} would be a part of an input. Choose another folder.")
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{path} must end in {' or '.join(suffixes)}.")
        with draft_beside(path) as draft:
            draft.touch()
        taken.append(path)


def check_items_fit(
    sources: Sources, whole: Path | None, ids_and_labels: Iterable[Path | None]
) -> None:
    """Refuse, before any work, workbooks that could not hold their part of the items."""
    items, roles = sources.items, sources.roles
    if _is_workbook(whole):
        workbook.check_size(len(items), len(items.columns) + 2)  # two mark the changes
        workbook.check_cells(items, items.columns)
    elif any(map(_is_workbook, ids_and_labels)):
        workbook.check_cells(items, filter(None, [roles.id, roles.label]))


def _is_workbook(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".xlsx"


def _same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """A spare name in the folder of `path`, under which nothing is left behind."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")
    draft = path.with_name(f".labelkin-{uuid.uuid4().hex}{path.suffix}")
    try:
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def replacing(target: PathLike) -> Iterator[Path]:
    """A path to write to, which takes the place of `target` only if all goes well."""
    path = Path(os.path.realpath(Path(target).expanduser()))
    with draft_beside(path) as draft:
        if existed := path.exists():
            draft.touch(0o600)
        yield draft
        if existed:
            copy_access(path, draft)
        draft.replace(path)


def copy_access(old: Path, new: Path) -> None:
    """Let nobody read `new` who could not read `old`. Some file systems keep no such rights."""
    with suppress(OSError):
        was = old.stat()
        if new.stat().st_gid != was.st_gid:
            with suppress(PermissionError):
                os.chown(new, -1, was.st_gid)
        new.chmod(was.st_mode & (0o777 if new.stat().st_gid == was.st_gid else 0o707))


def write_table(frame: pd.DataFrame, target: PathLike, separator: str = "") -> None:
    """Write `frame` in the format that the suffix names, with all text verbatim."""
    check_outputs([(target, TABLE_SUFFIXES)], [])
    suffix = Path(target).suffix.lower()
    with replacing(target) as path:
        if suffix == ".jsonl":
            records = frame.astype(object).where(frame.notna(), None).to_dict("records")
            lines = (json.dumps(_plain(row), ensure_ascii=False) + "\n" for row in records)
            path.write_text("".join(lines), encoding="utf-8")
        elif suffix == ".xlsx":
            with workbook.workbook(path) as book:
                workbook.fill(book.add_worksheet(), frame)
        elif suffix == ".parquet":
            from pyarrow import parquet

            columns = {name: _typed(frame[name]) for name in frame.columns}
            parquet.write_table(pa.table(columns), path)
        else:
            with path.open("wb") as file:
                write_delimited(frame, file, "\t" if suffix == ".tsv" else separator or ",")


def write_delimited(frame: pd.DataFrame, file: BinaryIO, separator: str = ",") -> None:
    def column(values: pd.Series) -> pa.Array:
        if not pd.api.types.is_numeric_dtype(values):
            values = (text := cells.as_text(values)).mask(text == "")
        return pa.array(values)

    table = pa.table({name: column(frame[name]) for name in frame.columns})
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


def prepare_folder(folder: Path, names: Iterable[str], inputs: Iterable[PathLike]) -> None:
    """Make `folder`, and check that files of these names can be written in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use the folder {folder}: {error.strerror}.") from None
    check_outputs([(folder / name, [Path(name).suffix]) for name in names], inputs)


def write_folder(
    folder: Path, tables: dict[str, pd.DataFrame], features: Matrix | None
) -> dict[str, Path]:
    """A data set as plain files. Gives the path of each under the name of its option."""
    paths = {name: folder / f"{name}.csv" for name in tables}
    if features is not None:
        paths["features"] = folder / ("features.npz" if sp.issparse(features) else "features.npy")
    prepare_folder(folder, [path.name for path in paths.values()], [])
    for name, table in tables.items():
        write_table(table, paths[name])
    if features is not None:
        with replacing(paths["features"]) as draft:
            (sp.save_npz if sp.issparse(features) else np.save)(draft, features)
    return paths
