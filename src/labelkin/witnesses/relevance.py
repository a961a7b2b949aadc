"""How much each column of a table says of the labels, so that the others do not blur distances."""

import numpy as np
from scipy.special import chdtrc

from labelkin.arrays import Floats, Ints, Matrix, one_hot, side_by_side
from labelkin.data.content import Scaler
from labelkin.data.encoded import NONE, Columns

TREE_COLUMNS = 64  # their cost is in proportion, and the linear witnesses read all the columns
SAMPLE = 50_000


def chi_squared(table: Columns, labels: Ints) -> tuple[Floats, Floats]:
    """For each column, cut into bins, its statistic against the labels and that due to chance."""
    rows = np.flatnonzero(labels != NONE)
    rows = rows[:: -(-len(rows) // SAMPLE)]
    _, classes, sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)

    def of_column(place: int) -> tuple[float, int]:
        bins = table.bins[place, rows].astype(int)
        counts = np.bincount(bins * len(sizes) + classes, minlength=(bins.max() + 1) * len(sizes))
        counts = counts.reshape(-1, len(sizes))
        counts = counts[counts.any(axis=1)]
        expected = np.outer(counts.sum(axis=1), sizes) / len(rows)
        return ((counts - expected) ** 2 / expected).sum(), (len(counts) - 1) * (len(sizes) - 1)

    statistic, by_chance = np.array([of_column(place) for place in range(len(table.names))]).T
    return statistic, by_chance


def for_trees(table: Columns, labels: Ints) -> Columns:
    """At most `TREE_COLUMNS`: those that surely say something, the most first, then any others.

    The best of many idle columns fit the labels by chance, and trees would learn wrong ones so.
    """
    if len(table.names) <= TREE_COLUMNS:
        return table
    statistic, by_chance = chi_squared(table, labels)
    sure = chdtrc(np.maximum(by_chance, 1), statistic) < 0.5 / len(statistic)
    shuffled = np.random.default_rng(0).permutation(len(sure))
    order = shuffled[np.argsort((sure * (by_chance - statistic))[shuffled], kind="stable")]
    return table.only(np.sort(order[:TREE_COLUMNS]))


def most_telling(table: Columns, labels: Ints) -> Ints:
    """The columns' places, from the one that says most."""
    statistic, by_chance = chi_squared(table, labels)
    return np.argsort(by_chance - statistic, kind="stable")


def as_points(table: Columns, labels: Ints) -> Matrix:
    """Rows of about unit length, each column weighted by the part of its statistic that is real."""
    statistic, by_chance = chi_squared(table, labels)
    weights = np.maximum(1 - by_chance / (statistic + 1e-9), 1e-3) * (by_chance > 0) + 1e-6
    weights = (weights / np.linalg.norm(weights)).astype(np.float32)
    numeric, parts = ~table.categorical, list[Matrix]()
    if numeric.any():
        values = table.values if numeric.all() else table.values[:, numeric]
        scaled = Scaler(values).transform(values)
        parts.append(scaled * (weights[numeric] * np.float32(numeric.sum() ** 0.5)))
    for place in np.flatnonzero(table.categorical):
        codes = np.nan_to_num(table.values[:, place], nan=NONE).astype(int)
        parts.append(one_hot(codes, len(table.levels[place])) * weights[place])
    return side_by_side(parts)
