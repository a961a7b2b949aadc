"""Free text, in any script, as weighted terms."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Sparse, side_by_side, unit_rows

# Below so many characters on average, spelling is used besides whole words, since a text of one
# sentence has too few words to go by.
SHORT_TEXT = 100
MOST_TERMS = 100_000
# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_ASCII_WORD = re.compile(r"\w+")

Counting = Callable[[Iterable[str], Any], tuple[Sparse, Any]]


@cache
def _word() -> re.Pattern[str]:
    """A word or a symbol. `\\w` alone would split Hindi and vowelled Arabic at every mark."""
    letters = map(chr, range(min(sys.maxunicode, 0x1FFFF)))
    kinds = {letter: unicodedata.category(letter) for letter in letters}
    marks = "".join(letter for letter, kind in kinds.items() if kind[0] == "M")
    symbols = "".join(letter for letter, kind in kinds.items() if kind == "So")
    return re.compile(rf"[\w{marks}]+|[{symbols}]")


def words(text: str) -> list[str]:
    """Lower-case words; in a script without spaces, each character and each pair of them."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    text = text.casefold()
    terms = _word().findall(_UNSPACED_RUN.sub(" ", text))
    for run in _UNSPACED_RUN.findall(text):
        terms += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    return terms


def is_short(text: pd.Series) -> bool:
    """Whether the texts that are not blank are about a sentence long, or less."""
    return bool(text[text != ""].str.len().astype(float).mean() < SHORT_TEXT)


class TextEncoder:
    """TF-IDF of words and, for short texts, of runs of two to four characters."""

    def __init__(self, column: str) -> None:
        self.column = column
        self.words: list[str] = []  # the whole words, which are the first columns
        self._kinds: list[tuple[Counting, Any, Floats]] = []  # with their terms and weights

    def fit_transform(self, text: pd.Series) -> Sparse | None:
        """Learn and weigh the terms that occur in two texts or more. None if no term does."""
        places, distinct = pd.factorize(text.str.normalize("NFKC"))
        parts = []
        for counting in [_count_words, _count_runs] if is_short(text) else [_count_words]:
            try:
                counts, terms = counting(distinct, None)
            except ValueError:  # no term at all
                continue
            counts = counts[places]
            items = np.bincount(counts.indices, minlength=counts.shape[1])
            kept = np.sort(np.argsort(-items, kind="stable")[: min(MOST_TERMS, (items > 1).sum())])
            if len(kept):
                self._kinds.append((counting, terms[kept], rarity(items[kept], len(text))))
                self.words += list(terms[kept]) if counting is _count_words else []
                parts.append(counts[:, kept])
        return self._weigh(parts) if parts else None

    def transform(self, text: pd.Series) -> Sparse:
        """Weigh the terms that were learnt, in other texts."""
        text = text.str.normalize("NFKC")
        return self._weigh([counting(text, terms)[0] for counting, terms, _ in self._kinds])

    def _weigh(self, parts: list[Sparse]) -> Sparse:
        pairs = zip(parts, self._kinds, strict=True)
        return unit_rows(side_by_side([tf_idf(counts, weights) for counts, (*_, weights) in pairs]))


def _count(texts: Iterable[str], terms: Any, **style: Any) -> tuple[Sparse, Any]:
    """Texts by terms, and the terms: those that are given, or else all that occur."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(dtype=np.float32, vocabulary=terms, lowercase=False, **style)
    return sp.csr_array(counter.fit_transform(texts)), counter.get_feature_names_out()


def _count_words(texts: Iterable[str], terms: Any) -> tuple[Sparse, Any]:
    return _count(texts, terms, analyzer=words)


def _count_runs(texts: Iterable[str], terms: Any) -> tuple[Sparse, Any]:
    """No run of characters crosses a space, so each distinct word need be cut up only once."""
    # The empty word has no runs, and keeps scikit-learn from refusing texts that are all blank.
    by_word, spelt = _count(texts, None, analyzer=lambda text: text.split() or [""])
    runs, terms = _count(spelt, terms, analyzer="char_wb", ngram_range=(2, 4))
    return by_word @ runs, terms


def rarity(holders: Ints, items: int) -> Floats:
    """Inverse document frequency, given how many of the items hold each term."""
    return np.asarray(1 + np.log((1 + items) / (1 + holders)), np.float32)


def tf_idf(counts: Sparse, weights: Floats) -> Sparse:
    """Counts damped above 1, times each term's weight, in rows of unit length.

    The same weights serve attributes and sparse features, which may be fractions or negative.
    scikit-learn's `sublinear_tf` would take the log of those too, and give NaN or the wrong sign.
    """
    counts.sum_duplicates()
    size = np.abs(counts.data)
    damped = np.sign(counts.data) * np.where(size > 1, 1 + np.log(np.maximum(size, 1)), size)
    entries = (damped * weights[counts.indices]).astype(np.float32)
    return unit_rows(sp.csr_array((entries, counts.indices, counts.indptr), shape=counts.shape))
