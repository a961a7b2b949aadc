"""Cells that list classes: joined by `|`, `;` or `,`, or as a JSON, Python or Arrow list."""

import re
from collections.abc import Collection, Iterable

import pandas as pd

from labelkin.io import cells
from labelkin.io.table import Table

JOIN = "|"
SEPARATORS = "|;,"  # from the one that is least likely to be part of a name


def join(classes: Iterable[str]) -> str:
    """A set of classes as one name, which is the same in whatever order they came."""
    return JOIN.join(sorted(classes))


def members(sets: Iterable[str]) -> list[str]:
    """The classes in these sets, as they first appear."""
    return list(dict.fromkeys(name for one in sets for name in one.split(JOIN)))


def literal(cell: str) -> list[str] | None:
    """The classes in a cell that is written as a list or a set; None for any other cell."""
    value = cells.decoded(cell) if cell.startswith("{") else cell
    if isinstance(value, dict):  # Label Studio's JSON-MIN and CSV
        value = value.get("choices")
    if (
        entries := cells.parsed(sorted(value, key=str) if isinstance(value, set) else value)
    ) is None:
        return None
    return ["" if entry is None else str(entry).strip() for entry in entries]


def entries(table: Table, column: str, known: Collection[str] = ()) -> pd.Series:
    """A row for each class that a cell names, under the cell's position. `known` names stay whole.

    A column has one separator, so that `Arts, crafts|Music` is two classes. The others split only
    what is made of classes that occur by themselves too.
    """
    text = table.text(column)
    place, distinct = pd.factorize(text)
    lists = {cell: found for cell in distinct if (found := literal(cell)) is not None}
    plain = [cell.strip("[]") if cell[:1] + cell[-1:] == "[]" else cell for cell in distinct]
    broken = [
        cell for cell in distinct if cell not in lists and re.match(r"""\[\s*["']|\{""", cell)
    ]
    table.check(text.isin(broken), column, "is not a readable list of classes.")
    piped = [cell for cell, names in lists.items() if any(JOIN in name for name in names)]
    table.check(text.isin(piped), column, f"has a class with {JOIN} in its name. Rename it.")

    whole = {*known, *(name for names in lists.values() for name in names)}
    if not known:
        joined = [bare for cell, bare in zip(distinct, plain, strict=True) if cell not in lists]
        usual = next((mark for mark in SEPARATORS if any(mark in one for one in joined)), JOIN)
        parts = {part.strip() for one in joined if one not in whole for part in one.split(usual)}
        single = whole | {part for part in parts if len(_split([part], ())) == 1}
        whole |= {part for part in parts if not set(_split([part], ())) <= single}
    named = [
        lists[cell] if cell in lists else _split([bare], whole)
        for cell, bare in zip(distinct, plain, strict=True)
    ]
    listed = pd.Series(named, dtype=object).take(place).reset_index(drop=True).explode()
    return pd.Series(listed[listed.notna() & (listed != "")], dtype=cells.TEXT)


def _split(parts: Iterable[str], whole: Collection[str]) -> list[str]:
    for mark in SEPARATORS:
        parts = [
            piece.strip()
            for part in parts
            for piece in ([part] if part in whole else part.split(mark))
        ]
    return list(filter(None, parts))
