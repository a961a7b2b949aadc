"""Ask for what improves the classifier most, and not the classes of the items at hand.

A new item is worth more when the classifier is unsure of it, when the jury, with all its context,
is unsure or knows better than the classifier, when its class has few examples, and when it would
teach the classifier most about the other unanswered items (its reach). A re-check is worth more
when the jury cannot settle the item by itself.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, Mask, Matrix, dense, entropy, rank, shares
from labelkin.campaign.campaign import Campaign, TrainingSet
from labelkin.campaign.strategies.value import SHORTLIST, varied
from labelkin.data.encoded import NONE
from labelkin.detect.detection import pick

# Worth, in units of the classifier's entropy over log K.
NEW_EXAMPLE = 0.2
JURY_UNSURE = 0.4
CLASSIFIER_WRONG = 0.4
RARITY = 0.4  # a power of the mean size of a class over the item's
RECHECK_UNSURE = 1.55
RECHECK_WRONG = 0.3

PENALTY = 1.0  # of the ridge regression in `Reach`, in units of an example's mean squared length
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
    """Until the jury can judge, all items are worth the same, and the batch is simply varied."""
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
    if (reach := _reach(campaign, views, pool, rng)) is None:
        return varied(campaign, pool, worth[best], number)
    reaching = np.isin(pool, reach.candidates)

    def bonus(last: int | None) -> Floats:
        """A standard deviation of reach counts as much as a unit of worth."""
        if last is not None:
            reach.learn(last)
        values = np.zeros(len(pool))
        values[reaching] = reach.standardised()
        return values

    return varied(campaign, pool, worth[best], number, bonus)


@dataclass(frozen=True)
class _Views:
    """Each item as the jury sees it, and the classifier's probabilities in `predicted`."""

    candidates: Ints
    chances: Floats
    score: Floats
    predicted: Floats

    def gaps(self, items: Ints) -> Floats:
        by_jury = np.zeros_like(self.predicted[items])
        np.put_along_axis(by_jury, self.candidates[items], self.chances[items], axis=1)
        return by_jury - self.predicted[items]


class Reach:
    """How far learning each candidate would move the classifier towards the jury on other items.

    The jury has context that the classifier lacks, so where they differ it is mostly the classifier
    that is wrong. Call that difference an item's gap. With ridge regression standing in for the
    classifier, learning item i takes e(i, u) gap(i) from the gap of each other item u, where
    e(i, u) = cov(i, u) / (cov(i, i) + penalty) and cov is the covariance given the present
    examples. An item's reach is the fall in the others' squared gaps.
    """

    def __init__(
        self,
        features: Matrix,
        gaps: Callable[[Ints], Floats],
        examples: Ints,
        candidates: Ints,
        others: Ints,
    ) -> None:
        known, both = features[examples], features[np.append(candidates, others)]
        inner, across = dense(known @ known.T), dense(known @ both.T)
        penalty = PENALTY * inner.diagonal().mean() + TINY
        inner[np.diag_indices_from(inner)] += penalty
        effect = dense(features[candidates] @ both.T)
        effect -= np.linalg.solve(inner, across[:, : len(candidates)]).T @ across
        effect /= effect.diagonal()[:, None] + penalty
        self.on_candidates, on_others = np.hsplit(effect, [len(candidates)])
        on_others[candidates[:, None] == others] = 0
        self.candidates, self.gaps = candidates, gaps(candidates)
        self.pull, self.overlap = on_others @ gaps(others), on_others @ on_others.T
        at_first = self.now()
        self.mean, self.spread = float(at_first.mean()), float(at_first.std()) + TINY

    def now(self) -> Floats:
        overshoot = self.overlap.diagonal()[:, None] * self.gaps
        return np.asarray((self.gaps * (2 * self.pull - overshoot)).sum(axis=1))

    def standardised(self) -> Floats:
        """The reach in standard deviations of the candidates' reach before any was chosen."""
        return (self.now() - self.mean) / self.spread

    def learn(self, item: int) -> None:
        """Close the gaps as that item would, if it is a candidate. The covariance stays."""
        for place in np.flatnonzero(self.candidates == item):
            gap = self.gaps[place].copy()
            self.pull -= np.outer(self.overlap[place], gap)
            self.gaps -= np.outer(self.on_candidates[place], gap)


def _reach(campaign: Campaign, views: _Views, pool: Ints, rng: np.random.Generator) -> Reach | None:
    """The reach of the first unanswered items of `pool`, if there is content to learn from."""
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
