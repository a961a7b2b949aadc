"""Read Label Studio exports of single-choice classification.

A full JSON export is flattened to the shape of JSON-MIN, a row per annotation, so that the rest
of labelkin knows one shape.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from labelkin.data.table import Table
from labelkin.errors import InputError

BOOKKEEPING = ["annotation_id", "created_at", "updated_at", "lead_time"]


def is_export(records: list[Any]) -> bool:
    return bool(records) and all(
        isinstance(task, dict) and isinstance(task.get("data"), dict) for task in records
    )


def flatten(tasks: list[dict[str, Any]], name: str, wanted: Sequence[str]) -> list[dict[str, Any]]:
    """A row per annotation, or per task that has none, with a key per choices control.

    If no key is among `wanted` and there is just one control, it takes the first wanted name.
    """
    rows: list[dict[str, Any]] = []
    controls: set[str] = set()
    for place, task in enumerate(tasks, 1):
        try:
            answers = [_answer(annotation) for annotation in task.get("annotations") or []]
            answers = [answer for answer in answers if len(answer) > 2]
            controls.update(*answers)
        except (AttributeError, KeyError, TypeError):
            raise InputError(f"{name}, task {place}: not a Label Studio annotation.") from None
        fields = {"id": task.get("id", place), **task["data"]}
        rows += [fields | answer for answer in answers or [_answer({})]]
    controls -= {"annotator", "annotation_id"}
    if len(controls) == 1 and not any(key in row for row in rows for key in wanted):
        (control,) = controls
        for row in rows:
            row[wanted[0]] = row.pop(control, None)
    return rows


def _answer(annotation: dict[str, Any]) -> dict[str, Any]:
    who = annotation.get("completed_by")
    answer = {
        "annotator": who.get("email") or who.get("id") if isinstance(who, dict) else who,
        "annotation_id": annotation.get("id"),
    }
    if not annotation.get("was_cancelled"):
        for result in annotation.get("result") or []:
            if result.get("type") == "choices" and (choices := result["value"]["choices"]):
                answer[result["from_name"]] = choices[0] if len(choices) == 1 else choices
    return answer


def annotations(table: Table) -> Table | None:
    """If `table` is a flat export: its rows under the items' own ids, each annotation once."""
    if not {"id", "annotator", "annotation_id"} <= set(table.columns):
        return None
    numbers = table.text("annotation_id")
    table = table.only(~(numbers.duplicated() & (numbers != "")).to_numpy(bool))
    frame = table.frame.drop(columns=BOOKKEEPING, errors="ignore")
    if "item_id" in frame:  # an import gives tasks new ids
        frame = frame.assign(id=frame["item_id"]).drop(columns="item_id")
    return replace(table, frame=frame)


def items_and_votes(rows: Table, label: str) -> tuple[Table, Table | None]:
    """A row per task. If some task has several answers, all become votes and labels are blank."""
    first = ~rows.text("id").duplicated().to_numpy(bool)
    if first.all():
        return rows, None
    votes = rows.holding(
        id=rows.text("id"), annotator=rows.text("annotator"), label=rows.text(label)
    )
    frame = rows.frame[first].drop(columns="annotator").assign(**{label: np.str_("")})
    return replace(rows, frame=frame), votes
