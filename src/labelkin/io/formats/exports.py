"""What the exports of labelling tools have in common.

Each tool's module has a function `read(table, wanted, are_items)`. `table` is the file as any CSV
or JSON file is read, and `wanted` are the columns that the caller will look for, the labels first.
It gives None unless the table bears the tool's own marks. Otherwise it gives the common table:
a row for each answer, with `id`, `label`, `annotator` and the item's own fields.
"""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import pandas as pd

from labelkin.errors import InputError
from labelkin.io import cells
from labelkin.io.table import Table, fold
from labelkin.wording import some

Record: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class WayBack:
    """Puts cleaned labels into the records of a JSON export, so that its tool can read them.

    Attributes:
        export: The file as it was read.
        rows: For each row of the common table, the rows of `export` that are about its item.
        label: The common table's column of labels.
        relabel: Changes an item's records so that they give these classes, or entities, alone.
        fields_key: The key under which a record keeps the item's fields, if not at its top.
    """

    export: Table
    rows: Mapping[int, Sequence[int]]
    label: str
    relabel: Callable[[list[Record], list[Any]], None]
    fields_key: str | None = None

    def __call__(self, items: Table, cleaned: pd.DataFrame) -> list[Record]:
        """`cleaned` has the rows of `items`. Its new columns become fields of the records."""
        records = copy.deepcopy(records_of(self.export))
        known = {name for name in _cells(items.frame[self.label]) if isinstance(name, str)}
        for column in cleaned.columns:
            before = cells.as_text(items.frame[column]) if column in items.frame else None
            after = cells.as_text(cleaned[column])
            for place, (row, cell) in enumerate(
                zip(items.frame.index, _cells(cleaned[column]), strict=True)
            ):
                if before is not None and before.iat[place] == after.iat[place]:
                    continue
                own = [records[number] for number in self.rows[row]]
                if column == self.label:
                    self.relabel(own, _new_labels(cell, known))
                    continue
                for record in own:
                    (record[self.fields_key] if self.fields_key else record)[column] = cell
        return list(records.values())


def records_of(table: Table) -> dict[int, Record]:
    """Each row under its number, without the keys that its JSON object lacked."""
    rows = zip(table.frame.index, table.frame.to_dict("records"), strict=True)
    return {
        number: {str(key): cell for key, cell in row.items() if not _is_absent(cell)}
        for number, row in rows
    }


def common_table(export: Table, rows: Mapping[int, Record], **origin: Any) -> Table:
    """The table of `rows`, by their numbers. The keywords are fields of its `Origin`."""
    frame = pd.DataFrame(list(rows.values()), index=list(rows), dtype=object)
    return replace(export, frame=frame).with_origin(**origin)


def as_cell(classes: Sequence[Any]) -> Any:
    """No class as an empty cell, one as itself, and several as a list."""
    return list(classes) if len(classes) > 1 else next(iter(classes), None)


def choose_answer(table: Table, names: Iterable[str], wanted: Sequence[str]) -> str:
    """Which of the questions in an export holds the labels: the one asked for, or the only one."""
    names = list(names)
    asked = [name for name in names if wanted and fold(name) == fold(wanted[0])]
    if len(asked or names) != 1:
        found = f"answers to several questions: {some(names)}" if names else "no answers"
        raise InputError(f"{table.name} holds {found}. Name the one to read with --label.")
    return (asked or names)[0]


def _is_absent(cell: Any) -> bool:
    return isinstance(cell, float) and math.isnan(cell)


def _cells(column: pd.Series) -> list[Any]:
    return list(column.astype(object).where(column.notna(), None))


def _new_labels(cell: Any, known: set[str]) -> list[Any]:
    """The labels in a cell that labelkin wrote: `a|b` is two, unless that is a `known` class."""
    if isinstance(cell, str) and cell not in known:
        return [name for name in cell.split("|") if name]
    return list(cell) if isinstance(cell, list) else [] if cell in (None, "") else [cell]
