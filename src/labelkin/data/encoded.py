"""The data as arrays. Items are row numbers and classes are codes; NONE marks a missing code."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import is_not
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Mask, Matrix, Sparse
from labelkin.data.text import rarity, tf_idf
from labelkin.io import cells
from labelkin.io.table import Table

NONE = -1
BINS = 8
UNNAMED = "(unnamed)"  # the annotator of a label that names none


@dataclass(frozen=True)
class Block:
    """One piece of content: float32, a row per item, with rows of about unit length.

    A `tabular` block encodes `Encoded.columns`. `words` names the first columns of a block of text.
    `origins` names the user's column behind each column of a tabular block, or behind a whole text.
    """

    name: str
    matrix: Matrix
    tabular: bool = False
    words: Sequence[str] = ()
    of_text: bool = False
    origins: Sequence[str] = ()


@dataclass(frozen=True)
class Columns:
    """A table's numbers, dates and categories as they are: items by columns, NaN where missing.

    A category is the place of its value in that column's `levels`, the commonest first; other
    columns have no levels. The columns named in `dates` are in seconds.
    """

    names: list[str]
    values: Floats
    levels: list[list[str]]
    dates: Sequence[str] = ()

    @property
    def categorical(self) -> Mask:
        """Which columns hold categories."""
        return np.array([bool(levels) for levels in self.levels])

    def only(self, places: Ints) -> "Columns":
        """The columns at these places."""
        names, levels = [self.names[at] for at in places], [self.levels[at] for at in places]
        return Columns(names, self.values[:, places], levels, self.dates)

    @cached_property
    def bins(self) -> Ints:
        """The values in a few bins, as columns by items. A missing value is in bin 0.

        From 1 on, each category has its own bin, and numbers are cut into `BINS` quantiles.
        """
        bins = np.zeros(self.values.shape[::-1], np.uint8)
        for place, values in enumerate(self.values.T):
            rows = np.flatnonzero(~np.isnan(values))
            _, codes, sizes = np.unique(values[rows], return_inverse=True, return_counts=True)
            if not self.levels[place]:
                codes = (BINS * (sizes.cumsum() - sizes / 2) // len(rows))[codes]
            bins[place, rows] = codes + 1
        return bins


@dataclass(frozen=True)
class Relation:
    """Links of one type: `weights[source, target]`. An undirected one is stored both ways."""

    name: str
    weights: Sparse
    directed: bool
    kind: Literal["links", "order", "nearness"] = "links"

    def __len__(self) -> int:
        return int(self.weights.nnz if self.directed else self.weights.nnz // 2)

    @property
    def title(self) -> str:
        """What a reason calls these links."""
        if self.kind == "links":
            return f"{self.name} links" if self.name else "the links"
        return "the order" if self.kind == "order" else "the items nearby"

    def sides(self) -> list[Sparse]:
        """Each item's targets and, if direction matters, its sources."""
        return [self.weights, self.weights.T.tocsr()] if self.directed else [self.weights]


@dataclass(frozen=True)
class Attributes:
    """Things found in items, an entry per finding: the same thing may be found twice in one."""

    name: str
    values: list[str]
    item: Ints
    value: Ints
    confidence: Floats
    is_group: bool = False

    def matrix(self, items: int) -> Sparse:
        """Items by values; the confidences of repeated findings add up."""
        entries = (self.confidence.astype(np.float32), (self.item, self.value))
        return sp.csr_array(entries, shape=(items, len(self.values)))

    def weighted(self, items: int) -> Sparse:
        """The same as a block of content, by TF-IDF, so that rare values weigh more."""
        counts = self.matrix(items)
        return tf_idf(counts, rarity(np.bincount(counts.indices, minlength=counts.shape[1]), items))


@dataclass(frozen=True)
class Votes:
    """Annotators' votes, an entry for each: its `item`, its `annotator` and its `label`.

    With `sole`, each item has one vote, which is its given label and so no further evidence.
    """

    annotators: list[str]
    item: Ints
    annotator: Ints
    label: Ints
    sole: bool


_Entries = TypeVar("_Entries", Attributes, Votes)
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Labels:
    """What is known of each item's class.

    `verified` is the true class of a trusted or reviewed item. A reviewed item shows how labellers
    err, since both its first label and the truth are known; a trusted one does not. `random` marks
    the reviews of a random spot check, and `set_aside` the items that no class fits.
    """

    given: Ints
    verified: Ints
    reviewed: Mask
    random: Mask
    set_aside: Mask

    @classmethod
    def unreviewed(cls, given: Ints, trusted: Mask | None = None) -> "Labels":
        """Labels that nobody has reviewed, of which the `trusted` ones count as verified."""
        nobody = np.zeros(len(given), bool)
        verified = np.where(nobody if trusted is None else trusted, given, NONE)
        return cls(given, verified, nobody, nobody, nobody)

    @property
    def standing(self) -> Ints:
        """The label to learn from: the verified one, else the given one; NONE if set aside."""
        return np.where(self.set_aside, NONE, self.ruling)

    @property
    def ruling(self) -> Ints:
        """The verified label, else the given one, even for an item that was set aside."""
        return np.where(self.verified != NONE, self.verified, self.given)

    @property
    def unverified(self) -> Mask:
        """Labelled items that are neither trusted nor reviewed."""
        open_: Mask = (self.given != NONE) & (self.verified == NONE) & ~self.set_aside
        return open_

    @property
    def trusted(self) -> Mask:
        """Items whose label the user declared to be right, without a review."""
        trusted: Mask = (self.verified != NONE) & ~self.reviewed
        return trusted

    @property
    def overruled(self) -> Mask:
        """Labelled items whose label a review found wrong."""
        wrong: Mask = (self.given != NONE) & self.reviewed & (self.verified != self.given)
        return wrong

    @property
    def corrections(self) -> Mask:
        """Reviews that were chosen by their outcome, and so say nothing about the other labels.

        Reviews that were not drawn at random are taken for a list of corrections if none of them
        confirms a label.
        """
        chosen = self.reviewed & ~self.random & (self.given != NONE)
        return np.asarray(chosen & self.overruled[chosen].all())


@dataclass(frozen=True)
class Slots:
    """Sets of labels, as single labels: a slot for each label of an item, and one for "no more".

    That is the last class. `others` is slots by classes: the item's labels besides the slot's own.
    The content and context stay with the `items`.
    """

    item: Ints
    others: Sparse
    items: "Encoded"


@dataclass(frozen=True)
class Words:
    """Running text, whose words are the items. `form` is each one's place in `vocabulary`."""

    form: Ints
    vocabulary: Sequence[str]
    sentence: Ints
    document: Ints


@dataclass(frozen=True)
class Originals:
    """Of the columns of `items`, `used` are content, and `allowed` may be if a pipeline asks."""

    items: Table
    text: Sequence[str]
    numbers: Sequence[str]
    used: Sequence[str]
    allowed: Sequence[str]
    features: Matrix | None

    def subset(self, rows: Ints) -> "Originals":
        """Only these items."""
        items = replace(self.items, frame=self.items.frame.iloc[rows])
        features = None if self.features is None else self.features[rows]
        return replace(self, items=items, features=features)

    def without(self, columns: Collection[str]) -> "Originals":
        """Give these columns one value throughout. A pipeline that names them still finds them."""
        frame = self.items.frame.copy()
        for name in frame.columns.intersection(list(columns)):
            filled = cells.as_text(frame[name]).str.strip() != ""
            frame[name] = frame[name].iloc[np.full(len(frame), filled.argmax())].array
        return replace(self, items=replace(self.items, frame=frame))

    def texts(self) -> pd.Series:
        """The text columns, joined."""
        texts = [cells.as_text(self.items.frame[name]) for name in self.text]
        return cells.joined(texts).astype(object)

    def frame(self, columns: Sequence[str]) -> pd.DataFrame:
        """These columns in the table's order. Numbers that a file held as text are numbers."""
        chosen = {name: self._column(name) for name in self.items.columns if name in columns}
        return pd.DataFrame(chosen)

    def _column(self, name: str) -> pd.Series:
        column = self.items.frame[name]
        if name in self.text:
            return cells.as_text(column).astype(object)
        if not pd.api.types.is_string_dtype(column):
            return column
        if name in self.numbers or name not in self.used:
            values, unread = self.items.try_numbers(name)
            if np.isfinite(values).any() and (name in self.numbers or not unread.any()):
                return pd.Series(values, column.index)
        return column.astype(object).where(column.notna() & (column != ""), np.nan)


@dataclass(frozen=True)
class ContentCache:
    """Results that depend on the content alone, beside the content that they were made from."""

    source: tuple[object, ...] = (None, None, None)
    results: dict[object, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Encoded:
    """Everything that a detector may look at. Classes are numbered as they first appear.

    A copy made by `dataclasses.replace` shares the `cache` as long as it has the same content.
    """

    classes: list[str]
    labels: Labels
    content: tuple[Block, ...] = ()
    probs: Floats | None = None
    relations: tuple[Relation, ...] = ()
    attributes: tuple[Attributes, ...] = ()
    votes: Votes | None = None
    columns: Columns | None = None
    opinions: dict[str, Ints] = field(default_factory=dict)  # by column; NONE abstains
    originals: Originals | None = None  # if the user gave a classifier
    structure: Slots | Words | None = None
    texts: tuple[pd.Series, ...] = ()  # each text column as it was written
    cache: ContentCache = field(default_factory=ContentCache, compare=False, repr=False)

    def __post_init__(self) -> None:
        source = self.content, self.columns, self.texts
        if any(map(is_not, source, self.cache.source)) or not self.content:
            object.__setattr__(self, "cache", ContentCache(source))

    def __len__(self) -> int:
        return len(self.labels.given)

    def cached(self, key: object, compute: Callable[[], _Result]) -> _Result:
        """Compute something from the content, and not from the labels, once for each `key`."""
        if key not in self.cache.results:
            self.cache.results[key] = compute()
        result: _Result = self.cache.results[key]
        return result

    @property
    def has_ballots(self) -> bool:
        """Whether most items with a vote have several, so that votes are evidence by themselves."""
        if self.votes is None:
            return False
        cast = np.bincount(self.votes.item)
        return bool(2 * (cast > 1).sum() > (cast > 0).sum())

    def relabelled(self, labels: Labels) -> "Encoded":
        """The same items with other labels, and without the votes behind the old ones."""
        return replace(self, labels=labels, votes=None)

    def subset(self, rows: Ints) -> "Encoded":
        """Only these items, given in rising order, and the links among them."""
        place = np.full(len(self), NONE)
        place[rows] = np.arange(len(rows))

        def among(entries: _Entries, *columns: str) -> _Entries:
            kept = place[entries.item] != NONE
            others = {name: getattr(entries, name)[kept] for name in columns}
            return replace(entries, item=place[entries.item[kept]], **others)

        relations = (replace(kind, weights=kind.weights[rows][:, rows]) for kind in self.relations)
        attributes = (among(kind, "value", "confidence") for kind in self.attributes)
        return Encoded(
            self.classes,
            Labels(*(column[rows] for column in vars(self.labels).values())),
            tuple(replace(block, matrix=block.matrix[rows]) for block in self.content),
            None if self.probs is None else self.probs[rows],
            tuple(kind for kind in relations if len(kind)),
            tuple(kind for kind in attributes if len(kind.item)),
            self.votes and among(self.votes, "annotator", "label"),
            self.columns and replace(self.columns, values=self.columns.values[rows]),
            {name: said[rows] for name, said in self.opinions.items()},
            originals=self.originals and self.originals.subset(rows),
            texts=tuple(text.iloc[rows] for text in self.texts),
        )

    def without(self, columns: Collection[str]) -> "Encoded":
        """The same items, without the content and groups that came from these columns."""
        if not columns:
            return self
        if isinstance(slots := self.structure, Slots):
            return replace(self, structure=replace(slots, items=slots.items.without(columns)))
        blocks, table = [], self.columns
        for block in self.content:
            dropped = np.isin(block.origins, list(columns))
            if not dropped.any():
                blocks.append(block)
            elif not dropped.all():
                kept = np.flatnonzero(~dropped)
                origins = [block.origins[at] for at in kept.tolist()]
                blocks.append(replace(block, matrix=block.matrix[:, kept], origins=origins))
        if table is not None:
            kept = np.flatnonzero(~np.isin(table.names, list(columns)))
            table = table.only(kept) if len(kept) else None
        groups = tuple(kind for kind in self.attributes if kind.name not in columns)
        own = self.originals and self.originals.without(columns)
        return replace(self, content=tuple(blocks), columns=table, attributes=groups, originals=own)

    def adjacency(self) -> Sparse:
        """All links as one undirected graph, each pair at its largest weight."""
        graph = sp.csr_array((len(self), len(self)), dtype=np.float32)
        for relation in self.relations:
            weights = relation.weights
            both = weights.maximum(weights.T.tocsr()) if relation.directed else weights
            graph = graph.maximum(both) if graph.nnz else both
        return graph
