"""Decide which columns are content, and of what type."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints
from labelkin.data.classes import Classes
from labelkin.data.encoded import NONE
from labelkin.data.roles import Roles
from labelkin.errors import Notes
from labelkin.io.cells import matches
from labelkin.io.table import Table
from labelkin.io.values import UNKNOWN_ORDER, of_unknown_order
from labelkin.wording import quote

SAMPLE = 20_000  # rows that show what a column holds
FEW_CELLS = 500  # for the tests that go cell by cell
NEARLY_ALL = 0.98
STRAYS = 0.05  # a column with more words than this among its numbers is one of codes
SECOND_LABEL = "looks like a second label"
AS_OPINION = "If it is another labeller's, give it as --opinion."
_SPREADSHEET_ERROR = r"(?:#+|#\S*[!?]|Err:\d+)"
_LABEL_WORDS = re.compile(
    "label|class|target|truth|gold|pred|verdict|suggest|answer", re.IGNORECASE
)


@dataclass
class ContentColumns:
    """The names of the columns that are content, by their type."""

    text: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)


def choose_columns(
    items: Table, roles: Roles, has_other_content: bool, classes: Classes, given: Ints, notes: Notes
) -> ContentColumns:
    """Choose the columns of content, and find the type of each.

    These are the columns that the user named. If they named none and gave no other content, they
    are all the columns without a role, less any that repeat the id or give the `given` labels away.
    """
    chosen = ContentColumns(text=list(roles.text))
    automatic = not (roles.text or roles.use or has_other_content)
    candidates = (
        [name for name in items.columns if name not in roles.named()] if automatic else roles.use
    )
    rows = np.random.default_rng(0).permutation(len(items)) < SAMPLE
    sample = items.only(rows)
    ids = sample.text(roles.id) if automatic and roles.id else None
    # Reading each column of a wide table as text too would take longer than the audit.
    names = pd.Series([*classes.names, "" if ids is None else ids.iloc[0]], dtype=object)
    numbered, first_id = np.split(pd.to_numeric(names, errors="coerce").to_numpy(float), [-1])

    def only_numbers(column: str) -> bool:
        values = items.plain(column)
        return values is not None and _are_harmless(values[rows], given[rows], numbered, first_id)

    for column in candidates:
        if only_numbers(column) and not (automatic and _is_bookkeeping(items, column, roles)):
            chosen.numbers.append(column)
            continue
        cells = sample.text(column)
        values, unread = sample.try_times(column)
        numeric = bool(np.isfinite(values).any()) and _are_few(cells[cells != ""], cells[unread])
        if not numeric and of_unknown_order(cells).mean() > 0.5:
            notes.add(f"The column {quote(column)} was not read as dates: {UNKNOWN_ORDER}")
        if automatic:
            fault = (
                _is_no_content(cells, ids)
                or _is_bookkeeping(items, column, roles, numeric)
                or _repeats_label(column, cells, classes, given[rows])
            )
            if fault:
                way = AS_OPINION if fault == SECOND_LABEL else "--use brings it in."
                notes.add(f"The column {quote(column)} {fault}, so it was left out. {way}")
                continue
        if numeric:
            chosen.numbers.append(column)
        elif _is_prose(cells[cells != ""]):
            chosen.text.append(column)
        else:
            chosen.categories.append(column)
    for column in [] if automatic else items.columns:
        unused = column not in {*roles.named(), *roles.text, *roles.use}
        if (
            unused
            and not only_numbers(column)
            and _repeats_label(column, sample.text(column), classes, given[rows]) == SECOND_LABEL
        ):
            notes.add(f"The column {quote(column)} {SECOND_LABEL}. {AS_OPINION}")
    return chosen


def cleaning_marks(items: Table, label: str | None, *kinds: str) -> list[str]:
    """The columns such as `label_before` and `label_change`, of which each cleaning adds a pair."""
    return [column for column in items.columns if _is_mark(column, label, *kinds)]


def _is_mark(column: str, label: str | None, *kinds: str) -> bool:
    return any(column.rstrip("_") == f"{label or 'label'}_{kind}" for kind in kinds)


def _are_few(filled: pd.Series, strays: pd.Series) -> bool:
    """Whether the cells that are no numbers are slips, or placeholders such as "#DIV/0!" or "tbd".

    A placeholder may fill many cells, so it counts once, against the distinct values.
    """
    strays = strays[~matches(strays, _SPREADSHEET_ERROR)]
    return len(strays) <= STRAYS * len(filled) or strays.nunique() <= STRAYS * filled.nunique()


def _is_prose(cells: pd.Series) -> bool:
    return bool(len(cells)) and (cells.nunique() > len(cells) / 2 or cells.str.len().mean() > 40)


def _are_harmless(values: Floats, given: Ints, classes: Floats, first_id: Floats) -> bool:
    """Whether a column of numbers is surely neither the ids nor the labels.

    `classes` are the class names read as numbers, with NaN for a name that is none.
    """
    present = ~np.isnan(values)
    if not np.isfinite(values).any() or values[0] in first_id:
        return False
    both = present & (given != NONE)
    as_classes = np.isin(values[both], classes[~np.isnan(classes)]).sum() > both.sum() / 2
    return not as_classes and not _explains(values[both], given[both], len(classes))


def _is_no_content(cells: pd.Series, ids: pd.Series | None) -> str | None:
    """Why the column cannot serve as content, as words for a note; None if it can."""
    if matches(cells, r"\[(?:\s*-?\d*\.\d+(?:e[-+]?\d+)?,?){4,}\s*\]").mean() > 0.5:
        return "holds vectors, which belong in --features"
    return "repeats the id" if ids is not None and cells.equals(ids) else None


def _is_bookkeeping(items: Table, column: str, roles: Roles, numeric: bool = True) -> str | None:
    """Why the column says nothing about the items, as words for a note; None if it may."""
    if _is_mark(column, roles.label, "before", "change"):
        return "marks an earlier cleaning"
    steps = np.diff(np.sort(items.try_times(column)[0] if numeric else []))
    return "only numbers the rows" if len(steps) > 1 and (steps == 1).all() else None


def _explains(cells: Floats | pd.Series, given: Ints, classes: int) -> bool:
    """Whether the values are the labels under other names."""
    values, distinct = pd.factorize(cells)
    if not 0 < len(distinct) <= min(2 * classes, len(cells) / 3) or given.min() == given.max():
        return False
    pairs = np.bincount(values * classes + given, minlength=len(distinct) * classes)
    pairs = pairs.reshape(len(distinct), classes)
    misfits = len(given) - min(pairs.max(axis=1).sum(), pairs.max(axis=0).sum())
    return bool(misfits <= 0.001 * (len(given) - pairs.sum(axis=0).max()))


def _repeats_label(column: str, cells: pd.Series, classes: Classes, given: Ints) -> str | None:
    """How the column gives the label away, as words for a note; None if it does not."""
    filled = (given != NONE) & (cells != "").to_numpy(bool)
    cells, given = cells[filled], given[filled]
    if len(np.unique(given)) < 2:
        return None
    if _explains(cells, given, len(classes.names)):
        return "repeats the label"
    # 0 and 1, or yes and no, are as likely to be a feature as a label.
    plain = all(re.fullmatch(r"[-\d.]+|true|false|yes|no", name.lower()) for name in classes.names)
    are_classes = (classes.codes(cells[:: len(cells) // FEW_CELLS + 1]) != NONE).mean() > 0.9
    if are_classes and (not plain or _LABEL_WORDS.search(column)):
        return SECOND_LABEL
    if not plain:
        names = np.array(classes.names)[given[:FEW_CELLS]]
        holds = [name in cell for name, cell in zip(names, cells, strict=False)]
        if (
            np.mean(holds) > NEARLY_ALL
            and not cells.str.contains(" ").any()
            and np.char.str_len(names).mean() > 2
        ):
            return "spells out the label"
    return None
