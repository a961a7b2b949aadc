"""A project's rounds of reviews as they are stored, and as a `Sample` from which bounds are proved.

Spot checks come in series. The first draw of a series stores every label as it was then, and the
series speaks for those labels alone. A project goes on getting answers after a draw, so today's
labels are compared with the stored ones, and any that differ count as wrong until reviewed.
"""

from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.campaign.store import Store
from labelkin.campaign.store.batches import as_parquet, from_parquet
from labelkin.data.classes import Classes
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.data.ids import positions
from labelkin.sampling.draws import NEVER, Draw, Sample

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


def without_draws(labels: Labels) -> Sample:
    """Today's labels and verdicts, as the start of a new series of spot checks."""
    labelled = labels.given != NONE
    return Sample(labelled, np.where(labelled & ~labels.unverified, 0, NEVER), labels.overruled)


def with_draws(
    data: Encoded, ids: pd.Series, series: Series, rounds: list[Round], dealt: Mask
) -> Sample | None:
    """The sample of a series of spot checks, or None if the labels have outgrown it.

    They have when one of its items has gone, or when reviewing the labels that it does not cover
    would take longer than making all its spot checks again.

    Args:
        data: The items with today's labels.
        ids: Their ids.
        series: What the spot checks were drawn from.
        rounds: The series' rounds that have spot checks, oldest first.
        dealt: The items whose verdict came from a review sheet or the review page.
    """

    def places(names: "list[str] | pd.Series") -> Ints:
        return positions(pd.Series(names, dtype=ids.dtype), ids)

    labels, then = data.labels, series.labels
    items, has_verdict = places(then["id"]), (labels.given != NONE) & ~labels.unverified
    if (items == NONE).any() or (labels.given[items] == NONE).any():
        return None
    label_then = np.full(len(ids), NONE)
    label_then[items] = Classes.named(data.classes).codes(then["label"])
    labelled = np.isin(np.arange(len(ids)), items)

    # A verdict belongs to the last draw before it, and each draw lists those that it came after.
    ruled = np.full(len(ids), NEVER)
    ruled[items[then["reviewed"].to_numpy(bool)]] = 0
    for number, one in enumerate(rounds):
        reviewed = places(one.reviewed)
        ruled[reviewed[reviewed != NONE]] = number
    taken_back = (ruled != NEVER) & ~has_verdict  # no later draw could reach these
    ruled = np.where(has_verdict, np.minimum(ruled, len(rounds)), NEVER)

    changed = (labels.given != NONE) & ((labels.given != label_then) | taken_back)
    wrong = has_verdict & (labels.verified != np.where(labelled, label_then, labels.given))
    sample = Sample(labelled & ~taken_back, ruled, wrong, changed=changed)
    if sample.unproven.sum() > sum(len(one.spot_checks) for one in rounds):
        return None
    draws = []
    for number, one in enumerate(rounds, 1):
        drawn = places(one.spot_checks)
        reached = int(np.flatnonzero(dealt[drawn]).max(initial=-1)) + 1
        draws.append(Draw(number, drawn, np.array(one.weights), one.total, one.horizon, reached))
    return replace(sample, draws=tuple(draws))
