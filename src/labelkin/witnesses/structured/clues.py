"""What can be seen of a word without any tag. Each clue is a code for every word."""

import re
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from labelkin.arrays import Ints
from labelkin.data.encoded import Words

LEVELS = 4  # into which a share is cut


def pairs(one: Ints, other: Ints) -> Ints:
    """A code for each pair of codes."""
    return pd.factorize(one.astype(np.int64) * (int(other.max()) + 1) + other)[0].astype(np.int32)


def shape(word: str) -> str:
    """`McDonald's` is XxXx'x, `NASA` is XX, and `1990s` is ddx."""
    kinds = "".join(
        "X" if one.isupper() else "x" if one.isalpha() else "d" if one.isdigit() else one
        for one in word[:20]
    )
    return re.sub(r"(x)x+|(([^x])\3)\3+", r"\1\2", kinds)


class Clues:
    def __init__(self, words: Words) -> None:
        self.words = words
        self.folded, self.shape = self._of_word(str.casefold), self._of_word(shape)
        self.capital = np.array([word[:1].isupper() for word in words.vocabulary])[words.form]
        self.first = np.diff(words.sentence, prepend=-1) != 0

    def beside(self, clue: Ints, step: int) -> Ints:
        """The clue of the word `step` further on; 0 beyond the sentence."""
        same = np.roll(self.words.sentence, -step) == self.words.sentence
        return np.where(same, np.roll(clue, -step) + 1, 0).astype(np.int32)

    def spelling(self) -> list[Ints]:
        """The clues by which a word can be recognised."""
        folded, parts = self.folded, [slice(3), slice(4), slice(-2, None), slice(-3, None)]
        return [
            folded,
            self.words.form,
            *(self._of_word(lambda word, at=part: word.casefold()[at]) for part in parts),  # type: ignore[misc]
            *(pairs(folded, self.beside(self.shape, step)) for step in (-1, 1)),
            *(pairs(folded, self.beside(folded, step)) for step in (-1, 1)),
            *(pairs(folded[end], self.capital.astype(int)) for end in self._run),
        ]

    def context(self) -> list[Ints]:
        """The clues that carry over to words never seen."""
        own, habit, (start, end) = self.shape, self._habit, self._run
        before, after = self.beside(own, -1), self.beside(own, 1)
        capital, place = self.capital.astype(int), np.arange(len(own))
        loud = self._level(self.capital, self.words.sentence)  # a heading has many capitals
        return [
            own,
            pairs(habit, own),
            pairs(loud, habit),
            pairs(before, own),
            pairs(own, after),
            pairs(pairs(before, own), after),
            pairs(np.minimum(place - start, 3), np.minimum(end - place, 3) * 2 + capital),
            *(pairs(self.beside(habit, step), habit) for step in (-1, 1)),
            *(pairs(self.beside(own, step), capital) for step in (-2, 2)),
            *(self.beside(self.folded, step) for step in (-2, -1, 1, 2)),
            pairs(self.beside(self.folded, -1)[start], capital),
            pairs(self.beside(self.folded, 1)[end], capital),
            pairs(self.words.document, capital),
        ]

    @cached_property
    def _run(self) -> tuple[Ints, Ints]:
        """The first and the last word of each word's run of capitalised words."""
        starts = self.first | ~self.capital | ~np.roll(self.capital, 1)
        first, run = np.flatnonzero(starts), starts.cumsum() - 1
        return first[run], np.append(first[1:], len(run))[run] - 1

    @cached_property
    def _habit(self) -> Ints:
        """How common the word is, and how often it has a capital inside a sentence, as names do."""
        inside = np.bincount(self.folded, ~self.first)[self.folded]
        capitals = np.bincount(self.folded, self.capital & ~self.first)[self.folded]
        level = np.where(inside, 1 + np.ceil(LEVELS * capitals / (inside + 0.5)), 0).astype(int)
        common = np.log(np.bincount(self.folded)[self.folded]).astype(int).clip(max=4)
        return pairs(pairs(level, common), 2 * self.capital + self.first)

    def _of_word(self, clue: Callable[[str], str]) -> Ints:
        codes = pd.factorize(np.array(list(map(clue, self.words.vocabulary)), object))[0]
        return codes.astype(np.int32)[self.words.form]

    @staticmethod
    def _level(marks: np.ndarray, group: Ints) -> Ints:
        return np.asarray(
            LEVELS * np.bincount(group, marks)[group] // np.bincount(group)[group], int
        )
