"""What an item's neighbours are, read through a learnt table of which classes link to which."""

import numpy as np

from labelkin.arrays import Floats, Sparse, dense, scale_rows, shares
from labelkin.witnesses.witness import Holdout, Query, Scorer, Targets

TABLE_LINKS = 200_000  # enough for a table, and quick to count
TABLES = 4  # each is learnt without a quarter of the items, and serves that quarter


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
            _log_table(dense(own @ (links @ targets.chances)), targets.prior)
            for links in self.sampled
        ]

        def score(query: Query) -> list[Floats]:
            counts, degree = self.links[query.rows] @ targets.chances, self.degree[query.rows]
            total = np.empty(counts.shape, np.float32)
            for part, table in enumerate(tables):
                rows = np.flatnonzero(self.part[query.rows] == part)
                total[rows] = counts[rows] @ table
            total = query.pick(total)
            # Neighbours are not independent, so their sum overstates. The jury mixes two discounts.
            return [total / np.sqrt(degree), total / degree]

        return score


def _log_table(counts: Floats, prior: Floats) -> Floats:
    """log H, by the neighbour's class and then the item's.

    Each class is given K imaginary links, like all links in how often they stay within a class.
    """
    overall = shares(counts.sum(axis=0) + np.float32(1e-3))
    by_chance = counts.sum(axis=1) @ overall
    within = np.clip((np.trace(counts) - by_chance) / (counts.sum() - by_chance + len(prior)), 0, 1)
    usual = within * np.eye(len(prior), dtype=np.float32) + (1 - within) * overall
    table = shares(counts + len(prior) * usual) / overall
    return np.ascontiguousarray(np.log(table + 1e-3).T, np.float32)
