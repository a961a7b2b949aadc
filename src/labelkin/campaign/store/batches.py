"""What `init` and `add` store: the project's settings, and its batches of items and context."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp
from pyarrow import parquet

from labelkin.arrays import Floats, Matrix
from labelkin.campaign.campaign import Policy
from labelkin.campaign.policies import FILTERS, POLICIES, with_pseudo_labels
from labelkin.campaign.store import Store
from labelkin.campaign.strategies import STRATEGIES
from labelkin.data.columns import ContentColumns
from labelkin.data.content import ContentEncoder
from labelkin.data.embeddings import embed
from labelkin.data.encode import encode_evidence
from labelkin.data.encoded import Encoded
from labelkin.data.roles import Roles
from labelkin.data.sources import Sources
from labelkin.detect.detection import Settings
from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.table import Table
from labelkin.tasks import TASKS
from labelkin.tasks.task import Task
from labelkin.wording import check_choice, quote

_Part = TypeVar("_Part")


@dataclass(frozen=True)
class Setup:
    """A project's settings.

    `classifier` is only the class name of a user's own classifier, since no object is ever stored.
    `revision` pins the embedding model, so that later items get vectors like the first ones.

    The fields, with those of `Roles` and `ContentColumns`, are stored by name. A new one needs a
    default; to rename or drop one, see `migrations.py`.
    """

    roles: Roles
    columns: ContentColumns
    strategy: str
    policy: str
    pseudo: str | None
    beta: float
    seed: int
    classifier: str | None
    revision: str | None = None
    task: str = "single label"

    def __post_init__(self) -> None:
        check_choice("task", self.task, TASKS)
        check_choice("policy", self.policy, POLICIES)
        check_choice("pseudo-label filter", self.pseudo or "all", FILTERS)
        self.settings(None)
        self.check_strategy(self.strategy)
        task = self.labels_task
        if not task.has_classifier and (self.policy not in ("repair", "keep") or self.pseudo):
            raise InputError(
                f"With {task.title}, use --policy repair or keep, and no --pseudo. CNLD and the "
                "others need one label an item."
            )

    @property
    def labels_task(self) -> Task:
        """The task that is named `task`, as projects hold it."""
        return TASKS[self.task].in_projects

    def check_strategy(self, strategy: str | None) -> None:
        check_choice("strategy", strategy or self.strategy, STRATEGIES)
        task = self.labels_task
        if not task.has_classifier and strategy not in (None, "value", "random"):
            raise InputError(f"With {task.title}, use --strategy value or random.")

    def settings(self, classifier: Any) -> Settings:
        return Settings(classifier, self.seed, self.beta)

    def full_policy(self) -> Policy:
        """The update policy, with pseudo-labelling if that was chosen."""
        policy = POLICIES[self.policy]
        return with_pseudo_labels(policy, FILTERS[self.pseudo]) if self.pseudo else policy

    @classmethod
    def load(cls, store: Store) -> "Setup":
        with store.decoding("settings"):
            (stored,) = (detail["setup"] for detail in store.details("init").values())
            parts: dict[str, Any] = {
                "roles": _restored(Roles, stored["roles"]),
                "columns": _restored(ContentColumns, stored["columns"]),
            }
            return _restored(cls, stored | parts)


def _restored(kind: type[_Part], stored: dict[str, Any]) -> _Part:
    """A setting from a later release is passed over if it is blank, and refused if it is in use."""
    known = {one.name for one in fields(kind)}  # type: ignore[arg-type]
    for name, value in stored.items():
        if name not in known and value not in (None, []) and value is not False:
            raise InputError(
                f"The project uses the setting {quote(name)}, which this labelkin does not know. "
                "Upgrade labelkin."
            )
    return kind(**{name: stored[name] for name in known & set(stored)})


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


def _join(batches: list[Batch], setup: Setup) -> Sources:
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


@dataclass(frozen=True)
class Items:
    """The items with their content and context, which change far less often than answers do.

    `batches` were brought by the `events` of the same positions.
    """

    setup: Setup
    events: list[int]
    batches: list[Batch]

    @staticmethod
    def live_events(store: Store) -> list[int]:
        found = store.rows("SELECT event FROM live WHERE kind IN ('init', 'add') ORDER BY 1")
        return [event for (event,) in found]

    @classmethod
    def load(cls, store: Store, earlier: "Items | None") -> "Items":
        events = cls.live_events(store)
        if earlier is not None and earlier.events == events:
            return earlier
        with store.decoding("items"):
            batches = [Batch.from_files(store.files(event)) for event in events]
        return cls(Setup.load(store), events, batches)

    @cached_property
    def sources(self) -> Sources:
        return _join(self.batches, self.setup)

    @cached_property
    def index(self) -> pd.Index:
        index: pd.Index = pd.Index(self.sources.ids.to_numpy(object), dtype=object)
        index.get_loc(index[0])  # builds the hash table now, and not while a page waits
        return index

    @cached_property
    def encoded(self) -> tuple[Encoded, ContentEncoder]:
        return encode_evidence(self.sources, self.setup.columns, Notes(silent=True))
