"""What one fit has to say to Label Studio, worked out in advance so that no call waits for it."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from labelkin.campaign import questions
from labelkin.campaign.state import State
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.data.encoded import NONE
from labelkin.web.studio.control import Control
from labelkin.web.studio.ledger import Said

RANKED = 100  # as many as `ask` chooses by default


@dataclass(frozen=True)
class Doubt:
    suggested: str
    reason: str
    score: float


@dataclass(frozen=True)
class Forecast:
    """By task. It is empty while the jury has too little to go on.

    `guesses` are a choice and a score. Label Studio serves the lowest score first, so the tasks
    that the strategy `wants` score under a half, in its order, and the rest score more the surer
    the jury is of them.
    """

    event: int = 0
    guesses: dict[int, tuple[str, float]] = field(default_factory=dict)
    wants: list[int] = field(default_factory=list)
    doubts: dict[int, Doubt] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        state: State,
        control: Control,
        items: dict[int, str],
        answers: list[Said],
        done: Collection[int],
    ) -> "Forecast":
        """`items` has each task's item. Label Studio no longer serves the tasks that are `done`."""
        verdict = state.campaign.verdict
        if verdict is None or verdict.chances is None:
            return cls(state.event)
        found = state.items.index.get_indexer(pd.Index(list(items.values()), dtype=object))
        places = {task: int(at) for task, at in zip(items, found, strict=True) if at != NONE}
        choices = {name: choice for choice, name in control.classes(state.classes).items()}

        offered = np.array([name in choices for name in state.classes])[verdict.candidates]
        chances = np.where(offered, verdict.chances, -1)
        best = np.take_along_axis(verdict.candidates, chances.argmax(axis=1)[:, None], 1)[:, 0]
        sureness = chances.max(axis=1)
        scores = (1 + sureness.astype(float)) / 2

        waiting = {at: task for task, at in places.items() if task not in done}
        among = np.isin(np.arange(len(scores)), list(waiting))
        chosen = questions.choose(state, None, among & (sureness >= 0), RANKED)
        scores[chosen] = np.arange(len(chosen)) / (2 * RANKED)
        guesses = {
            task: (choices[state.classes[best[at]]], round(float(scores[at]), 4))
            for task, at in places.items()
            if sureness[at] >= 0
        }
        wants = [waiting[at] for at in chosen]
        return cls(state.event, guesses, wants, _doubts(state, places, answers))


def _doubts(state: State, places: dict[int, int], answers: list[Said]) -> dict[int, Doubt]:
    """The tasks with an annotation that the project does not believe, the most doubted first."""
    audit = state.audit
    assert audit is not None
    labels, findings = audit.data.labels, audit.findings
    names = np.array([*state.classes, ""], object)
    # As in `export`, a flagged label that is still the likeliest class is in no doubt.
    likeliest = audit.detection.candidates[:, 0]
    believed = names[np.where(findings.flagged & labels.unverified, likeliest, labels.standing)]
    shown = [one for one in answers if one.label is not None and one.task in places]
    doubted = {one.task: one for one in shown if one.label != believed[places[one.task]]}
    items = np.array([places[task] for task in doubted], int)
    doubts = {}
    for answer, item, reason in zip(doubted.values(), items, audit.reasons(items), strict=True):
        score = findings.score[item]
        if not reason or answer.label != names[labels.given[item]]:  # another answer replaced it
            reason, score = "another answer about this item differs", findings.confidence[item]
        doubts[answer.task] = Doubt(
            believed[item] or NO_CLASS_FITS,
            f"{answer.author or 'Someone'} chose {answer.label or NO_CLASS_FITS}; {reason}",
            round(float(np.nan_to_num(score, nan=1)), 2),
        )
    return dict(sorted(doubts.items(), key=lambda pair: -pair[1].score))
