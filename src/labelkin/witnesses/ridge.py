"""Ridge regression as a witness. Its leave-one-out scores have a closed form.

Near copies are learnt from as g items at their mean m. With f the fitted function, h(a, b) the hat
matrix, and S the sum of their targets, the fit at one of them, x, made without all g is

    f(x) - h(x, m) (S - g f(m)) / (1 - g h(m, m))

so one factorisation replaces cross-validation. An item without copies has m = x and g = 1.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from labelkin.arrays import TINY, Floats, Matrix, Sparse, chunks, dense, side_by_side
from labelkin.witnesses.material import WIDTH, Material, by_source, compress, sole
from labelkin.witnesses.witness import (
    Build,
    Holdout,
    Items,
    Learner,
    Predictor,
    Query,
    Scorer,
    Source,
    Targets,
    later,
    lift_scores,
    of_lift,
)

PENALTIES = np.logspace(2, -3, 11, dtype=np.float32)  # in units of the mean eigenvalue
TUNING_CELLS = 200_000  # items x classes: plenty to choose among eleven penalties
TUNING_CLASSES = 200  # beyond which that would leave too few items
COEFFICIENTS = 10_000_000  # terms x classes in a predictor: some tens of megabytes
GRADIENT_STEPS = 8  # on terms of unit length with a penalty of 1, more hardly change the fit


def for_audit(material: Material) -> Iterator[Build]:
    """A regression on all the content and, if it has several sources, one on each."""
    blocks, holdout, labels = material.blocks, material.holdout, material.labels

    def narrow(block: Matrix) -> Ridge:
        return Ridge(compress(block, WIDTH // 2, holdout.seed), holdout, labels)

    if blocks:
        whole = partial(Ridge, material.content, holdout, labels)
        yield later("linear", whole, sole(blocks), low_variance=True, own_content=True)
    if len(blocks) > 1:
        for source, block in blocks.items():
            yield later("block", partial(narrow, block), source)


def for_new_items(items: Items, classifier: Any, seed: int) -> Iterator[Learner]:
    sources = list(by_source(items.data))
    for source in sources:
        yield Learner("linear", partial(_linear, [source]), source, low_variance=True)
    if len(sources) > 1:
        yield Learner("linear", partial(_linear, sources), low_variance=True)


class Ridge:
    """Linear in `features`.

    `penalty` is in units of the mean eigenvalue; given targets, it is the one that suits them.
    Only a kernel's features come with a penalty of their own, so the others are `is_linear`.
    """

    def __init__(self, features: Floats, holdout: Holdout, penalty: float | Targets) -> None:
        self.own, self.holdout, self.is_linear = features, holdout, isinstance(penalty, Targets)
        self.features = features = holdout.pooled(features)
        self.fitted = holdout.fitted.astype(np.float32)
        self.centre = self.fitted @ features / self.fitted.sum()
        gram = np.zeros((features.shape[1],) * 2, np.float32)
        for rows in chunks(len(features), len(gram), cells=1 << 24):
            part = features[rows][holdout.fitted[rows]]
            part -= self.centre
            gram += part.T @ part
        if isinstance(penalty, Targets):
            penalty = self._best_penalty(gram, penalty)
        gram[np.diag_indices_from(gram)] += penalty * gram.diagonal().mean() + 1e-6
        self.whitening = inverse_root(gram)
        self.leverage, self.pull = np.empty((2, len(features), 1), np.float32)
        for rows in chunks(len(features), len(gram), cells=1 << 21):
            white = whiten(features[rows] - self.centre, self.whitening)
            self.leverage[rows, 0] = self.pull[rows, 0] = np.einsum("ij,ij->i", white, white)
            moved = np.flatnonzero((self.own[rows] != features[rows]).any(axis=1))
            own = (self.own[rows][moved] - self.centre) @ self.whitening
            self.pull[rows][moved, 0] = np.einsum("ij,ij->i", own, white[moved])
        # Copies could vouch for each other through the intercept, so theirs is refitted. A lone
        # item keeps the prior: the mean of all the others would give its label away.
        self.intercept = (holdout.size[:, None] > 1) / self.fitted.sum()
        self.leverage += self.intercept
        self.pull += self.intercept
        self.kept = np.maximum(1 - self.leverage * holdout.size[:, None], 1e-3)

    def learn(self, targets: Targets) -> Scorer:
        coefficients = self._moments(targets).T @ self.whitening @ self.whitening.T
        excess = targets.chances.T @ self.fitted - (targets.known @ self.fitted) * targets.prior
        shift = coefficients @ self.centre
        left_out = self.holdout.left_out(targets)

        def score(query: Query) -> list[Floats]:
            rows = query.rows
            level = self.intercept[rows] * query.pick(excess) - query.pick(shift)
            lift = at_mean = query.product(self.features[rows], coefficients) + level
            if self.own is not self.features:
                lift = query.product(self.own[rows], coefficients) + level
            residual = left_out.lift(Query(self.holdout.group[rows], query.classes))
            residual -= self.holdout.size[rows, None] * at_mean
            lift -= self.pull[rows] / self.kept[rows] * residual
            return lift_scores(lift, query, targets)

        return score

    def among(self, holdout: Holdout) -> "Ridge":
        """The same witness, to learn from other items, which may be too few to tune it on."""
        return Ridge(self.own, holdout, 1.0)

    def _moments(self, targets: Targets) -> Floats:
        """Centred features times centred targets, summed over the fitted items."""
        chances = targets.chances if self.fitted.all() else targets.chances * self.fitted[:, None]
        sums = np.asarray(chances.T @ self.features).T
        sums -= np.outer(self.centre, chances.T @ self.fitted)
        return np.asarray(sums - np.outer(sums.sum(axis=1), targets.prior))

    def _best_penalty(self, gram: Floats, targets: Targets) -> float:
        sizes, turn = np.linalg.eigh(gram)
        sizes = np.maximum(sizes, 0)
        rows = np.flatnonzero(self.fitted)
        rows = rows[:: -(-len(rows) * min(len(targets.prior), TUNING_CLASSES) // TUNING_CELLS)]
        turned = (self.features[rows] - self.centre) @ turn
        squares, moments = turned**2, turn.T @ self._moments(targets)
        number = self.holdout.size[rows]
        left_out = self.holdout.left_out(targets).lift(Query(self.holdout.group[rows]))
        left_out /= number[:, None]

        def error(penalty: np.float32) -> float:
            gain = 1 / (sizes + penalty * sizes.mean() + TINY)
            kept = 1 - number * (1 / self.fitted.sum() + squares @ gain)
            if kept.min() < 1e-3:  # too near interpolation for float32
                return np.inf
            misses = (turned @ (gain[:, None] * moments) - left_out) / kept[:, None]
            return float(np.vdot(misses, misses))

        return float(min(PENALTIES, key=error))


def inverse_root(matrix: Floats) -> Floats:
    """Upper triangular R with R @ R.T the inverse of a positive definite `matrix`, used up."""
    factor, _ = lapack.spotrf(matrix.T, overwrite_a=True)
    return np.asarray(lapack.strtri(factor, overwrite_c=True)[0])


def whiten(rows: Floats, root: Floats) -> Floats:
    """`rows @ root` for an `inverse_root`, at half the cost. `rows` is used up."""
    return np.asarray(blas.strmm(1, root, rows.T, trans_a=True, overwrite_b=True).T)


def _linear(sources: list[Source], train: Items, targets: Targets) -> Predictor:
    def features(items: Items) -> Matrix:
        blocks = by_source(items.data)
        return side_by_side([blocks[source] for source in sources])

    known = features(train)
    lift = (
        regression(known, targets) if isinstance(known, np.ndarray) else _of_terms(known, targets)
    )
    return of_lift(lambda items: lift(features(items)), targets)


def regression(features: Floats, targets: Targets) -> Callable[[Matrix], Floats]:
    """Fit on all these rows, and give the function from new rows to their lift."""
    everyone = Holdout(np.ones(len(features), bool), np.arange(len(features)), 0)
    ridge = Ridge(features, everyone, targets)
    centre, sums = ridge.centre, np.asarray(targets.chances.T @ features).T
    moments = sums - np.outer(centre, targets.chances.sum(axis=0))
    coefficients = (ridge.whitening @ (ridge.whitening.T @ moments)).astype(np.float32)
    return lambda new: np.asarray(new @ coefficients - centre @ coefficients)


def _of_terms(terms: Sparse, targets: Targets) -> Callable[[Matrix], Floats]:
    """Ridge regression on sparse rows of unit length, by conjugate gradients for all classes.

    scikit-learn's `Ridge(solver="sparse_cg")` solves for one class at a time, and needs the targets
    as a dense matrix of items by classes.
    """
    holders = np.bincount(terms.indices, minlength=terms.shape[1])
    kept = np.sort(np.argsort(-holders, kind="stable")[: COEFFICIENTS // len(targets.prior)])
    terms = terms[:, kept]
    centre, columns = np.asarray(terms.mean(axis=0), np.float32), Sparse(terms.T)
    residual = dense(columns @ targets.chances) - np.outer(centre, targets.chances.sum(axis=0))
    coefficients, direction = np.zeros_like(residual), residual.copy()
    size = np.einsum("ij,ij->j", residual, residual) + 1e-12
    for _ in range(GRADIENT_STEPS):
        image = columns @ (terms @ direction - centre @ direction) + direction
        step = size / (np.einsum("ij,ij->j", direction, image) + 1e-12)
        coefficients += step * direction
        residual -= step * image
        earlier, size = size, np.einsum("ij,ij->j", residual, residual) + 1e-12
        direction = residual + size / earlier * direction
    return lambda new: np.asarray(new[:, kept] @ coefficients - centre @ coefficients)
