"""Allow for two things that no likelihood can see, since they leave the labels looking the same.

- **Consistent mistakes.** People and models mislabel the items that look like another class in the
  same way each time, and the witnesses learn that as the truth. So the posterior is mixed with the
  one that would hold if the labellers went by looks.
- **Hard items.** A label that the evidence contradicts may be a slip, or the item may be an
  exception. The less decided the evidence is, the less it can tell which. So the posterior is mixed
  with one that has as many mistakes, but is sure of none of them. Fewer labels are flagged too.

Reviews settle both questions, in the next step.
"""

from dataclasses import replace

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, Mask, Sparse, one_hot, row_sums, shares, softmax
from labelkin.data.encoded import NONE
from labelkin.detect.jury.averaging import Fit
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.crossfit import class_shares
from labelkin.detect.jury.voters import CARELESS_RATE, Heard

MOST_DOUBT = 0.7  # even faultless witnesses' contradicting a label is no certainty
IMAGINARY_CONFUSIONS = 15  # pseudo-counts for each class, spread as the fitted pattern is
# The evidence gets half of the trust where the odds that its first guess is right are this high,
# for two classes. One noisy number gives about 3, and a classifier that is worth using 6 or more.
TELLING = 3.7
NEARLY_CLEAN = 0.1  # the rate of wrong labels below which a rare class needs sparing


def with_consistent_mistakes(heard: Heard, given: Ints, candidates: Candidates, fit: Fit) -> Floats:
    found, ballots = heard.posterior, heard.ballots
    guess = candidates.best(fit.log_belief)[ballots.item]
    chances = _by_looks(ballots.label, candidates[ballots.item], guess, fit)
    if heard.chances is not None:
        chances = (1 - CARELESS_RATE) * heard.chances + CARELESS_RATE * chances
    # Whether an item looks like a class depends less on the class's size than whether it is one.
    # But weak witnesses know little besides the sizes, so they keep most of them.
    sizes = shares(candidates.totals(softmax(fit.log_belief)) + 1)
    looks = heard.power * (fit.log_looks - candidates.offset) + candidates.offset
    looks -= fit.strength**2 * candidates.spread(np.log(sizes, dtype=np.float32))
    doubted = softmax(looks + ballots.log_chance(chances))

    # The weight of the doubt grows with the witnesses' strength. The share of its expected mistakes
    # that were already found is taken off, so that under heavy random noise none is left. For
    # strong witnesses that share is by label, or scattered slips would hide one common confusion.
    wrong = candidates.classes != given[:, None]
    seen, due = (np.bincount(given + 1, row_sums(one * wrong)[:, 0]) for one in (found, doubted))
    overall = seen[1:].sum() / (due[1:].sum() + TINY)
    explained = overall + fit.strength * (seen / (due + TINY) - overall)
    doubt = np.maximum(MOST_DOUBT * fit.strength**0.5 - explained, 0).astype(np.float32)
    doubted -= found
    return np.asarray(found + (doubt[given + 1] * (given != NONE))[:, None] * doubted)


def _by_looks(labels: Ints, candidates: Candidates, guess: Ints, fit: Fit) -> Floats:
    """The chance of each label under each candidate, from labellers who go by looks.

    They err at `CARELESS_RATE`, and confuse the classes that the witnesses' `guess` confuses.
    """
    guess, classes = np.where(guess == labels, NONE, guess), candidates.number
    confused = Sparse(one_hot(guess, classes).T @ one_hot(labels, classes))
    noise = fit.pattern.at_rate(class_shares(labels, classes), CARELESS_RATE)
    counts = noise.scaled(noise.right, IMAGINARY_CONFUSIONS / np.maximum(1 - noise.right, TINY))
    weight = (1 - noise.right) / (confused.sum(axis=1) + IMAGINARY_CONFUSIONS)  # of one confusion
    noise = replace(counts, confused=counts.confused + confused).scaled(noise.right, weight)
    chances = noise.of_labels(labels, candidates)
    # Leave the item's own confusion out of the counts.
    chances[candidates.classes == guess[:, None]] -= weight[guess[guess != NONE]]
    return np.maximum(chances, TINY, out=chances)


def trust(clarity: Floats, rate: float, sizes: Floats) -> float:
    """How far, from 0 to 1, the evidence can tell wrong labels from hard items.

    `clarity` is the chance of each labelled item's likeliest class, `rate` the estimated share of
    wrong labels, and `sizes` the share of each class.
    """
    right, rivals = min(float(clarity.mean()), 1), len(sizes) - 1
    # A fit to few labels flatters itself, so about three standard errors are taken off first.
    surely = max(right - 3 * (right * (1 - right) / len(clarity)) ** 0.5, TINY)
    odds = surely / (1 - surely + TINY) * max(rivals**0.5, rivals / 2)  # more classes, more credit
    # This is a tenth at three quarters of `TELLING`, and nine tenths at four thirds.
    decided = 1 / (1 + (TELLING / odds) ** 8)
    # Evidence can be decided just by naming the largest class. In a set that looks nearly clean,
    # its suspects are then the ordinary-looking members of a rare class.
    by_size = min((1 - right) / (1 - sizes.max() + TINY), 1)
    return float(decided * (1 - by_size**2 * max(1 - rate / NEARLY_CLEAN, 0)))


def with_hard_items(posterior: Floats, belief: Floats, own: Mask, weights: Floats) -> Floats:
    """Mix in, at each item's weight, the posterior of labellers who err on hard items only.

    Such a labeller knows the class of most items, and guesses the rest as the belief would. A label
    is then wrong with the chance h (1 - q(label)), where h is the share that was guessed. That
    share is set so that the expected number of mistakes stays as it was.
    """
    wrong, unbacked = (weights @ row_sums(one * ~own)[:, 0] for one in (posterior, belief))
    guessed = min(float(wrong / (unbacked + TINY)), 1)
    other = guessed * belief + np.float32(1 - guessed) * own
    return np.asarray(posterior + weights[:, None] * (other - posterior))
