"""The strategies that the paper compares: three classic ones, Batch Rank and CAAL."""

import numpy as np

from labelkin.arrays import Floats, Ints, entropy, rank
from labelkin.campaign.campaign import Campaign
from labelkin.detect.paper.propagation import affinity, propagate
from labelkin.detect.paper.relationship import Relationships

# Batch Rank's divergence favours confident items. Entropy gets this many times its spread, since
# at an equal spread the two would cancel.
ENTROPY_LEAD = 2.0
DEGREE_WEIGHT = 0.02  # CAAL's w: small, so that links only decide between equally uncertain items


def at_random(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    return rng.permutation(pool)[:number]


def by_entropy(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    return pool[rank(entropy(campaign.chances[pool]), rng)[:number]]


def by_margin(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    """The smallest gap between the two likeliest classes first."""
    second, best = np.partition(campaign.chances[pool], -2, axis=1)[:, -2:].T
    return pool[rank(second - best, rng)[:number]]


def batch_rank(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    """Uncertain items whose predictions differ from each other.

    It maximises m'Dm over batches m, where D_ij is the symmetric KL divergence of two predictions
    and D_ii = lambda x entropy. With l = log p and a_i = p_i . l_i,

        D_ij = a_i + a_j - p_i . l_j - l_i . p_j

    so D is a product of two thin matrices, and is never built.
    """
    chances = campaign.chances[pool]
    left, right = divergence_factors(chances)
    unsure, apart = entropy(chances), 2 * (number - 1) * (left @ right.mean(axis=0))
    diagonal = unsure * (ENTROPY_LEAD * apart.std() / (unsure.std() + 1e-9) + 1)
    batch = improve(rank(diagonal + apart, rng)[:number], diagonal, left, right)
    return pool[batch[rank(unsure[batch], rng)]]


def divergence_factors(chances: Floats) -> tuple[Floats, Floats]:
    """`left @ right.T` is D off the diagonal, and 0 on it."""
    logs = np.log(chances + 1e-6)
    own, one = (chances * logs).sum(axis=1, keepdims=True), np.ones_like(logs[:, :1])
    return np.hstack([own, one, chances, logs]), np.hstack([one, own, -logs, -chances])


def improve(batch: Ints, diagonal: Floats, left: Floats, right: Floats) -> Ints:
    """Offer each member's place in turn to the item that would add most there."""
    batch, total = batch.copy(), right[batch].sum(axis=0)
    for place in reversed(range(len(batch))):
        total -= right[batch[place]]
        gain = diagonal + 2 * (left @ total)
        held = gain[batch[place]]
        gain[batch] = -np.inf
        if gain.max() > held + 1e-5 * abs(held):
            batch[place] = gain.argmax()
        total += right[batch[place]]
    return batch


def caal(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    """Context-aware active learning: uncertain items that tell of their neighbours.

    Belief propagation over the pool gives entropies h and the mutual information M of each link.
    The batch grows by the item with the largest h_i + w degree_i - sum of M_ij over those chosen.
    """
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
