"""Read a Label Studio project in labelkin's terms.

One `Control` of its labelling configuration holds the labels. Each of its tasks is an item, which
is either found in the project or added to it.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import pandas as pd

from labelkin.campaign import store
from labelkin.campaign.project import Project
from labelkin.campaign.state import State
from labelkin.data.classes import NO_CLASS_FITS, Classes
from labelkin.data.encoded import NONE
from labelkin.errors import InputError, Notes
from labelkin.io import cells, limits
from labelkin.tasks.dataset import Dataset
from labelkin.web.studio.client import Annotation, Task
from labelkin.wording import count, quote, some

ITEM_ID = "item_id"  # as in the tasks that `ask` and `audit` write


@dataclass(frozen=True)
class Control:
    """A single-choice `<Choices>`, on the object named `target`.

    `choices` are as annotations record them. `texts` are the fields of a task that are shown as
    text, to this control or any other.
    """

    name: str
    target: str
    choices: tuple[str, ...]
    texts: tuple[str, ...]

    @classmethod
    def read(cls, configuration: str, name: str | None = None) -> "Control":
        try:
            tags = list(ElementTree.fromstring(configuration.strip()).iter())
        except ElementTree.ParseError as error:
            raise InputError(f"The labelling configuration is not XML: {error}.") from None
        control = _chosen([tag for tag in tags if tag.get("toName")], name)
        if fault := _fault(control):
            raise InputError(
                f"The control {_described(control)} {fault}. labelkin serves a <Choices> that "
                "gives a whole task one class, from a fixed list."
            )
        texts = [
            field[1]
            for tag in tags
            if tag.tag in ("Text", "HyperText") and tag.get("valueType") != "url"
            if (field := re.fullmatch(r"\$([\w.-]+)", tag.get("value", "").strip()))
        ]
        target = control.attrib["toName"]
        return cls(control.get("name", ""), target, _choices(control), tuple(dict.fromkeys(texts)))

    def choice(self, annotation: Annotation) -> str | None:
        """An annotation's choice. None if the task was skipped, or this control was left empty."""
        return None if annotation.was_cancelled else self.choice_in(annotation.result)

    def choice_in(self, result: list[dict[str, Any]]) -> str | None:
        for part in result:
            if part.get("from_name") == self.name:
                match part.get("value"):
                    case {"choices": [str(choice)]}:
                        return choice
        return None

    def result(self, choice: str) -> dict[str, Any]:
        value = {"choices": [choice]}
        return {"from_name": self.name, "to_name": self.target, "type": "choices", "value": value}

    def classes(self, known: Sequence[str]) -> dict[str, str]:
        """Each choice as the project spells it; blank for the choice that no class fits."""
        names = [choice.strip() for choice in self.choices]
        codes = Classes.named(list(known)).codes(pd.Series(names))
        spelt = {}
        for choice, name, code in zip(self.choices, names, codes, strict=True):
            own = code == NONE or known[code] in names  # two choices are never one class
            spelt[choice] = "" if name.lower() == NO_CLASS_FITS else name if own else known[code]
        return spelt


def _chosen(controls: list[Element], name: str | None) -> Element:
    """The control of that name, or the only one that can be served. Else the one to object to."""
    listed = ", ".join(map(_described, controls)) or "none"
    if name is not None:
        controls = [control for control in controls if control.get("name") == name]
    if not controls:
        wanted = "control" if name is None else f"control {quote(name)}"
        raise InputError(f"The labelling configuration has no {wanted}. It has: {listed}.")
    if len(fit := [control for control in controls if not _fault(control)]) > 1:
        raise InputError(
            f"The controls {some(control.get('name') for control in fit)} could each hold the "
            "labels. Name one with --control."
        )
    return (fit or sorted(controls, key=lambda control: control.tag != "Choices"))[0]


def _fault(control: Element) -> str | None:
    choices = _choices(control)
    faults = {
        "is not a <Choices>": control.tag != "Choices",
        "allows several choices": control.get("choice") == "multiple",
        "labels parts of a task": any(
            control.get(option, "").lower() == "true" for option in ("perRegion", "perItem")
        ),
        "has nested choices": control.find(".//Choice//Choice") is not None,
        "takes its choices from each task": "value" in control.attrib
        or any(choice.startswith("$") and choice[1:].isidentifier() for choice in _values(control)),
        "has fewer than two choices": len(choices) < 2,
        f"has more than {limits.CLASSES:,} choices": len(choices) > limits.CLASSES,
    }
    return next((fault for fault, found in faults.items() if found), None)


def _values(control: Element) -> list[str]:
    return [choice.get("value", "") for choice in control.iter("Choice") if not choice.get("alias")]


def _choices(control: Element) -> tuple[str, ...]:
    recorded = (one.get("alias") or one.get("value", "") for one in control.iter("Choice"))
    return tuple(dict.fromkeys(filter(str.strip, recorded)))


def _described(control: Element) -> str:
    return f"{quote(control.get('name', ''))} (<{control.tag}>)"


def check_start(control: Control) -> None:
    """Refuse a configuration from whose tasks no project can be started."""
    if not control.texts:
        raise InputError(
            f"The control {quote(control.name)} labels {quote(control.target)}, which is no text "
            "held in the tasks, so there is nothing to learn from. Start the project with "
            f"labelkin init, and give each task its item's id as {ITEM_ID}."
        )


def start_project(project: Project, control: Control, tasks: Sequence[Task]) -> None:
    """Make the project's file, from the text that annotators are shown."""
    check_start(control)
    named = {_own_id(task, ITEM_ID) or str(task.id): task for task in reversed(tasks)}
    frame = _frame(dict(reversed(named.items())), control.texts)
    classes = [name for name in control.classes([]).values() if name]
    Project.create(project.path, Dataset(frame, id=ITEM_ID, text=control.texts), classes=classes)


def declare_classes(project: Project, control: Control) -> None:
    """Let the project know of every choice, before any answer names it."""
    known = project.state().classes
    if new := [name for name in control.classes(known).values() if name and name not in known]:
        with store.transaction(project.path, write=True) as opened:
            opened.add_event("answer", {"classes": new, "answers": 0})


def match_items(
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
