"""A sheet for a person to fill in: xlsx, CSV, or tasks for Label Studio."""

import codecs
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.data import keys
from labelkin.data.classes import NEW, NO_CLASS_FITS
from labelkin.io import cells, workbook
from labelkin.io.cells import escape
from labelkin.io.lists import JOIN
from labelkin.io.outputs import PathLike, check_outputs, replacing
from labelkin.io.table import fold
from labelkin.io.writing import write_delimited
from labelkin.sampling.draws import Draw
from labelkin.tasks import spot_checks
from labelkin.tasks.results import Results

SUFFIXES = (".xlsx", ".csv", ".json")
FIELD_WIDTH = 32_000  # a cell of a workbook holds no more
RESERVED = {"id", "label", "verdict", "random", "round", "annotator", "annotation_id", "item_id"}
CONTROL, SHOWN = "verdict", "content"  # the names of the choices and the text in Label Studio


@dataclass(frozen=True)
class Sheet:
    """Rows for a person to answer.

    Attributes:
        own: labelkin's columns, among them `id`.
        content: The user's columns.
        fill: The column of `own` in which the answers go.
        classes: The answers to offer.
        free: Whether an answer may be something else, such as a list of those.
    """

    own: pd.DataFrame
    content: pd.DataFrame
    fill: str
    classes: list[str]
    free: bool = False

    @property
    def choices(self) -> list[str]:
        return [*sorted(self.classes, key=str.casefold), NO_CLASS_FITS]

    def frame(self) -> pd.DataFrame:
        """Both sets of columns. Content is renamed where it could be taken for one of `own`.

        The keys come last, out of the reviewer's way.
        """
        taken = RESERVED | set(self.own.columns)
        content = self.content.rename(columns=lambda n: f"content: {n}" if fold(n) in taken else n)
        last = self.own.filter([keys.COLUMN])
        return pd.concat([self.own.drop(columns=last.columns), content, last], axis="columns")


def review_sheet(
    results: Results, chosen: Ints, random: Mask, draw: Draw | None = None, blind: bool = False
) -> Sheet:
    """A row for each of the `chosen` units.

    Args:
        results: The audit.
        chosen: The units, in the order in which to review them.
        random: Which of them are spot checks.
        draw: The draw of those. With it each row gets a key, so that the sheet is its own record.
        blind: Leave out which rows are spot checks, and all that the audit thinks of each.
    """
    units = results.units
    own, content = units.rows(chosen), units.content(chosen, FIELD_WIDTH)
    own.insert(4, "random", random)
    if draw is not None:
        pool = int(results.progress.sample.open.sum())
        drawn = spot_checks.as_keys(draw, pool, np.flatnonzero(random))
        own[keys.COLUMN] = keys.write(
            units.identities, chosen, units.fingerprint, draw.round, drawn
        )
    if blind:
        own = own[["id", "label", "verdict"]]
    return Sheet(own, content, "verdict", units.choices, units.free)


def check_target(target: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse a path under which a sheet, or its Label Studio configuration, cannot be written."""
    path = Path(target)
    beside = configuration_path(path) if path.suffix.lower() == ".json" else None
    check_outputs([(path, SUFFIXES), (beside, [".xml"])], inputs)


def write_sheet(sheet: Sheet, target: PathLike, sources: Sequence[PathLike]) -> None:
    """Write the sheet, no more readable than the `sources` of its content."""
    suffix = Path(target).suffix.lower()
    with replacing(target, sources) as path:
        if suffix == ".xlsx":
            _write_workbook(sheet, path)
        elif suffix == ".csv":
            _write_csv(sheet.frame(), path)
        else:
            listed = as_tasks(sheet.own, sheet.content, sheet.fill, sheet.free)
            path.write_text(listed, encoding="utf-8")
            with replacing(configuration_path(Path(target)), sources) as beside:
                beside.write_text(configuration(sheet.choices, sheet.free), encoding="utf-8")


def _write_csv(frame: pd.DataFrame, path: Path) -> None:
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = escape(cells.as_text(frame[name]))
    frame.columns = pd.Index(escape(pd.Series(frame.columns, dtype=cells.TEXT)))
    with path.open("wb") as file:
        file.write(codecs.BOM_UTF8)  # or Excel takes it for the local code page
        write_delimited(frame, file)


def _write_workbook(sheet: Sheet, path: Path) -> None:
    frame = sheet.frame()
    with workbook.workbook(path) as book:
        page, choices = book.add_worksheet("items"), book.add_worksheet("classes")
        plain = book.add_format({"text_wrap": True, "valign": "top"})
        # As text, so that a class such as 007 or 1-2 stays as it is typed.
        blank = book.add_format({"num_format": "@", "bg_color": "#FFF6D6", "valign": "top"})
        for place, name in enumerate(frame.columns):
            longest = max([len(name), *cells.as_text(frame[name]).str.len()])
            if name == sheet.fill:
                longest = max(map(len, sheet.choices))
            page.set_column(
                place, place, min(longest + 3, 70), blank if name == sheet.fill else plain
            )
        workbook.fill(page, frame, book.add_format({"bold": True, "bottom": 1}))
        workbook.fill(choices, pd.DataFrame({"classes": sheet.choices}))
        page.freeze_panes(1, 1)
        column = list(frame.columns).index(sheet.fill)
        drop_down = {
            "validate": "list",
            "source": f"=classes!$A$2:$A${len(sheet.choices) + 1}",
            "show_error": not sheet.free,
            "error_type": "warning",
            "error_message": f"This is not one of the classes. To add one, write {NEW}NAME.",
        }
        page.data_validation(1, column, max(len(frame), 1), column, drop_down)


def configuration_path(tasks: Path) -> Path:
    return tasks.with_suffix(".xml")


def as_tasks(own: pd.DataFrame, content: pd.DataFrame, fill: str, several: bool = False) -> str:
    """The rows as Label Studio tasks, in JSON.

    No field is named `id` or as the control, since an export would overwrite it.
    """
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
    """The labelling configuration with which Label Studio shows those tasks."""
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
