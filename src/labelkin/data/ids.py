"""Item ids: kept as text, and matched across tables."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from labelkin.arrays import Ints, Mask
from labelkin.data import cells
from labelkin.data.encoded import NONE
from labelkin.data.table import Table
from labelkin.errors import InputError, Notes
from labelkin.wording import count, quote


def item_ids(items: Table, column: str | None, first: int = 0) -> pd.Series:
    """The ids as text; without an id column, the position of each row, counted from `first`."""
    if column is None:
        return cells.as_text(pd.Series(first + np.arange(len(items)), index=items.frame.index))
    ids = items.text(column)
    items.check(ids == "", column, "is no id. Give every row one.")
    check_unique(items, ids)
    return ids


def check_unique(table: Table, ids: pd.Series) -> None:
    if not ids.is_unique:
        repeated = ids[ids.duplicated()].iloc[0]
        first, second = table.frame.index[(ids == repeated).to_numpy(bool)][:2]
        raise InputError(
            f"{table.name}: the id {quote(repeated)} is in both row {first} and row {second}. "
            "Give each item one row and its own id."
        )


def positions(keys: pd.Series, known: pd.Series) -> Ints:
    """Where each key stands in `known`, or NONE."""
    places = pc.index_in(pa.array(keys, pa.large_string()), pa.array(known, pa.large_string()))
    found: Ints = np.asarray(places.fill_null(NONE))
    return found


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
        if known.mean() < 0.5:
            raise InputError(
                f"{problem}. The items' ids look like {quote(ids.iloc[0])}; check --id."
            )
        notes.add(f"{problem}; skipped.")
    return [column[known] for column in places], known
