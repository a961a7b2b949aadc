"""The record of each round of reviews: what it deals, and what its spot checks were drawn from.

Spot checks come in series. The first draw of a series stores every label as it was then, and the
series speaks for those labels alone.
"""

from dataclasses import asdict, dataclass, field

import pandas as pd

from labelkin.campaign.store.batches import as_parquet, from_parquet
from labelkin.campaign.store.store import Store

_LABELS = "labels.parquet"


@dataclass(frozen=True)
class Round:
    """The items of one round of reviews, by their ids.

    Attributes:
        rows: Every item, in the order in which reviewers get them.
        after: The last event that was known when the round was planned.
        spot_checks: The items that were drawn at random, in the order of the draw.
        weights, total, horizon: How they were drawn, as in `sampling.draws.Draw`.
        reviewed: The items that got their verdict between the series' last draw and this one.
    """

    rows: list[str]
    after: int
    spot_checks: list[str] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    total: float = 0
    horizon: int = 0
    reviewed: list[str] = field(default_factory=list)

    def save(self, store: Store, labels: pd.DataFrame | None) -> int:
        """Store the round, and give its event. With `labels`, it begins a new `Series`."""
        event = store.add_event("draw", asdict(self))
        if labels is not None:
            store.put_file(event, _LABELS, as_parquet(labels))
        return event


@dataclass(frozen=True)
class Series:
    """The labels that the latest spot checks were drawn from, and the `event` of the first draw.

    `labels` has the columns `id`, `label`, and `reviewed` for one that already had a verdict.
    """

    event: int
    labels: pd.DataFrame

    @classmethod
    def load(cls, store: Store, earlier: "Series | None") -> "Series | None":
        query = "SELECT max(event) FROM files WHERE name = ?"
        if (event := store.rows(query, _LABELS)[0][0]) is None:
            return None
        if earlier is not None and earlier.event == event:
            return earlier
        return cls(event, from_parquet(store.files(event, _LABELS)[_LABELS]))
