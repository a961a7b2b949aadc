"""Item ids: kept as text, and matched across tables."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from labelkin.arrays import Ints, Mask
from labelkin.data.encoded import NONE
from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.table import Table
from labelkin.wording import count, quote

_ROUNDED = r"\d(?:[.,]\d+)?[eE]\+\d\d"
_SHORTENED = (
    " A spreadsheet seems to have taken the ids for numbers, and shortened them. Start again from "
    "the original file, and import that column as text."
)


class UsualName(str):
    """A default name for the column of ids. Unlike a name that the user gave, it may be absent."""


def item_ids(items: Table, column: str | None, first: int = 0) -> pd.Series:
    """The ids as text; without an id column, the position of each row, counted from `first`."""
    if column is None:
        return cells.as_text(pd.Series(first + np.arange(len(items)), index=items.frame.index))
    ids = items.text(column)
    items.check(ids == "", column, "is no id. Give every row one.")
    check_unique(
        items, ids, " If each row is one person's vote, name their column with --annotator."
    )
    if (rounded := cells.matches(ids, _ROUNDED)).any():
        items.notes.add(f"{items.name} has ids such as {quote(ids[rounded].iloc[0])}.{_SHORTENED}")
    return ids


def id_text(table: Table, column: str | None, fix: str) -> pd.Series:
    """The ids in a table about the items: under the items' own name for them, else under `id`."""
    own = column or "id"
    return table.text(table.find(own) or table.find("id") or table.require(own, fix))


def check_unique(table: Table, ids: pd.Series, advice: str = "") -> None:
    """Refuse an id that is in two rows. `advice` ends the message."""
    if not ids.is_unique:
        repeated = ids[ids.duplicated()].iloc[0]
        first, second = table.frame.index[(ids == repeated).to_numpy(bool)][:2]
        raise InputError(
            f"{table.name}: the id {quote(repeated)} is in both row {first} and row {second}. "
            f"Give each item one row and its own id.{why_unknown(repeated, ids[:0]) or advice}"
        )


def positions(keys: pd.Series, known: pd.Series) -> Ints:
    """Where each key stands in `known`, or NONE."""
    places = pc.index_in(pa.array(keys, pa.large_string()), pa.array(known, pa.large_string()))
    found: Ints = np.asarray(places.fill_null(NONE))
    return found


def why_unknown(key: str, ids: pd.Series, owner: str = "The items have") -> str:
    """A hint for an error, if a spreadsheet has shortened `key` or its match in `ids`."""
    if re.fullmatch(_ROUNDED, key):
        return _SHORTENED
    if not re.fullmatch(r"\d+(?:\.\d*)?", key, re.ASCII):
        return ""
    numbers = ids[ids.str.fullmatch(rf"(?:[0-9]+(?:\.[0-9]*)?|{_ROUNDED})")]
    # A spreadsheet keeps 15 digits of a number, and as few as 3 if it shows an exponent.
    values = numbers.str.replace(",", ".").astype(float).to_numpy()
    slack = np.where(numbers.str.fullmatch(_ROUNDED), 5e-3, 1e-14)
    twins = numbers[np.isclose(values, float(key), rtol=slack, atol=0)]
    return f" {owner} {quote(twins.iloc[0])}.{_SHORTENED}" if len(twins) else ""


def places_of(table: Table, ids: pd.Series) -> Ints:
    """The item that each row's `id` names. All must be known."""
    places = positions(table.frame["id"], ids)
    if (unknown := places == NONE).any():
        why = why_unknown(table.frame["id"][unknown].iloc[0], ids)
        table.refuse(unknown, "id", f"is not the id of an item.{why}")
    return places


def locate(
    table: Table, columns: list[str], ids: pd.Series, notes: Notes
) -> tuple[list[Ints], Mask]:
    """The items that `columns` name, in the rows where all are known, and which rows those are."""
    together = positions(pd.concat([table.frame[column] for column in columns]), ids)
    places = together.reshape(len(columns), len(table))
    known = (places != NONE).all(axis=0)
    if not known.all():
        row = int(known.argmin())
        unknown = table.frame[columns[int(places[:, row].argmin())]].iloc[row]
        problem = (
            f"{table.name}: {count(int((~known).sum()), 'row')} of {len(table):,} with an id that "
            f"is not among the items, such as {quote(unknown)} in row {table.frame.index[row]}"
        )
        why = why_unknown(unknown, ids)
        if not known.any() or (known.mean() < 0.5 and not table.wider):
            look = f" The items' ids look like {quote(ids.iloc[0])}; check --id."
            raise InputError(f"{problem}.{why or look}")
        notes.add(f"{problem}; skipped.{why}")
    return [column[known] for column in places], known
