"""Step 3: update the belief by what was said. The label, annotators and opinions are all voters.

Each voter v has a noise matrix of their own, as in Dawid and Skene (1979):

    posterior(z) ~ q(z) x product over an item's votes of T_v(z, vote) ^ weight
    T_v(z, y) = (n_v(z, y) + m C_v(z, y)) / (n_v(z) + m)

n_v counts the voter's other votes by their posterior. C_v is the common matrix at the voter's own
rate of mistakes, which is itself shrunk by r imaginary votes. Since a vote is left out of its own
counts, the likelihood is a held-out one and can choose m and r. A blank says nothing, because the
user may have asked about the suspects alone.

Voters also err together. Those who agree more than their skill explains share one vote, through the
weights.
"""

from typing import NamedTuple

import numpy as np

from labelkin.arrays import Floats, Ints, entries, one_hot, shares, softmax
from labelkin.detect.jury.averaging import Fit
from labelkin.detect.jury.ballots import Ballots, update
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.crossfit import class_shares
from labelkin.detect.jury.noise import NoiseMatrix

STEPS = 10  # of EM; the posterior hardly moves after them
SHRINKAGES = (1e6, 100.0, 10.0, 3.0)  # imaginary votes, from which m and r are chosen
CARELESS_RATE = 0.3  # about what labellers who go by looks get wrong, in public data sets


class Heard(NamedTuple):
    """What the votes say, if each voter errs as a noise matrix describes.

    Attributes:
        posterior: Items by candidates. No item's own verdict is taken into account.
        ballots: The votes, at the weights that they were given.
        power: What the witnesses' belief counted for beside each item's votes, from 0 to 1.
        chances: The chance of each vote under each of its item's candidates.
        tally: Items by candidates: the votes for each, by their weights and their voters' skill.
            Like `chances`, it is None if there is only one voter.
    """

    posterior: Floats
    ballots: Ballots
    power: Floats
    chances: Floats | None = None
    tally: Floats | None = None


def hear(ballots: Ballots, belief: Floats, candidates: Candidates, fit: Fit) -> Heard:
    if np.count_nonzero(np.bincount(ballots.voter)) <= 1:
        posterior = update(belief, fit.noise.of_ballots(ballots, candidates))[0]
        return Heard(posterior, ballots, np.ones(1, np.float32))
    sizes = shares(candidates.totals(belief) + 1)
    skill, most_skill = _skill(ballots, candidates[ballots.item], belief, sizes)
    ballots = ballots.weighed(most_skill)
    # The witnesses were trained on the labels, so the belief repeats their consistent mistakes. It
    # is tempered by the square of the number of skilled votes on the item. Noise that the witnesses
    # measured is noise that they did not learn, so the higher its rate, the less they are tempered.
    able = np.maximum(ballots.owners @ skill[ballots.voter], 1)[:, None]
    learnt = max(1 - fit.noise.rate(sizes) / CARELESS_RATE, 0) ** 0.5
    power = (1 - learnt * (1 - able**-2)).astype(np.float32)
    log_belief = power * (fit.log_belief - candidates.offset) + candidates.offset
    belief, chances = _Voters(ballots, fit.noise, candidates).fit(log_belief)
    named = candidates.classes[ballots.item] == ballots.label[:, None]
    tally = ballots.owners @ (named * skill[ballots.voter, None].astype(np.float32))
    return Heard(update(belief, ballots.log_chance(chances))[0], ballots, power, chances, tally)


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
            CARELESS_RATE / (1 - CARELESS_RATE) / (candidates.number - 1)
        )
        # If one voter often names a for b, a fit that pools the voters concludes that b is rare.
        # So the search starts from the classes' shares among the votes.
        sizes = class_shares(ballots.label, candidates.number)
        ratio = (sizes / shares(candidates.totals(belief) + 0.5)) ** several[voted].mean()
        belief = shares(belief * candidates.spread(ratio.astype(np.float32)))
        posterior = np.where(several, given(careless)[0], given(self.common)[0])
        by_rate = by_pair = SHRINKAGES[0]
        for step in range(STEPS):
            counts = self._count(posterior)
            if step in (0, STEPS // 2):
                by_rate = min(SHRINKAGES, key=lambda votes: misfit(counts, votes, by_pair))
                by_pair = min(SHRINKAGES, key=lambda votes: misfit(counts, by_rate, votes))
            # The classes' shares are refitted in each step, for the same reason.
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
