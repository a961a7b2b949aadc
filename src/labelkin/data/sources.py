"""The user's input after reading: tables with standard columns, not yet matched to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from labelkin.arrays import Floats, Mask, Matrix
from labelkin.data.classes import label_text
from labelkin.data.roles import Roles
from labelkin.errors import InputError
from labelkin.io import cells
from labelkin.io.table import Table
from labelkin.wording import quote, some


@dataclass(frozen=True)
class Sources:
    """Everything that was read about the items.

    `items` has the user's own columns. Every other table has been given standard ones, such as
    `source, target` or `id, label`.
    """

    items: Table
    roles: Roles
    ids: pd.Series
    features: Matrix | None = None
    probs: Table | None = None
    links: list[Table] = field(default_factory=list)
    attributes: list[Table] = field(default_factory=list)
    votes: Table | None = None
    reviews: list[Table] = field(default_factory=list)
    embeddings: Floats | None = None
    revision: str | None = None  # of the model that made the embeddings
    scheduler: str | None = None  # where to make them
    pictures: pd.Series | None = None  # each item's picture file, where the table held it

    def labels(self) -> pd.Series:
        """Each item's label as trimmed text; all blank if there is no label column."""
        if self.roles.label is None:
            return pd.Series("", self.ids.index, cells.TEXT)
        return label_text(self.items, self.roles.label)

    def with_codes_named(self) -> "Sources":
        """Where the items store labels as codes, turn those codes into names in other tables."""
        names = self.class_names()
        return self._respelt(names) if names else self

    def in_codes_if(self, classes: Sequence[str]) -> "Sources":
        """Turn class names back into their stored codes, if those are a project's `classes`.

        A project has codes for classes if it began with a file that lacked their names, such as a
        CSV export of a Hugging Face set. A later batch may be Parquet, which has the names, and its
        "positive" must then join the project's "1" instead of being refused as a new class.
        """
        names = self.class_names()
        if not names or not classes or not set(classes) <= {*names, "-1"}:
            return self
        codes, items = {name: code for code, name in names.items()}, self.items
        frame = items.frame.assign(**{str(self.roles.label): self.labels().replace(codes)})
        return replace(self._respelt(codes), items=replace(items, frame=frame))

    def class_names(self) -> dict[str, str]:
        """Hugging Face's name for each code. Empty if a name could be mistaken for a code."""
        known = self.items.class_names.get(self.roles.label or "", [])
        names = {str(code): name for code, name in enumerate(known)}
        return names if set(names).isdisjoint(known) else {}

    def _respelt(self, spellings: dict[str, str]) -> "Sources":
        def respelt(table: Table) -> Table:
            labels = table.frame["label"].replace(spellings | {"-1": ""})
            filled = (labels != "").to_numpy(bool)
            return replace(table, frame=table.frame.assign(label=labels)).only(filled)

        probs, votes = self.probs, self.votes
        if probs is not None and set(spellings.values()).isdisjoint(probs.columns[1:]):
            probs = replace(probs, frame=probs.frame.rename(columns=spellings))
        reviews = list(map(respelt, self.reviews))
        return replace(self, probs=probs, votes=votes and respelt(votes), reviews=reviews)


@dataclass(frozen=True)
class Split:
    """Which items are for training, and which are held out. A blank cell is on neither side."""

    training: Mask
    test: Mask


def read_split(items: Table, name: str | None) -> Split | None:
    """Values that begin with "train" are for training, and any other is held out.

    Without a `name`, the splits that a Hugging Face data set came in are used, if they fit.
    """
    if (column := name or items.origin.split) is None:
        return None
    column = items.require(column)
    values = items.text(column)
    training = values.str.lower().str.startswith("train").to_numpy(bool)
    test = (values != "").to_numpy(bool) & ~training
    if not (training.any() and test.any()):
        if name is None:
            return None
        raise InputError(
            f"{items.name}: the column {quote(column)} holds {some(values.unique())}. --split "
            "needs 'train' for the training items, and another value, such as 'test', for the rest."
        )
    return Split(training, test)
