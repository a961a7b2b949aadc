"""Answers in the project's own spelling of its classes."""

import re
from collections.abc import Iterable
from functools import lru_cache

import pandas as pd

from labelkin.campaign.state import State
from labelkin.data.classes import RARE_SPELLING, Classes, find_classes
from labelkin.data.encoded import NONE
from labelkin.data.reviews import sets_aside
from labelkin.data.structured.lists import entries, join
from labelkin.errors import InputError, Notes
from labelkin.io import cells, limits
from labelkin.io.table import Table
from labelkin.wording import count, quote

SHORTEST_SLIP = 4  # among shorter names, one letter makes another word: cat, car


def spelt_as_known(table: Table, known: list[str], declared: list[str], notes: Notes) -> pd.Series:
    """The column `label`, with "" where no class fits.

    A new class is welcome, unless it was not `declared` and looks like a slip: for a known class,
    or for a much commoner new one.
    """
    labels = table.frame["label"].astype(cells.TEXT)
    labels = labels.mask(sets_aside(labels), "")
    names = list(dict.fromkeys([*known, *declared]))
    codes = Classes.named(names).codes(labels)
    unknown = (codes == NONE) & (labels != "").to_numpy(bool)
    new = find_classes(labels[unknown], labels[:0], notes)
    codes[unknown] = len(names) + new.codes(labels[unknown])
    spelt = pd.Series(pd.array([*names, *new.names, ""], cells.TEXT)[codes], labels.index)
    respelt = (spelt != labels).to_numpy(bool) & ~unknown
    for written, read in dict(zip(labels[respelt], spelt[respelt], strict=True)).items():
        notes.add(f"The label {quote(written)} was read as {quote(read)}.")

    sizes = spelt.value_counts().to_dict()
    slips = {}
    for name in new.names:
        commoner = [other for other in new.names if sizes[name] <= RARE_SPELLING * sizes[other]]
        if near := slip_for(name, names + commoner):
            slips[name] = near
    if slips:
        _refuse(table.name, spelt, slips)
    for name in new.names if names else []:
        notes.add(f"{quote(name)} is a new class.")
    if (total := len(names) + len(new.names)) > limits.CLASSES:
        raise InputError(f"That makes {total:,} classes; the limit is {limits.CLASSES:,}.")
    return spelt


def spelt_for(state: State, table: Table, declared: list[str], notes: Notes) -> pd.Series:
    """The same in any project. Of several labels an item, each is checked by itself."""
    if not state.setup.multi_label:
        return spelt_as_known(table, state.classes, declared, notes)
    listed = entries(table, "label", [*state.choices, *declared])
    each = pd.DataFrame({"label": listed.array}, table.frame.index[listed.index])
    spelt = spelt_as_known(Table(table.name, each), state.choices, declared, notes)
    sets = spelt.set_axis(listed.index).groupby(level=0).agg(lambda own: join(set(own) - {""}))
    rows = sets.reindex(range(len(table)), fill_value="").astype(cells.TEXT)
    return rows.set_axis(table.frame.index)


def slip_for(name: str, known: Iterable[str]) -> str | None:
    """The known class that `name` misses by one key, leaving aside case and what parts words."""
    own = _letters(name)
    for other in known:
        near = other != name and _one_key_apart(own, _letters(other))
        if near and re.findall(r"\d+", name) == re.findall(r"\d+", other):  # not room 11, room 1
            return other
    return None


def _one_key_apart(one: str, two: str) -> bool:
    """Equal but for at most one letter added, dropped or changed, or two swapped."""
    if max(len(one), len(two)) < SHORTEST_SLIP:
        return False
    while one and one[:1] == two[:1]:
        one, two = one[1:], two[1:]
    return two in (one[1:], one[1::-1] + one[2:]) or two[1:] in (one, one[1:])


@lru_cache(2 * limits.CLASSES)
def _letters(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def _refuse(file: str, labels: pd.Series, slips: dict[str, str]) -> None:
    """Name them all, so that one more try is enough."""
    lines = []
    for name, near in slips.items():
        rows = labels.index[(labels == name).to_numpy(bool)]
        lines.append(
            f"{file}, row {rows[0]}: {quote(name)} is a new class ({count(len(rows), 'answer')}) "
            f"that looks like a slip for {quote(near)}."
        )
    options = " ".join(f"--class {name!r}" for name in slips)
    them = "it" if len(slips) == 1 else "them"
    raise InputError("\n".join(lines) + f" Mend {them}, or confirm {them} with: {options}")
