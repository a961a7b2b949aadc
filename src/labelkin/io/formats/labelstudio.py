"""Label Studio's exports of choices, taxonomies and entities.

The full JSON export is known by tasks that keep their fields under `data`. JSON-MIN and CSV are
flat, and known by `id`, `annotator` and `annotation_id`. A control is one question of the form.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from labelkin.errors import InputError
from labelkin.io import cells
from labelkin.io.formats import exports
from labelkin.io.formats.exports import Record
from labelkin.io.table import Table, fold
from labelkin.wording import quote, some

MARKS = ["annotator", "annotation_id"]
DOUBT_FIELDS = ("labelkin_suggested", "labelkin_reason", "labelkin_doubt")  # written by `connect`
BOOKKEEPING = ["annotation_id", "created_at", "updated_at", "lead_time", *DOUBT_FIELDS]
ANSWERS = ("verdict", "label")  # labelkin's own names for what an annotator said
LEVELS = " > "  # joins the path to a class of a taxonomy
_KINDS = ("choices", "taxonomy", "labels")


def read(table: Table, wanted: Sequence[str], are_items: bool) -> Table | None:
    """A row for each annotation, or None if the table is no export of Label Studio."""
    if _holds_tasks(table, wanted):
        table = _flattened(table, wanted, are_items)
    elif {"id", *MARKS} <= set(table.columns):
        table = _with_flat_answers(table, wanted, are_items)
    else:
        return None
    numbers = table.text("annotation_id")
    table = table.only(~(numbers.duplicated() & (numbers != "")).to_numpy(bool))
    frame = table.frame.drop(columns=BOOKKEEPING, errors="ignore")
    if "item_id" in frame:  # importing tasks gives them new ids, so labelkin sends its own
        frame = frame.assign(id=frame["item_id"]).drop(columns="item_id")
    aliases = {**table.origin.aliases, "item_id": "id"}
    table = replace(table, frame=frame).with_origin(aliases=aliases, annotator="annotator")
    if are_items and wanted and not table.find(wanted[0]):
        table.require(wanted[0], "Name the choices control with --label.")
    return table


def _holds_tasks(table: Table, wanted: Sequence[str]) -> bool:
    """Plain rows may have a field `data` too, but then their wanted columns are at the top."""
    return (
        "data" in table.columns
        and all(isinstance(fields, dict) for fields in table.frame["data"])
        and not set(map(fold, table.columns)) & (set(map(fold, wanted)) - {"id"})
        and len(table) > 0
    )


def _flattened(table: Table, wanted: Sequence[str], are_items: bool) -> Table:
    """A row for each annotation, or for a task that has none, with a column for each control.

    The only control takes the first wanted name, unless another key was asked for. A task's field
    that could pass for an answer is renamed `data.NAME`, unless nobody has answered any item.
    """
    tasks = exports.records_of(table)
    said, kinds = _answers(table, tasks)
    controls = set(kinds)
    # Beside one control for classes, a control for entities is read only if it is asked for.
    usual = [control for control in kinds if kinds[control] != "labels"] or list(kinds)
    fields = {key for task in tasks.values() for key in task["data"]}
    target = wanted[0] if wanted else "label"
    ours = {one for one in ANSWERS if one in map(fold, wanted)}
    taken = {*map(fold, controls), *ours} if controls or not are_items else set()
    moved = {key: f"data.{key}" for key in fields if fold(key) in taken}
    from_data = fold(target) in {fold(moved.get(key, key)) for key in fields}
    control = next((one for one in controls if fold(one) == fold(target)), None)
    renamed = {}
    if len(usual) == 1 and not (from_data or control) and fold(usual[0]) not in map(fold, wanted):
        control, renamed = usual[0], {usual[0]: target}
    if are_items and (old := [moved[key] for key in moved if fold(key) == fold(target)]):
        note = f"{table.name}: labels are the annotators' answers, not the old {quote(old[0])}."
        table.notes.add(note)
    elif are_items and from_data and ours and "annotations" in table.columns:
        table.notes.add(
            f"{table.name} holds no answers, so labels are the tasks' own {quote(target)}."
        )

    rows, task_of = dict[int, Record](), {}
    nobody = dict.fromkeys(MARKS) | ({} if controls or are_items else {target: None})
    no_entities: Record = {control: []} if control and kinds[control] == "labels" else {}
    for place, (number, task) in enumerate(tasks.items(), 1):
        data = {moved.get(key, key): value for key, value in task["data"].items()}
        answers = [no_entities | answer for answer in said[number]]
        answers = [answer for answer in answers if len(answer) > len(MARKS)]
        if from_data:  # the label is the task's own field, and so nobody's answer
            answers = [answer | nobody for answer in answers[:1]]
        for answer in answers or [nobody]:
            own = {renamed.get(key, key): value for key, value in answer.items()}
            rows[len(rows) + 1] = {"id": task.get("id", place), **data, **own}
            task_of[len(rows)] = [number]
    # Entities that another control holds are lists of offsets, and no content.
    others = [one for one in controls if one != control and kinds[one] == "labels"]
    columns = {fold(moved.get(key, key)): key for key in fields}
    field = columns.get(fold(target), target)
    label = renamed.get(control, control) if control else moved.get(field, field)
    relabel = partial(_relabel, _example(tasks, control) if control else None, field)
    way_back = exports.WayBack(table, task_of, label, relabel, "data")
    return exports.common_table(table, rows, bookkeeping=others, as_records=way_back)


def _answers(
    table: Table, tasks: dict[int, Record]
) -> tuple[dict[int, list[Record]], dict[str, str]]:
    """Each task's annotations that were not skipped, as flat records; and each control's kind."""
    said, kinds, unread = dict[int, list[Record]](), dict[str, str](), set[str]()
    for place, (number, task) in enumerate(tasks.items(), 1):
        try:
            said[number] = [_answer(annotation) for annotation in _live(task)]
            for result in (one for annotation in _live(task) for one in _results(annotation)):
                if result.get("type") not in _KINDS:
                    unread.add(str(result.get("type")))
                elif result["value"][result["type"]]:
                    kinds[result["from_name"]] = result["type"]
        except (AttributeError, KeyError, TypeError):
            raise InputError(
                f"{table.name}, task {place}: not a Label Studio annotation."
            ) from None
    if unread and not kinds:
        table.notes.add(
            f"{table.name}: answers of the type {some(sorted(unread))} cannot be read. labelkin "
            "reads choices, taxonomies, and labels on text."
        )
    return said, kinds


def _live(task: Record) -> list[Record]:
    return [one for one in task.get("annotations") or [] if not one.get("was_cancelled")]


def _results(annotation: Record) -> list[Record]:
    return annotation.get("result") or []


def _answer(annotation: Record) -> Record:
    who = annotation.get("completed_by")
    answer: Record = {
        "annotator": who.get("email") or who.get("id") if isinstance(who, dict) else who,
        "annotation_id": annotation.get("id"),
    }
    for result in _results(annotation):
        kind = result.get("type")
        if kind not in _KINDS or not (chosen := result["value"][kind]):
            continue
        if kind == "labels":
            answer.setdefault(result["from_name"], []).append(result["value"])
        else:
            answer[result["from_name"]] = _classes(chosen)
    return answer


def _classes(chosen: list[Any]) -> Any:
    """Choices, or the paths that were picked in a taxonomy, as one cell."""
    return exports.as_cell([LEVELS.join(one) if isinstance(one, list) else one for one in chosen])


def _example(tasks: dict[int, Record], control: str) -> Record:
    """What every result of this control says about the control."""
    results = (one for task in tasks.values() for live in _live(task) for one in _results(live))
    result = next(one for one in results if one.get("from_name") == control)
    return {key: result[key] for key in ("from_name", "to_name", "type") if key in result}


def _relabel(example: Record | None, field: str, tasks: list[Record], new: list[Any]) -> None:
    """Annotations that disagree are marked as skipped. If all do, the last one is corrected."""
    (task,) = tasks
    if example is None:
        task["data"][field] = exports.as_cell(new)
        return
    control, kind = example["from_name"], example["type"]
    if kind == "labels":
        values = new
    else:
        names = [str(name).split(LEVELS) if kind == "taxonomy" else str(name) for name in new]
        values = [{kind: names}] * bool(names)

    def own(annotation: Record) -> list[Record]:
        return [one for one in _results(annotation) if one.get("from_name") == control]

    def agrees(annotation: Record) -> bool:
        said = [result["value"] for result in own(annotation)]
        if kind == "labels" or not (said and values):
            return said == values
        return sorted(said[0][kind]) == sorted(values[0][kind])

    if not any(map(agrees, _live(task))):
        if not _live(task):
            task["annotations"] = [*(task.get("annotations") or []), {"result": []}]
        last = _live(task)[-1]
        gone = [result for result in own(last) if result["value"] not in values]
        ids = {result["id"] for result in gone if "id" in result}
        kept = [
            result
            for result in _results(last)
            if result not in gone and not ids & {result.get("from_id"), result.get("to_id")}
        ]
        had = [result["value"] for result in own(last)]
        last["result"] = kept + [example | {"value": one} for one in values if one not in had]
    for annotation in _live(task):
        if not agrees(annotation) and (own(annotation) or kind == "labels"):
            annotation["was_cancelled"] = True


def _with_flat_answers(table: Table, wanted: Sequence[str], are_items: bool) -> Table:
    """Name a taxonomy's classes, and keep a task's old label from passing for an answer.

    A flat row does not say which keys are controls. In JSON-MIN they follow the data and `id`.
    """
    for name in table.columns:
        if (paths := cells.as_text(table.frame[name])).str.startswith('[{"taxonomy"').any():
            picked = [(cells.parsed(cell) or [{}])[0].get("taxonomy", []) for cell in paths]
            table = replace(table, frame=table.frame.assign(**{name: list(map(_classes, picked))}))
    answered = table.text("annotation_id") != ""
    frame, order = table.frame, table.columns
    controls = order[order.index("id") + 1 : order.index("annotator")]
    controls += order[order.index("lead_time") + 1 :] if "lead_time" in order else []
    controls = [key for key in controls if key not in {*MARKS, *BOOKKEEPING, "agreement"}]
    column = next(filter(None, (table.find(one) for one in wanted if fold(one) in ANSWERS)), None)
    if column is None or (are_items and not answered.any()):
        return table
    others = [key for key in order if key not in {column, "id", "item_id", *MARKS, *BOOKKEEPING}]
    classes = set(table.text(column)) - {""}
    rivals = [key for key in others if table.text(key)[answered].isin(classes).mean() > 0.5]
    control = None
    if len(controls) == 1 and order.index(column) < order.index("id"):
        # Where the data had an `id` of its own, this may be one more field, such as the text.
        said = table.text(controls[0])[answered]
        control = controls[0] if controls[0] in rivals or 2 * said.nunique() <= len(said) else None
    elif (table.text(column)[~answered] != "").any():
        # A task that nobody answered has its fields, and nothing under any control.
        empty = [key for key in rivals if (table.text(key)[~answered] == "").all()]
        control = empty[0] if len(empty) == 1 else None
    if control is not None:
        table.notes.add(f"{table.name}: labels are {quote(control)}, not the old 'data.{column}'.")
        frame, rivals = frame.rename(columns={column: f"data.{column}", control: column}), []
    if rivals:
        table.notes.add(
            f"{table.name} does not say whether {quote(column)}, which was read, or "
            f"{quote(rivals[0])} holds the answers. Label Studio's full JSON export does."
        )
    return replace(table, frame=frame.assign(**{column: frame[column].where(answered)}))
