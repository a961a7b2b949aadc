"""Find the doubted annotations, and show them in a tab of Label Studio's Data Manager.

The free edition has no comments and no review queue, so a doubt is written into its task's data.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelkin.campaign.state import State
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.io.formats.labelstudio import DOUBT_FIELDS
from labelkin.web.studio.client import Studio, Task
from labelkin.web.studio.ledger import Answer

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
