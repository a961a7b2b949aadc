"""Tasks as items: find each task's item in the project, or add it."""

from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from labelkin.campaign.project import Project
from labelkin.campaign.state import State
from labelkin.campaign.store import store
from labelkin.data.dataset import Dataset
from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.web.studio.client import Task
from labelkin.web.studio.control import Control
from labelkin.wording import count, quote

ITEM_ID = "item_id"  # as in the tasks that `ask` and `audit` write


def check_start(control: Control) -> None:
    """Refuse a configuration from whose tasks no project can be started."""
    if not control.texts:
        raise InputError(
            f"The control {quote(control.name)} labels {quote(control.target)}, which is no text "
            "held in the tasks, so there is nothing to learn from. Start the project with "
            f"labelkin init, and give each task its item's id as {ITEM_ID}."
        )


def start(project: Project, control: Control, tasks: Sequence[Task]) -> None:
    """Make the project's file, from the text that annotators are shown."""
    check_start(control)
    named = {_own_id(task, ITEM_ID) or str(task.id): task for task in reversed(tasks)}
    frame = _frame(dict(reversed(named.items())), control.texts)
    classes = [name for name in control.classes([]).values() if name]
    Project.create(project.path, Dataset(frame, id=ITEM_ID, text=control.texts), classes=classes)


def declare(project: Project, control: Control) -> None:
    """Let the project know of every choice, before any answer names it."""
    known = project.state().classes
    if new := [name for name in control.classes(known).values() if name and name not in known]:
        with store.transaction(project.path, write=True) as opened:
            opened.add_event("answer", {"classes": new, "answers": 0})


def match(
    project: Project, tasks: Sequence[Task], answered: Collection[int], notes: Notes
) -> dict[int, str]:
    """The item of each task that has one, after adding those that are new.

    A task that names no item goes by its own number. That may be an unrelated item's id by
    chance, so the two must have the same text, unless the task was `answered` here before.
    """
    state = project.state()
    names, new, strangers = {}, {}, []
    for task in tasks:
        own = _own_id(task, state.setup.roles.id)
        name = own or str(task.id)
        if name not in state.items.index:
            new[name] = task
        elif not (own or task.id in answered or _is_same(task, state, name)):
            strangers.append(task)
            continue
        names[task.id] = name
    if strangers:
        notes.add(
            f"Left out {count(len(strangers), 'task')}, such as {strangers[0].id}, whose number is "
            f"the id of an item with other content. Give each task its item's id as {ITEM_ID}."
        )
    left_out = _add(project, state, new, notes)
    return {task: name for task, name in names.items() if name not in left_out}


def _add(project: Project, state: State, new: dict[str, Task], notes: Notes) -> set[str]:
    """Add what can be added, and return the ids of the rest."""
    sources, roles = state.items.sources, state.setup.roles
    # Pictures are left out: a path in someone's task must not make this machine read a file.
    columns = [name for name in sources.items.columns if name != roles.image]
    needed = [name for name in columns if name not in roles.opinion]  # an opinion may abstain
    if sources.features is not None or sources.probs is not None or not needed:
        whole, lack = {}, "that takes more than a task holds"
    else:
        whole = {name: task for name, task in new.items() if all(map(task.has, needed))}
        lack = f"that takes the fields {', '.join(map(quote, needed))}"
    if whole:
        try:
            project.add(Dataset(_frame(whole, columns), id=ITEM_ID))
        except InputError as error:
            whole, lack = {}, str(error).rstrip(".")
    if rest := [name for name in new if name not in whole]:
        notes.add(
            f"Left out {count(len(rest), 'task')}, such as {new[rest[0]].id}, whose items the "
            f"project lacks and cannot add: {lack}. Bring them with labelkin add, then sync."
        )
    return set(rest)


def _own_id(task: Task, column: str | None) -> str:
    return _text(task.data.get(ITEM_ID, task.field(column or ITEM_ID)))


def _is_same(task: Task, state: State, name: str) -> bool:
    frame, place = state.items.sources.items.frame, state.items.index.get_loc(name)
    shown = [*state.setup.columns.text, *state.setup.columns.categories, state.setup.roles.image]
    alike = [
        _text(task.field(column)).split() == frame[column].iloc[place].split()
        for column in shown
        if column and task.has(column)
    ]
    return bool(alike) and all(alike)


def _frame(tasks: dict[str, Task], columns: Sequence[str]) -> pd.DataFrame:
    rows = [{name: task.field(name) for name in columns} for task in tasks.values()]
    return pd.DataFrame(rows, dtype=object).assign(**{ITEM_ID: pd.array(list(tasks), cells.TEXT)})


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()
