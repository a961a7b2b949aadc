"""Batch Rank: a batch of uncertain items whose predictions differ from each other.

It maximises m'Dm over batches m, where D_ij is the symmetric KL divergence of two predictions and
D_ii = lambda x entropy. With l = log p and a_i = p_i . l_i,

    D_ij = a_i + a_j - p_i . l_j - l_i . p_j

so D is a product of two thin matrices, and is never built.
"""

import numpy as np

from labelkin.arrays import Floats, Ints, entropy, rank
from labelkin.campaign.campaign import Campaign

ENTROPY_LEAD = 2.0  # divergence favours confident items, and at a like spread would cancel entropy


def choose(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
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
