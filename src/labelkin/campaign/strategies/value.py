"""The default strategy: ask where an answer is worth most, be it a new label or a second one.

An answer is worth the fall that it is expected to bring in the chance that its item ends in the
wrong class: its value of information. A first answer also teaches the witnesses about other items,
and more so where the two likeliest classes are close.
"""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from labelkin.arrays import Floats, Ints, Mask, chunks, rank, shares
from labelkin.campaign.campaign import Campaign
from labelkin.detect.detection import Detection, pick
from labelkin.witnesses.material import compress, directions

# The jury is too sure of items that were chosen for being hard, and it underestimates real noise.
# So its chances are raised to a power under 1, and the noise rate has a floor.
TEMPER = 0.7
LEAST_NOISE = 0.2
# The classifier's share in a new item's chances: where it and the jury differ, either may be wrong.
CLASSIFIER = 0.25
MOST_EXAMPLES = 5_000  # with more answers the classifier is left out, since it would take longest
TEACHING = 0.1  # what a first answer is worth to other items, where its two best classes tie
LEAST_WORTH = 0.02  # a re-check must have one chance in fifty of mending a class
MOST_ANSWERS = 4  # an item that is still in doubt then is ambiguous, and more will not settle it

SHORTLIST = 8  # candidates for each place in a batch
WIDTH = 64  # dimensions in which the candidates' content is compared
LINKED = 0.3  # two linked items count as at least this alike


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
    """Until the jury can judge, all items are worth the same, and the batch is just varied."""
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
    # Where the jury is sure that a label is wrong, an answer would change no prediction. It is
    # still worth a little, since it gives the item a right label.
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


def varied(
    campaign: Campaign,
    pool: Ints,
    worth: Floats,
    number: int,
    bonus: Callable[[int | None], Floats | float] = lambda last: 0,
) -> Ints:
    """Fill a batch greedily. Each choice lowers the `worth` of items like it or linked to it.

    Before each choice, `bonus` gets the last item chosen, and gives what to add to each worth.
    """
    links = campaign.evidence.adjacency()[pool][:, pool]
    points: Floats = np.zeros((len(pool), 1), np.float32)
    if campaign.features is not None:
        points = directions(compress(campaign.features[pool], WIDTH, campaign.settings.seed))
    overlap, chosen = np.zeros(len(pool)), np.empty(number, int)
    for place in range(number):
        last = pool[chosen[place - 1]] if place else None
        item = chosen[place] = np.argmax(worth * (1 - overlap) + bonus(last))
        # The fourth power leaves all but close neighbours nearly untouched.
        np.maximum(overlap, np.clip(points @ points[item], 0, 0.99) ** 4, out=overlap)
        linked = links.indices[links.indptr[item] : links.indptr[item + 1]]
        overlap[linked] = np.maximum(overlap[linked], LINKED)
        worth[item] = -np.inf
    return pool[chosen]
