"""Ask for what improves the classifier most, and not the classes of the items at hand.

A new item is worth more when the classifier is unsure of it, when the jury, with all its context,
is unsure or knows better than the classifier, when its class has few examples, and when it would
teach the classifier most about the other unanswered items (its reach). A re-check is worth more
when the jury cannot settle the item by itself.
"""

from dataclasses import dataclass

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, entropy, rank, shares
from labelkin.campaign.campaign import Campaign, TrainingSet
from labelkin.campaign.strategies.reach import Reach
from labelkin.campaign.strategies.variety import SHORTLIST, varied
from labelkin.data.encoded import NONE
from labelkin.detect.detection import pick

# Worth, in units of the classifier's entropy over log K.
NEW_EXAMPLE = 0.2
JURY_UNSURE = 0.4
CLASSIFIER_WRONG = 0.4
RARITY = 0.4  # a power of the mean size of a class over the item's
RECHECK_UNSURE = 1.55
RECHECK_WRONG = 0.3

MOST_ANSWERS = 3
MOST_EXAMPLES = 5_000  # enough for a classifier that only guides the choice
MOST_COMPARED = 1_500  # of each kind of item, for reach, whose memory is quadratic in them


def worth_rechecking(campaign: Campaign) -> Mask:
    """Doubted labels that have not been asked about too often."""
    if campaign.detection is None:
        return np.zeros(len(campaign.data), bool)
    asked = np.bincount(campaign.answers.item, minlength=len(campaign.data))
    return campaign.detection.flagged & (asked < MOST_ANSWERS)


def choose(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    """Until the jury can sit, all items are worth the same, and the batch is simply varied."""
    detection = campaign.detection
    if detection is None or detection.chances is None or detection.weak:
        pool = rng.permutation(pool)[: SHORTLIST * number]
        return varied(campaign, pool, np.ones(len(pool)), number)
    views = _Views(
        detection.candidates, detection.chances, detection.score, _predictions(campaign, rng)
    )
    worth = _worth(campaign, views, pool)
    best = rank(worth, rng)[: SHORTLIST * number]
    pool = pool[best]
    return varied(campaign, pool, worth[best], number, _reach(campaign, views, pool, rng))


@dataclass(frozen=True)
class _Views:
    """For every item: the jury's likeliest classes, their chances, its score; the classifier's."""

    candidates: Ints
    chances: Floats
    score: Floats
    predicted: Floats

    def gaps(self, items: Ints) -> Floats:
        by_jury = np.zeros_like(self.predicted[items])
        np.put_along_axis(by_jury, self.candidates[items], self.chances[items], axis=1)
        return by_jury - self.predicted[items]


def _reach(campaign: Campaign, views: _Views, pool: Ints, rng: np.random.Generator) -> Reach | None:
    """For the first unanswered items of `pool`, in its order."""
    new = pool[~campaign.answered[pool]][:MOST_COMPARED]
    examples, others = (
        rng.permutation(np.flatnonzero(kind))[:MOST_COMPARED]
        for kind in (campaign.training_set.labels != NONE, ~campaign.answered)
    )
    if campaign.features is None or not len(new) or not len(examples):
        return None
    return Reach(campaign.features, views.gaps, examples, new, others)


def _worth(campaign: Campaign, views: _Views, pool: Ints) -> Floats:
    candidates, chances = views.candidates[pool], views.chances[pool]
    unsure, predicted = 1 - chances[:, 0], views.predicted[pool]
    wrong = 1 - (pick(predicted, candidates) * chances).sum(axis=1)
    new = entropy(predicted) / np.log(predicted.shape[1])
    new += NEW_EXAMPLE + JURY_UNSURE * unsure + CLASSIFIER_WRONG * wrong

    taught = campaign.training_set.labels
    sizes = np.bincount(taught[taught != NONE], minlength=predicted.shape[1]) + 2
    new *= (((sizes.mean() / sizes) ** RARITY)[candidates] * shares(chances)).sum(axis=1)
    again = RECHECK_UNSURE * unsure + RECHECK_WRONG * views.score[pool]
    return np.where(campaign.answered[pool], again, new)


def _predictions(campaign: Campaign, rng: np.random.Generator) -> Floats:
    examples = campaign.training_set
    if (share := MOST_EXAMPLES / max(int((examples.labels != NONE).sum()), 1)) >= 1:
        return campaign.chances
    return campaign.predict(
        TrainingSet.of(
            examples.labels, examples.weights * (rng.random(len(examples.labels)) < share)
        )
    )
