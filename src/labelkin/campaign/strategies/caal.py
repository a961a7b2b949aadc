"""Context-aware active learning: uncertain items that tell of their neighbours, without overlap.

Belief propagation over the pool gives entropies h and the mutual information M of each link. The
batch grows by the item with the largest h_i + w degree_i - sum of M_ij over those already chosen.
"""

import numpy as np

from labelkin.arrays import Ints, entropy
from labelkin.campaign.campaign import Campaign
from labelkin.campaign.strategies.uncertainty import by_entropy
from labelkin.detect.paper.propagation import affinity, propagate
from labelkin.detect.paper.relationship import Relationships

DEGREE_WEIGHT = 0.02


def choose(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    data, chances = campaign.data, campaign.chances
    if len(data.classes) < 2 or not data.relations:
        return by_entropy(campaign, pool, number, rng)
    pool = rng.permutation(pool)
    links = data.adjacency()[pool][:, pool]
    counts = Relationships.count(data, campaign.training_set.labels, chances).links
    found = propagate(links, chances[pool], affinity(counts))
    gain, shared = entropy(found.beliefs) + DEGREE_WEIGHT * np.diff(links.indptr), found.information
    chosen = np.empty(number, int)
    for place in range(number):
        best = chosen[place] = gain.argmax()
        row = slice(shared.indptr[best], shared.indptr[best + 1])
        gain[shared.indices[row]] -= shared.data[row]
        gain[best] = -np.inf
    return pool[chosen]
