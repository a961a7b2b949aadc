"""Query strategies: which items to ask about next.

A strategy takes a campaign, the items that may be asked, a number and a random generator. It gives
that many items, the most wanted first. Only those in `RECHECKS` ever pick an answered item.
To add one, write that function and give it a line in `STRATEGIES`.
"""

from collections.abc import Callable

import numpy as np

from labelkin.arrays import Ints, Mask
from labelkin.campaign.campaign import Campaign
from labelkin.campaign.strategies import published, teach, value
from labelkin.data.copies import equal_content

Strategy = Callable[[Campaign, Ints, int, np.random.Generator], Ints]

STRATEGIES: dict[str, Strategy] = {
    "value": value.choose,
    "random": published.at_random,
    "entropy": published.by_entropy,
    "margin": published.by_margin,
    "batch-rank": published.batch_rank,
    "caal": published.caal,
    "teach": teach.choose,
}
RECHECKS = {"value": value.worth_rechecking, "teach": teach.worth_rechecking}


def choose(
    campaign: Campaign, strategy: str, free: Mask, number: int, rng: np.random.Generator
) -> Ints:
    """Up to `number` of the `free` items. Copies of an item come only when nothing else is left."""
    wanted = ~campaign.answered
    if strategy in RECHECKS:
        wanted = wanted | RECHECKS[strategy](campaign)
    pool = rng.permutation(np.flatnonzero(free & wanted))
    first = np.zeros(len(pool), bool)
    first[np.unique(equal_content(campaign.evidence)[pool], return_index=True)[1]] = True
    chosen = pool[:0]
    for part in (pool[first], pool[~first]):
        if (room := min(number - len(chosen), len(part))) > 0:
            chosen = np.append(chosen, STRATEGIES[strategy](campaign, np.sort(part), room, rng))
    return chosen
