"""Gaussian process regression, which predicts an item's class from those of similar items."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Matrix, Sparse, chunks, dense, side_by_side
from labelkin.data.encoded import Encoded
from labelkin.witnesses import relevance
from labelkin.witnesses.material import (
    MOST_COMPARED,
    WIDTH,
    Material,
    by_source,
    compress,
    directions,
    sole,
    table_source,
)
from labelkin.witnesses.memo import remembered
from labelkin.witnesses.ridge import Ridge, inverse_root, regression, whiten
from labelkin.witnesses.witness import (
    EVERY_ROW,
    Build,
    Holdout,
    Items,
    Learner,
    Predictor,
    Query,
    Scorer,
    Targets,
    from_sklearn,
    later,
    lift_scores,
    of_lift,
)

# Budgets, each under a second of one core.
LANDMARK_CELLS = 4_000_000  # items x landmarks
NEAREST_PAIRS = 200_000_000  # items x the items that are searched

FEWEST_LANDMARKS = 256
NEW_LANDMARKS = 400  # in a predictor
NEAREST = 16
COMMON_TERM = 1 / 40  # the share of holders above which a dense product is the faster
STRIPES = 10  # into which the items that are searched are dealt; see `_nearest_rows`


def for_audit(material: Material) -> Iterator[Build]:
    data, holdout, blocks = material.data, material.holdout, dict(material.blocks)
    if not blocks or len(data) > MOST_COMPARED:
        return
    if data.columns is not None:
        blocks[table_source(data)] = relevance.as_points(data.columns, material.codes)
    points = side_by_side(list(blocks.values()))
    near = material.content if data.columns is None else compress(points, WIDTH, holdout.seed)
    near = directions(near) if points.shape[1] > WIDTH else near
    yield later("nearest", partial(Nearest, near, holdout), sole(blocks))
    yield later("kernel", partial(kernel_ridge, points, holdout), sole(blocks), own_content=True)


def for_new_items(items: Items, classifier: Any, seed: int) -> Iterator[Learner]:
    if (blocks := by_source(items.data)) and len(items.data) <= MOST_COMPARED:
        yield Learner("kernel", partial(_kernel, seed), sole(blocks))
        yield Learner("nearest", _nearest, sole(blocks))


def kernel_ridge(points: Matrix, holdout: Holdout) -> Ridge:
    """Ridge on the Nystroem features of a Gaussian kernel, as wide as the mean distance.

    scikit-learn's `Nystroem` takes an SVD where a Cholesky factor will do, and is slow on sparse
    rows: it would more than double the time of an audit of 2,000 texts.
    """
    marks = holdout.sample(max(LANDMARK_CELLS // points.shape[0], FEWEST_LANDMARKS))
    # This penalty gives a label as much noise as the kernel has variance.
    return Ridge(_nystroem(points, marks), holdout, len(marks) / holdout.fitted.sum())


@remembered
def _nystroem(points: Matrix, marks: Ints) -> Floats:
    kernel = _squared_distances(points, points[marks])
    kernel *= -2 / max(kernel.mean(), 1e-6)
    np.exp(kernel, out=kernel)
    return whiten(kernel, _inverse_root(kernel[marks]))


def _inverse_root(inner: Floats) -> Floats:
    inner[np.diag_indices_from(inner)] += 1e-2  # copies among the landmarks make it singular
    return inverse_root(inner)


def _squared_distances(rows: Matrix, others: Matrix) -> Floats:
    """In float32 throughout. scikit-learn would go through float64, at thrice the cost."""
    if isinstance(rows, np.ndarray):
        squares = np.asarray(rows @ others.T)
    else:
        holders = np.bincount(sp.csr_array(others).indices, minlength=others.shape[1])
        common = holders > COMMON_TERM * others.shape[0]
        squares = dense(rows[:, common]) @ dense(others[:, common]).T
        squares += dense(rows[:, ~common] @ others[:, ~common].T)
    squares *= -2
    squares += (rows * rows).sum(axis=1)[:, None]
    squares += (others * others).sum(axis=1)
    return np.asarray(np.maximum(squares, 0, out=squares))


class Nearest:
    """A Gaussian process on each item's nearest items, as wide as their mean distance.

    Unlike a vote of the neighbours, it counts a crowd of near copies as only a few items.
    """

    def __init__(self, points: Floats, holdout: Holdout) -> None:
        items, others = len(points), holdout.sample(NEAREST_PAIRS // len(points))
        near = others[_nearest_rows(points, points[others], min(NEAREST + 1, len(others)))]
        weights = _local_weights(points, near, holdout.group)
        entries = weights.ravel(), near.ravel(), np.arange(items + 1) * near.shape[1]
        self.weights = sp.csr_array(entries, (items, items))

    def learn(self, targets: Targets) -> Scorer:
        def score(query: Query) -> list[Floats]:
            lift = targets.summed(self.weights[query.rows]).lift(Query(slice(None), query.classes))
            return lift_scores(lift, query, targets)

        return score


@remembered
def _nearest_rows(points: Floats, others: Floats, number: int) -> Ints:
    """For each point, the places of the `number` nearest of `others`, in no order.

    The distances are laid out in stripes, one above another. The nearest rows must lie in the
    columns with the smallest minima, so only those are searched. That takes half the time of
    scikit-learn's `NearestNeighbors`, which is a fifth of an audit of 10,000 rows.
    """
    width = max(-(-len(others) // STRIPES), number)
    padded = np.pad(others, ((0, STRIPES * width - len(others)), (0, 0)))
    halves = np.where(np.arange(len(padded)) < len(others), (padded**2).sum(axis=1) / 2, np.inf)
    near = np.empty((len(points), number), np.int32)
    for rows in chunks(len(points), len(padded), 1 << 20):
        far = points[rows] @ padded.T
        np.subtract(halves, far, out=far)
        minima = far.reshape(-1, STRIPES, width).min(axis=1)
        columns = np.argpartition(minima, number - 1)[:, :number, None]
        places = (columns + width * np.arange(STRIPES)).reshape(len(far), -1)
        best = np.argpartition(np.take_along_axis(far, places, 1), number - 1)[:, :number]
        near[rows] = np.take_along_axis(places, best, 1)
    return near


@remembered
def _local_weights(points: Floats, near: Ints, group: Ints) -> Floats:
    """What each of an item's `near` items counts for. Those of its own group count for nothing."""
    apart, number = group[near] != group[:, None], near.shape[1]
    weights, diagonal = np.empty(near.shape, np.float32), np.arange(number)
    for rows in chunks(len(points), number * max(points.shape[1], number)):
        offsets = points[near[rows]] - points[rows, None]
        products = offsets @ offsets.transpose(0, 2, 1)
        products /= products[:, diagonal, diagonal].mean(axis=1)[:, None, None] + 1e-6
        squares = products[:, diagonal, diagonal]
        kernel = np.exp(2 * products - squares[:, :, None] - squares[:, None, :])
        kernel[:, diagonal, diagonal] += np.where(apart[rows], 1, 1e6)
        weights[rows] = np.linalg.solve(kernel, np.exp(-squares)[:, :, None])[:, :, 0]
    return np.asarray(weights * apart)


def _metric(data: Encoded, labels: Ints) -> Callable[[Items], Matrix]:
    """All the content as points, in which a table's columns count by how much they tell."""
    weights: dict[str, float] = {}
    if data.columns is not None:
        statistic, by_chance = relevance.chi_squared(data.columns, labels)
        real = np.maximum(1 - by_chance / (statistic + 1e-9), 1e-3)
        weights = dict(zip(data.columns.names, real / np.sqrt(np.mean(real**2)), strict=True))
    scales = [
        sp.diags_array(np.array([weights.get(name, 0) for name in block.origins], np.float32))
        if block.tabular and weights
        else None
        for block in data.content
    ]

    def points(items: Items) -> Matrix:
        pairs = zip(items.data.content, scales, strict=True)
        return side_by_side([one.matrix if by is None else one.matrix @ by for one, by in pairs])

    return points


def _kernel(seed: int, train: Items, targets: Targets) -> Predictor:
    """Ridge on the Nystroem features of a Gaussian kernel."""
    metric = _metric(train.data, targets.likeliest())
    points = metric(train)
    marks = points[np.random.default_rng(seed).permutation(points.shape[0])[:NEW_LANDMARKS]]
    inner = _squared_distances(marks, marks)
    sharpness = np.float32(2 / max(inner.mean(), 1e-6))
    root = _inverse_root(np.exp(-sharpness * inner))

    def features(points: Matrix) -> Floats:
        return whiten(np.exp(-sharpness * _squared_distances(points, marks)), root)

    lift = regression(features(points), targets)
    return of_lift(lambda items: lift(features(metric(items))), targets)


def _nearest(train: Items, targets: Targets) -> Predictor:
    """The vote of the nearest items, each weighted by how much nearer it is than the last."""
    metric, number = _metric(train.data, targets.likeliest()), min(NEAREST, len(train.data))
    search = from_sklearn("neighbors").NearestNeighbors(n_neighbors=number, algorithm="brute")
    search.fit(metric(train))

    def lift(items: Items) -> Floats:
        distances, near = search.kneighbors(metric(items))
        weights = (distances[:, -1:] - distances + 1e-6) ** 2
        weights /= weights.sum(axis=1, keepdims=True)
        cells = weights.ravel().astype(np.float32), near.ravel(), np.arange(len(near) + 1) * number
        return targets.summed(Sparse(cells, (len(near), len(targets.known)))).lift(EVERY_ROW)

    return of_lift(lift, targets)
