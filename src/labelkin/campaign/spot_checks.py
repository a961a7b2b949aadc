"""A project's spot checks as a `Sample`, from which `sampling/` proves what it can.

Unlike a table under audit, a project goes on getting answers after a draw. So the labels of today
are compared with those that were drawn from, and any that differ count as wrong until reviewed.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.campaign.store.rounds import Round, Series
from labelkin.data.classes import Classes
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.data.ids import positions
from labelkin.sampling.draws import NEVER, Draw, Sample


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
