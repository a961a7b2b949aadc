"""How far the reviews have come, what they prove, and which labels to review next."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints, Mask
from labelkin.data.encoded import NONE, Labels
from labelkin.detect.detection import Detection
from labelkin.findings import rates
from labelkin.findings.ranking import Findings
from labelkin.sampling import draws
from labelkin.sampling.certificate import Certificate, Gate, allowance, gate, history
from labelkin.sampling.draws import LOST, Draw, Sample
from labelkin.sampling.means import Means, error_rate
from labelkin.sampling.planning import Outlook, Plan, Planner, outlook
from labelkin.wording import count, percent

SPOT_CHECKS = 100  # they give the rate to within 8 points at worst, and 5 at a rate of 10%
MOST_SUSPECTS = 200  # about an hour's work
WORTH_A_REVIEW = 0.1  # the chance of being wrong
# A suspect's score is lowered by this much times the log of the number of labels with the same
# confusion that are reviewed before it, so that a sheet covers many kinds of mistake.
VARIETY = 0.03
LOOK_AHEAD = 100  # reviews
FORECAST_POINTS = 20
ROUND_TARGETS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)


@dataclass(frozen=True)
class NextStep:
    """The one thing to do next. `reviews` have been made so far, and `found` that many errors.

    Attributes:
        action: A "spot check", a "review" of suspects, to "label" more items, or to "stop".
        batch: How many items the next sheet holds; after a stop, how many were looked ahead.
        expected: The errors expected among them, if that can be known.
        forecast: Numbers of further reviews, each with the errors that it should find.
    """

    action: Literal["spot check", "review", "label", "stop"]
    text: str
    reviews: int
    found: int
    batch: int
    expected: int | None
    forecast: list[tuple[int, int]]


@dataclass(frozen=True)
class NextSheet:
    """The `items` of a sheet, in order. Those marked `random` are the items of the `draw`."""

    items: Ints
    random: Mask
    draw: Draw


@dataclass(frozen=True)
class Progress:
    """The state of the reviews, with a row for each thing that a reviewer rules on.

    Attributes:
        fingerprint: Returns a digest of the labels. It seeds each draw, so that other labels get
            other spot checks.
        noun: What messages call one of those things.
        target: The share of wrong labels that the cleaned table may have.
        limit: A gate on the share of wrong labels as they were given.
        suggested: The labels that the cleaned table replaces without a review.
    """

    labels: Labels
    detection: Detection
    findings: Findings
    sample: Sample
    seed: int
    fingerprint: Callable[[], str]
    noun: str = "label"
    target: float | None = None
    limit: float | None = None
    suggested: Mask | None = None

    @cached_property
    def cleaned(self) -> Sample:
        """The sample, with the applied suggestions marked as labels that no spot check covers."""
        changed = self.sample.unproven | (False if self.suggested is None else self.suggested)
        return replace(self.sample, changed=changed, size=int((self.labels.standing != NONE).sum()))

    @cached_property
    def _rate(self) -> Means:
        return error_rate(self.sample, rates.held_out_scores(self.labels, self.detection))

    @cached_property
    def _outlook(self) -> Outlook:
        return outlook(self.sample, self.findings.score, self._rate)

    @cached_property
    def _planner(self) -> Planner:
        order = self.suspects[self.sample.open[self.suspects]]
        return Planner(self.cleaned, self._outlook, order)

    @cached_property
    def _plan(self) -> Plan | None:
        return None if self.target is None else self._planner.plan(self.target)

    @cached_property
    def certificate(self) -> Certificate | None:
        """The bound on the wrong labels that are left, with its history and forecast."""
        if self.target is None or self._plan is None:
            return None
        planner, left = self._planner, self._plan.reviews_left
        reviews = int((self.labels.reviewed & (self.labels.given != NONE)).sum())
        high = planner.most_left / max(self.cleaned.cleaned_size, 1)
        further = left * np.arange(1, 4) // 4 if left else np.zeros(0, int)
        reached = planner.reach(self.target, further, left) if left else np.zeros(0)
        forecast = [*zip((reviews + further).tolist(), reached.tolist(), strict=True)]
        forecast += [(reviews + left, self.target)] * bool(left)
        past = [*history(self.sample, self.labels.reviewed), (reviews, high)]
        return Certificate(self.target, self._is_met(), high, reviews, left, past, forecast)

    @property
    def most_wrong(self) -> int:
        """The certificate's bound, as a number of wrong labels before any cleaning."""
        return self._planner.wealth.most + int(self.sample.unproven.sum())

    @cached_property
    def gate(self) -> Gate | None:
        """Whether the labels as given are shown to be under or over the `limit`."""
        if self.limit is None:
            return None
        pointed_at = self.findings.score[self.sample.labelled].mean()
        expected = self._rate.mean[0] if rates.is_measured(self.sample) else pointed_at
        return gate(self.sample, self.limit, float(expected))

    @cached_property
    def suspects(self) -> Ints:
        """The open labels, in the order in which to review them.

        Those worth a review come first. A verdict teaches the model about its pair of label and
        likeliest other class, so each one makes the next of that pair worth a little less.
        """
        labels, candidates = self.labels, self.detection.candidates
        ranked = self.findings.order[labels.unverified[self.findings.order]]
        worth = self.findings.score[ranked]
        if self.detection.chances is not None:
            first, second = candidates[:, :2].T.astype(int)
            rival = np.where(first == labels.given, second, first)
            queue = np.append(np.flatnonzero(labels.reviewed), ranked)
            kinds = pd.Series((labels.given * (candidates.max() + 1.0) + rival)[queue])
            before = kinds.groupby(kinds).cumcount().to_numpy()[len(queue) - len(ranked) :]
            worth = worth - VARIETY * np.log1p(before)
        # The certificate counts a label that no spot check covers as wrong, so those come first.
        ahead = self.worthy if self.target is None else self.cleaned.unproven
        return ranked[np.lexsort((-worth, ~ahead[ranked]))]

    @cached_property
    def worthy(self) -> Mask:
        """The flagged labels; and once spot checks have corrected the scores, any that may pay."""
        likely = rates.is_measured(self.sample) and self._outlook.chances >= WORTH_A_REVIEW
        return np.asarray(self.labels.unverified & (self.findings.flagged | likely))

    def next_reviews(
        self, suspects: int | None = None, spot_checks: int | None = None, free: Mask | None = None
    ) -> NextSheet:
        """The next sheet. Spot checks that were passed over come first, to be asked again.

        Args:
            suspects: How many. By default what the target needs, or else those worth a review.
            spot_checks: How many there should be in all, with those already made. By default 100.
                A target or a gate gets at least what it needs.
            free: The labels that may be suspects. Spot checks are drawn from all.
        """
        plan = self._sheet()
        if spot_checks is not None:
            due = max(spot_checks - self.sample.spot_checks, 0)
            if due > plan.spot_checks or (self.target is None and self.limit is None):
                plan = Plan(plan.suspects, due)
        state = f"{self.seed} {plan.spot_checks} {plan.horizon} {self.fingerprint()}".encode()
        salt = hashlib.sha256(state + np.packbits(self.sample.open).tobytes()).digest()
        rng = np.random.default_rng(int.from_bytes(salt, "big"))
        draw = draws.draw(self.sample, plan.spot_checks, rng, plan.weights, plan.horizon)

        top = self.suspects if free is None else self.suspects[free[self.suspects]]
        again = self.sample.passed_over
        again = again[(again != LOST) & (not self._is_met())]
        top = pd.unique(np.append(again, top[: plan.suspects if suspects is None else suspects]))
        top = top[~np.isin(top, draw.items)]
        # The spot checks are spread evenly, so that a review that stops early still has some.
        drawn = len(draw.items)
        places = [np.arange(len(top)) / max(len(top), 1), (np.arange(drawn) + 1) / max(drawn, 1)]
        order = np.argsort(np.concatenate(places), kind="stable")
        return NextSheet(np.concatenate([top, draw.items])[order], order >= len(top), draw)

    def _is_met(self) -> bool:
        if self.target is None:
            return False
        return self._planner.most_left <= allowance(self.target, self.cleaned.cleaned_size)

    def _sheet(self) -> Plan:
        """Plan the next sheet: for the target, else for an open gate, else to measure the rate."""
        if self._plan is not None and self._plan.reviews_left:
            return self._plan
        made, left = self.sample.spot_checks, int(self.sample.open.sum())
        worthy = 0 if self._is_met() else min(int(self.worthy.sum()), MOST_SUSPECTS)
        if self.gate is not None and self.gate.outcome == "unknown":
            return Plan(0 if made else worthy, self.gate.spot_checks)
        return Plan(worthy, 0 if self._is_met() else min(max(SPOT_CHECKS - made, 0), left))

    @cached_property
    def next_step(self) -> NextStep:
        """Spot checks if any are due, else reviews while they pay, else more labels, else stop."""
        labels, plan, noun = self.labels, self._sheet(), self.noun
        made = int(labels.reviewed.sum()), int(labels.overruled.sum())
        known = rates.is_measured(self.sample)
        ahead = (self._outlook.chances if known else self.findings.score)[self.suspects].cumsum()
        forecast = self._forecast(ahead, plan.suspects) if known and len(ahead) else []
        passed_over = 0 if self._is_met() else int((self.sample.passed_over != LOST).sum())
        suspects = max(plan.suspects, passed_over)

        if plan.spot_checks:
            others = count(suspects, f"other {noun}" if passed_over else "top suspect")
            more = f", and review {others} with them" * bool(suspects)
            if self._plan is not None and self._plan.reviews_left:
                why = "to bound the errors that are left"
            elif self.gate is not None and self.gate.outcome == "unknown":
                why = "to settle the gate"
            else:
                why = "to measure the error rate"
            text = f"Check {count(plan.spot_checks, noun)} at random {why}{more}."
            return NextStep("spot check", text, *made, plan.spot_checks + suspects, None, forecast)

        looked = min(LOOK_AHEAD, len(ahead))
        few = round(ahead[looked - 1]) if known and looked else None
        # A few sure suspects are worth their minutes, however poor the rest of a hundred would be.
        pays = (self.findings.flagged & labels.unverified).any() or (
            (few or 0) >= WORTH_A_REVIEW * LOOK_AHEAD
        )
        if suspects and (pays or passed_over or self.target is not None):
            expected = round(ahead[suspects - 1]) if known else None
            text = f"Review {count(suspects, noun)}."
            if expected is not None:
                text = f"Review {count(suspects, noun)}, which should hold about "
                text += f"{count(expected, 'error')}."
            return NextStep("review", text, *made, suspects, expected, forecast)

        if 2 * (unlabelled := int((labels.ruling == NONE).sum())) > len(labels.given):
            text = f"Label more items: {unlabelled:,} of {len(labels.given):,} have no label."
            return NextStep("label", text, *made, 0, None, forecast)
        if self._is_met():
            why = f"the target of {100 * (self.target or 0):g}% is met"
        elif not looked:
            why = f"every {noun} has been ruled on"
        else:
            high = self._rate.high[0] - self.sample.found / self.sample.labelled.sum()
            why = f"up to {percent(high)} of the {noun}s may still be wrong, but "
            why += f"{count(looked, 'more review')} would find about {count(few or 0, 'error')}"
        return NextStep("stop", f"Stop: {why}.", *made, looked, few, forecast)

    def _forecast(self, ahead: Floats, batch: int) -> list[tuple[int, int]]:
        reach = min(len(ahead), max(3 * batch, 2 * LOOK_AHEAD))
        points = np.linspace(0, reach, FORECAST_POINTS + 1)[1:].round().clip(1)
        return [(int(point), round(ahead[int(point) - 1])) for point in np.unique(points)]


def round_target(high: float) -> float:
    """A target to propose for labels of which up to the share `high` may be wrong."""
    return next((target for target in ROUND_TARGETS if target >= high), ROUND_TARGETS[-1])
