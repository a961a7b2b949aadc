"""Leave out the rows that a spreadsheet has around its items: units above, and totals below."""

import re
from dataclasses import replace

import numpy as np

from labelkin.errors import Notes
from labelkin.io import cells
from labelkin.io.table import Table

_HEADING = re.compile(
    r"(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|somme|gesamt\w*|average|mean)\b\D{0,12}",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"\D{0,4}\d[\d\W]*\D{0,4}")  # with any sign, grouping, currency or unit
_UNIT_CHARACTERS = 24  # as in "[mg per 100 ml]"; a longer cell is a value
_ROWS_BELOW = 200  # that are read to tell which columns hold numbers


def without_margins(items: Table, label: str | None) -> Table:
    while len(items) > 2 and _ends_in_totals(items, label):
        row = items.frame.index[-1]
        items.notes.add(f"{items.name}, row {row} looks like totals, so it was left out.")
        items = items.only(np.arange(len(items)) < len(items) - 1)
    if len(items) > 2 and _starts_with_units(items, label):
        row = items.frame.index[0]
        items.notes.add(f"{items.name}, row {row} looks like units, so it was left out.")
        items = items.only(np.arange(len(items)) > 0)
    return items


def _starts_with_units(items: Table, label: str | None) -> bool:
    """Whether the first row has no id and no class, and words atop columns of numbers alone."""
    row = cells.as_text(items.frame.head(1).astype(object).iloc[0]).str.strip()
    filled = {str(name): cell for name, cell in row.items() if cell.lower() not in cells.NO_NUMBER}
    # A row of units may say "[-]" or "(text)" where a column has none.
    words = {name: cell for name, cell in filled.items() if not re.fullmatch(r"[(\[].*[)\]]", cell)}
    has_class = label is not None and row[label] and (items.text(label) == row[label]).sum() > 1
    has_value = any(
        len(cell) > _UNIT_CHARACTERS or re.fullmatch(r"\W*[\d., ]+\W*", cell)
        for cell in filled.values()
    )
    if has_class or has_value or label in words or items.find("id") in words:
        return False
    below = replace(items, frame=items.frame[1 : _ROWS_BELOW + 1], notes=Notes(silent=True))
    numeric = {
        name for name in filled if 2 * np.isfinite(below.try_times(name)[0]).sum() > len(below)
    }
    return bool(numeric) and set(words) <= numeric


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
    """Whether the last cell is the sum of the others, as rounded. Two could match by chance."""
    values = items.try_numbers(column)[0]
    terms = values[:-1][np.isfinite(values[:-1])]
    return bool(np.count_nonzero(terms) >= 3 and np.isclose(values[-1], terms.sum(), rtol=1e-3))
