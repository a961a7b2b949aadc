"""The key in each row of a review sheet, by which a verdict knows what it judged.

A key holds a digest of the item's content, so that the verdict can follow its row or be refused,
and of all the labels when the sheet was written. A spot check's key also records its draw. All this
is in one cell of the row itself, so it survives sorting, saving and Label Studio.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Ints, Matrix
from labelkin.io import cells
from labelkin.io.table import Table

COLUMN = "labelkin_key"
LABEL_DIGITS = 8  # of the labels' fingerprint

_HEX = {"content": 12, "columns": 3, "id": 2, "labels": LABEL_DIGITS, "sheet": 5}
# Weights are in tenths, so that a key holds no decimal point for a spreadsheet to change.
DRAW = ("place", "drawn", "pool", "tenths", "all_tenths", "horizon")
_KEY = (
    "^k"
    + "-".join(f"(?P<{name}>[0-9a-f]{{{digits}}})" for name, digits in _HEX.items())
    + r"-(?P<round>\d{1,6})(?:"
    + "".join(rf"-(?P<{name}>\d{{1,12}})" for name in DRAW)
    + ")?$"
)


def digest(parts: Iterable[str]) -> str:
    """The SHA-256 of these lines of text, each ended by a line feed."""
    return hashlib.sha256("".join(f"{part}\n" for part in parts).encode()).hexdigest()


@dataclass(frozen=True)
class Identities:
    """What tells one row of a table from another.

    Attributes:
        table: The rows that a reviewer rules on.
        ids: Their ids.
        columns: The columns that hold their content.
        positional: Whether the ids are only places, which change when the rows are moved.
        features: The content of a table without ids that has no such columns.
    """

    table: Table
    ids: pd.Series
    columns: Sequence[str]
    positional: bool
    features: Matrix | None = None

    @property
    def signature(self) -> str:
        """A short digest of the columns' names, by which they can be recognised later."""
        return digest(sorted(self.columns))[: _HEX["columns"]]

    @cached_property
    def contents(self) -> pd.Series:
        """A digest of every row's content."""
        return self.contents_of(np.arange(len(self.ids)))

    def contents_of(self, rows: Ints) -> pd.Series:
        """A digest of each row's content. Saving the table in another format does not change it."""
        total = np.zeros(len(rows), np.uint64)
        for name in sorted(self.columns):
            total = pd.util.hash_array(total) + _hashed(self.table.frame[name].iloc[rows])
        if self.features is not None:
            mixed = self.features[rows] @ np.cos(np.arange(self.features.shape[1]))
            total += _hashed(pd.Series(mixed))
        return pd.Series((total >> np.uint64(16)).tolist()).map("{:012x}".format).astype(cells.TEXT)

    def fingerprint(self, labels: pd.Series) -> str:
        """The digest of the sorted lines ID, tab, LABEL. Without ids, content digests stand in."""
        names = self.contents if self.positional else self.ids
        lines = names.reset_index(drop=True) + "\t" + labels.reset_index(drop=True)
        return digest(lines[labels.to_numpy() != ""].sort_values().tolist())


def _hashed(values: pd.Series) -> NDArray[np.uint64]:
    """Numbers count by their first five digits or so, and text without its case and spacing."""
    hashes = np.zeros(len(values), np.uint64)
    if values.dtype.kind in "iuf":
        numbers = values.to_numpy(float, na_value=np.nan)
    else:
        text = cells.as_text(values)
        parsed = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
        numbers = parsed.to_numpy(float, na_value=np.nan)
        plain = (
            text.str.lower().str.replace(r"^'+|[ t]00:00:00$|\s+", "", regex=True).to_numpy(object)
        )
        hashes = pd.util.hash_array(plain) * (plain != "")
    finite = np.isfinite(numbers)
    fraction, power = np.frexp(numbers[finite])
    rounded = np.ldexp((fraction * 2**16).round(), power - 16)
    whole = numbers[finite] % 1 == 0
    hashes[finite] = pd.util.hash_array(np.where(whole, numbers[finite], rounded) + 0.0) + 1
    return hashes


def write(
    identities: Identities, rows: Ints, labels: str, round: int, draw: pd.DataFrame
) -> pd.Series:
    """The keys for a sheet of these `rows`.

    `labels` is the labels' fingerprint. `draw` has the columns DRAW for each spot check, under its
    position on the sheet.
    """
    ids = identities.ids.take(rows).reset_index(drop=True)
    drawn = [*ids[draw.index].tolist(), draw.to_csv(index=False, lineterminator="\n")]
    sheet = digest([labels, str(round), *drawn])[: _HEX["sheet"]]
    parts = ["".join(f"-{value}" for value in row) for row in draw[list(DRAW)].to_numpy()]
    ends = pd.Series(parts, draw.index, cells.TEXT).reindex(ids.index, fill_value="")
    return (
        "k"
        + identities.contents_of(rows)
        + f"-{identities.signature}-"
        + _id_checks(ids)
        + f"-{labels[:LABEL_DIGITS]}-{sheet}-{round}"
        + ends
    )


def read(table: Table, ids: pd.Series) -> pd.DataFrame:
    """The parts of each row's key. They are blank, or 0, where the row has no key or no draw."""
    column = table.find(COLUMN)
    text = table.text(column) if column else pd.Series("", ids.index, cells.TEXT)
    parts = text.str.extract(_KEY)
    if column:
        fix = "Put it back as it was, from a copy of the sheet."
        table.check(parts["content"].isna() & (text != ""), column, f"is no key. {fix}")
        table.check(
            of_other_ids(table, ids),
            column,
            "is the key of another id. Were only some of the columns sorted, or did a spreadsheet "
            f"change the ids? {fix}",
        )
    numbers = parts[["round", *DRAW]].fillna("0").astype(np.int64)
    return parts[list(_HEX)].drop(columns="id").fillna("").join(numbers)


def of_other_ids(table: Table, ids: pd.Series) -> pd.Series:
    """Which rows have a key that was written for another id."""
    if (column := table.find(COLUMN)) is None:
        return pd.Series(False, ids.index)
    checks = table.text(column).str.extract(_KEY)["id"]
    return checks.notna() & (checks.fillna("") != _id_checks(ids))


def _id_checks(ids: pd.Series) -> pd.Series:
    return ids.map(lambda one: digest([one.strip()])[: _HEX["id"]]).astype(cells.TEXT)
