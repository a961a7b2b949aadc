"""The default strategy: ask where an answer is worth most, be it a new label or a second one.

A new item is worth more when the classifier is unsure of it, when the jury, with all its context,
is unsure or knows better than the classifier, and when its class has few examples. A re-check is
worth more when the jury cannot settle the item by itself. Each choice lowers the worth of the items
that resemble it or are linked to it, so that a batch does not repeat itself.
"""

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, entropy, rank, shares
from labelkin.data.encoded import NONE
from labelkin.detect.detection import pick
from labelkin.evidence.compress import compress
from labelkin.evidence.similarity import directions
from labelkin.loop.campaign import Campaign, Lesson

# Worth, in units of the classifier's entropy over log K.
NEW_EXAMPLE = 0.2
JURY_UNSURE = 0.4
CLASSIFIER_WRONG = 0.4
RARITY = 0.4  # a power of the mean size of a class over the item's
RECHECK_UNSURE = 1.55
RECHECK_WRONG = 0.3

MOST_ANSWERS = 3
MOST_EXAMPLES = 8_000  # enough for a classifier that only guides the choice
SHORTLIST = 8  # candidates for each place in the batch
WIDTH = 64
LINKED = 0.3  # how alike two linked items count as, at the least


def worth_rechecking(campaign: Campaign) -> Mask:
    """Doubted labels that have not been asked about too often."""
    if campaign.verdict is None:
        return np.zeros(len(campaign.data), bool)
    asked = np.bincount(campaign.answers.item, minlength=len(campaign.data))
    return campaign.verdict.flagged & (asked < MOST_ANSWERS)


def choose(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    worth = _worth(campaign, pool, rng)
    best = rank(worth, rng)[: SHORTLIST * number]
    pool, worth = pool[best], worth[best]
    links = campaign.evidence.adjacency()[pool][:, pool]
    points: Floats = np.zeros((len(pool), 1), np.float32)
    if campaign.features is not None:
        points = directions(compress(campaign.features[pool], WIDTH, campaign.settings.seed))
    overlap, chosen = np.zeros(len(pool)), np.empty(number, int)
    for place in range(number):
        item = chosen[place] = np.argmax(worth * (1 - overlap))
        np.maximum(overlap, np.clip(points @ points[item], 0, 0.99) ** 4, out=overlap)
        linked = links.indices[links.indptr[item] : links.indptr[item + 1]]
        overlap[linked] = np.maximum(overlap[linked], LINKED)
        worth[item] = -np.inf
    return pool[chosen]


def _worth(campaign: Campaign, pool: Ints, rng: np.random.Generator) -> Floats:
    """Until the jury can sit, all items are worth the same, and the batch is simply varied."""
    verdict = campaign.verdict
    if verdict is None or verdict.chances is None or verdict.weak:
        return np.ones(len(pool))
    candidates, chances = verdict.candidates[pool], verdict.chances[pool]
    unsure, predicted = 1 - chances[:, 0], _predictions(campaign, rng)[pool]
    wrong = 1 - (pick(predicted, candidates) * chances).sum(axis=1)
    new = entropy(predicted) / np.log(predicted.shape[1])
    new += NEW_EXAMPLE + JURY_UNSURE * unsure + CLASSIFIER_WRONG * wrong

    taught = campaign.lesson.labels
    sizes = np.bincount(taught[taught != NONE], minlength=predicted.shape[1]) + 2
    new *= (((sizes.mean() / sizes) ** RARITY)[candidates] * shares(chances)).sum(axis=1)
    again = RECHECK_UNSURE * unsure + RECHECK_WRONG * verdict.score[pool]
    return np.where(campaign.answered[pool], again, new)


def _predictions(campaign: Campaign, rng: np.random.Generator) -> Floats:
    lesson = campaign.lesson
    if (share := MOST_EXAMPLES / max(int((lesson.labels != NONE).sum()), 1)) >= 1:
        return campaign.chances
    return campaign.predict(
        Lesson.of(lesson.labels, lesson.weights * (rng.random(len(lesson.labels)) < share))
    )
