"""What an item's neighbours are, read through a learnt table of which classes link to which."""

import numpy as np

from labelkin.arrays import Floats, Sparse, shares
from labelkin.witnesses.witness import Beliefs, Rows

TABLE_ITEMS = 50_000


class Neighbours:
    """One type of link in one direction: `links[item, neighbour]`.

    The table H = P(neighbour's class | class) / P(neighbour's class) lets links between unlike
    classes count too. Each neighbour sends log(H @ its chances).
    """

    def __init__(self, links: Sparse) -> None:
        self.links = links
        self.degree = np.maximum(links.sum(axis=1), 1)[:, None]
        linked = np.flatnonzero(np.diff(links.indptr))
        self.sample = linked[:: -(-len(linked) // TABLE_ITEMS)]
        self.sample_links = links[self.sample]

    def table(self, beliefs: Beliefs) -> Floats:
        chances = beliefs.chances * beliefs.counted[:, None]
        own = chances[self.sample] / np.sqrt(self.degree[self.sample])  # so that hubs do not rule
        counts = own.T @ (self.sample_links @ chances)
        overall = shares(counts.sum(axis=0) + np.float32(1e-3))
        return shares(counts + len(overall) * overall) / overall

    def testify(self, beliefs: Beliefs, rows: Rows) -> list[Floats]:
        messages = beliefs.chances @ self.table(beliefs).T
        messages += 1e-3
        links = self.links if isinstance(rows, slice) else self.links[rows]
        total = links @ np.log(messages, out=messages)
        # Neighbours are not independent, so their sum overstates. The jury mixes two discounts.
        return [total / np.sqrt(self.degree[rows]), total / self.degree[rows]]
