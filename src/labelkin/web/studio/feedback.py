"""What a project tells Label Studio: predictions, the order of the tasks, and its doubts.

Label Studio asks a backend only about a task that it has already chosen. It chooses among the tasks
with a stored prediction of the project's model version, and takes the lowest score. So labelkin
stores empty predictions whose only purpose is their score. Here they are called tickets.

Every waiting task gets a ticket. If only the next few had one, then once those were all on other
people's screens, as when the backend is down, an annotator would be told that no tasks are left.

In a project with several members, which only the paid editions have, Label Studio ignores the
scores and draws at random among the tasks with a ticket. There only the next few can have one.

The free edition has no comments and no review queue, so a doubt is written into its task's data,
and shown in a tab of the Data Manager.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np

from labelkin.campaign import questions
from labelkin.campaign.state import State
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.io.formats.labelstudio import DOUBT_FIELDS
from labelkin.web.studio.client import (
    TITLE,
    UNCERTAINTY,
    ListedTask,
    Prediction,
    Studio,
    StudioProject,
    Task,
)
from labelkin.web.studio.ledger import Answer
from labelkin.web.studio.tasks import Control

RANKED = 100  # as many as `ask` chooses by default
AHEAD = 20  # enough for a team between two refits; each costs Label Studio a call or two
BEHIND = 0.99  # the least score of all other tickets, which are in random order
ISSUED_AT_ONCE = 1000

MARKED_AT_ONCE = 50  # so that a long list of doubts does not hold up the next refit
DRIFT = 0.1  # a doubt whose score has moved less is not written again
FIELDS = SUGGESTED, REASON, SCORE = DOUBT_FIELDS
_HIDDEN = """
    inner_id completed_at total_annotations cancelled_annotations total_predictions annotators
    annotations_results annotations_ids predictions_score predictions_model_versions
    predictions_results file_upload storage_filename created_at updated_at updated_by avg_lead_time
    draft_exists
"""  # so that the reason fits on the screen
TAB = {
    "title": "Doubted",
    "type": "list",
    "target": "tasks",
    "ordering": [f"-tasks:data.{SCORE}"],
    "hiddenColumns": {"explore": [f"tasks:{name}" for name in _HIDDEN.split()], "labeling": []},
    "columnsWidth": {f"tasks:data.{REASON}": 420},
    "filters": {
        "conjunction": "and",
        "items": [
            {
                "filter": f"filter:tasks:data.{SUGGESTED}",
                "operator": "empty",
                "type": "Unknown",
                "value": False,
            }
        ],
    },
}


@dataclass(frozen=True)
class Forecast:
    """The predictions of one fit, worked out in advance so that no call waits for them.

    Attributes:
        event: The project's last event that the fit knew of.
        guesses: By task, a choice and a score. The wanted tasks score under a half, in their order,
            and the others score more the surer the jury is. Empty while it has too little to go on.
        wants: The tasks that the strategy would ask next, in its order.
    """

    event: int = 0
    guesses: dict[int, tuple[str, float]] = field(default_factory=dict)
    wants: list[int] = field(default_factory=list)

    @property
    def version(self) -> str:
        return f"{TITLE}-{self.event}"

    @classmethod
    def of(
        cls, state: State, control: Control, places: dict[int, int], closed: Collection[int]
    ) -> "Forecast":
        """`places` has each task's position among the items. The `closed` tasks are not wanted."""
        detection = state.campaign.detection
        if detection is None or detection.chances is None:
            return cls(state.event)
        choices = {name: choice for choice, name in control.classes(state.classes).items()}

        offered = np.array([name in choices for name in state.classes])[detection.candidates]
        chances = np.where(offered, detection.chances, -1)
        best = detection.candidates[np.arange(len(chances)), chances.argmax(axis=1)]
        sureness = chances.max(axis=1)
        scores = (1 + sureness.astype(float)) / 2

        waiting = {at: task for task, at in places.items() if task not in closed}
        among = np.isin(np.arange(len(scores)), list(waiting))
        chosen = questions.choose(state, None, among & (sureness >= 0), RANKED)
        scores[chosen] = np.arange(len(chosen)) / (2 * RANKED)
        guesses = {
            task: (choices[state.classes[best[at]]], round(float(scores[at]), 4))
            for task, at in places.items()
            if sureness[at] >= 0
        }
        return cls(state.event, guesses, [waiting[at] for at in chosen])


class Order:
    """The tickets that Label Studio holds, kept here so that only changes are sent."""

    def __init__(self, studio: Studio, remote: StudioProject, tasks: Iterable[ListedTask]) -> None:
        self._studio, self._version = studio, remote.model_version
        self._is_heeded = remote.sampling == UNCERTAINTY and self._version in (TITLE, "")
        self._is_drawn = (remote.members_count or 0) > 1
        found = {task.id: self._ticket(task.predictions) for task in tasks}
        # Both are by task. An import gives no ids, so a new ticket's is looked up when needed.
        self._ids = {task: one.id for task, one in found.items() if one}
        self._scores = {task: one.score or 0 for task, one in found.items() if one}

    def set(self, forecast: Forecast, waiting: Collection[int]) -> None:
        """Put the wanted tasks first, and the other `waiting` tasks after them."""
        if not (self._is_heeded and forecast.wants):
            return
        ahead = {task: forecast.guesses[task][1] for task in forecast.wants[:AHEAD]}
        new = sorted({*(ahead if self._is_drawn else waiting)} - self._scores.keys())
        for start in range(0, len(new), ISSUED_AT_ONCE):
            some = new[start : start + ISSUED_AT_ONCE]
            self._issue({task: ahead.get(task, _behind(task)) for task in some})
        for task, score in ahead.items():
            self._move(task, score)
        for task in [task for task in waiting if task in self._scores and task not in ahead]:
            if self._is_drawn:
                self._withdraw(task)
            elif self._scores[task] < BEHIND:
                self._move(task, _behind(task))

    def _issue(self, scores: dict[int, float]) -> None:
        blank: dict[str, object] = {"result": [], "model_version": self._version}
        tickets = [{"task": task, "score": score, **blank} for task, score in scores.items()]
        self._studio.add_predictions(tickets)
        self._scores |= scores

    def _move(self, task: int, score: float) -> None:
        if self._scores[task] != score and (ticket := self._id(task)):
            self._studio.set_score(ticket, score)
        self._scores[task] = score

    def _withdraw(self, task: int) -> None:
        if ticket := self._id(task):
            self._studio.delete_prediction(ticket)
            del self._ids[task]
        del self._scores[task]

    def _id(self, task: int) -> int | None:
        """The id of a task's ticket. None if someone deleted it, which the next sync mends."""
        if task not in self._ids and (found := self._ticket(self._studio.predictions(task))):
            self._ids[task] = found.id
        return self._ids.get(task)

    def _ticket(self, predictions: list[Prediction]) -> Prediction | None:
        own = (one for one in predictions if one.model_version == self._version and not one.result)
        return next(own, None)


def _behind(task: int) -> float:
    return round(Random(task).uniform(BEHIND, 1), 8)


@dataclass(frozen=True)
class Doubt:
    suggested: str
    reason: str
    score: float


def find_doubts(state: State, places: dict[int, int], answers: list[Answer]) -> dict[int, Doubt]:
    """The tasks with an annotation that the project does not believe, the most doubted first."""
    if (audit := state.audit) is None:
        return {}
    labels, findings = audit.data.labels, audit.findings
    names = np.array([*state.classes, ""], object)
    believed = names[np.where(state.doubted, findings.suggested, labels.standing)]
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


class Marks:
    """The doubts that Label Studio shows, kept here so that only changes are sent."""

    def __init__(self, studio: Studio, tasks: Iterable[Task]) -> None:
        self._studio, self._has_tab = studio, False
        self._marked: dict[int, tuple[Any, ...]] = {
            task.id: tuple(map(task.data.get, FIELDS)) for task in tasks if task.data.get(SUGGESTED)
        }

    def set(self, doubts: dict[int, Doubt]) -> bool:
        """Write the changes, and say whether all are done. Some may be left for another call.

        A doubt that has passed is blanked: the tab's filter needs the column to stay.
        """
        due: dict[int, Doubt | None] = {task: None for task in self._marked if task not in doubts}
        due |= {task: one for task, one in doubts.items() if not self._is_shown(task, one)}
        for task, doubt in list(due.items())[:MARKED_AT_ONCE]:
            values = (doubt.suggested, doubt.reason, doubt.score) if doubt else (None,) * 3
            self._studio.set_fields(task, dict(zip(FIELDS, values, strict=True)))
            self._marked[task] = values
            if doubt is None:
                del self._marked[task]
        if self._marked and not self._has_tab:
            self._studio.add_tab(TAB)
            self._has_tab = True
        return len(due) <= MARKED_AT_ONCE

    def _is_shown(self, task: int, doubt: Doubt) -> bool:
        """The figures in a reason move at every refit, so only who chose what is compared."""
        match self._marked.get(task):
            case (doubt.suggested, str(reason), float(score) | int(score)):
                same_answer = reason.partition(";")[0] == doubt.reason.partition(";")[0]
                return same_answer and abs(score - doubt.score) < DRIFT
        return False
