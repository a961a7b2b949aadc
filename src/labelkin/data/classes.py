"""The set of classes, from labels and verdicts as people type them.

A label that differs from a common one only by a slip of typing joins that class. A verdict is held
to a stricter rule, since "ok", "2" and "malignent" cannot be told from new classes by looking at
them: it must name a known class, or add one on purpose by `new: NAME`.
"""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from labelkin.arrays import Ints
from labelkin.data.encoded import NONE
from labelkin.errors import InputError, Notes
from labelkin.io import cells, limits
from labelkin.io.table import Table
from labelkin.wording import count, did_you_mean, near_spelling, quote, some

NO_CLASS_FITS = "no class fits"
RARE_SPELLING = 0.25  # a spelling up to this share as common as the usual one is a typing slip
MOST_GRADES = 21  # a rating from 0 to 10 in halves is still a set of classes
_LIST = r"""(?:\[\s*(?:(?:["'].*["']|[-\d.]+\s*,[-\d.,\s]+)\s*)\]|\{\s*"choices".*\})"""
_ONE = re.compile(r"""\[\s*(?:("(?:[^"\\]|\\["\\])*")|'([^'\\]*)'|(-?[\d.]+|true|false))?\s*\]""")

NEW = "new: "
MOST_NAMED = 10  # unknown classes in one message

_MARKED_NEW = re.compile(r"new\s*:\s*(\S.*)", re.IGNORECASE | re.DOTALL)

Reader = Callable[[Table, str], pd.Series]  # gives a column of labels as text


@dataclass(frozen=True)
class Classes:
    """Class names, in order of first appearance, and the code of every spelling seen."""

    names: list[str]
    spellings: dict[str, int]

    @classmethod
    def named(cls, names: list[str]) -> "Classes":
        """The classes of exactly these names, with no other spellings."""
        return cls(names, {name: code for code, name in enumerate(names)})

    def __add__(self, more: "Classes") -> "Classes":
        later = {spelling: len(self.names) + code for spelling, code in more.spellings.items()}
        return Classes(self.names + more.names, self.spellings | later)

    def codes(self, labels: pd.Series) -> Ints:
        """The code of each trimmed label; NONE for a blank or unknown one."""
        loose = {_key(name): code for code, name in reversed(list(enumerate(self.names)))}
        places, distinct = pd.factorize(labels)
        codes = [self.spellings.get(text, loose.get(_key(text), NONE)) for text in distinct]
        return np.array(codes, np.int64)[places]


def unlisted(table: Table, column: str) -> Table:
    """The table with `["cat"]` as `cat` and `[]` as no label, as annotation tools export them."""
    labels = table.text(column)
    listed = labels[labels.str.startswith("[")].unique()
    only = {
        label: json.loads(found[1], strict=False) if found[1] else found[2] or found[3] or ""
        for label in listed
        if (found := _ONE.fullmatch(label))
    }
    if not only:
        return table
    single = labels.map(only).astype(cells.TEXT).fillna(labels)
    own_cell = dict(zip(single, table.frame[column], strict=True))
    model = table.frame[column][labels.isin(only).to_numpy(bool)].iloc[0]

    def listed_again(cleaned: pd.DataFrame) -> pd.DataFrame:
        again = [
            own_cell[name] if name in own_cell else cells.like(model, [name] if name else [])
            for name in cells.as_text(cleaned[column])
        ]
        return cleaned.assign(**{column: pd.Series(again, cleaned.index, object)})

    return table.rewritten({column: single}, listed_again)


def label_text(table: Table, column: str) -> pd.Series:
    """A column of single labels, trimmed. A cell that lists several classes is refused."""
    labels = unlisted(table, column).text(column)
    distinct = pd.Series(labels.unique())
    if len(distinct) > limits.CLASSES + 1:
        raise InputError(
            f"{table.name}: column {quote(column)} has {len(distinct):,} different values, and "
            f"the limit is {limits.CLASSES:,} classes. Is it the label column? Set --label."
        )
    lists = set(distinct[distinct.str.fullmatch(_LIST)]) | _joined(set(distinct))
    table.check(
        labels.isin(lists),
        column,
        "is a list of classes. Multi-label data needs --multi-label.",
    )
    return labels


def refuse_measurements(table: Table, column: str) -> None:
    """Refuse labels that are measurements, such as prices or temperatures, and so no classes.

    Class codes are numbers too. But they are few, or whole and each used many times, or leave
    gaps, as 1.1 to 1.5 and 2.1 to 2.3 do.
    """
    if table.text(column).nunique() <= MOST_GRADES:
        return
    numbers, unread = replace(table, notes=Notes(silent=True)).try_numbers(column)
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) <= 10 * unread.sum():
        return
    values = np.unique(numbers)
    if (values % 1 == 0).all():
        measured = len(values) > max(len(numbers) / 2, MOST_GRADES)
    else:
        low, high = np.quantile(numbers, [0.25, 0.75], method="nearest")
        steps = np.diff(values[(low <= values) & (values <= high)]).round(9)
        is_gapless = len(steps) >= MOST_GRADES / 2 and steps.min() == steps.max()
        measured = len(values) > max(len(numbers) / 4, MOST_GRADES) or is_gapless
    if measured:
        raise InputError(
            f"{table.name}: column {quote(column)} holds {len(values):,} different numbers, from "
            f"{values[0]:g} to {values[-1]:g}, so it looks continuous. labelkin audits classes, "
            "not regression targets. Group the values into bands, or choose another column with "
            "--label. If they are codes, put a letter before each."
        )


def _joined(labels: set[str]) -> set[str]:
    """The labels, such as `cat|dog`, that join other labels of the same column."""
    parts = {label: {part.strip() for part in re.split("[,;|]", label)} for label in labels}
    return {label for label, own in parts.items() if len(own) > 1 and own <= labels - {""}}


def _key(label: str) -> str:
    """The label without what typing may vary: case, spacing, a full stop, or the .0 of 7.0."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    return re.sub(r"^(-?\d+)\.0$|(?<=\w)\.$", r"\1", key)


def find_classes(labels: pd.Series, later: pd.Series, notes: Notes) -> Classes:
    """The classes among `labels`, and any new ones among `later` answers about the same items."""
    sizes = labels[labels != ""].value_counts(sort=False).to_dict()
    families = defaultdict(list)
    for spelling in sizes:
        families[_key(str(spelling))].append(str(spelling))
    standard: dict[str, str] = {}
    for family in families.values():
        main = max(family, key=sizes.__getitem__)
        slips = [other for other in family if other != main and _is_slip(other, main, sizes)]
        standard |= {spelling: main if spelling in slips else spelling for spelling in family}
        if slips:
            notes.add(f"The label {some(slips)} was read as {quote(main)}.")
        if len(apart := [spelling for spelling in family if spelling not in slips]) > 1:
            notes.add(
                f"The labels {some(apart)} are spelt almost alike, but each is common, so they "
                "are different classes. If they are one, spell them the same."
            )
    in_order = [label for label in labels.unique() if label]
    names = list(dict.fromkeys(standard[label] for label in in_order))
    keys = set(families)
    for label in later.unique():
        if label and _key(label) not in keys:
            keys.add(_key(label))
            notes.add(
                f"{quote(label)} is no item's label, so it is a new class."
                + did_you_mean(label, names)
            )
            names.append(label)
            standard[label] = label
    if len(names) > limits.CLASSES:
        raise InputError(f"There are {len(names):,} classes; the limit is {limits.CLASSES:,}.")
    places = {name: code for code, name in enumerate(names)}
    return Classes(names, {spelling: places[name] for spelling, name in standard.items()})


def _is_slip(spelling: str, main: str, sizes: dict[object, int]) -> bool:
    """Whether `spelling` is a typing slip for `main`: it is rare, or looks the same on screen."""

    def visible(label: str) -> list[str]:
        return unicodedata.normalize("NFC", label).removesuffix(".0").split()

    rare = sizes[spelling] <= max(RARE_SPELLING * sizes[main], 1)
    return rare or visible(spelling) == visible(main)


def note_lone_classes(names: list[str], given: Ints, notes: Notes) -> None:
    """Warn of classes with one or two items, and name the class that each may be a typo for."""
    sizes = np.bincount(given[given != NONE], minlength=len(names))
    common = [name for name, size in zip(names, sizes, strict=True) if size > 2]
    lone = np.flatnonzero((sizes == 1) | (sizes == 2))
    for code in lone[:5]:
        name, size = names[code], int(sizes[code])
        notes.add(
            f"The class {quote(name)} has only {count(size, 'item')}.{did_you_mean(name, common)}"
        )
    if len(lone) > 5:
        notes.add(
            f"So do {count(len(lone) - 5, 'more class', 'more classes')}: "
            f"{some(names[code] for code in lone[5:])}."
        )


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
        raise InputError(*refusals, way)
    return typed.map(stored).astype(cells.TEXT)
