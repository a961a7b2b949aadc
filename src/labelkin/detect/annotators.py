"""Each annotator's own noise matrix, so that a careless one counts for less (Dawid and Skene)."""

import numpy as np

from labelkin.arrays import Floats, chunks, one_hot, shares, softmax
from labelkin.data.encoded import Encoded, Votes
from labelkin.detect.observed import Observed

STEPS = 8
RATE_VOTES = 5.0  # imaginary votes at the common error rate
CONFUSION_VOTES = 10.0  # imaginary votes per class, with the common pattern of mistakes
MOST_CELLS = 20_000_000  # annotators x classes x classes, above which only their rates differ
OVERLAP = 0.1  # how far the mistakes of two votes on one item go together


def log_likelihood(data: Encoded, observed: Observed, belief: Floats, noise: Floats) -> Floats:
    """Items by true classes: the log chance of what was said, given who said it."""
    common = observed.log_likelihood(noise)
    if data.votes is None:
        return common
    votes = data.votes
    heard = ~(data.labels.set_aside | (data.labels.trusted & votes.sole))[votes.item]
    votes = Votes(
        votes.annotators, votes.item[heard], votes.annotator[heard], votes.label[heard], votes.sole
    )
    number = np.bincount(votes.item, minlength=len(data))
    discount = (1 / (1 + OVERLAP * np.maximum(number - 1, 0))).astype(np.float32)[:, None]
    current, pooled = common, data.has_ballots
    for _ in range(STEPS if len(votes.item) else 0):
        posterior = softmax(np.log(belief) + observed.clamp(current))
        if pooled:
            noise = shares((observed.counts.T @ posterior).T + CONFUSION_VOTES * noise)
        own = _by_annotator(votes, posterior, noise.astype(np.float32)) * discount
        current = np.where(number[:, None] > 0, own, common)
    return current


def _by_annotator(votes: Votes, posterior: Floats, noise: Floats) -> Floats:
    people, classes = len(votes.annotators), len(noise)
    wrong = 1 - posterior[votes.item, votes.label]
    cast = np.bincount(votes.annotator, minlength=people)
    usual = np.clip(wrong.mean(), 1e-4, 1 - 1e-4)
    rate = (np.bincount(votes.annotator, wrong, people) + RATE_VOTES * usual) / (cast + RATE_VOTES)
    carelessness = (rate / (1 - rate) * (1 - usual) / usual).astype(np.float32)
    right = np.diag(noise)
    totals = right + carelessness[:, None] * (1 - right)  # annotators by true classes
    tally = _tally(votes, posterior) if people * classes**2 <= MOST_CELLS else None
    seen = None if tally is None else tally.sum(axis=1)

    total = np.zeros_like(posterior)
    for part in chunks(len(votes.item), classes, cells=1 << 22):
        who, said, item = votes.annotator[part], votes.label[part], votes.item[part]
        chance = noise.T[said] * carelessness[who, None]
        chance[np.arange(len(said)), said] = right[said]
        chance /= totals[who]
        if tally is not None and seen is not None:
            own = posterior[item]  # a vote is no evidence of its own annotator's habits
            chance = (np.maximum(tally[who, said] - own, 0) + CONFUSION_VOTES * chance) / (
                np.maximum(seen[who] - own, 0) + CONFUSION_VOTES
            )
        first = item.min()
        owners = one_hot(item - first, item.max() - first + 1).T
        total[first : first + owners.shape[0]] += owners @ np.log(chance + 1e-12)
    return total


def _tally(votes: Votes, posterior: Floats) -> Floats:
    """Expected counts of annotators by given by true classes."""
    items, classes = posterior.shape
    cells = one_hot(votes.annotator * classes + votes.label, len(votes.annotators) * classes)
    return np.reshape(cells.T @ one_hot(votes.item, items) @ posterior, (-1, classes, classes))
