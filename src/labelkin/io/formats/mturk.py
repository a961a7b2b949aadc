"""Batch results of Mechanical Turk, known by `HITId`, `WorkerId` and columns `Answer.NAME`.

A row is one worker's vote on one HIT, unless it was rejected. The item's fields are `Input.NAME`.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from labelkin.io import cells
from labelkin.io.formats import exports
from labelkin.io.table import Table, fold
from labelkin.wording import count

_ANSWER, _INPUT = "answer.", "input."


def optional_cells(header: Sequence[str]) -> int:
    """How many cells a row may leave off: `Approve` and `Reject` are for the requester to add."""
    names = [fold(name) for name in header if name.strip()]
    return 2 if "hitid" in names and names[-2:] == ["approve", "reject"] else 0


def read(table: Table, wanted: Sequence[str], are_items: bool) -> Table | None:
    """A row for each assignment, or None if the table holds no batch results."""
    hit, worker = table.find("HITId"), table.find("WorkerId")
    if not (hit and worker and _named(table, _ANSWER)):
        return None
    table = table.only((table.text(worker) != "").to_numpy(bool))  # such as a row of totals
    answers = _answers(table)
    asked = [fold(name).removeprefix(_ANSWER) for name in wanted[:1]]
    question = exports.choose_answer(table, answers, asked)
    labels = answers[question]
    if status := table.find("AssignmentStatus"):
        if (rejected := table.text(status).map(fold) == "rejected").any():
            left_out = count(int(rejected.sum()), "rejected assignment")
            table.notes.add(f"{table.name}: {left_out} gave no vote.")
        labels = labels.mask(rejected, "")
    aliases = _named(table, _INPUT)
    fields = list(aliases.values())
    frame = table.frame[fields].assign(
        id=table.frame[hit], label=labels, annotator=table.frame[worker]
    )
    aliases |= {hit: "id", worker: "annotator", question: "label", _ANSWER + question: "label"}
    table = replace(table, frame=frame[["id", *fields, "label", "annotator"]])
    return table.with_origin(aliases=aliases, annotator="annotator")


def _named(table: Table, prefix: str) -> dict[str, str]:
    """The columns whose names start with `prefix`, under the rest of their names."""
    return {name[len(prefix) :]: name for name in table.columns if fold(name).startswith(prefix)}


def _answers(table: Table) -> dict[str, pd.Series]:
    """Each question's answers, as text.

    A form of Crowd HTML Elements saves all its answers as JSON in `Answer.taskAnswers`, and a
    group of buttons as a true-or-false `QUESTION.OPTION` for each.
    """
    found = {name: table.frame[column] for name, column in _named(table, _ANSWER).items()}
    if (packed := found.pop("taskAnswers", None)) is not None:
        forms = [next(iter(cells.parsed(cell) or []), None) for cell in packed]
        unpacked = pd.json_normalize([form if isinstance(form, dict) else {} for form in forms])
        found |= {str(name): column for name, column in unpacked.set_axis(packed.index).items()}
    answers, buttons = {}, defaultdict[str, dict[str, pd.Series]](dict)
    for name, column in found.items():
        text, (question, _, option) = cells.as_text(column), name.partition(".")
        if option and option != "label" and text.str.lower().isin(["true", "false", ""]).all():
            # A lone button named `cats` is saved as `cats.on` or `cats.cats`.
            group, choice = (
                ("label", question) if option in ("on", question) else (question, option)
            )
            buttons[group][choice] = text.str.lower() == "true"
        elif (text != "").any():
            answers[question if option in ("label", "labels") else name] = text
    for question, pressed in buttons.items():
        ticks = pd.DataFrame(pressed)
        chosen = ["|".join(ticks.columns[row]) for row in ticks.to_numpy(bool)]
        answers[question] = pd.Series(chosen, ticks.index, cells.TEXT)
    return answers
