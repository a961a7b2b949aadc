"""Doubts as fields of their tasks, since the free edition has no comments or review queue."""

from collections.abc import Iterable
from typing import Any

from labelkin.io.formats.labelstudio import DOUBT_FIELDS
from labelkin.web.studio.client import Studio
from labelkin.web.studio.forecast import Doubt
from labelkin.web.studio.records import Task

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


class Marks:
    """It remembers what Label Studio has, and sends only the difference."""

    def __init__(self, studio: Studio, tasks: Iterable[Task]) -> None:
        self._studio, self._has_tab = studio, False
        self._marked: dict[int, tuple[Any, ...]] = {
            task.id: tuple(map(task.data.get, FIELDS)) for task in tasks if task.data.get(SUGGESTED)
        }

    def set(self, doubts: dict[int, Doubt]) -> bool:
        """False if some are left for another call.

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
