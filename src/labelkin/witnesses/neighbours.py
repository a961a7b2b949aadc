"""Witnesses that follow the links: the neighbours' labels, and content averaged over the links."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Matrix, Sparse, compact, dense, scale_rows, shares, unit_rows
from labelkin.witnesses.kernel import kernel_ridge
from labelkin.witnesses.material import MOST_COMPARED, WIDTH, Material, compress, directions
from labelkin.witnesses.naive_bayes import NaiveBayes
from labelkin.witnesses.ridge import Ridge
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
)

TABLE_LINKS = 200_000  # enough for a table, and quick to count
TABLES = 4  # each is learnt without a quarter of the items, and serves that quarter
# Pairs of classes with fewer links than this are pooled. It comes to two or three links, since each
# counts for one over the root of its item's degree.
FEWEST_LINKS = 1.0
MOST_TABLED = 200  # classes in a predictor's table, above which most pairs have too few links
IMAGINARY_LINKS = 5  # between each pair of classes in that table, in proportion to chance


def for_audit(material: Material) -> Iterator[Build]:
    data, holdout = material.data, material.holdout
    sides = [(side, relation.title) for relation in data.relations for side in relation.sides()]
    for side, title in sides:
        yield later("neighbours", partial(Neighbours, side, holdout), Source("relation", title))
    if len(sides) > 1:  # types and directions may mean nothing, and split the evidence
        yield later("all neighbours", partial(Neighbours, data.adjacency(), holdout))
    if sides and len(data) <= MOST_COMPARED:
        yield from _hops(material)


def for_new_items(items: Items, classifier: Any, seed: int) -> Iterator[Learner]:
    for key in items.kin:
        if key[0].kind == "relation":
            yield Learner("kin", partial(_neighbours, key), key[0])


class Neighbours:
    """One type of link in one direction: `links[item, neighbour]`.

    The table H = P(neighbour's class | class) / P(neighbour's class) lets links between unlike
    classes count too. Each neighbour adds its column of log H.
    """

    def __init__(self, links: Sparse, holdout: Holdout) -> None:
        self.links, self.part = links, holdout.folds(TABLES)
        self.degree = np.maximum(links.sum(axis=1), 1)[:, None]
        linked = np.flatnonzero(np.diff(links.indptr))
        self.sample = linked[:: -(-links.nnz // TABLE_LINKS)]
        # So that hubs do not rule the table.
        sampled = scale_rows(links[self.sample], self.degree[self.sample, 0] ** -0.5)
        self.sampled = []
        for part in range(TABLES):
            kept = Sparse(scale_rows(sampled, self.part[self.sample] != part), copy=True)
            kept.data *= self.part[kept.indices] != part
            kept.eliminate_zeros()
            self.sampled.append(kept)

    def learn(self, targets: Targets) -> Scorer:
        own = targets.chances[self.sample].T
        tables = [
            _log_table(Sparse(own @ (links @ targets.chances)), targets.prior)
            for links in self.sampled
        ]

        def score(query: Query) -> list[Floats]:
            counts, degree = self.links[query.rows] @ targets.chances, self.degree[query.rows]
            total = np.empty((query.classes if query.classes is not None else counts).shape, "f4")
            for part, (usual, special) in enumerate(tables):
                rows = np.flatnonzero(self.part[query.rows] == part)
                some = Query(rows, None if query.classes is None else query.classes[rows])
                mine = counts[rows]
                if isinstance(special, np.ndarray):
                    total[rows] = some.pick(mine @ (special + usual))
                else:
                    known = mine.sum(axis=1)[:, None]
                    total[rows] = some.pick(mine @ special) + known * some.pick(usual)
            # Neighbours are not independent, so their sum overstates. The jury mixes two discounts.
            return [total / np.sqrt(degree), total / degree]

        return score


def _log_table(counts: Sparse, prior: Floats) -> tuple[Floats, Matrix]:
    """log H: a value for each class of item, and what some classes of neighbour add to it.

    Each class is given K imaginary links, like all links in how often they stay within a class.
    """
    classes, sizes = len(prior), counts.sum(axis=1)
    overall = shares(counts.sum(axis=0) + np.float32(1e-3))
    by_chance = sizes @ overall
    within = np.clip((counts.trace() - by_chance) / (sizes.sum() - by_chance + classes), 0, 1)
    pairs = counts.tocoo()
    # A pair that is rare, and no rarer than expected, says nothing: such links are pooled.
    expected = sizes[pairs.row] * overall[pairs.col]
    pooled = (pairs.row != pairs.col) & (np.maximum(pairs.data, expected) < FEWEST_LINKS)
    kept = Sparse((pairs.data[~pooled], (pairs.row[~pooled], pairs.col[~pooled])), counts.shape)
    spread = np.bincount(pairs.row[pooled], pairs.data[pooled], classes) + classes * (1 - within)
    usual = spread / (sizes + classes) + 1e-3
    special = (kept + classes * within * sp.eye_array(classes)).tocoo()
    special.data /= overall[special.col] * ((sizes + classes) * usual)[special.row]
    table = Sparse(special.log1p().T, dtype=np.float32)
    return np.log(usual, dtype=np.float32), compact(table)


def _hops(material: Material) -> Iterator[Build]:
    """Content averaged over the links. Without content, the links themselves stand in."""
    data, holdout, labels = material.data, material.holdout, material.labels

    def ridge(features: Floats) -> Callable[[], Ridge]:
        return partial(Ridge, features, holdout, labels)

    step, seed = _step(data.adjacency()), holdout.seed
    own = material.content if material.blocks else compress(step, WIDTH // 2, seed)
    one = step @ own
    two = step @ one
    four = step @ (step @ two)
    points = unit_rows(np.hstack([0.6 * directions(own), directions(one), directions(four)]))
    yield later("kernel in context", partial(kernel_ridge, points, holdout))
    yield later("two hops", ridge(unit_rows(two)))
    yield later("four hops", ridge(unit_rows(four)), low_variance=True)

    sides = [side for relation in data.relations for side in relation.sides()]
    narrow = compress(own, int(np.clip(2 * WIDTH // len(sides), 1, WIDTH // 4)), seed)
    means = [scale_rows(side, 1 / np.maximum(side.sum(axis=1), 1e-6)) @ narrow for side in sides]
    yield later("sides", ridge(np.hstack([own, *means])))
    yield later("shared neighbours", partial(NaiveBayes, unit_rows(step), holdout))


def _step(adjacency: Sparse) -> Sparse:
    """One step of averaging over each item and its neighbours: D^-1/2 (A + I) D^-1/2."""
    loops = adjacency + sp.eye_array(adjacency.shape[0], dtype=np.float32, format="csr")
    scale = loops.sum(axis=1) ** -0.5
    loops.data *= scale[loops.indices]
    return scale_rows(loops, scale)


def _neighbours(key: tuple[Source, int], train: Items, targets: Targets) -> Predictor:
    """The neighbours' labels, as votes and through a table of which classes link to which."""
    prior, table = targets.prior, None
    imaginary = np.maximum(len(prior) * prior, 1e-3)  # one neighbour a class, on average
    if len(prior) <= MOST_TABLED:
        pairs = dense(targets.chances.T @ train.kin[key])
        by_chance = np.outer(pairs.sum(axis=1), pairs.sum(axis=0)) / (pairs.sum() + 1e-9)
        table = np.log((pairs + IMAGINARY_LINKS) / (by_chance + IMAGINARY_LINKS)).T

    def score(items: Items) -> list[Floats]:
        counts = items.said_by(key, len(prior))
        total = counts if table is None else counts @ table.astype(np.float32)
        degree = np.maximum(counts.sum(axis=1, keepdims=True), 1)
        # Neighbours are not independent, so their sum overstates. The jury mixes the discounts.
        return [total / np.sqrt(degree), total / degree, np.log1p(counts / imaginary)]

    return score
