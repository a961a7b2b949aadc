"""The default strategy: ask where an answer is worth most, be it a new label or a second one.

An answer is worth the fall that it is expected to bring in the chance that its item ends in the
wrong class: its value of information. A first answer also teaches the witnesses about other items,
and more so where the two likeliest classes are close.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from labelkin.arrays import Floats, Ints, Mask, chunks, rank, shares
from labelkin.campaign.campaign import Campaign
from labelkin.campaign.strategies.variety import SHORTLIST, varied
from labelkin.detect.detection import Detection, pick

# The jury is too sure of items that were not drawn at random, and it underestimates real noise.
TEMPER = 0.7  # a power of its chances
LEAST_NOISE = 0.2
CLASSIFIER = 0.25  # its part in a new item's chances: where it and the jury differ, either may err
MOST_EXAMPLES = 5_000  # with more, the jury has settled, and that fit would be most of the time
TEACHING = 0.1  # the worth to other items of a first answer, where two classes tie
LEAST_WORTH = 0.02  # a re-check must have one chance in fifty of mending a class
MOST_ANSWERS = 4  # an item that is still in doubt then is ambiguous, and more will not settle it


def value_of_information(chances: Floats, noise: float, classes: int) -> Floats:
    """For each row, by how much one answer raises the chance that the likeliest class is right.

    The answer is wrong at the rate `noise`, and then names any other class.
    """
    best = chances.max(axis=1, keepdims=True)
    gains = np.maximum(chances * (1 - noise) - best * noise / (classes - 1), 0)
    return np.asarray(gains.sum(axis=1) - gains.max(axis=1))


def worth_rechecking(campaign: Campaign) -> Mask:
    """Labels that are doubted or that another answer may well change, if not asked too often."""
    detection = campaign.detection
    if detection is None or detection.chances is None or detection.weak:
        return np.zeros(len(campaign.data), bool)
    asked = np.bincount(campaign.answers.item, minlength=len(campaign.data))
    open_ = np.flatnonzero(campaign.data.labels.unverified & (asked < MOST_ANSWERS))
    wanted = np.zeros(len(asked), bool)
    wanted[open_] = _worth(campaign, detection, open_) >= LEAST_WORTH
    return wanted


def choose(campaign: Campaign, pool: Ints, number: int, rng: np.random.Generator) -> Ints:
    """Until the jury can sit, all items are worth the same, and the batch is simply varied."""
    detection = campaign.detection
    worth: Floats = np.ones(len(pool))
    if detection is not None and detection.chances is not None and not detection.weak:
        worth = _worth(campaign, detection, pool, _classified(campaign, detection, pool))
    best = rank(worth, rng)[: SHORTLIST * number]
    return varied(campaign, pool[best], worth[best], number)


def _worth(
    campaign: Campaign, detection: Detection, pool: Ints, chances: Floats | None = None
) -> Floats:
    assert detection.chances is not None
    chances = shares((detection.chances[pool] if chances is None else chances) ** TEMPER)
    scores = detection.score[campaign.data.labels.unverified]
    noise = max(scores.sum() / max(len(scores), 1), LEAST_NOISE)
    worth = value_of_information(chances, noise, len(campaign.names))
    second, first = np.sort(chances, axis=1)[:, -2:].T
    # Where the jury is sure that a label is wrong, an answer changes no class but does replace it.
    again = LEAST_WORTH * detection.flagged[pool] * (1 + detection.score[pool])
    return worth + np.where(campaign.answered[pool], again, TEACHING * (1 - first + second))


def _classified(campaign: Campaign, detection: Detection, pool: Ints) -> Floats:
    """The jury's chances for `pool`, with the classifier's mixed in for the unanswered items."""
    assert detection.chances is not None
    chances, new = detection.chances[pool], np.flatnonzero(~campaign.answered[pool])
    early = campaign.answered.sum() <= MOST_EXAMPLES
    if campaign.features is None or not (early and len(new)):
        return chances
    with threadpool_limits(1):  # on a fit this small, more threads only wait for each other
        model = campaign.train(campaign.training_set)
    if model is not None:
        for part in chunks(len(new), len(campaign.names), 1 << 24):
            rows, items = new[part], pool[new[part]]
            own = pick(model.chances(campaign.features[items]), detection.candidates[items])
            chances[rows] += CLASSIFIER * (own - chances[rows])
    return chances
