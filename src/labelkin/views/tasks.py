"""A sheet as Label Studio tasks, with the labelling configuration that shows them."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from labelkin.data import keys
from labelkin.io.lists import JOIN

CONTROL, SHOWN = "verdict", "content"


def configuration_path(tasks: Path) -> Path:
    return tasks.with_suffix(".xml")


def as_tasks(own: pd.DataFrame, content: pd.DataFrame, fill: str, several: bool = False) -> str:
    """An export overwrites data named `id` or as the control, so no field has those names."""
    tasks = []
    for row, texts in zip(own.to_dict("records"), content.to_numpy(object), strict=True):
        named = [
            f"{name}: {text}" for name, text in zip(content.columns, texts, strict=True) if text
        ]
        question, reason = f"Item {row['id']}", row.get("reason")
        if fill != "label":
            question += f", labelled {row['label']}" + f": {reason}" * bool(reason)
        data = {"item_id": row["id"], "question": question, SHOWN: "\n".join(named) or question}
        data |= {name: row[name] for name in ("random", "round", keys.COLUMN) if name in row}
        task: dict[str, Any] = {"data": data}
        if row.get("suggested"):
            result = _choice(row["suggested"], several)
            task["predictions"] = [{"model_version": "labelkin", "score": row["score"], **result}]
        if row[fill]:
            task["annotations"] = [_choice(row[fill], several)]
        tasks.append(task)
    return json.dumps(tasks, ensure_ascii=False, indent=1)


def _choice(name: str, several: bool) -> dict[str, Any]:
    value = {"choices": name.split(JOIN) if several else [name]}
    return {"result": [{"from_name": CONTROL, "to_name": SHOWN, "type": "choices", "value": value}]}


def configuration(choices: list[str], several: bool = False) -> str:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Header", value="$question")
    ElementTree.SubElement(view, "Text", name=SHOWN, value=f"${SHOWN}")
    choice = "multiple" if several else "single"
    control = ElementTree.SubElement(view, "Choices", name=CONTROL, toName=SHOWN, choice=choice)
    for name in choices:
        # In a value, $ would name a field of the task. The alias is what an answer records.
        shown = name.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")
        ElementTree.SubElement(
            control, "Choice", {"alias": name} if shown != name else {}, value=shown
        )
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"
