"""Batches of items, links and attributes: checked as they arrive, stored, and joined again."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp
from pyarrow import parquet

from labelkin.arrays import Floats, Matrix
from labelkin.campaign.store.setup import Setup
from labelkin.data.embeddings import embed
from labelkin.data.sources import Sources
from labelkin.io import cells
from labelkin.io.table import Table


@dataclass(frozen=True)
class Batch:
    """The evidence that one `init` or `add` brought. Its labels are stored apart, as answers.

    `items` has only the columns that are content or context, all as text.
    """

    ids: pd.Series
    items: pd.DataFrame
    features: Matrix | None = None
    probs: pd.DataFrame | None = None
    links: list[Table] = field(default_factory=list)
    attributes: list[Table] = field(default_factory=list)
    embeddings: Floats | None = None

    @classmethod
    def of(cls, sources: Sources, setup: Setup, folder: Path) -> "Batch":
        table, roles, content = sources.items, setup.roles, setup.columns
        fix = "Every batch needs the columns that the project started with."
        words = [*content.text, *content.categories, *roles.group, *roles.tags, roles.sequence]
        numbers = [*content.numbers, *roles.position, roles.start, roles.end]
        columns: dict[str, pd.Series | str] = {
            name: _plain(table, table.require(name, fix), numeric=name not in words)
            for name in filter(None, words + numbers)
        }
        for name in roles.opinion:  # a later batch may come without
            columns[name] = table.text(found) if (found := table.find(name)) else ""
        if roles.image:
            columns[roles.image] = table.text(sources.roles.image) if sources.roles.image else ""
        items = pd.DataFrame(columns, table.frame.index)
        probs = None if sources.probs is None else sources.probs.frame
        embedded = sources.embeddings
        if len(table) and (sources.revision is None or sources.revision != setup.revision):
            own = replace(roles, image=sources.roles.image)
            revision, held = setup.revision, sources.pictures
            made = embed(table, own, revision, sources.scheduler, folder=folder, held=held)
            embedded = made.vectors if made else None
        return cls(
            sources.ids, items, sources.features, probs, sources.links, sources.attributes, embedded
        )

    def files(self) -> Iterator[tuple[str, memoryview]]:
        frames = {"ids": self.ids.to_frame("id"), "items": self.items, "probs": self.probs}
        for kind, tables in (("links", self.links), ("attributes", self.attributes)):
            frames |= {f"{kind}-{place:04}": table.frame for place, table in enumerate(tables)}
        for name, frame in frames.items():
            if frame is not None:
                yield f"{name}.parquet", as_parquet(frame)
        for name, matrix in (("features", self.features), ("embeddings", self.embeddings)):
            if matrix is not None:
                buffer, sparse = io.BytesIO(), sp.issparse(matrix)
                (sp.save_npz if sparse else np.save)(buffer, matrix)
                yield f"{name}.{'npz' if sparse else 'npy'}", buffer.getbuffer()

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> "Batch":
        def tables(kind: str) -> list[Table]:
            return [
                Table(f"The project's {kind}", from_parquet(files[name]))
                for name in files
                if name.startswith(kind)
            ]

        def matrix(name: str) -> Any:
            if f"{name}.npz" in files:
                return sp.csr_array(sp.load_npz(io.BytesIO(files[f"{name}.npz"])))
            return np.load(io.BytesIO(files[f"{name}.npy"])) if f"{name}.npy" in files else None

        ids = from_parquet(files["ids.parquet"])["id"]
        return cls(
            ids,
            from_parquet(files["items.parquet"]).reindex(ids.index),
            matrix("features"),
            from_parquet(files["probs.parquet"]) if "probs.parquet" in files else None,
            tables("links"),
            tables("attributes"),
            matrix("embeddings"),
        )


def as_parquet(frame: pd.DataFrame) -> memoryview:
    buffer = io.BytesIO()
    parquet.write_table(pa.table({column: pa.array(frame[column]) for column in frame}), buffer)
    return buffer.getbuffer()


def from_parquet(content: bytes) -> pd.DataFrame:
    types = {pa.string(): cells.TEXT, pa.large_string(): cells.TEXT}
    stored = parquet.ParquetFile(pa.BufferReader(content)).read()
    return pd.DataFrame(stored.to_pandas(types_mapper=types.get))


def _plain(table: Table, column: str, numeric: bool) -> pd.Series:
    """A column as text that reads the same from any file: a decimal comma becomes a point."""
    text = table.text(column)
    if numeric:
        values, _ = table.try_numbers(column)
        return text.where(np.isnan(values), cells.as_text(pd.Series(values, text.index)))
    return text


def join(batches: list[Batch], setup: Setup) -> Sources:
    """All the batches as one data set without labels."""
    filled = [batch for batch in batches if len(batch.ids)]
    items = pd.concat([batch.items for batch in filled])  # a new batch keeps its row numbers
    ids = pd.concat([batch.ids for batch in filled], ignore_index=True)
    probs = [batch.probs for batch in filled if batch.probs is not None]
    return Sources(
        Table("The items table", items),
        replace(setup.roles, id=None, label=None, trusted=None, annotator=None),
        ids,
        _stacked([batch.features for batch in filled]),
        Table("The project's probabilities", pd.concat(probs)) if probs else None,
        [table for batch in batches for table in batch.links],
        [table for batch in batches for table in batch.attributes],
        embeddings=_stacked([batch.embeddings for batch in filled]),
        revision=setup.revision,
    )


def _stacked(matrices: list[Any]) -> Any:
    if len(matrices) == 1 or matrices[0] is None:
        return matrices[0]
    if any(map(sp.issparse, matrices)):
        return sp.vstack(list(map(sp.csr_array, matrices)), "csr")
    return np.vstack(matrices)
