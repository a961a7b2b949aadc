"""Fill a batch that does not repeat itself."""

import numpy as np

from labelkin.arrays import Floats, Ints
from labelkin.campaign.campaign import Campaign
from labelkin.campaign.strategies.reach import Reach
from labelkin.witnesses.content.compress import compress, directions

SHORTLIST = 8  # candidates for each place in the batch
WIDTH = 64
LINKED = 0.3  # how alike two linked items count as, at the least


def varied(
    campaign: Campaign, pool: Ints, worth: Floats, number: int, reach: Reach | None = None
) -> Ints:
    """Each choice lowers the `worth` of the items that resemble it or are linked to it.

    A standard deviation of `reach` adds as much as a unit of worth.
    """
    links = campaign.evidence.adjacency()[pool][:, pool]
    points: Floats = np.zeros((len(pool), 1), np.float32)
    if campaign.features is not None:
        points = directions(compress(campaign.features[pool], WIDTH, campaign.settings.seed))
    reaching = np.isin(pool, [] if reach is None else reach.candidates)
    overlap, chosen = np.zeros(len(pool)), np.empty(number, int)
    for place in range(number):
        merit = worth * (1 - overlap)
        if reach is not None:
            merit[reaching] += reach.standardised()
        item = chosen[place] = np.argmax(merit)
        if reach is not None:
            reach.learn(pool[item])
        np.maximum(overlap, np.clip(points @ points[item], 0, 0.99) ** 4, out=overlap)
        linked = links.indices[links.indptr[item] : links.indptr[item + 1]]
        overlap[linked] = np.maximum(overlap[linked], LINKED)
        worth[item] = -np.inf
    return pool[chosen]
