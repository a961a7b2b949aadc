"""The default strategy: ask where an answer is worth most, be it a new label or a second one.

An answer is worth more the less sure the jury is of the item, with all its context. A new item
also adds an example to learn from, and a re-check may mend a label. Each choice lowers the worth
of the items that resemble it or are linked to it, so that a batch does not repeat itself.
"""

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, rank
from labelkin.evidence.compress import compress
from labelkin.evidence.similarity import directions
from labelkin.loop.campaign import Campaign

NEW_EXAMPLE = 0.2
MENDED_LABEL = 0.2
MOST_ANSWERS = 3
SHORTLIST = 8  # candidates for each place in the batch
WIDTH = 64
LINKED = 0.3  # how alike two linked items count as, at the least
CLASSIFIER = 0.0
RECHECK = 1.0
DEGREE = 0.0
SAME = 1.0


def worth_rechecking(campaign: Campaign) -> Mask:
    """Doubted labels that have not been asked about too often."""
    if campaign.verdict is None:
        return np.zeros(len(campaign.data), bool)
    asked = np.bincount(campaign.answers.item, minlength=len(campaign.data))
    return campaign.verdict.flagged & (asked < MOST_ANSWERS)


def choose(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    worth = _worth(campaign)[pool]
    best = rank(worth, rng)[: SHORTLIST * number]
    pool, worth = pool[best], worth[best]
    links = campaign.evidence.adjacency()[pool][:, pool]
    points = np.zeros((len(pool), 1), np.float32)
    if campaign.features is not None:
        points = directions(compress(campaign.features[pool], WIDTH, campaign.settings.seed))
    overlap, chosen = np.zeros(len(pool)), np.empty(number, int)
    for place in range(number):
        pick = chosen[place] = np.argmax(worth * (1 - SAME * overlap))
        np.maximum(overlap, np.clip(points @ points[pick], 0, 0.99) ** 4, out=overlap)
        linked = links.indices[links.indptr[pick] : links.indptr[pick + 1]]
        overlap[linked] = np.maximum(overlap[linked], LINKED)
        worth[pick] = -np.inf
    return pool[chosen]


def _worth(campaign: Campaign) -> Floats:
    verdict = campaign.verdict
    if verdict is None or verdict.chances is None or verdict.weak:
        return np.ones(len(campaign.data))
    unsure = 1 - verdict.chances[:, 0].astype(float)
    new = unsure + NEW_EXAMPLE
    if CLASSIFIER:
        new = (
            new
            + CLASSIFIER
            * (
                1 - np.take_along_axis(campaign.chances, verdict.candidates, 1) * verdict.chances
            ).sum(axis=1)
            - CLASSIFIER * (verdict.chances.shape[1] - 1)
        )
    new = new * (1 + np.diff(campaign.evidence.adjacency().indptr)) ** DEGREE
    return np.where(campaign.answered, RECHECK * (unsure + MENDED_LABEL * verdict.score), new)
