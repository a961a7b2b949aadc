"""What an item's neighbours are, read through a learnt table of which classes link to which."""

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Matrix, Sparse, compact, scale_rows, shares
from labelkin.witnesses.witness import Holdout, Query, Scorer, Targets

TABLE_LINKS = 200_000  # enough for a table, and quick to count
TABLES = 4  # each is learnt without a quarter of the items, and serves that quarter
# Pairs of classes with fewer links than this are pooled. It comes to two or three links, since each
# counts for one over the root of its item's degree.
FEWEST_LINKS = 1.0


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
