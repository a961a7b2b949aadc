"""Links that follow from when and where items happened."""

from dataclasses import replace

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints
from labelkin.data.encoded import Relation
from labelkin.data.links import relate
from labelkin.data.roles import Roles
from labelkin.io.table import Table

MOST_NEAR = 50  # links from one item, so that many items at one moment do not make a dense graph
MOST_STEPS_AHEAD = 2_000  # later items that are tried for each, which bounds the time


def encode_nearness(items: Table, roles: Roles) -> list[Relation]:
    """Each item's link to the next in its sequence, and its links to those near it.

    An item with a blank sequence, time or position gets no links from it.
    """
    sequence = np.zeros(len(items), np.int64)
    if roles.sequence:
        names = items.text(roles.sequence)
        sequence = pd.factorize(names.where(names != ""))[0]
    places = np.column_stack([items.numbers(axis) for axis in roles.position] or [sequence * 0.0])
    pairs = {}
    if roles.start:
        start = items.times(roles.start)
        end = start
        if roles.end:
            end = items.times(roles.end)
            items.check(end < start, roles.end, "is before the start.")
            end = np.where(np.isnan(end), start, end)
        order = np.lexsort((end, start, sequence))
        order = order[(sequence[order] >= 0) & np.isfinite(start[order])]
        follows = sequence[order[1:]] == sequence[order[:-1]]
        pairs["order"] = order[:-1][follows], order[1:][follows]
        if roles.within is not None:
            radius = roles.radius if roles.position else None
            pairs["nearness"] = _near_in_time(
                order, sequence, start, end + roles.within, places, radius
            )
    if roles.radius is not None and roles.within is None:
        pairs["nearness"] = _near_in_space(sequence, places, roles.radius)

    relations = []
    for name, (source, target) in pairs.items():
        relation = relate(name, source, target, np.ones(len(source)), len(items), name == "order")
        relations.append(replace(relation, kind="order" if name == "order" else "nearness"))
    return [relation for relation in relations if len(relation)]


def _near_in_time(
    order: Ints, sequence: Ints, start: Floats, reach: Floats, places: Floats, radius: float | None
) -> tuple[Ints, Ints]:
    """Link each item to the later ones of its sequence that start before its time in `reach`."""
    walking = np.arange(len(order))
    found = np.zeros(len(order), int)
    sources, targets = [order[:0]], [order[:0]]
    for step in range(1, MOST_STEPS_AHEAD + 1):
        walking = walking[(walking + step < len(order)) & (found[walking] < MOST_NEAR)]
        here, ahead = order[walking], order[walking + step]
        reached = (sequence[here] == sequence[ahead]) & (start[ahead] <= reach[here])
        walking, here, ahead = walking[reached], here[reached], ahead[reached]
        if not len(walking):
            break
        distance = np.linalg.norm(places[here] - places[ahead], axis=1)
        near = np.ones(len(here), bool) if radius is None else distance <= radius
        found[walking[near]] += 1
        sources.append(here[near])
        targets.append(ahead[near])
    return np.concatenate(sources), np.concatenate(targets)


def _near_in_space(sequence: Ints, places: Floats, radius: float) -> tuple[Ints, Ints]:
    from scipy.spatial import KDTree

    placed = np.flatnonzero((sequence >= 0) & np.isfinite(places).all(axis=1))
    # An extra coordinate puts different sequences more than the radius apart.
    points = np.column_stack([places[placed], sequence[placed] * (2 * radius + 1)])
    bound = radius * (1 + 1e-9) + 1e-12
    _, nearest = KDTree(points).query(points, MOST_NEAR + 1, distance_upper_bound=bound)
    source, column = np.nonzero(nearest < len(placed))
    return placed[source], placed[nearest[source, column]]
