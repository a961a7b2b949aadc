"""Gaussian process regression, which predicts an item's class from those of similar items."""

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Matrix, chunks, dense
from labelkin.witnesses.ridge import Ridge, inverse_root, whiten
from labelkin.witnesses.witness import Holdout, Query, Scorer, Targets, lift_scores

# Budgets, each about a second of one core.
LANDMARK_CELLS = 4_000_000  # items x landmarks
NEAREST_PAIRS = 200_000_000  # items x the items that are searched

FEWEST_LANDMARKS = 256
NEAREST = 32
COMMON_TERM = 1 / 40  # the share of holders above which a dense product is the faster


def kernel_ridge(points: Matrix, holdout: Holdout) -> Ridge:
    """Ridge on the Nystroem features of a Gaussian kernel, as wide as the mean distance.

    scikit-learn's `Nystroem` takes an SVD where a Cholesky factor will do, and is slow on sparse
    rows: it would more than double the time of an audit of 2,000 texts.
    """
    marks = holdout.sample(max(LANDMARK_CELLS // points.shape[0], FEWEST_LANDMARKS))
    squares = (points * points).sum(axis=1)
    kernel = _products(points, points[marks])
    kernel -= squares[:, None] / 2
    kernel -= squares[marks] / 2
    kernel *= 2 / max(-kernel.mean(), 1e-6)
    np.exp(np.minimum(kernel, 0, out=kernel), out=kernel)
    inner = kernel[marks]
    inner[np.diag_indices_from(inner)] += 1e-2  # copies among the landmarks make it singular
    # This penalty gives a label as much noise as the kernel has variance.
    return Ridge(whiten(kernel, inverse_root(inner)), holdout, len(marks) / holdout.fitted.sum())


def _products(rows: Matrix, others: Matrix) -> Floats:
    if isinstance(rows, np.ndarray):
        return np.asarray(rows @ others.T)
    holders = np.bincount(sp.csr_array(others).indices, minlength=others.shape[1])
    common = holders > COMMON_TERM * others.shape[0]
    rare = dense(rows[:, ~common] @ others[:, ~common].T)
    return np.asarray(dense(rows[:, common]) @ dense(others[:, common]).T + rare)


class Nearest:
    """A Gaussian process on each item's nearest items, as wide as their mean distance.

    Unlike a vote of the neighbours, it counts a crowd of near copies as only a few items.
    """

    def __init__(self, points: Floats, holdout: Holdout) -> None:
        from sklearn.neighbors import NearestNeighbors

        items, others = len(points), holdout.sample(NEAREST_PAIRS // len(points))
        number = min(NEAREST, len(others))
        search = NearestNeighbors(n_neighbors=number, algorithm="brute").fit(points[others])
        near = others[search.kneighbors(points, return_distance=False)]
        apart = holdout.group[near] != holdout.group[:, None]
        weights, diagonal = np.empty(near.shape, np.float32), np.arange(number)
        for rows in chunks(items, number * max(points.shape[1], number)):
            offsets = points[near[rows]] - points[rows, None]
            products = offsets @ offsets.transpose(0, 2, 1)
            products /= products[:, diagonal, diagonal].mean(axis=1)[:, None, None] + 1e-6
            squares = products[:, diagonal, diagonal]
            kernel = np.exp(2 * products - squares[:, :, None] - squares[:, None, :])
            kernel[:, diagonal, diagonal] += np.where(apart[rows], 1, 1e6)
            weights[rows] = np.linalg.solve(kernel, np.exp(-squares)[:, :, None])[:, :, 0]
        entries = (weights * apart).ravel(), near.ravel(), np.arange(items + 1) * number
        self.weights = sp.csr_array(entries, (items, items))

    def learn(self, targets: Targets) -> Scorer:
        def score(query: Query) -> list[Floats]:
            lift = targets.summed(self.weights[query.rows]).lift(Query(slice(None), query.classes))
            return lift_scores(lift, query, targets)

        return score
