"""Distances to the nearest points, in time close to linear."""

from collections.abc import Iterator

import numpy as np

from labelkin.arrays import Floats, Ints, Matrix, chunks, dense

LEAF = 512
# A tree parts a point from one a third as far as its other neighbours about every other time.
TREES = 6


def nearest(points: Matrix, among: Matrix, number: int) -> tuple[Ints, Floats]:
    """For each of `points`, the `number` nearest rows of `among` and their distances, in order."""
    number = min(number, among.shape[0])
    places = np.empty((points.shape[0], number), np.int64)
    squares = np.empty(places.shape, np.float32)
    lengths, columns = (among * among).sum(axis=1), among.T
    columns = columns if isinstance(columns, np.ndarray) else columns.tocsr()
    for rows in chunks(points.shape[0], among.shape[0], 1 << 21):
        part = points[rows]
        apart = lengths - 2 * dense(part @ columns)
        found = np.argpartition(apart, number - 1, axis=1)[:, :number]
        apart = np.take_along_axis(apart, found, axis=1) + (part * part).sum(axis=1)[:, None]
        order = apart.argsort(axis=1)
        places[rows] = np.take_along_axis(found, order, axis=1)
        squares[rows] = np.take_along_axis(apart, order, axis=1)
    return places, np.sqrt(np.maximum(squares, 0))


def nearest_others(points: Matrix, number: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Each point's nearest others, as found in the leaves of random projection trees.

    There must be more than `number` points. Those much nearer than the rest are rarely missed.
    """
    size = points.shape[0]
    places, distances = np.full((size, number), -1), np.full((size, number), np.inf)
    for _ in range(TREES if size > LEAF else 1):
        for leaf in _leaves(points, np.arange(size), rng):
            held = points[leaf].astype(float)  # in single precision, small distances cancel
            found, apart = nearest(held, held, number + 1)
            found = leaf[found]
            known = (found[:, :, None] == places[leaf][:, None, :]).any(axis=2)
            apart[known | (found == leaf[:, None])] = np.inf
            found, apart = np.hstack([places[leaf], found]), np.hstack([distances[leaf], apart])
            best = apart.argsort(axis=1, kind="stable")[:, :number]
            places[leaf] = np.take_along_axis(found, best, axis=1)
            distances[leaf] = np.take_along_axis(apart, best, axis=1)
    return places, distances


def _leaves(points: Matrix, rows: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    depth = max(int(np.ceil(np.log2(len(rows) / LEAF))), 0)
    shadows = points @ rng.standard_normal((points.shape[1], depth), np.float32)
    nodes = [rows]
    for shadow in shadows.T:
        nodes = [half for node in nodes for half in np.array_split(node[shadow[node].argsort()], 2)]
    yield from nodes
