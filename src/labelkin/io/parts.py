"""Read a table that is too large for the memory in pieces, and regroup its rows through files."""

import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from labelkin.arrays import Ints
from labelkin.errors import InputError, Notes
from labelkin.io import columnar
from labelkin.io.decoding import opening
from labelkin.io.pictures import is_picture_folder
from labelkin.io.reading import read_table
from labelkin.io.table import Table, fold

PIECE_ROWS = 250_000
PIECE_CELLS = 16_000_000  # a piece is copied several times as it is encoded, so this is under 1 GB
BATCH_ROWS = 16_384
WHOLE_BYTES = 100_000_000  # a larger CSV file is streamed, and must be plain UTF-8 with commas


@dataclass(frozen=True)
class Piece:
    """The rows of `file` from `start` up to `stop`. `folder` is the one that the user named."""

    folder: Path
    file: Path
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    def read(self, notes: Notes, columns: Collection[str] | None = None) -> Table:
        """The rows, numbered as in their file. Other columns than `columns` may be left out."""
        if self.file.suffix.lower() not in columnar.PARQUET:
            table = read_table(self.file, "items", [*(columns or ["label"])], notes)
            return replace(table, frame=table.frame.iloc[self.start : self.stop])
        with _opened(self.file) as file:
            schema, about = file.schema_arrow, file.metadata
            sizes = np.array([about.row_group(at).num_rows for at in range(about.num_row_groups)])
            ends = sizes.cumsum()
            groups = np.flatnonzero((ends > self.start) & (ends - sizes < self.stop))
            wanted = [name for name in schema.names if _is_wanted(name, columns)]
            wanted = wanted or schema.names[:1]  # without any column, Arrow gives no rows
            at, batches = (ends - sizes)[groups[0]], []
            for batch in file.iter_batches(BATCH_ROWS, groups.tolist(), wanted, use_threads=False):
                if at + len(batch) > self.start:
                    batches.append(batch[max(self.start - at, 0) : self.stop - at])
                if (at := at + len(batch)) >= self.stop:
                    break
        stored = pa.Table.from_batches(batches).replace_schema_metadata(schema.metadata)
        table = columnar.from_arrow(str(self.file), stored, self.start + 1, notes, about.num_rows)
        named = columnar.partition(self.file.relative_to(self.folder))
        return replace(table, frame=table.frame.assign(**named), notes=notes)


def _is_wanted(name: str, columns: Collection[str] | None) -> bool:
    return columns is None or fold(name) in map(fold, columns) or name.startswith("__index_level_")


@contextmanager
def _opened(path: Path) -> Iterator[parquet.ParquetFile]:
    try:
        with parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            yield file
    except FileNotFoundError:
        raise InputError(
            f"{path} was not found. Dask's workers must see the files under the same paths."
        ) from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from None


def is_in_parts(path: Path) -> bool:
    """Whether this is a folder of Parquet parts."""
    path = path.expanduser()
    return path.is_dir() and bool(columnar.parts(path)) and not is_picture_folder(path)


def rows_in(folder: Path) -> int:
    """How many rows a folder of Parquet parts has, by their metadata alone."""
    return sum(map(len, pieces(folder)))


def pieces(source: Path, scratch: Path | None = None, extra_columns: int = 0) -> list[Piece]:
    """Cut a table into pieces that fit the memory. A large CSV file is copied to `scratch`."""
    with opening(source, folders=True) as path:
        path = path.resolve()
        if scratch and path.suffix.lower() == ".csv" and path.stat().st_size > WHOLE_BYTES:
            path = _as_parquet(path, scratch)
    if not path.is_dir() and path.suffix.lower() not in columnar.PARQUET:
        size = len(read_table(path, "items", ["label", "source"], Notes(silent=True)))
        return [Piece(path.parent, path, 0, size)] if size else []
    folder, files = (path, columnar.parts(path)) if path.is_dir() else (path.parent, [path])
    found, first = [], set[str]()
    for file in files:
        with _opened(file) as opened:
            size, names = opened.metadata.num_rows, set(opened.schema_arrow.names)
        names = {name for name in names if not name.startswith("__index_level_")}
        first = first or names
        columnar.check_same_columns(source, Path(files[0].name), first, Path(file.name), names)
        most = max(min(PIECE_ROWS, PIECE_CELLS // (len(names) + extra_columns)), 1)
        ends = np.linspace(0, size, -(-size // most) + 1).astype(int).tolist()
        found += [Piece(folder, file, *span) for span in pairwise(ends)]
    return found


def _as_parquet(path: Path, scratch: Path) -> Path:
    target = scratch / uuid.uuid4().hex / f"{path.name}.parquet"
    target.parent.mkdir()
    quoted = csv.ParseOptions(newlines_in_values=True)
    try:
        names = csv.open_csv(path, parse_options=quoted).schema.names
        as_text = csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        reader = csv.open_csv(path, csv.ReadOptions(block_size=1 << 22), quoted, as_text)
        with parquet.ParquetWriter(target, reader.schema) as writer:
            for batch in reader:
                writer.write_batch(batch)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{path} is not plain CSV in UTF-8 ({error}). Give it as Parquet."
        ) from None
    return target


@dataclass(frozen=True)
class Shuffle:
    """Rows on their way from some jobs to others, in a folder that all of them can see.

    Each of the `senders` writes one Arrow file, with a batch for each of the `receivers`. A file
    appears whole or not at all, so a job can safely be run twice.
    """

    folder: Path
    name: str
    senders: int
    receivers: int

    def bucket(self, keys: pd.Series) -> Ints:
        """A receiver for each key, which is the same in every process."""
        hashes = pd.util.hash_array(keys.to_numpy(object), categorize=False)
        return np.asarray(hashes % self.receivers, np.int32)

    def send(self, sender: int, rows: pd.DataFrame, to: Ints) -> None:
        """Write one sender's rows. `to` is each row's receiver."""
        order = np.argsort(to, kind="stable")
        table = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()
        table = table.take(order).combine_chunks()
        whole = pa.record_batch([column.combine_chunks() for column in table.columns], table.schema)
        ends = np.searchsorted(to[order], np.arange(self.receivers + 1)).tolist()
        target = self.folder / f"{self.name}-{sender}"
        with writing_whole(target) as path, pa.ipc.new_file(path, whole.schema) as writer:
            for start, stop in pairwise(ends):
                writer.write_batch(whole[start:stop])

    def receive(self, receiver: int) -> pd.DataFrame:
        """The rows that all the senders have written for this receiver."""
        batches = []
        for sender in range(self.senders):
            with pa.OSFile(str(self.folder / f"{self.name}-{sender}")) as file:
                batches.append(pa.table(pa.ipc.open_file(file).get_batch(receiver)))
        filled = [batch for batch in batches if len(batch)] or batches[:1]
        return pd.DataFrame(pa.concat_tables(filled, promote_options="permissive").to_pandas())


@contextmanager
def writing_whole(target: Path) -> Iterator[Path]:
    """A path for a working file, which gets the name `target` once it is complete."""
    draft = target.with_name(uuid.uuid4().hex)
    try:
        yield draft
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write in {target.parent}: {error.strerror or error}. It needs free space, and "
            "Dask's workers must see it under the same path, as the same user."
        ) from None
