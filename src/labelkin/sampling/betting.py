"""Bounds on the number of wrong labels that hold however often somebody looks.

For each candidate number e, a gambler starts with a wealth of RISK and bets on every spot check
that fewer than e labels are wrong. If e are, and `found` of them are known, the outcome

    z = 1 / weight  for a wrong label, and 0 for a right one

has the mean p = (e - found) / (the pool's total weight). A stake s, chosen before the draw,
multiplies the wealth by 1 + s (p - z). That bet is fair if e labels are wrong, and loses on average
if more are. By Ville's inequality the wealth then ever reaches 1 with a chance of at most RISK, so
e is ruled out when it does. This follows Waudby-Smith and Ramdas (2020), "Confidence sequences for
sampling without replacement". The stakes decide only how soon e is ruled out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from labelkin.arrays import TINY, Floats, Ints, chunks
from labelkin.sampling.draws import Outcomes, Sample

RISK = 0.05
# The best stake depends on how far the true number of errors is below e, which is not known. So the
# wealth is split evenly between these guesses at that gap, each a share of the errors that would be
# left if e were true, and each part bets as if its guess were right. The guesses lie closer
# together where they are hard to tell apart.
GAPS = np.array([1, 0.85, 0.7, 0.55, 0.4, 0.3, 0.2, 0.12, 0.06, 0.03])
# A sheet may announce a horizon: the number of spot checks by which it means to end. This share of
# the wealth then bets on reaching 1 by that time. The rest stays with GAPS, in case that fails.
STAKED = 0.9
CANDIDATES = 2000  # numbers of errors that are tried. In a small set, that is every number
STRIDE = 50  # spot checks, after which the candidates that are ruled out cost no more time


@dataclass(frozen=True)
class Wealth:
    """How near the spot checks so far have come to ruling out each number of wrong labels.

    Attributes:
        errors: The candidate numbers, rising. Those up to the errors already found are left out.
        wealth: For each, what the next run of spot checks can stake against it. At 1 the number is
            ruled out, and the nearer to 1, the fewer spot checks that will take.
        most: The upper bound on the number of wrong labels, with those already found.
    """

    errors: Ints
    wealth: Floats
    most: int


def against_more(sample: Sample) -> Wealth:
    """Bet against every number of errors at once. Labels that were passed over count as wrong."""
    size, found = int(sample.labelled.sum()), sample.found
    most = found + int(sample.open.sum())
    # A candidate stands for all numbers up to the next. A bound's width grows as the square root
    # of the number, and so do the steps.
    errors = np.unique(np.round(np.linspace(0, size**0.5, min(2 * size + 1, CANDIDATES)) ** 2))
    errors = errors[(errors > found) & (errors <= most)].astype(int)

    reserve = np.full((len(GAPS), len(errors)), np.log(RISK / len(GAPS)))
    staked, alive, planning = np.zeros(len(errors)), np.arange(len(errors)), False
    for seen in sample.outcomes(skipped=True):
        horizon = seen.draw.horizon
        if horizon and not planning:
            staked += STAKED * _sum(reserve)
            reserve += np.log1p(-STAKED)
        planning = horizon > len(seen.wrong) if horizon else planning
        for turns in chunks(len(seen.wrong), 1, STRIDE):
            reserve[:, alive] += _growth(seen, turns, errors[alive], -GAPS)
            if horizon:
                staked[alive] = _towards_horizon(staked[alive], seen, turns, errors[alive])
            if seen.draw.ordered or turns.stop == len(seen.wrong):
                alive = alive[staked[alive] + _sum(reserve[:, alive]) < 1 - TINY]

    wealth = np.ones(len(errors))
    wealth[alive] = staked[alive] + (0 if planning else STAKED) * _sum(reserve[:, alive])
    beyond = alive[-1] + 1 if len(alive) else 0
    return Wealth(errors, wealth, int(errors[beyond]) - 1 if beyond < len(errors) else most)


def wealth_against(sample: Sample, errors: int, more: bool) -> float:
    """The wealth from betting against `errors` or `more` wrong labels, or else that many or fewer.

    It follows no plan. Labels that were passed over count against the gambler.
    """
    logs, most = np.full((len(GAPS), 1), np.log(RISK / len(GAPS))), RISK
    # Above e there is no end to the possible gaps, so those guesses reach further.
    gaps = -GAPS if more else GAPS / (1.2 - GAPS)
    for seen in sample.outcomes(skipped=more):
        logs += _growth(seen, slice(None), np.array([errors]), gaps)
        most = float(_sum(logs)[0])
        if most >= 1:
            break
    return most


def _sum(logs: Floats) -> Floats:
    sums: Floats = np.exp(np.minimum(logs, 0)).sum(axis=0)
    return sums


def _odds(seen: Outcomes, turns: slice, errors: Ints) -> tuple[Floats, Floats, Floats]:
    """Spot checks by candidates: the mean p of the outcome, its variance, and p less the outcome.

    The variance is exact for an even draw. Where a candidate is impossible, nothing is bet.
    """
    total = seen.total[turns, None]
    mean = (errors - seen.found[turns, None]) / total
    variance = mean * (seen.left[turns, None] / total - mean)
    possible = (mean > 0) & (variance > 0) & (mean < 1)
    edge = np.where(possible, mean - (seen.wrong / seen.draw.weights)[turns, None], 0)
    return np.where(possible, mean, 0.5), np.where(possible, variance, 1), edge


def _growth(seen: Outcomes, turns: slice, errors: Ints, gaps: Floats) -> Floats:
    """Guesses by candidates: the log of the factor by which Kelly's stakes multiply the wealth.

    For an even draw that factor is the likelihood ratio of the guess to the candidate, which does
    not depend on the order of the spot checks.
    """
    mean, variance, edge = _odds(seen, turns, errors)
    slope, least, most = 1 / (variance * seen.total[turns, None]), -1 / mean, 1 / (1 - mean)
    fewer = -np.sign(gaps)[:, None] * np.ceil(np.abs(gaps)[:, None] * (errors - seen.found[0]))
    stake = np.minimum(np.maximum(fewer[:, None] * slope, least), most)
    with np.errstate(divide="ignore"):
        logs: Floats = np.log(np.maximum(1 + stake * edge, 0)).sum(axis=1)
    return logs


def _towards_horizon(wealth: Floats, seen: Outcomes, turns: slice, errors: Ints) -> Floats:
    """Bet for the best chance of reaching 1 by the horizon, and stop there.

    Kelly's stakes would need about twice as many spot checks as a test of fixed size. These
    imitate that test: the wealth is the chance that it will reject, and the stake is how much the
    next outcome moves that chance, by the normal approximation.
    """
    mean, variance, edge = _odds(seen, turns, errors)
    remaining = seen.draw.horizon - np.arange(len(seen.wrong))[turns]
    # Drawing without replacement makes the later outcomes less variable.
    unseen = np.maximum(1 - (remaining - 1) / np.maximum(seen.left[turns], 1), 0.1)
    spread = np.sqrt(2 * np.pi * variance * (remaining * unseen)[:, None])
    for turn, left in enumerate(remaining):
        now, p = np.minimum(wealth + TINY, 1), mean[turn]
        stake = np.exp(-(ndtri(now) ** 2) / 2) / (now * spread[turn])
        # Near the end the approximation fails. A run of right labels must still get there.
        steady, all_in = (now ** (-1 / left) - 1) / p, 1 / (1 - p)
        stake = np.maximum(stake, np.where(steady <= all_in, steady, 0))
        stake = np.minimum(stake, np.minimum(all_in, (1 / now - 1) / p))
        wealth = wealth * np.maximum(1 + stake * edge[turn], 0)
    return wealth
