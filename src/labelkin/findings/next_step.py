"""The one thing to do next, and what further reviews should find."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from labelkin.data.encoded import Labels
from labelkin.detect.detection import Detection
from labelkin.findings import selection
from labelkin.findings.ranking import Findings
from labelkin.findings.rates import has_spot_check
from labelkin.wording import count

LOOK_AHEAD = 100  # reviews
FORECAST_POINTS = 20


@dataclass(frozen=True)
class NextStep:
    """`reviews` have been made, and `found` that many errors.

    Attributes:
        action: A "spot check", a "review" of suspects, or to "stop".
        batch: How many items the next sheet holds; after a stop, how many were looked ahead.
        expected: The errors expected among them, if that can be known.
        forecast: Numbers of further reviews, each with the errors that it should find.
    """

    action: Literal["spot check", "review", "stop"]
    text: str
    reviews: int
    found: int
    batch: int
    expected: int | None
    forecast: list[tuple[int, int]]


def next_step(labels: Labels, detection: Detection, findings: Findings, seed: int) -> NextStep:
    made = int(labels.reviewed.sum()), int(labels.overruled.sum())
    items, random = selection.next_round(labels, detection, findings, seed)
    open_ = labels.unverified[items]
    items, random = items[open_], random[open_]
    if not labels.unverified.any():
        return NextStep("stop", "Stop: every label has been ruled on.", *made, 0, 0, [])
    if random.any() and not has_spot_check(labels):
        more = f", and review the {count(int((~random).sum()), 'top suspect')} with them"
        text = f"Check {count(int(random.sum()), 'label')} at random{more * (not random.all())}: "
        why = "is unknown" if detection.weak or detection.least is None else "is only a lower bound"
        return NextStep("spot check", f"{text}the error rate {why}.", *made, len(items), None, [])
    if detection.least is None:
        if not len(items):
            return NextStep("stop", "Stop: no flagged label is left.", *made, 0, None, [])
        return NextStep(
            "review", f"Review {count(len(items), 'label')}.", *made, len(items), None, []
        )

    ahead = findings.score[selection.suspects(labels, detection, findings)].cumsum()
    reach = min(len(ahead), max(3 * len(items), 2 * LOOK_AHEAD))
    points = np.unique(np.linspace(0, reach, FORECAST_POINTS + 1)[1:].round().clip(1)).astype(int)
    forecast = list(
        zip(points.tolist(), ahead[points - 1].round().astype(int).tolist(), strict=True)
    )
    looked = min(LOOK_AHEAD, len(ahead))
    # A few sure suspects are worth their minutes, however poor the rest of a hundred would be.
    expected = findings.score[items].sum()
    if (
        ahead[looked - 1] < selection.WORTH_A_REVIEW * looked
        and not (findings.flagged & labels.unverified).any()
    ):
        few = round(ahead[looked - 1])
        text = f"Stop: the next {count(looked, 'review')} would find about {count(few, 'error')}."
        return NextStep("stop", text, *made, looked, few, forecast)
    errors = round(expected)
    text = f"Review {count(len(items), 'label')}, where about {count(errors, 'error')} "
    text += "is expected." if errors == 1 else "are expected."
    return NextStep("review", text, *made, len(items), errors, forecast)
