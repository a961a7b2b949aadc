"""Leave out the row of totals that a spreadsheet has below its items."""

import re

import numpy as np

from labelkin.errors import Notes
from labelkin.io import cells
from labelkin.io.table import Table

_HEADING = re.compile(
    r"(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|somme|gesamt\w*|average|mean)\b\D{0,12}",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"\D{0,4}\d[\d\W]*\D{0,4}")  # with any sign, grouping, currency or unit


def without_totals(items: Table, label: str | None, notes: Notes) -> Table:
    while len(items) > 2 and _ends_in_totals(items, label):
        notes.add(
            f"{items.name}, row {items.frame.index[-1]} looks like totals, so it was left out."
        )
        items = items.only(np.arange(len(items)) < len(items) - 1)
    return items


def _ends_in_totals(items: Table, label: str | None) -> bool:
    """Whether the last row has no class, and is figures beside a word such as Total, or sums."""
    row = cells.as_text(items.frame.tail(1).astype(object).iloc[0]).str.strip()
    filled = {str(column): cell for column, cell in row.items() if cell}
    words = [column for column, cell in filled.items() if not _FIGURE.fullmatch(cell)]
    figures = [column for column in filled if column not in words]
    if len(words) > 1 or not figures or label in figures:
        return False
    sums = (_is_sum(items, column) for column in figures)
    if not words:
        return len(filled) < len(row) and all(sums)
    (column,) = words
    if not _HEADING.fullmatch(filled[column]) or (items.text(column) == filled[column]).sum() > 1:
        return False
    # Among ids or beside a blank id the word is enough; elsewhere it could be a class or a text.
    key = items.find("id")
    return (key is not None and key not in figures) or any(sums)


def _is_sum(items: Table, column: str) -> bool:
    """To within what rounding for show loses. With under three terms, that could be chance."""
    values = items.try_numbers(column)[0]
    terms = values[:-1][np.isfinite(values[:-1])]
    return bool(np.count_nonzero(terms) >= 3 and np.isclose(values[-1], terms.sum(), rtol=1e-3))
