"""Witnesses of a word's tag: its spelling and sentence, and the same word elsewhere.

None reads the tags beside the word. Labellers get an entity wrong as a whole, so its words would
vouch for each other; `tasks.entities.spans` ties them together afterwards.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints, Sparse, dense, in_threads, one_hot, side_by_side, softmax
from labelkin.data.encoded import Words
from labelkin.witnesses.material import Material
from labelkin.witnesses.naive_bayes import NaiveBayes
from labelkin.witnesses.witness import (
    Build,
    Holdout,
    NamedWitness,
    Scorer,
    Source,
    Targets,
    probability_scores,
)

LEVELS = 4  # into which a share is cut
SENTENCE = Source("content", "the word and its sentence")
DOCUMENT = Source("attributes", "the same word in the document")
ANYWHERE = Source("attributes", "the same word anywhere")

# The tagger.
FOLDS = 5
PASSES = 4
BATCHES = 12  # per pass
STEP = 0.25
DAMPING = 0.5  # the squared gradient that a clue starts with, so that one word cannot settle it
FLOOR = 1e-4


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
    """What can be seen of a word without any tag. Each clue is a code for every word."""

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


def for_audit(material: Material) -> Iterator[Build]:
    words, holdout = material.data.structure, material.holdout
    if not isinstance(words, Words):
        return
    clues, alone = Clues(words), replace(holdout, group=np.arange(len(words.form)))
    folded = clues.folded
    phrases = [pairs(folded, clues.beside(folded, step)) for step in (-1, 1)]
    groups = [(ANYWHERE, [words.form]), (ANYWHERE, [folded]), (ANYWHERE, phrases)]
    if words.document.any():
        groups.append((DOCUMENT, [pairs(folded, words.document)]))

    def same(source: Source, keys: list[Ints]) -> NamedWitness:
        return NamedWitness("same word", NaiveBayes(_marks(keys), alone), source)

    def tagger(name: str, keys: list[Ints], low_variance: bool) -> NamedWitness:
        return NamedWitness(
            name, Tagger(_marks(keys), holdout), SENTENCE, refits=False, low_variance=low_variance
        )

    around = clues.context()
    yield lambda: tagger("tagger", around + clues.spelling(), low_variance=False)
    yield lambda: tagger("tagger without the word", around, low_variance=True)
    yield from (partial(same, source, keys) for source, keys in groups)


def _marks(keys: list[Ints]) -> Sparse:
    """Words by clues. A clue that only one word has can tell nothing of another."""
    blocks = []
    for key in keys:
        shared = np.bincount(key)[key] > 1
        codes = np.full(len(key), -1, np.int32)
        codes[shared] = pd.factorize(key[shared])[0]
        blocks.append(one_hot(codes, max(codes.max() + 1, 1)))
    return side_by_side(blocks)


class Tagger:
    """Softmax regression on many sparse clues, out of fold.

    AdaGrad reaches in a few passes what L-BFGS needs a hundred for. Stopping there is the only
    penalty, and keeps the model from learning the wrong tags by heart. On 33,000 words,
    scikit-learn's `LogisticRegression` took eleven times as long, which would treble an audit.
    """

    def __init__(self, clues: Sparse, holdout: Holdout) -> None:
        self.clues, self.holdout = clues, holdout

    def learn(self, targets: Targets) -> Scorer:
        folds = self.holdout.folds(FOLDS)
        chances = np.empty((len(folds), len(targets.prior)), np.float32)
        bias = np.log(targets.prior)

        def judge(fold: int) -> None:
            weights = self._fit(np.flatnonzero(self.holdout.fitted & (folds != fold)), targets)
            chances[folds == fold] = softmax(self.clues[folds == fold] @ weights + bias)

        in_threads(judge, np.unique(folds), most=2)
        return lambda query: probability_scores(chances[query.rows], query, targets.prior, FLOOR)

    def _fit(self, rows: Ints, targets: Targets) -> Floats:
        shuffled = np.random.default_rng(self.holdout.seed).permutation(rows)
        batches = [(self.clues[part], part) for part in np.array_split(shuffled, BATCHES)]
        weights = np.zeros((self.clues.shape[1], len(targets.prior)), np.float32)
        squares, bias = np.full_like(weights, DAMPING), np.log(targets.prior)
        mean = np.zeros_like(weights)
        for turn in range(PASSES):
            for clues, part in batches:
                slope = clues.T @ (softmax(clues @ weights + bias) - dense(targets.chances[part]))
                squares += slope**2
                weights -= STEP * slope / np.sqrt(squares)
                if turn == PASSES - 1:
                    mean += weights
        return mean / BATCHES
