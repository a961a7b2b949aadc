"""The user's input after reading: tables with standard columns, not yet matched to each other."""

from dataclasses import dataclass, field, replace

import pandas as pd

from labelkin.arrays import Floats, Matrix
from labelkin.data import cells
from labelkin.data.classes import label_text
from labelkin.data.roles import Roles
from labelkin.data.table import Table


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

    def labels(self) -> pd.Series:
        """Each item's label as trimmed text; all blank if there is no label column."""
        if self.roles.label is None:
            return pd.Series("", self.ids.index, cells.TEXT)
        return label_text(self.items, self.roles.label)

    def with_codes_named(self) -> "Sources":
        """Where the items store their labels as codes, other tables may give those codes too."""
        known = self.items.class_names.get(self.roles.label or "", [])
        names = {str(code): name for code, name in enumerate(known)}
        if not names or not set(names).isdisjoint(known):
            return self

        def named(table: Table) -> Table:
            labels = table.frame["label"].replace(names | {"-1": ""})
            return replace(table, frame=table.frame.assign(label=labels)).only(
                (labels != "").to_numpy(bool)
            )

        probs, votes = self.probs, self.votes
        if probs is not None and set(known).isdisjoint(probs.columns[1:]):
            probs = replace(probs, frame=probs.frame.rename(columns=names))
        reviews = list(map(named, self.reviews))
        return replace(self, probs=probs, votes=votes and named(votes), reviews=reviews)
