"""Read Label Studio exports of single-choice classification.

A full JSON export is flattened to the shape of JSON-MIN, a row per annotation, so that the rest
of labelkin knows one shape.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from labelkin.errors import InputError, Notes
from labelkin.io.table import Table, fold
from labelkin.wording import quote

MARKS = ["annotator", "annotation_id"]
DOUBT_FIELDS = ("labelkin_suggested", "labelkin_reason", "labelkin_doubt")  # written by `connect`
BOOKKEEPING = ["annotation_id", "created_at", "updated_at", "lead_time", *DOUBT_FIELDS]
ANSWERS = ("verdict", "label")  # our own names for what an annotator said


def is_export(records: list[dict[str, Any]], wanted: Sequence[str]) -> bool:
    """Tasks keep their fields under `data`, where plain rows have them at the top."""
    return (
        bool(records)
        and all(isinstance(task.get("data"), dict) for task in records)
        and not set(map(fold, records[0])) & (set(map(fold, wanted)) - {"id"})
    )


def flatten(
    tasks: list[dict[str, Any]], name: str, wanted: Sequence[str], are_items: bool, notes: Notes
) -> list[dict[str, Any]]:
    """A row per annotation, or per task that has none, with a key per choices control.

    The only control takes the first wanted name, unless another key was asked for. A data field
    that could pass for an answer is renamed `data.NAME`. Only items without any answer keep theirs.
    """
    said = []
    for place, task in enumerate(tasks, 1):
        try:
            answers = [_answer(annotation) for annotation in task.get("annotations") or []]
        except (AttributeError, KeyError, TypeError):
            raise InputError(f"{name}, task {place}: not a Label Studio annotation.") from None
        said.append([answer for answer in answers if len(answer) > len(MARKS)])
    controls = {key for answers in said for answer in answers for key in answer} - set(MARKS)
    fields = {key for task in tasks for key in task["data"]}
    target = wanted[0] if wanted else "label"
    ours = {one for one in ANSWERS if one in map(fold, wanted)}
    taken = {*map(fold, controls), *ours} if controls or not are_items else set()
    moved = {key: f"data.{key}" for key in fields if fold(key) in taken}
    from_data = fold(target) in {fold(moved.get(key, key)) for key in fields}
    renamed = {}
    if len(controls) == 1 and not from_data and fold(*controls) not in map(fold, wanted):
        renamed = {min(controls): target}
    if are_items and (old := [moved[key] for key in moved if fold(key) == fold(target)]):
        notes.add(f"{name}: labels are the annotators' answers, not the old {quote(old[0])}.")
    elif are_items and from_data and ours and any("annotations" in task for task in tasks):
        notes.add(f"{name} holds no answers, so labels are the tasks' own {quote(target)}.")

    rows = []
    blank = _answer({}) | ({} if controls or are_items else {target: None})
    for place, (task, answers) in enumerate(zip(tasks, said, strict=True), 1):
        data = {moved.get(key, key): value for key, value in task["data"].items()}
        if from_data:  # the label is nobody's answer
            answers = [answer | blank for answer in answers[:1]]
        for answer in answers or [blank]:
            own = {renamed.get(key, key): value for key, value in answer.items()}
            rows.append({"id": task.get("id", place), **data, **own})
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


def _is_flat(table: Table) -> bool:
    return {"id", *MARKS} <= set(table.columns)


def only_answers(table: Table, wanted: Sequence[str], are_items: bool, notes: Notes) -> Table:
    """If `table` is a JSON-MIN or CSV export, keep a task's old label from passing for an answer.

    Such a row does not say which keys are controls. In JSON-MIN they follow the data and `id`.
    """
    column = next(filter(None, (table.find(one) for one in wanted if fold(one) in ANSWERS)), None)
    if not _is_flat(table) or column is None:
        return table
    answered = table.text("annotation_id") != ""
    if are_items and not answered.any():
        return table
    frame, order = table.frame, table.columns
    controls = order[order.index("id") + 1 : order.index("annotator")]
    controls += order[order.index("lead_time") + 1 :] if "lead_time" in order else []
    controls = [key for key in controls if key not in {*MARKS, *BOOKKEEPING, "agreement"}]
    others = [key for key in order if key not in {column, "id", "item_id", *MARKS, *BOOKKEEPING}]
    classes = set(table.text(column)) - {""}
    rivals = [key for key in others if table.text(key)[answered].isin(classes).mean() > 0.5]
    if len(controls) == 1 and order.index(column) < order.index("id"):
        # Unless the data had its own `id`, and this is one more of its fields, such as the text.
        said = table.text(controls[0])[answered]
        if controls[0] in rivals or 2 * said.nunique() <= len(said):
            notes.add(
                f"{table.name}: labels are {quote(controls[0])}, not the old 'data.{column}'."
            )
            frame = frame.rename(columns={column: f"data.{column}", controls[0]: column})
            rivals = []
    if rivals:
        notes.add(
            f"{table.name} does not say whether {quote(column)}, which was read, or "
            f"{quote(rivals[0])} holds the answers. Label Studio's full JSON export does."
        )
    return replace(table, frame=frame.assign(**{column: frame[column].where(answered)}))


def annotations(table: Table) -> Table | None:
    """If `table` is a flat export: its rows under the items' own ids, each annotation once."""
    if not _is_flat(table):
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
