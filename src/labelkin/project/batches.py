"""Batches of items, links and attributes: checked as they arrive, stored, and joined again."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp
from pyarrow import parquet

from labelkin.arrays import Floats, Matrix
from labelkin.data import cells
from labelkin.data.ids import item_ids, positions
from labelkin.data.pretrained import embeddings
from labelkin.data.roles import Roles
from labelkin.data.sources import Sources
from labelkin.data.table import Table
from labelkin.errors import InputError
from labelkin.project.setup import Setup
from labelkin.wording import quote

# The roles that describe one file, and may differ from batch to batch. The rest are fixed.
OWN_ROLES = ("id", "label", "trusted", "annotator", "image", "ignore")


@dataclass(frozen=True)
class Batch:
    """`items` has the ids and the columns that are evidence; labels are kept as answers."""

    ids: pd.Series
    items: pd.DataFrame
    features: Matrix | None = None
    probs: pd.DataFrame | None = None
    links: list[Table] = field(default_factory=list)
    attributes: list[Table] = field(default_factory=list)
    embeddings: Floats | None = None

    @classmethod
    def of(cls, sources: Sources, setup: Setup) -> "Batch":
        table, roles, content = sources.items, setup.roles, setup.columns
        fix = "Every batch needs the columns that the project started with."
        words = [*content.text, *content.categories, *roles.group, *roles.tags, roles.sequence]
        numbers = [*content.numbers, *roles.position, roles.start, roles.end]
        columns: dict[str, pd.Series | str] = {
            name: _plain(table, table.require(name, fix), numeric=name not in words)
            for name in filter(None, words + numbers)
        }
        if roles.image:
            columns[roles.image] = table.text(sources.roles.image) if sources.roles.image else ""
        items = pd.DataFrame(columns, table.frame.index)
        probs = None if sources.probs is None else sources.probs.frame
        embedded = sources.embeddings
        if embedded is None and len(table):
            embedded = embeddings(table, roles)
        return cls(
            sources.ids, items, sources.features, probs, sources.links, sources.attributes, embedded
        )

    def files(self) -> Iterator[tuple[str, memoryview]]:
        frames = {"ids": self.ids.to_frame("id"), "items": self.items, "probs": self.probs}
        for kind, tables in (("links", self.links), ("attributes", self.attributes)):
            frames |= {f"{kind}-{place:04}": table.frame for place, table in enumerate(tables)}
        for name, frame in frames.items():
            if frame is not None:
                buffer = io.BytesIO()
                parquet.write_table(
                    pa.table({column: pa.array(frame[column]) for column in frame}), buffer
                )
                yield f"{name}.parquet", buffer.getbuffer()
        for name, matrix in (("features", self.features), ("embeddings", self.embeddings)):
            if matrix is not None:
                buffer, sparse = io.BytesIO(), sp.issparse(matrix)
                (sp.save_npz if sparse else np.save)(buffer, matrix)
                yield f"{name}.{'npz' if sparse else 'npy'}", buffer.getbuffer()

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> "Batch":
        def frame(name: str) -> pd.DataFrame:
            types = {pa.string(): cells.TEXT, pa.large_string(): cells.TEXT}
            return pd.DataFrame(
                parquet.ParquetFile(pa.BufferReader(files[name]))
                .read()
                .to_pandas(types_mapper=types.get)
            )

        def tables(kind: str) -> list[Table]:
            return [
                Table(f"The project's {kind}", frame(name))
                for name in files
                if name.startswith(kind)
            ]

        def matrix(name: str) -> Any:
            if f"{name}.npz" in files:
                return sp.csr_array(sp.load_npz(io.BytesIO(files[f"{name}.npz"])))
            return np.load(io.BytesIO(files[f"{name}.npy"])) if f"{name}.npy" in files else None

        ids = frame("ids.parquet")["id"]
        return cls(
            ids,
            frame("items.parquet").reindex(ids.index),
            matrix("features"),
            frame("probs.parquet") if "probs.parquet" in files else None,
            tables("links"),
            tables("attributes"),
            matrix("embeddings"),
        )


def _plain(table: Table, column: str, numeric: bool) -> pd.Series:
    """Text that reads the same whatever file it came from: a decimal comma becomes a point."""
    text = table.text(column)
    if numeric:
        values, _ = table.try_numbers(column)
        return text.where(np.isnan(values), cells.as_text(pd.Series(values, text.index)))
    return text


def join(batches: list[Batch], setup: Setup) -> Sources:
    """All the batches as one data set without labels."""
    filled = [batch for batch in batches if len(batch.ids)]
    items = pd.concat([batch.items for batch in filled], ignore_index=True)
    ids = pd.concat([batch.ids for batch in filled], ignore_index=True)
    probs = [batch.probs for batch in filled if batch.probs is not None]
    return Sources(
        Table("The project's items", items.reindex(ids.index)),
        replace(setup.roles, id=None, label=None, trusted=None, annotator=None),
        ids,
        _stacked([batch.features for batch in filled]),
        Table("The project's probabilities", pd.concat(probs)) if probs else None,
        [table for batch in batches for table in batch.links],
        [table for batch in batches for table in batch.attributes],
        embeddings=_stacked([batch.embeddings for batch in filled]),
    )


def _stacked(matrices: list[Any]) -> Any:
    if len(matrices) == 1 or matrices[0] is None:
        return matrices[0]
    if any(map(sp.issparse, matrices)):
        return sp.vstack(list(map(sp.csr_array, matrices)), "csr")
    return np.vstack(matrices)


def no_items(known: Sources) -> Sources:
    """An empty batch, to carry links and attributes."""
    nobody = np.zeros(len(known.ids), bool)
    return Sources(known.items.only(nobody), known.roles, known.ids[nobody])


def fitted_to(sources: Sources, setup: Setup, known: Sources) -> Sources:
    """A new batch under the project's roles, where it names none of its own."""
    table, own, fixed = sources.items, sources.roles, setup.roles
    for name, value in vars(own).items():
        if name not in OWN_ROLES and value and value != getattr(fixed, name):
            raise InputError(f"--{name} was fixed when the project started. Leave it out.")
    inherited = {
        name: table.find(column)
        for name in OWN_ROLES[:-1]
        if (column := getattr(fixed, name)) and getattr(own, name) in (None, table.find(name))
    }
    roles: Roles = replace(own, **{name: column for name, column in inherited.items() if column})  # type: ignore[arg-type]
    if fixed.id and not roles.id:
        table.require(fixed.id, "Name the column of ids with --id.")
    ids = item_ids(table, roles.id, first=len(known.ids))
    if (taken := positions(ids, known.ids) >= 0).any():
        raise InputError(
            f"{table.name}, row {ids.index[taken][0]}: the project already has an item "
            f"{quote(ids[taken].iloc[0])}. To label it, use: labelkin answer"
        )
    widths = [None if one.features is None else one.features.shape[1] for one in (known, sources)]
    if widths[0] != widths[1]:
        had, has = (width or "no" for width in widths)
        raise InputError(f"The project's items have {had} --features, and these have {has}.")
    if (known.probs is None) != (sources.probs is None):
        raise InputError("Either every batch of a project has --probs, or none has.")
    probs = sources.probs
    if (
        probs is not None
        and own.id is None
        and probs.frame["id"].equals(sources.ids.set_axis(probs.frame.index))
    ):
        probs = replace(probs, frame=probs.frame.assign(id=ids.array))  # they were matched by row
    return replace(sources, roles=roles, ids=ids, probs=probs)
