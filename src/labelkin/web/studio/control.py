"""The control of a labelling configuration whose answers are our labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import pandas as pd

from labelkin.data.classes import NO_CLASS_FITS, Classes
from labelkin.data.encoded import NONE
from labelkin.errors import InputError
from labelkin.io import limits
from labelkin.web.studio.client import Annotation
from labelkin.wording import quote, some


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
