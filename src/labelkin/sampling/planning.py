"""Choose the next reviews, so that a target is shown to be met after as few as possible.

Suspects mend the most errors a review, and spot checks prove how many are left. A spot check proves
most once the suspects are gone, so the usual course is: a few spot checks to learn the rate, then
suspects, then the spot checks that give the bound, then suspects until the bound meets the target.
A plan that misjudges the labels costs reviews. It cannot make the certificate false.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from labelkin.arrays import TINY, Floats, Ints, shift_odds
from labelkin.sampling.betting import against_more
from labelkin.sampling.certificate import allowance, most_left
from labelkin.sampling.draws import Sample
from labelkin.sampling.means import Means, Z

FIRST_SHEET = 50  # spot checks, and as many suspects: they tell the rate to within a third or so
FIRST_HORIZON = 6  # times those spot checks at least, since later ones prove more
LIKELY = 0.1  # a suspect that is worth a place on the first sheet, whatever the plan
SMALLEST_SHEET = 10
USUAL_SHEETS = 8
HASTE = 0.03  # of the reviews made: how much the smallest sheet grows with each one past the usual
FEWEST_PLANNED = 40  # fewer, or under half of those made, move a bound by luck alone
MINOR = 0.08  # of all the reviews. Fewer suspects than this are not worth a sheet of their own
GROWTH = 1.5  # a sheet of suspects may be this many times the reviews that the scores learnt from
PART = 0.4  # of a long run of suspects or spot checks, after which it pays to plan again
LONG_RUN = 150  # spot checks that are worth two sheets
DOUBT = 0.3  # of the scores' own estimate of the errors left, as a share of it
# A label of the average chance weighs this much more than a sure one. Errors that hide among the
# sure labels then cost up to 1.6 times the spot checks, which is why the weights are no steeper.
LEANING = 0.6
HEAVIEST = 12
SAVING = 1.2
SURPRISES = ndtri((np.arange(9) + 0.5) / 9)  # equally likely outcomes, in standard deviations


@dataclass(frozen=True)
class Plan:
    """The next sheet: so many of the top `suspects`, and `spot_checks` to be drawn.

    `horizon` and `weights` go to the draw. About `reviews_left` are needed in all, with this sheet.
    """

    suspects: int = 0
    spot_checks: int = 0
    reviews_left: int = 0
    horizon: int = 0
    weights: Floats | None = None


@dataclass(frozen=True)
class Outlook:
    """The best guess at the errors left: each label's chance, their sum, and its variance."""

    chances: Floats
    errors: float
    variance: float


def outlook(sample: Sample, scores: Floats, rate: Means) -> Outlook:
    """Shift the odds of the open labels' `scores` until they agree with the spot checks.

    `rate` is what those say of the labels as given. It and the scores' sum each give a guess at the
    errors left, and the two are weighed by their precision.
    """
    own, size = scores[sample.open], sample.labelled.sum()
    modelled = max(float(own.sum()), 0.1)
    errors, variance = modelled, (DOUBT * modelled) ** 2
    if sample.spot_checks:
        seen = rate.mean[0] * size - sample.found
        noise = ((rate.high[0] - rate.low[0]) * size / (2 * Z)) ** 2
        variance = (DOUBT * max(modelled, rate.high[0] * size - sample.found)) ** 2
        trust = variance / (variance + noise)
        errors, variance = modelled + trust * (seen - modelled), trust * noise
    errors = max(min(errors, 0.9 * len(own)), 0.01)

    chances = np.zeros(len(scores))
    chances[sample.open] = shift_odds(own.clip(1e-3, 1 - 1e-3), errors)
    return Outlook(chances, float(errors), float(variance))


class Planner:
    """What further reviews should achieve.

    Args:
        sample: The reviews and the draws so far.
        outlook: The best guess at where the errors are.
        order: The open labels, in the order in which they would be reviewed as suspects.
    """

    def __init__(self, sample: Sample, outlook: Outlook, order: Ints) -> None:
        self.sample, self.outlook, self.order, self.left = sample, outlook, order, len(order)
        self.chances, self.wealth = outlook.chances[order], against_more(sample)
        self.most_left = most_left(sample, self.wealth.most)

    @cached_property
    def _mended(self) -> Floats:
        """The errors that the first 0, 1, 2, ... suspects should hold."""
        return np.append(0, self.chances.cumsum())

    def plan(self, target: float) -> Plan:
        """The next sheet. It is empty if the target is met."""
        allowed = allowance(target, self.sample.cleaned_size)
        excess, unproven = self.most_left - allowed, int(self.sample.unproven.sum())
        if excess <= 0:
            return Plan()
        # Each review of an unproven label takes a whole error off the bound, so those come first.
        if excess <= unproven:
            return Plan(excess, reviews_left=excess)
        sheet = self._sheet(allowed)
        # Forecasts that keep falling short must not lead to one small sheet after another.
        late = max(self.sample.next_round - USUAL_SHEETS, 0) * HASTE
        least = min(int(late * (self.sample.labelled.sum() - self.left)), self.left - allowed)
        suspects = max(sheet.suspects, unproven, 0 if sheet.spot_checks else least)
        reviews = max(sheet.reviews_left + unproven, 0 if sheet.spot_checks else least)
        return Plan(suspects, sheet.spot_checks, reviews, sheet.horizon, sheet.weights)

    def reach(self, target: float, reviews: Ints, whole: int) -> Floats:
        """The share of wrong labels that each number of further reviews should prove.

        `whole` reviews are expected to prove the target itself.
        """
        size, unproven = self.sample.cleaned_size, int(self.sample.unproven.sum())
        start, end = allowance(target, size), self.most_left - unproven
        bounds = np.unique(np.geomspace(start + 1, max(start, end) + 1, 12).round() - 1).astype(int)
        costs = [unproven + self._cost(bound) for bound in bounds]
        rising = np.maximum.accumulate([0, *costs[::-1]]) * whole / max(*costs, 1)
        return np.asarray(np.interp(reviews, rising, [self.most_left, *bounds[::-1]]) / size)

    def _cost(self, allowed: int) -> float:
        if self.most_left - self.sample.unproven.sum() <= allowed:
            return 0
        return min(self._by_mending(allowed), self._by_checking(allowed)[0])

    def _sheet(self, allowed: int) -> Plan:
        """Choose between reviewing suspects and drawing spot checks, to leave `allowed` errors.

        There are two ways to finish. Mending reviews suspects until so many errors are found that
        today's bound, less those, meets the target. Checking reviews fewer suspects, and then draws
        spot checks that lower the bound. The cheaper way is taken, and a long run is cut into
        several sheets, so that the later ones are planned with the verdicts of the earlier.
        """
        done = int((self.sample.labelled & ~self.sample.open).sum())
        mending, (cost, suspects, checks) = self._by_mending(allowed), self._by_checking(allowed)
        # Mending needs one sheet fewer. But it has to find a set number of errors, which takes far
        # longer if fewer are left than it seems, so its cost is reckoned on a low guess at them.
        errors, variance = self.outlook.errors, self.outlook.variance
        doubted = self._by_mending(allowed, errors / float(_fewer(errors, variance)))
        if doubted <= cost + SMALLEST_SHEET + MINOR / 4 * done:
            enough = max(self._by_mending(allowed, margin=0.5), SMALLEST_SHEET)
            return Plan(min(enough, self.left - allowed), reviews_left=mending)
        reviews = math.ceil(cost)
        if not self.sample.spot_checks:
            first, likely = min(FIRST_SHEET, self.left), int((self.chances >= LIKELY).sum())
            suspects = min(first, max(suspects, likely))
            horizon = max(2 * checks, FIRST_HORIZON * first)
            return Plan(suspects, first, max(reviews, suspects + first), horizon)

        # Some of the planned suspects can wait until the spot checks show whether they are needed.
        # Errors left among them make the spot checks less precise, so they may hold at most a third
        # of the errors that the draw will meet. The first `sure` suspects are reviewed in any case.
        mended, rest = self._mended[suspects], errors - self._mended[suspects]
        waiting = min(0.5 * variance**0.5, rest / 2)
        sure = int(np.searchsorted(self._mended, mended - waiting))
        longest, minor = max(GROWTH * done, PART * suspects), MINOR * (done + cost)
        if sure > max(minor, 2 * SMALLEST_SHEET) or (sure and mended > rest):
            return Plan(int(max(min(sure, longest), SMALLEST_SHEET)), 0, reviews)
        if not suspects and done <= 2 * FIRST_SHEET and errors < allowed / 2:
            # The set looks good as it is. A few more spot checks make it likely to end here.
            checks = min(math.ceil(1.4 * checks), self.left)
            return Plan(0, checks, checks, checks)
        if checks > LONG_RUN and self.sample.spot_checks < PART * checks:
            return Plan(0, int(PART * checks), reviews, checks, self._weights(checks))
        if suspects > max(minor, 2 * SMALLEST_SHEET):
            return Plan(int(min(suspects, longest)), 0, reviews)
        return Plan(0, checks, reviews, checks, self._weights(checks))

    def _weights(self, checks: int) -> Floats | None:
        """Lean the draw towards likely errors, so that it also mends, and varies less.

        That pays only if it saves the variance of a few errors.
        """
        weights = (1 + LEANING * self.outlook.chances / self.chances.mean()).clip(max=HEAVIEST)
        own = weights[self.order]
        saved = self.chances.mean() - own.mean() * (self.chances / own).mean()
        return np.maximum(weights / own.min(), 1).round(1) if checks * saved > SAVING else None

    def _by_mending(self, allowed: int, factor: float = 1, margin: float = 0) -> int:
        """The suspects that should hold `factor` times the errors by which the bound is too high.

        `margin` is how many standard deviations to spare.
        """
        short = factor * (self.wealth.most - self.sample.found - allowed)
        enough = np.searchsorted(self._mended, short + margin * short**0.5)
        return min(int(enough), self.left - allowed)

    def _by_checking(self, allowed: int) -> tuple[float, int, int]:
        """The least expected cost of some suspects and then some spot checks, with their numbers.

        The cost includes what it takes to finish after each likely outcome of the spot checks.
        """
        errors, variance = self.outlook.errors, self.outlook.variance
        # The numbers of suspects to try are spread evenly, both by count and by what they mend.
        marks = np.searchsorted(self._mended, np.linspace(0, max(errors - allowed / 5, 0), 12))
        tried = np.append(marks, np.linspace(0, marks[-1], 12).astype(int))
        fewest = max(FEWEST_PLANNED, self.sample.spot_checks / 2)
        counts = np.geomspace(fewest, fewest + self.left * (0.15 + 40 / (allowed + 1)), 20)
        grid = np.meshgrid(np.unique(tried.clip(max=self.left - allowed)), counts.astype(int))
        suspects, checks = (values.reshape(-1, 1) for values in grid)
        left = np.maximum(self.left - suspects, 1)
        checks = np.minimum(checks, left)
        mended, unseen = self._mended[suspects], 1 - checks / left + TINY
        rest = np.maximum(errors - mended, 0.01)

        # The spot checks give an estimate of the rest, and each estimate leads to a bound.
        scale = left**2 / checks * unseen
        noise, doubt = scale * rest / left * np.abs(1 - rest / left), variance * rest / errors
        surprise = SURPRISES * np.sqrt(noise + doubt)
        estimate = (rest + surprise).clip(0, left)
        truth = (rest + surprise * doubt / (noise + doubt)).clip(rest / 4, left)
        bound = self._bounds(mended, estimate, left, scale)
        short = bound - mended - estimate * (1 - unseen) - allowed

        # A bound that falls short is brought down by more suspects, or by a new run of spot
        # checks, which has only the reserve to stake and so needs about 2.5 deviations.
        goal = mended + short / unseen * rest / _fewer(truth, noise * doubt / (noise + doubt))
        mend = (
            np.where(goal > errors, left, np.searchsorted(self._mended, goal) - suspects) * unseen
        )
        again = 2.5**2 * left * unseen * allowed / np.maximum(allowed - truth * unseen, TINY) ** 2
        further = np.minimum(
            np.minimum(mend, np.where(allowed, again, left)), left - checks - allowed
        )
        costs = (suspects + checks)[:, 0] + (further.clip(0) * (short > 0)).mean(axis=1)
        best = costs.argmin()
        return float(costs[best]), int(suspects[best, 0]), int(checks[best, 0])

    def _bounds(self, mended: Floats, estimate: Floats, left: Ints, scale: Floats) -> Floats:
        """The bound on today's errors that each estimate would give, by the normal approximation.

        A number is ruled out if the estimate lies z deviations below it, where the tail beyond z is
        the wealth that can be staked against that number. Counts are whole, which costs half a one.
        """
        wealth = self.wealth
        last = min(int(np.searchsorted(wealth.errors, wealth.most + 1)), len(wealth.errors) - 1)
        if last < 0:
            return np.full_like(estimate, self.left)
        some = np.unique(np.linspace(0, last, 150).astype(int))
        errors = wealth.errors[some] - self.sample.found
        z = -ndtri(wealth.wealth[some].clip(TINY, 1 - TINY))
        share = ((errors - mended) / left).clip(0, 1)
        needed = errors - z * np.sqrt(scale * share * (1 - share)) - scale / left / 2
        needed = np.minimum.accumulate(needed[:, ::-1], axis=1)[:, ::-1]
        rows = zip(mended + estimate, needed, strict=True)
        return np.array([np.interp(seen, row, errors) for seen, row in rows])


def _fewer(errors: Floats | float, variance: Floats | float) -> Floats:
    """A cautious guess at a number of errors: half a standard deviation less, and still above 0."""
    return np.asarray(errors / (1 + 0.5 * np.sqrt(variance) / errors))
