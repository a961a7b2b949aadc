"""Allow for three things that no likelihood can see, since they leave the labels looking the same.

Each is another account of how the labels came to be, and its posterior is mixed into the voters'.

- **Consistent mistakes.** People and models mislabel the items that look like another class in the
  same way each time, and the witnesses learn that as the truth.
- **Hard items.** A label that the evidence contradicts may be a slip, or the item may be an
  exception. The less decided the evidence is, the less it can tell which.
- **Shared blind spots.** Models and rules err alike, so even opinions that agree can be wrong.

Reviews settle these questions, in the next step.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelkin.arrays import (
    TINY,
    Floats,
    Ints,
    Mask,
    Sparse,
    one_hot,
    row_maxima,
    row_sums,
    shares,
    softmax,
)
from labelkin.data.encoded import NONE, Encoded, Words
from labelkin.detect.jury.averaging import Fit
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.crossfit import class_shares
from labelkin.detect.jury.noise import NoiseMatrix
from labelkin.detect.jury.voters import CARELESS_RATE, Heard

MOST_DOUBT = 0.7  # even faultless witnesses' contradicting a label is no certainty
IMAGINARY_CONFUSIONS = 15  # pseudo-counts for each class, spread as the fitted pattern is
# The evidence gets half of the trust where the odds that its first guess is right are this high,
# for two classes. One noisy number gives about 3, and a classifier that is worth using 6 or more.
TELLING = 3.7
# The same for one class's own rate of noise. On the benchmarks' tables, a class whose labels were
# spoilt on purpose mostly has odds from 6, and the rare outcome of a well-kept table has under 5.
DISTINCT = 6.0
NEARLY_CLEAN = 0.1  # the rate of wrong labels below which a rare class needs sparing


class Doubted(NamedTuple):
    """The posterior with every doubt allowed for, and how much the evidence could tell.

    Attributes:
        clarity: The chance of each item's likeliest class, by the evidence and any annotators.
        trust: How far the evidence can tell wrong labels from hard items, from 0 to 1.
    """

    posterior: Floats
    clarity: Floats
    trust: float


def allow(data: Encoded, heard: Heard, belief: Floats, candidates: Candidates, fit: Fit) -> Doubted:
    given, sizes = data.labels.given, shares(candidates.totals(belief) + 1)
    own, labelled = candidates.classes == given[:, None], given != NONE
    posterior = _with_consistent_mistakes(heard, given, sizes, candidates, fit)

    # Several annotators can show a mistake even where the witnesses know nothing.
    clarity = row_maxima(posterior if data.has_ballots else belief)[:, 0]
    rate = 1 - float(row_sums(posterior * own)[labelled].mean())
    trusted = trust(clarity[labelled], rate, sizes)
    if not data.has_ballots:
        trusted *= fit.beyond_luck
        # A word either names something or does not, so entities that lack their tags were missed.
        if not isinstance(data.structure, Words):
            trusted *= trust_in_class_rates(belief, candidates, fit.noise)

    several = np.bincount(heard.ballots.item, minlength=len(data)) > 1
    weights = np.float32(1 - trusted) * (labelled & ~several)
    posterior = _with_hard_items(posterior, belief, own, weights)
    if data.opinions and heard.tally is not None:
        posterior = _with_split_opinions(posterior, belief, heard.tally, several)
    return Doubted(posterior, clarity, trusted)


def _with_consistent_mistakes(
    heard: Heard, given: Ints, sizes: Floats, candidates: Candidates, fit: Fit
) -> Floats:
    """Mix in the posterior of labellers who go by looks, as the simplest witnesses judge them."""
    found, ballots = heard.posterior, heard.ballots
    guess = candidates.best(fit.log_belief)[ballots.item]
    chances = _by_looks(ballots.label, candidates[ballots.item], guess, fit)
    if heard.chances is not None:
        chances = (1 - CARELESS_RATE) * heard.chances + CARELESS_RATE * chances
    # An item can look like a rare class as easily as like a common one, so the classes' sizes are
    # divided out. Weak witnesses know little besides the sizes, and keep most of them. The powers
    # of `strength` here and below were chosen on the benchmarks' sets with real errors.
    looks = heard.power * (fit.log_looks - candidates.offset) + candidates.offset
    looks -= fit.strength**2 * candidates.spread(np.log(sizes, dtype=np.float32))
    doubted = softmax(looks + ballots.log_chance(chances))

    # This account expects some number of mistakes, `due`, and the voters' posterior has already
    # found `seen`. The doubt is reduced by seen / due, so that under heavy random noise it is 0.
    # Strong witnesses have that ratio taken for each label apart, or slips that are scattered over
    # all the labels would cancel the doubt about one common confusion.
    wrong = candidates.classes != given[:, None]
    seen, due = (np.bincount(given + 1, row_sums(one * wrong)[:, 0]) for one in (found, doubted))
    overall = seen[1:].sum() / (due[1:].sum() + TINY)
    explained = overall + fit.strength * (seen / (due + TINY) - overall)
    doubt = np.maximum(MOST_DOUBT * fit.strength**0.5 - explained, 0).astype(np.float32)
    return _mixed(found, doubted, doubt[given + 1] * (given != NONE))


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
    right = min(float(clarity.mean()), 1)
    # A fit to few labels flatters itself, so about three standard errors are taken off first.
    surely = max(right - 3 * (right * (1 - right) / len(clarity)) ** 0.5, TINY)
    decided = _decided(np.asarray(surely), len(sizes), TELLING)
    # Evidence can be decided just by naming the largest class. In a set that looks nearly clean,
    # its suspects are then the ordinary-looking members of a rare class.
    by_size = min((1 - right) / (1 - sizes.max() + TINY), 1)
    return float(decided * (1 - by_size**2 * max(1 - rate / NEARLY_CLEAN, 0)))


def trust_in_class_rates(belief: Floats, candidates: Candidates, noise: NoiseMatrix) -> float:
    """The factor by which trust falls, where the mistakes are put down to indistinct classes.

    Say that at most half of any kind of customer buys. Then buying may be hard to predict, or half
    of the buyers may have been labelled as not buying. Only a class that the belief marks out
    sharply can show the second, so any other's rate is doubted where it is above the usual one.
    """
    sizes, rates = candidates.totals(belief) + TINY, 1 - noise.right
    recognised = np.clip(candidates.totals(belief**2) / sizes, 1e-3, 1).astype(float)
    distinct = _decided(recognised, len(sizes), DISTINCT)
    usual = np.average(rates, weights=sizes * distinct)
    doubtful = sizes @ ((1 - distinct) * np.maximum(rates - usual, 0))
    return 1 - MOST_DOUBT * float(doubtful / (sizes @ rates + TINY))


def _decided(right: Floats, classes: int, half: float) -> Floats:
    """From 0 to 1, how decided a guess is that has this chance of being right.

    It is a half at odds of `half`, a tenth at three quarters of them, and nine tenths at four
    thirds. A right guess says more where there are more classes to guess from.
    """
    rivals = classes - 1
    odds = right / (1 - right + TINY) * max(rivals**0.5, rivals / 2)
    return np.asarray(odds**8 / (odds**8 + half**8))


def _with_hard_items(posterior: Floats, belief: Floats, own: Mask, weights: Floats) -> Floats:
    """Mix in, at each item's weight, the posterior of labellers who err on hard items only.

    Such a labeller knows the class of most items, and guesses the rest as the belief would. A label
    is then wrong with the chance h (1 - q(label)), where h is the share that was guessed. That
    share is set so that the expected number of mistakes stays as it was.
    """
    wrong, unbacked = (weights @ row_sums(one * ~own)[:, 0] for one in (posterior, belief))
    guessed = min(float(wrong / (unbacked + TINY)), 1)
    return _mixed(posterior, guessed * belief + np.float32(1 - guessed) * own, weights)


def _with_split_opinions(posterior: Floats, belief: Floats, tally: Floats, several: Mask) -> Floats:
    """Mix in the posterior of a task so subjective that the true class is just one more vote.

    The weight of that doubt is the chance that two able votes on an item differ. Items with one
    vote count too, since the opinions may be about the suspects alone, where votes differ most.
    """
    pairs = float((row_sums(tally) ** 2).sum())
    split = (pairs - float((tally**2).sum())) / (pairs + TINY)
    return _mixed(posterior, shares(tally + belief), np.float32(split) * several)


def _mixed(posterior: Floats, other: Floats, weights: Floats) -> Floats:
    """Each row of `posterior`, moved towards that of `other` by its weight. `other` is used up."""
    other -= posterior
    other *= weights[:, None]
    other += posterior
    return other
