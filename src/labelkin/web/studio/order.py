"""Make Label Studio serve tasks in the strategy's order.

It asks a backend only about the task that it has already chosen. It chooses the lowest score among
stored predictions of the project's model version, which is our title, or blank if annotators are
not shown predictions. So each waiting task gets one such prediction, of no class, as its ticket.

Every task needs one. If only the next few had, then once those were all on other screens, as when
the backend is down, an annotator would be told that no tasks are left.
"""

from collections.abc import Collection, Iterable
from random import Random

from labelkin.web.studio.client import TITLE, UNCERTAINTY, Studio
from labelkin.web.studio.forecast import Forecast
from labelkin.web.studio.records import ListedTask, Prediction, StudioProject

AHEAD = 20  # enough for a team between two refits; each costs Label Studio a call or two
BEHIND = 0.99  # the least score of all other tickets, which are in random order
ISSUED_AT_ONCE = 1000


class Order:
    """It remembers what Label Studio has, and sends only the difference."""

    def __init__(self, studio: Studio, remote: StudioProject, tasks: Iterable[ListedTask]) -> None:
        self._studio, self._version = studio, remote.model_version
        self._is_heeded = remote.sampling == UNCERTAINTY and self._version in (TITLE, "")
        found = {task.id: self._ticket(task.predictions) for task in tasks}
        # By task. Label Studio does not give the ids of the predictions that it imports.
        self._ids = {task: one.id for task, one in found.items() if one}
        self._scores = {task: one.score or 0 for task, one in found.items() if one}

    def set(self, forecast: Forecast, waiting: Collection[int]) -> None:
        if not (self._is_heeded and forecast.wants):
            return
        ahead = {task: forecast.guesses[task][1] for task in forecast.wants[:AHEAD]}
        passed = [task for task in waiting if self._scores.get(task, 1) < BEHIND]
        new = sorted(task for task in waiting if task not in self._scores)
        for start in range(0, len(new), ISSUED_AT_ONCE):
            some = new[start : start + ISSUED_AT_ONCE]
            self._issue({task: ahead.get(task, _behind(task)) for task in some})
        for task in [*ahead, *passed]:
            if self._scores.get(task) != (score := ahead.get(task, _behind(task))):
                self._move(task, score)

    def _issue(self, scores: dict[int, float]) -> None:
        blank: dict[str, object] = {"result": [], "model_version": self._version}
        tickets = [{"task": task, "score": score, **blank} for task, score in scores.items()]
        self._studio.add_predictions(tickets)
        self._scores |= scores

    def _move(self, task: int, score: float) -> None:
        if task not in self._ids and (found := self._ticket(self._studio.predictions(task))):
            self._ids[task] = found.id
        if task in self._ids:  # unless someone deleted it, which the next sync mends
            self._studio.set_score(self._ids[task], score)
        self._scores[task] = score

    def _ticket(self, predictions: list[Prediction]) -> Prediction | None:
        own = (one for one in predictions if one.model_version == self._version and not one.result)
        return next(own, None)


def _behind(task: int) -> float:
    return round(Random(task).uniform(BEHIND, 1), 8)
