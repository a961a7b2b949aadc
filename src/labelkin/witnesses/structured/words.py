"""Witnesses of a word's tag: its spelling and sentence, and the same word elsewhere.

None reads the tags beside the word. Labellers get an entity wrong as a whole, so its words would
vouch for each other; `tasks.entities.spans` ties them together afterwards.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Sparse, one_hot, side_by_side
from labelkin.data.encoded import Words
from labelkin.witnesses.naive_bayes import NaiveBayes
from labelkin.witnesses.structured.clues import Clues, pairs
from labelkin.witnesses.structured.tagger import Tagger
from labelkin.witnesses.witness import Holdout, NamedWitness, Source

SENTENCE = Source("content", "the word and its sentence")
DOCUMENT = Source("attributes", "the same word in the document")
ANYWHERE = Source("attributes", "the same word anywhere")


def calls(words: Words, holdout: Holdout) -> list[Callable[[], NamedWitness]]:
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
    return [
        lambda: tagger("tagger", around + clues.spelling(), low_variance=False),
        lambda: tagger("tagger without the word", around, low_variance=True),
        *(partial(same, source, keys) for source, keys in groups),
    ]


def _marks(keys: list[Ints]) -> Sparse:
    """Words by clues. A clue that only one word has can tell nothing of another."""
    blocks = []
    for key in keys:
        shared = np.bincount(key)[key] > 1
        codes = np.full(len(key), -1, np.int32)
        codes[shared] = pd.factorize(key[shared])[0]
        blocks.append(one_hot(codes, max(codes.max() + 1, 1)))
    return side_by_side(blocks)
