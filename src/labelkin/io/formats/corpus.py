"""Tagged text as it was read, whatever its format, and the schemes in which tags are spelt.

Inside the package every tag is an IOB2 code: 0 is O, and type t has B = 2t + 1 and I = 2t + 2.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Ints, Mask
from labelkin.errors import InputError
from labelkin.io import cells, limits
from labelkin.io.outputs import PathLike, replacing
from labelkin.io.table import Table
from labelkin.io.writing import write_table
from labelkin.wording import quote

TAG = r"(?:O|[BIESLU]-\S(?:.*\S)?)"
Tags: TypeAlias = NDArray[np.object_]


@dataclass(frozen=True)
class Asked:
    """What the user said of the input: `--label`, `--text`, `--group` and `--multi-label`."""

    label: str | None = None
    text: Sequence[str] = ()
    group: Sequence[str] = ()
    multi_label: bool = False

    def documents(self, table: Table) -> Ints:
        """Each row's document, in a table with a row for each sentence."""
        if len(self.text) > 1 or len(self.group) > 1:
            raise InputError("Named entities take one --text, and one --group for the document.")
        if not self.group:
            return np.zeros(len(table), int)
        return pd.factorize(table.text(table.require(self.group[0], "Check --group.")))[0]


def type_of(codes: Ints) -> Ints:
    """The number of each tag's type of entity, or -1 for O."""
    return (codes - 1) // 2


def is_inside(codes: Ints) -> Mask:
    """Which tags are I tags, and so continue an entity."""
    return np.asarray((codes > 0) & (codes % 2 == 0))


def can_follow(before: Ints, now: Ints) -> Mask:
    """Whether each tag `now` may come after the tag `before` in IOB2."""
    return np.asarray(~is_inside(now) | (type_of(before) == type_of(now)))


@dataclass(frozen=True)
class Scheme:
    """How a file spells its tags. BILOU is BIOES under other letters."""

    name: Literal["IOB1", "IOB2", "BIOES", "BILOU"]
    types: list[str]

    @classmethod
    def of(cls, tags: pd.Series, first: Mask) -> "Scheme":
        """The scheme that most entities follow. `first` marks each sentence's first word."""
        types = sorted({tag[2:] for tag in tags.unique()} - {""})
        codes = cls("IOB2", types).read(tags, first)
        letters = tags.str[0].to_numpy("U1")
        ends = letters[(codes > 0) & ~np.roll(is_inside(codes), -1)]
        if 2 * np.isin(ends, ["E", "S"]).sum() > len(ends):
            return cls("BIOES", types)
        if 2 * np.isin(ends, ["L", "U"]).sum() > len(ends):
            return cls("BILOU", types)
        starts = letters[codes % 2 == 1]
        return cls("IOB1" if 2 * (starts == "I").sum() > len(starts) else "IOB2", types)

    @property
    def tags(self) -> list[str]:
        """The tag that each code stands for, in IOB2."""
        return ["O", *(f"{letter}-{name}" for name in self.types for letter in "BI")]

    def read(self, tags: pd.Series, first: Mask) -> Ints:
        """The tags' codes. As in conlleval, a tag that can continue no entity starts one."""
        place, distinct = pd.factorize(tags)
        number = {name: code for code, name in enumerate(self.types)} | {"": -1}
        kind = np.array([number[tag[2:]] for tag in distinct], int)[place]
        letter = np.array([tag[0] for tag in distinct], "U1")[place]
        open_ = np.roll(np.isin(letter, ["B", "I"]), 1) & (np.roll(kind, 1) == kind) & ~first
        return np.where(kind < 0, 0, 2 * kind + 1 + (open_ & np.isin(letter, ["I", "E", "L"])))

    def write(self, codes: Ints, first: Mask) -> Tags:
        """Valid codes as the file spells them."""
        inside, kind = is_inside(codes), type_of(codes)
        letter = inside.astype(int)
        if self.name == "IOB1":
            letter = (inside | first | (np.roll(kind, 1) != kind)).astype(int)
        elif self.name != "IOB2":
            letter += 2 * ~np.roll(inside, -1)
        letters = "BIUL" if self.name == "BILOU" else "BISE"
        spelt = [*(f"{one}-{name}" for name in self.types for one in letters), "O"]
        return np.array(spelt, object)[np.where(codes > 0, 4 * kind + letter, -1)]


@dataclass(frozen=True)
class Corpus:
    """A row per word. Sentences and documents are numbered from 0.

    Attributes:
        line: The word's line in a CoNLL file, or its sentence's row in a table.
        retag: Given a tag for each word, gives the input with those tags in its own form: the
            text of a CoNLL file, or else a new frame for `table`.
        table: The table that the sentences came from. None for a CoNLL file.
        suffixes: Those under which a CoNLL file can be written back, its own first.
        more_types: Types of entity that a word may be given, although none has them yet.
    """

    name: str
    words: pd.Series
    tags: pd.Series
    sentence: Ints
    document: Ints
    line: Ints
    retag: Callable[[Tags], str | pd.DataFrame]
    table: Table | None
    suffixes: tuple[str, ...] = ()
    more_types: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not len(self.words):
            raise InputError(f"{self.name} has no words.")
        self._check(
            ~self.tags.str.fullmatch(TAG).to_numpy(bool),
            lambda at: (
                f"{quote(self.tags.iat[at])} is no tag. A tag is O, or a type after B-, I-, E- or "
                "S-, such as B-PER."
            ),
        )
        self._check(
            self.place >= limits.SENTENCE_WORDS,
            lambda _: (
                f"the sentence is over the limit of {limits.SENTENCE_WORDS:,} words. In a CoNLL "
                "file, a blank line ends a sentence."
            ),
        )
        if len(self.scheme.types) > limits.ENTITY_TYPES:
            raise InputError(
                f"{self.name} has {len(self.scheme.types):,} types of entity; the limit is "
                f"{limits.ENTITY_TYPES:,}."
            )

    @cached_property
    def first(self) -> Mask:
        """Which words start a sentence."""
        return np.asarray(np.diff(self.sentence, prepend=-1) != 0)

    @cached_property
    def starts(self) -> Ints:
        """Each sentence's first word, and then the number of words."""
        return np.searchsorted(self.sentence, np.arange(self.sentence[-1] + 2))

    @cached_property
    def place(self) -> Ints:
        """Each word's place in its sentence, from 0."""
        return np.asarray(np.arange(len(self.sentence)) - self.starts[self.sentence])

    @cached_property
    def ids(self) -> pd.Series:
        """Each word's id, as SENTENCE:PLACE with both counted from 1."""
        sentence, place = (
            pd.Series(one + 1).astype(cells.TEXT) for one in (self.sentence, self.place)
        )
        return sentence + ":" + place

    @cached_property
    def scheme(self) -> Scheme:
        """How the input spells its tags, and the types of entity."""
        own = Scheme.of(self.tags, self.first)
        return replace(own, types=sorted({*own.types, *self.more_types}))

    def write(self, tags: Tags, path: PathLike, sources: Iterable[PathLike]) -> None:
        """Write the input again, in its own format, with these tags."""
        retagged = self.retag(tags)
        if isinstance(retagged, pd.DataFrame):
            write_table(retagged, path, sources=sources, original=self.table)
            return
        with replacing(path, sources) as draft:
            draft.write_bytes(retagged.encode())

    def _check(self, bad: Mask, problem: Callable[[int], str]) -> None:
        if bad.any():
            at, unit = int(bad.argmax()), "line" if self.table is None else "row"
            raise InputError(f"{self.name}, {unit} {self.line[at]}: {problem(at)}")
