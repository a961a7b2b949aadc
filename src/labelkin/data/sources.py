"""The user's input after reading: tables with standard columns, not yet matched to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from labelkin.arrays import Floats, Matrix
from labelkin.data.classes import label_text
from labelkin.data.roles import Roles
from labelkin.io import cells
from labelkin.io.table import Table


@dataclass(frozen=True)
class Sources:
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
        """Where the items store their labels as codes, other tables may give those codes too."""
        names = self.class_names()
        return self._respelt(names) if names else self

    def in_codes_if(self, classes: Sequence[str]) -> "Sources":
        """With the stored codes for labels, if those are the `classes` of earlier items."""
        names = self.class_names()
        if not names or not classes or not set(classes) <= {*names, "-1"}:
            return self
        codes, items = {name: code for code, name in names.items()}, self.items
        frame = items.frame.assign(**{str(self.roles.label): self.labels().replace(codes)})
        return replace(self._respelt(codes), items=replace(items, frame=frame))

    def class_names(self) -> dict[str, str]:
        """By their codes. None if a name could be taken for a code."""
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
