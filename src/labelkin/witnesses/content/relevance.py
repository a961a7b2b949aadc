"""How much each column of a table says of the labels, so that the others do not blur distances."""

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints, Matrix, dense, one_hot, side_by_side
from labelkin.data.content import Scaler
from labelkin.data.encoded import NONE, Columns

BINS = 8
SAMPLE = 50_000


def chi_squared(table: Columns, labels: Ints) -> tuple[Floats, Floats]:
    """For each column, cut into bins, its statistic against the labels and that due to chance."""
    rows = np.flatnonzero(labels != NONE)
    rows = rows[:: -(-len(rows) // SAMPLE)]
    classes = one_hot(np.unique(labels[rows], return_inverse=True)[1], labels.max() + 1)
    found = []
    for values, levels in zip(table.values[rows].T, table.levels, strict=True):
        binned = values if levels else pd.Series(values).rank(pct=True) * BINS // 1
        codes = pd.factorize(binned, use_na_sentinel=False)[0]
        counts = dense(one_hot(codes, codes.max() + 1).T @ classes).astype(float)
        counts = counts[:, counts.any(axis=0)]
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(rows)
        freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
        found.append((((counts - expected) ** 2 / expected).sum(), freedom))
    statistic, by_chance = np.array(found).T
    return statistic, by_chance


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
        scaled = Scaler(table.values[:, numeric]).transform(table.values[:, numeric])
        parts.append(scaled * (weights[numeric] * np.float32(numeric.sum() ** 0.5)))
    for place in np.flatnonzero(table.categorical):
        codes = np.nan_to_num(table.values[:, place], nan=NONE).astype(int)
        parts.append(one_hot(codes, len(table.levels[place])) * weights[place])
    return side_by_side(parts)
