"""Answers in the project's own spelling of its classes."""

import re

import pandas as pd

from labelkin.data import cells, limits
from labelkin.data.answers import sets_aside
from labelkin.data.classes import RARE_SPELLING, Classes, find_classes
from labelkin.data.encoded import NONE
from labelkin.data.table import Table
from labelkin.errors import InputError, Notes
from labelkin.wording import count, near_spelling, quote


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
    for name in new.names:
        commoner = [other for other in new.names if sizes[name] <= RARE_SPELLING * sizes[other]]
        near = near_spelling(name, names + commoner)
        if near and _letters(near) != _letters(name):
            table.refuse(
                (spelt == name).to_numpy(bool),
                "label",
                f"is a new class ({count(sizes[name], 'answer')}) that looks like a slip for "
                f"{quote(near)}. Mend it, or confirm it with --class {quote(name)}.",
            )
        if names:
            notes.add(f"{quote(name)} is a new class.")
    if (total := len(names) + len(new.names)) > limits.CLASSES:
        raise InputError(f"That makes {total:,} classes; the limit is {limits.CLASSES:,}.")
    return spelt


def _letters(name: str) -> str:
    """`room 11` is no slip for `room 1`."""
    return re.sub(r"\d+", "0", name)
