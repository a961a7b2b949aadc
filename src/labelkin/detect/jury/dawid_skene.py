"""Each voter's own noise matrix, so that a careless one counts for less (Dawid and Skene, 1979).

    T_v(z, y) = (n_v(z, y) + m C_v(z, y)) / (n_v(z) + m)

n_v counts the voter's votes by their posterior, and C_v is the common matrix at the voter's own
rate of mistakes, itself shrunk by r imaginary votes. A vote is left out of its own counts, so the
likelihood is a held-out one, and can choose m and r: voters who do not differ share one matrix.
"""

from typing import NamedTuple

import numpy as np

from labelkin.arrays import Floats, Ints, entries, one_hot, shares, softmax
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.noise_matrix import NoiseMatrix
from labelkin.detect.jury.observed import Observed
from labelkin.detect.jury.stacking import update

STEPS = 10  # of EM; the posterior hardly moves after them
SHRINKAGES = (1e6, 100.0, 10.0, 3.0)  # imaginary votes, from which m and r are chosen


def posterior(
    observed: Observed, log_belief: Floats, noise: NoiseMatrix, candidates: Candidates
) -> Floats:
    """Items by candidates, given the votes and who cast them, but not the verdicts."""
    said = observed.log_likelihood(noise, candidates)
    if len(np.unique(observed.voter)) < 2:
        return softmax(log_belief + said)
    belief, clamp = softmax(log_belief), observed.clamp(candidates)
    voters = _Voters(observed, noise, candidates)
    voted = candidates[voters.voted]

    def misfit(counts: _Counts, by_rate: float, by_pair: float) -> float:
        return update(belief, voters.said(counts, by_rate, by_pair) + clamp)[1]

    by_rate = by_pair = SHRINKAGES[0]
    # Where an item has several votes, start from their shares: the pooled fit is misled by habits.
    several = np.bincount(observed.item, minlength=len(belief))[:, None] > 1
    chances = np.where(
        several, shares(observed.owners @ voters.agrees + 1e-9), update(belief, said + clamp)[0]
    )
    for step in range(STEPS):
        counts = voters.count(chances)
        if step in (0, STEPS // 2):
            by_rate = min(SHRINKAGES, key=lambda votes: misfit(counts, votes, by_pair))
            by_pair = min(SHRINKAGES, key=lambda votes: misfit(counts, by_rate, votes))
        said = voters.said(counts, by_rate, by_pair)
        # One voter's habit can pass for a class being rare, so the shares are refitted too.
        found, expected = (voted.totals(one[voters.voted]) + 1 for one in (chances, belief))
        belief = shares(belief * candidates.spread(found / expected).astype(np.float32))
        chances = update(belief, said + clamp)[0]
    return update(belief, said)[0]


class _Counts(NamedTuple):
    """For each vote, the expected counts among its voter's other votes."""

    mistakes: Floats
    items: Floats  # of each candidate class
    same: Floats  # of those, the ones that got this answer
    usual: float  # the rate of mistakes over all voters


class _Voters:
    def __init__(self, observed: Observed, noise: NoiseMatrix, candidates: Candidates) -> None:
        self.observed, self.candidates = observed, candidates
        self.voted = np.unique(observed.item)
        self.classes = candidates.classes[observed.item]
        self.agrees = self.classes == observed.label[:, None]
        self.common = noise.of_labels(observed.label, candidates[observed.item])
        self.right = noise.right.astype(np.float32)[self.classes]
        self.others = np.bincount(observed.voter)[observed.voter] - 1
        answers = observed.voter * candidates.number + observed.label
        self.answer = np.unique(answers, return_inverse=True)[1]

    def count(self, posterior: Floats) -> _Counts:
        voter, own = self.observed.voter, posterior[self.observed.item]
        wrong = (own * ~self.agrees).sum(axis=1)
        chances = self.candidates.matrix(posterior)[self.observed.item]

        def among_others(group: Ints) -> Floats:
            sums = one_hot(group, group.max() + 1).T.tocsr() @ chances
            found = entries(sums, group[:, None], self.classes)
            return np.asarray(np.maximum(found - own, 0))

        mistakes = np.bincount(voter, wrong)[voter] - wrong
        usual = float(np.clip(wrong.mean(), 1e-6, 1 - 1e-6))
        return _Counts(mistakes, among_others(voter), among_others(self.answer), usual)

    def said(self, counts: _Counts, by_rate: float, by_pair: float) -> Floats:
        mistakes, items, same, usual = counts
        odds = (mistakes + by_rate * usual) / (self.others - mistakes + by_rate * (1 - usual))
        careless = (odds * (1 - usual) / usual).astype(np.float32)[:, None]
        scaled = np.where(self.agrees, self.common, careless * self.common)
        scaled /= self.right + careless * (1 - self.right)
        chances = (same + by_pair * scaled) / (items + by_pair)
        return np.asarray(self.observed.owners @ np.log(chances + 1e-30))
