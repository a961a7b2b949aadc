"""Step 3: update the belief by what was said. The label, annotators and opinions are all voters.

Each voter v has a noise matrix of their own, as in Dawid and Skene (1979):

    posterior(z) ~ q(z) x product over an item's votes of T_v(z, vote) ^ weight
    T_v(z, y) = (n_v(z, y) + m C_v(z, y)) / (n_v(z) + m)

n_v counts the voter's other votes by their posterior. C_v is the common matrix at the voter's own
rate of mistakes, which is itself shrunk by r imaginary votes. Since a vote is left out of its own
counts, the likelihood is a held-out one and can choose m and r. A blank says nothing, because the
user may have asked about the suspects alone.

Voters also err together. Those who nearly always agree share one vote, through the weights. And
people and models mislabel the items that look like another class in the same way each time. The
witnesses learn such consistent mistakes as the truth, so no likelihood can see them. The posterior
is therefore mixed with the one that would hold if the labellers erred in that way.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, Sparse, entries, one_hot, row_sums, shares, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.jury.averaging import Fit
from labelkin.detect.jury.ballots import Ballots, update
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.noise import NoiseMatrix

STEPS = 10  # of EM; the posterior hardly moves after them
SHRINKAGES = (1e6, 100.0, 10.0, 3.0)  # imaginary votes, from which m and r are chosen
CONSISTENT_RATE = 0.3  # about what labellers who go by looks get wrong, in public data sets
MOST_DOUBT = 0.8  # even faultless witnesses' contradicting a label is no certainty
IMAGINARY_CONFUSIONS = 15  # pseudo-counts for each class, spread as the fitted pattern is


def posterior(data: Encoded, candidates: Candidates, fit: Fit) -> Floats:
    """Items by candidates, given all the votes. No item's own verdict is taken into account."""
    ballots, belief = Ballots.of(data, with_opinions=True), softmax(fit.log_belief)
    voted, sizes = candidates[ballots.item], shares(candidates.totals(belief) + 1)
    chances, power = fit.noise.of_labels(ballots.label, voted), np.ones(1, np.float32)
    by_looks = _by_looks(ballots.label, voted, candidates.best(fit.log_belief)[ballots.item], fit)
    if np.count_nonzero(np.bincount(ballots.voter)) > 1:
        skill, most_skill = _skill(ballots, voted, belief, sizes)
        ballots = ballots.weighed(most_skill)
        # The witnesses share the label's habits, so the belief counts for less where other able
        # voters have spoken. That holds less for noise that the witnesses could measure.
        able = np.maximum(ballots.owners @ skill[ballots.voter], 1)[:, None]
        learnt = max(1 - fit.noise.rate(sizes) / CONSISTENT_RATE, 0) ** 0.5
        power = (1 - learnt * (1 - able**-2)).astype(np.float32)
        log_belief = power * (fit.log_belief - candidates.offset) + candidates.offset
        belief, chances = _Voters(ballots, fit.noise, candidates).fit(log_belief)
        by_looks = (1 - CONSISTENT_RATE) * chances + CONSISTENT_RATE * by_looks
    found = update(belief, ballots.log_chance(chances))[0]

    # Whether an item looks like a class depends less on the class's size than whether it is one.
    looks = power * (fit.log_looks - candidates.offset) + candidates.offset
    looks -= candidates.spread(np.log(sizes, dtype=np.float32)) / 2
    doubted = softmax(looks + ballots.log_chance(by_looks))
    # The weight of the doubt grows with the witnesses' strength. The share of its expected mistakes
    # that were already found is taken off, so that under heavy random noise none is left. For
    # strong witnesses that share is by label, or scattered slips would hide one common confusion.
    given = data.labels.given
    wrong = candidates.classes != given[:, None]
    seen, due = (np.bincount(given + 1, row_sums(one * wrong)[:, 0]) for one in (found, doubted))
    overall = seen[1:].sum() / (due[1:].sum() + TINY)
    explained = overall + fit.strength * (seen / (due + TINY) - overall)
    doubt = np.maximum(MOST_DOUBT * fit.strength - explained, 0).astype(np.float32)
    doubted -= found
    return np.asarray(found + (doubt[given + 1] * (given != NONE))[:, None] * doubted)


def _by_looks(labels: Ints, candidates: Candidates, guess: Ints, fit: Fit) -> Floats:
    """The chance of each label under each candidate, from labellers who go by looks.

    They err at `CONSISTENT_RATE`, and confuse the classes that the witnesses' `guess` confuses.
    """
    guess, classes = np.where(guess == labels, NONE, guess), candidates.number
    confused = Sparse(one_hot(guess, classes).T @ one_hot(labels, classes))
    noise = fit.pattern.at_rate(
        shares(np.bincount(labels, minlength=classes) + 0.5), CONSISTENT_RATE
    )
    counts = noise.scaled(noise.right, IMAGINARY_CONFUSIONS / np.maximum(1 - noise.right, TINY))
    weight = (1 - noise.right) / (confused.sum(axis=1) + IMAGINARY_CONFUSIONS)  # of one confusion
    noise = replace(counts, confused=counts.confused + confused).scaled(noise.right, weight)
    chances = noise.of_labels(labels, candidates)
    # Leave the item's own confusion out of the counts.
    chances[candidates.classes == guess[:, None]] -= weight[guess[guess != NONE]]
    return np.maximum(chances, TINY, out=chances)


def _skill(ballots: Ballots, voted: Candidates, belief: Floats, sizes: Floats) -> Floats:
    """Two rows with a column per voter: their skill from 0 to 1, and the most that it could be.

    A voter's skill is how far the belief backs their votes beyond chance, beside the best voters'.
    """
    backed = (belief[ballots.item] * (voted.classes == ballots.label[:, None])).sum(axis=1)
    backed -= sizes[ballots.label]
    votes = np.bincount(ballots.voter) + 1
    skill, error = np.bincount(ballots.voter, backed) / votes, backed.std() / np.sqrt(votes)
    # A belief that backs nobody by more than this cannot tell the voters apart.
    least = 0.02
    best = max(np.quantile(skill[ballots.voter], 0.9), least)
    return np.clip(np.array([skill, skill + 3 * error + least]) / best, 0, 1)


class _Counts(NamedTuple):
    """For each vote, the expected counts among its voter's other votes."""

    mistakes: Floats
    items: Floats  # of each candidate class
    same: Floats  # of those, the ones that got this answer
    usual: float  # the rate of mistakes over all voters


class _Voters:
    """Fits each voter's own noise matrix, by EM."""

    def __init__(self, ballots: Ballots, noise: NoiseMatrix, candidates: Candidates) -> None:
        self.ballots, self.candidates = ballots, candidates
        self.classes = candidates.classes[ballots.item]
        self.agrees = self.classes == ballots.label[:, None]
        self.common = noise.of_labels(ballots.label, candidates[ballots.item])
        self.right = noise.right.astype(np.float32)[self.classes]
        self.others = np.bincount(ballots.voter)[ballots.voter] - 1
        answers = ballots.voter * candidates.number + ballots.label
        self.answer = np.unique(answers, return_inverse=True)[1]

    def fit(self, log_belief: Floats) -> tuple[Floats, Floats]:
        """Gives the belief with refitted class sizes, and each vote's chance by candidate."""
        ballots, candidates, belief = self.ballots, self.candidates, softmax(log_belief)
        clamp, voted = ballots.clamp(candidates), np.unique(ballots.item)

        def given(chances: Floats) -> tuple[Floats, float]:
            return update(belief, ballots.log_chance(chances) + clamp)

        def misfit(counts: _Counts, by_rate: float, by_pair: float) -> float:
            return given(self._chances(counts, by_rate, by_pair))[1]

        # Where an item has several votes, start with voters who are all alike and fairly careless.
        several = np.bincount(ballots.item, minlength=len(belief))[:, None] > 1
        careless = self.agrees + np.float32(
            CONSISTENT_RATE / (1 - CONSISTENT_RATE) / (candidates.number - 1)
        )
        # The pooled fit may have taken one voter's habit for a class being rare, so undo that.
        sizes = shares(np.bincount(ballots.label, None, candidates.number) + 0.5)
        ratio = (sizes / shares(candidates.totals(belief) + 0.5)) ** several[voted].mean()
        belief = shares(belief * candidates.spread(ratio.astype(np.float32)))
        posterior = np.where(several, given(careless)[0], given(self.common)[0])
        by_rate = by_pair = SHRINKAGES[0]
        for step in range(STEPS):
            counts = self._count(posterior)
            if step in (0, STEPS // 2):
                by_rate = min(SHRINKAGES, key=lambda votes: misfit(counts, votes, by_pair))
                by_pair = min(SHRINKAGES, key=lambda votes: misfit(counts, by_rate, votes))
            # One voter's habit can pass for a class being rare, so the sizes are refitted too.
            found, due = (candidates[voted].totals(one[voted]) + 1 for one in (posterior, belief))
            belief = shares(belief * candidates.spread(found / due).astype(np.float32))
            chances = self._chances(counts, by_rate, by_pair)
            posterior = given(chances)[0]
        return belief, chances

    def _count(self, posterior: Floats) -> _Counts:
        voter, own = self.ballots.voter, posterior[self.ballots.item]
        wrong = (own * ~self.agrees).sum(axis=1)
        chances = self.candidates.matrix(posterior)[self.ballots.item]

        def among_others(group: Ints) -> Floats:
            sums = one_hot(group, group.max() + 1).T.tocsr() @ chances
            return np.asarray(np.maximum(entries(sums, group[:, None], self.classes) - own, 0))

        mistakes = np.bincount(voter, wrong)[voter] - wrong
        usual = float(np.clip(wrong.mean(), 1e-6, 1 - 1e-6))
        return _Counts(mistakes, among_others(voter), among_others(self.answer), usual)

    def _chances(self, counts: _Counts, by_rate: float, by_pair: float) -> Floats:
        """T_v(candidate, vote) for each vote, with r = `by_rate` and m = `by_pair`."""
        mistakes, items, same, usual = counts
        odds = (mistakes + by_rate * usual) / (self.others - mistakes + by_rate * (1 - usual))
        common = float(np.clip(1 - self.right[self.agrees].mean(), 1e-6, 1 - 1e-6))
        careless = (odds * (1 - common) / common).astype(np.float32)[:, None]
        scaled = np.where(self.agrees, self.common, careless * self.common)
        scaled /= self.right + careless * (1 - self.right)
        return np.asarray((same + by_pair * scaled) / (items + by_pair), np.float32)
