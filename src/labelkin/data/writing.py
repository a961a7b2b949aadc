"""Write files whole or not at all."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from labelkin.data.reading import PathLike
from labelkin.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".xlsx")
XLSX_ROWS = 1_048_575
XLSX_CHARACTERS = 32_767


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
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{path} must end in {' or '.join(suffixes)}.")
        with _draft(path) as draft:
            draft.touch()
        taken.append(path)


def _same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


@contextmanager
def _draft(path: Path) -> Iterator[Path]:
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
    with _draft(path) as draft:
        yield draft
        draft.replace(path)


def write_table(frame: pd.DataFrame, target: PathLike, separator: str = "") -> None:
    """Write `frame` in the format that the suffix names, with all text verbatim."""
    check_outputs([(target, TABLE_SUFFIXES)], [])
    suffix = Path(target).suffix.lower()
    with replacing(target) as path:
        if suffix == ".parquet":
            frame.to_parquet(path, index=False)
        elif suffix == ".jsonl":
            frame.to_json(path, orient="records", lines=True, force_ascii=False, date_format="iso")
        elif suffix == ".xlsx":
            _write_workbook(frame, path, target)
        else:
            options = pyarrow.csv.WriteOptions(
                delimiter="\t" if suffix == ".tsv" else separator or ","
            )
            with path.open("wb") as file:
                pyarrow.csv.write_csv(
                    pa.Table.from_pandas(frame, preserve_index=False), file, options
                )


def _write_workbook(frame: pd.DataFrame, path: Path, name: PathLike) -> None:
    texts = (frame[column].astype(str) for column in frame.select_dtypes(exclude="number"))
    if len(frame) > XLSX_ROWS or any((text.str.len() > XLSX_CHARACTERS).any() for text in texts):
        raise InputError(
            f"{name}: xlsx holds at most {XLSX_ROWS:,} rows and {XLSX_CHARACTERS:,} characters a "
            "cell. Write CSV or Parquet."
        )
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    frame.to_excel(path, index=False, engine="xlsxwriter", engine_kwargs={"options": options})
