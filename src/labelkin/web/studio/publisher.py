"""What we write into Label Studio: the order of the next tasks, and doubts about answers."""

from collections.abc import Iterable
from typing import Any

from labelkin.web.studio.client import TITLE, Studio
from labelkin.web.studio.control import Control
from labelkin.web.studio.forecast import Doubt, Forecast
from labelkin.web.studio.records import ListedTask

QUEUED = 20  # enough for a team between two refits, and each costs Label Studio two calls
MARKED_AT_ONCE = 50  # so that a long list of doubts does not hold up the next refit
DRIFT = 0.1  # a doubt whose score has moved less is not written again
IN_QUEUE = "labelkin-queue"  # the id of a result, by which we know our own predictions
FIELDS = SUGGESTED, REASON, SCORE = "labelkin_suggested", "labelkin_reason", "labelkin_doubt"
TAB = {
    "title": "Doubted",
    "type": "list",
    "target": "tasks",
    "ordering": [f"-tasks:data.{SCORE}"],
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


class Publisher:
    """It remembers what Label Studio has, and sends only the difference."""

    def __init__(self, studio: Studio, tasks: Iterable[ListedTask]) -> None:
        self._studio, self._has_tab = studio, False
        self._queued: dict[int, tuple[int, dict[str, Any]]] = {}  # by prediction, with its task
        self._marked: dict[int, tuple[Any, ...]] = {}
        for task in tasks:
            for one in task.predictions:
                if any(part.get("id") == IN_QUEUE for part in one.result):
                    self._queued[one.id] = task.id, one.model_dump(exclude={"id"})
            if task.data.get(SUGGESTED):
                self._marked[task.id] = tuple(map(task.data.get, FIELDS))

    def queue(self, forecast: Forecast, control: Control, version: str | None) -> None:
        """Label Studio asks a backend only about the task that it has already chosen.

        It chooses among stored predictions of the project's own model `version`, which is our
        title, or blank if annotators are not shown predictions. So the next tasks get one of those.
        """
        wanted = []
        for task in forecast.wants[:QUEUED] if version in (TITLE, "") else []:
            choice, score = forecast.guesses[task]
            result = [control.result(choice) | {"id": IN_QUEUE}]
            wanted.append((task, {"result": result, "score": score, "model_version": version}))
        stale = [number for number, entry in self._queued.items() if entry not in wanted]
        for entry in wanted:  # first, so that the queue is never empty
            if entry not in self._queued.values() and (made := self._studio.predict(*entry)):
                self._queued[made] = entry
        for number in stale:
            self._studio.unpredict(number)
            del self._queued[number]

    def mark(self, doubts: dict[int, Doubt]) -> bool:
        """Write doubts into fields of their tasks. False if some are left for another call.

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
