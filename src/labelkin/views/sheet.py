"""A sheet for a person to fill in: xlsx, CSV, or tasks for Label Studio."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from labelkin.data import keys
from labelkin.data.classes import NEW, NO_CLASS_FITS
from labelkin.io import cells, workbook
from labelkin.io.cells import escape
from labelkin.io.outputs import PathLike, check_outputs, replacing
from labelkin.io.table import fold
from labelkin.io.writing import write_delimited
from labelkin.views import tasks

SUFFIXES = (".xlsx", ".csv", ".json")
FIELD_WIDTH = 32_000  # a cell of a workbook holds no more
RESERVED = {"id", "label", "verdict", "random", "round", "annotator", "annotation_id", "item_id"}


@dataclass(frozen=True)
class Sheet:
    """Our own columns, among them `id` and the one to `fill` in; and the user's content.

    With `free`, an answer need not be one of the `classes`: it may list several, say.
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
        """Side by side. Content is renamed where it could be taken for a column of ours.

        The keys come last, out of the reviewer's way.
        """
        taken = RESERVED | set(self.own.columns)
        content = self.content.rename(columns=lambda n: f"content: {n}" if fold(n) in taken else n)
        last = self.own.filter([keys.COLUMN])
        return pd.concat([self.own.drop(columns=last.columns), content, last], axis="columns")


def check_target(target: PathLike, inputs: Iterable[PathLike]) -> None:
    path = Path(target)
    beside = tasks.configuration_path(path) if path.suffix.lower() == ".json" else None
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
            listed = tasks.as_tasks(sheet.own, sheet.content, sheet.fill, sheet.free)
            path.write_text(listed, encoding="utf-8")
            with replacing(tasks.configuration_path(Path(target)), sources) as beside:
                beside.write_text(tasks.configuration(sheet.choices, sheet.free), encoding="utf-8")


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
