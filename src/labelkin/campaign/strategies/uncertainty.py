"""The classic strategies, which look at one item at a time."""

import numpy as np

from labelkin.arrays import Ints, entropy, rank
from labelkin.campaign.campaign import Campaign


def at_random(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    return rng.permutation(pool)[:number]


def by_entropy(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    return pool[rank(entropy(campaign.chances[pool]), rng)[:number]]


def by_margin(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    """The smallest gap between the two likeliest classes first."""
    second, best = np.partition(campaign.chances[pool], -2, axis=1)[:, -2:].T
    return pool[rank(second - best, rng)[:number]]
