"""The one rule for storing a class that a person typed, in a sheet, a file or a page.

What is stored is a known class, in its known spelling, or a class that was added on purpose: by
writing `new: NAME`, or by declaring it beforehand. Anything else is refused, since "ok", "2" and
"malignent" cannot be told from new classes by looking at them.
"""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from labelkin.data.classes import NO_CLASS_FITS, Classes
from labelkin.data.encoded import NONE
from labelkin.errors import InputError, Notes
from labelkin.io import cells, limits
from labelkin.io.table import Table
from labelkin.wording import count, near_spelling, quote, some

NEW = "new: "
MOST_NAMED = 10  # unknown classes in one message

_MARKED_NEW = re.compile(r"new\s*:\s*(\S.*)", re.IGNORECASE | re.DOTALL)


class UnknownClassError(InputError):
    """What was `typed` is no known class. `meant` is the class that it resembles, if any."""

    def __init__(self, typed: str, classes: Sequence[str]) -> None:
        started = [name for name in classes if name.casefold().startswith(typed.casefold())]
        self.typed = typed
        self.meant = started[0] if len(started) == 1 else near_spelling(typed, classes)
        hint = f" Did you mean {quote(self.meant)}?" if self.meant else ""
        super().__init__(f"{quote(typed)} is not one of the classes.{hint}")


def known_class(typed: str, classes: Sequence[str]) -> str:
    """The class to store for one answer. A blank and "no class fits" come back as they are.

    >>> known_class(" Benign ", ["benign", "malignant"])
    'benign'
    >>> known_class("new: cyst", ["benign", "malignant"])
    'cyst'

    Raises:
        UnknownClassError: If the answer is neither one of `classes` nor marked as new.
    """
    typed = typed.strip()
    marked = _MARKED_NEW.fullmatch(typed)
    known = Classes.named(list(classes))
    for name in [typed, marked[1]] if marked else [typed]:
        if name.lower() in ("", NO_CLASS_FITS):
            return name.lower()
        if (code := known.codes(pd.Series([name]))[0]) != NONE:
            return classes[int(code)]
    if not marked:
        raise UnknownClassError(typed, classes)
    if len(classes) >= limits.CLASSES:
        raise InputError(f"{quote(marked[1])} would pass the limit of {limits.CLASSES:,} classes.")
    return marked[1]


def known_classes(
    table: Table, column: str, classes: Iterable[str], notes: Notes, other_way: str = ""
) -> pd.Series:
    """`known_class` for a whole column. A class that one row marks as new is known in all rows.

    `other_way` ends the refusal, where the caller has a further way to add a class.

    Raises:
        InputError: Naming each unknown answer and its first row, so that one more try is enough.
    """
    typed, names = table.text(column), list(dict.fromkeys(classes))
    distinct = sorted(typed.unique(), key=lambda text: not _MARKED_NEW.fullmatch(text))
    exact, stored, refusals = set(names), {}, []
    for text in distinct:
        try:
            name = stored[text] = text if text in exact else known_class(text, names)
        except UnknownClassError as unknown:
            rows = typed.index[(typed == text).to_numpy(bool)]
            more = f" (and {count(len(rows) - 1, 'more row')})" if len(rows) > 1 else ""
            refusals.append(f"{table.name}, row {rows[0]}{more}: {unknown}")
            if len(refusals) == MOST_NAMED:
                break
            continue
        if name not in exact and name not in ("", NO_CLASS_FITS):
            names.append(name)
            exact.add(name)
            notes.add(f"{quote(name)} is a new class.")
    if refusals:
        listed = f"Write the class itself ({some(names)}) or '{NO_CLASS_FITS}'. " if names else ""
        way = f"{listed}To add a class, write '{NEW}NAME' in one of its rows{other_way}."
        raise InputError("\n".join([*refusals, way]))
    return typed.map(stored).astype(cells.TEXT)
