"""The user's input after reading: tables with standard columns, not yet matched to each other."""

from dataclasses import dataclass, field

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
