"""Free text, in any script, as weighted terms."""

import re
import sys
import unicodedata
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from labelkin.arrays import Sparse, side_by_side, unit_rows

SHORT_TEXT = 60  # mean characters, below which spelling is used besides whole words
MOST_TERMS = 100_000
# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_ASCII_WORD = re.compile(r"\w+")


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
    return bool(text[text != ""].str.len().astype(float).mean() < SHORT_TEXT)


class TextEncoder:
    """TF-IDF of words and, for short texts, of runs of two to four characters."""

    def __init__(self, column: str) -> None:
        self.column = column
        self.counters: list[Any] = []
        self.rarity: list[Any] = []

    def fit_transform(self, text: pd.Series) -> Sparse | None:
        """None if no term occurs in two items."""
        from sklearn.feature_extraction.text import CountVectorizer

        styles: list[dict[str, Any]] = [{"analyzer": words}]
        if is_short(text):
            styles.append({"analyzer": "char_wb", "ngram_range": (2, 4), "lowercase": False})
        places, distinct = pd.factorize(text.str.normalize("NFKC"))
        parts = []
        for style in styles:
            counter = CountVectorizer(dtype=np.float32, **style)
            try:
                counts = sp.csr_array(counter.fit_transform(distinct))[places]
            except ValueError:  # no term at all
                continue
            items = np.bincount(counts.indices, minlength=counts.shape[1])
            kept = np.sort(np.argsort(-items, kind="stable")[: min(MOST_TERMS, (items > 1).sum())])
            if len(kept):
                terms = counter.get_feature_names_out()[kept]
                self.counters.append(CountVectorizer(dtype=np.float32, vocabulary=terms, **style))
                self.rarity.append(rarity(items[kept], len(text)))
                parts.append(counts[:, kept])
        return self._weigh(parts) if parts else None

    @property
    def words(self) -> list[str]:
        """The whole words, which are the first terms."""
        first = self.counters[0]
        return list(first.vocabulary) if first.analyzer is words else []

    def transform(self, text: pd.Series) -> Sparse:
        text = text.str.normalize("NFKC")
        return self._weigh([sp.csr_array(counter.transform(text)) for counter in self.counters])

    def _weigh(self, parts: list[Sparse]) -> Sparse:
        pairs = zip(parts, self.rarity, strict=True)
        return unit_rows(side_by_side([tf_idf(counts, weights) for counts, weights in pairs]))


def rarity(holders: Any, items: int) -> Any:
    """Inverse document frequency, given how many of the items hold each term."""
    return (1 + np.log((1 + items) / (1 + holders))).astype(np.float32)


def tf_idf(counts: Sparse, weights: Any) -> Sparse:
    """Counts damped above 1, times each term's weight, in rows of unit length.

    The same weights serve attributes and sparse features, which may be fractions or negative.
    scikit-learn's `sublinear_tf` would take the log of those too, and give NaN or the wrong sign.
    """
    counts.sum_duplicates()
    size = np.abs(counts.data)
    damped = np.sign(counts.data) * np.where(size > 1, 1 + np.log(np.maximum(size, 1)), size)
    entries = (damped * weights[counts.indices]).astype(np.float32)
    return unit_rows(sp.csr_array((entries, counts.indices, counts.indptr), shape=counts.shape))
