"""Tagged text as it was read, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.data.structured.schemes import TAG, Scheme
from labelkin.errors import InputError
from labelkin.io import cells, limits
from labelkin.io.table import Table
from labelkin.wording import quote


@dataclass(frozen=True)
class Corpus:
    """A row per word. Sentences and documents are numbered from 0.

    Attributes:
        line: The word's line in a CoNLL file, or its sentence's row in a table.
        source: The file's lines, or the table and its column of tags.
    """

    name: str
    words: pd.Series
    tags: pd.Series
    sentence: Ints
    document: Ints
    line: Ints
    source: list[str] | tuple[Table, str]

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
        if not self.scheme.types:
            raise InputError(f"{self.name} has no entities to learn from: every tag is O.")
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
        return np.asarray(np.arange(len(self.sentence)) - self.starts[self.sentence])

    @cached_property
    def ids(self) -> pd.Series:
        sentence, place = (
            pd.Series(one + 1).astype(cells.TEXT) for one in (self.sentence, self.place)
        )
        return sentence + ":" + place

    @cached_property
    def scheme(self) -> Scheme:
        return Scheme.of(self.tags, self.first)

    def _check(self, bad: Mask, problem: Callable[[int], str]) -> None:
        if bad.any():
            at, unit = int(bad.argmax()), "line" if isinstance(self.source, list) else "row"
            raise InputError(f"{self.name}, {unit} {self.line[at]}: {problem(at)}")
