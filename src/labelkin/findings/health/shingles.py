"""Texts that are nearly the same: MinHash proposes pairs, and their shingles decide."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Sparse, chunks
from labelkin.io import cells

LENGTH = 4  # characters: with fewer, long texts in one language share most of their shingles
BITS = 24
# Two texts that share three quarters of their shingles meet in some band 999 times in 1,000.
BANDS, ROWS = 13, 3
WINDOW = 3  # texts that each is compared with in a band, however many share its key
CHARACTERS_AT_ONCE = 2_000_000
_ODD = np.uint64(0x9E3779B97F4A7C15)


def normalise(texts: pd.Series) -> pd.Series:
    """Without differences of case, spacing and punctuation."""
    lower = pc.utf8_lower(pc.utf8_normalize(pa.array(texts, pa.large_string()), "NFKC"))
    spaced = pc.replace_substring_regex(lower, r"[\p{P}\p{Z}\s]+", " ")
    return pd.Series(pd.array(pc.utf8_trim_whitespace(spaced), cells.TEXT))


def shingles(texts: pd.Series, length: int = LENGTH) -> Sparse:
    """Texts by hashed runs of characters: 1 where the text holds the run. No row is empty."""
    padded = (" " + texts + " ").str.pad(length, "right")
    letters = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32)
    owner = np.repeat(np.arange(len(texts)), padded.str.len().to_numpy(int))
    runs = np.lib.stride_tricks.sliding_window_view(letters, length)
    hashes = np.zeros(len(runs), np.uint64)
    for letter in runs.T:
        hashes = (hashes + letter) * _ODD
    inside = owner[: len(runs)] == owner[length - 1 :]
    places = owner[: len(runs)][inside], (hashes[inside] >> np.uint64(64 - BITS)).astype(np.int32)
    return sp.csr_array((np.ones(inside.sum(), bool), places), shape=(len(texts), 1 << BITS))


def candidates(texts: pd.Series, rng: np.random.Generator) -> Ints:
    """Pairs of positions, as two rows, that include nearly all the pairs of similar texts."""
    factors = rng.integers(1 << 31, size=BANDS * ROWS, dtype=np.uint32) * 2 + 1
    least = np.empty((len(factors), len(texts)), np.uint32)
    for rows in _parts(texts, len(texts)):
        held = shingles(texts.iloc[rows])
        runs = held.indices.astype(np.uint32)
        for row, factor in enumerate(factors):
            least[row, rows] = np.minimum.reduceat(runs * factor, held.indptr[:-1])
    pairs = []
    for band in range(BANDS):
        # The next band orders the texts that share a key, so that the most alike are adjacent.
        keys = least.take(np.arange(2 * ROWS) + band * ROWS, axis=0, mode="wrap")
        order = np.lexsort(keys[::-1])
        key = keys[:ROWS, order]
        for step in range(1, WINDOW + 1):
            same = (key[:, step:] == key[:, :-step]).all(axis=0)
            pairs.append([order[step:][same], order[:-step][same]])
    return np.unique(np.sort(np.hstack(pairs), axis=0), axis=1)


def similarity(texts: pd.Series, pairs: Ints, length: int = LENGTH) -> Floats:
    """Jaccard's index of the shingles of each pair."""
    alike = np.empty(pairs.shape[1])
    for part in _parts(texts, len(alike)):
        one, other = (shingles(texts.iloc[side], length) for side in pairs[:, part])
        shared = np.diff(one.multiply(other).tocsr().indptr)
        alike[part] = shared / (np.diff(one.indptr) + np.diff(other.indptr) - shared)
    return alike


def _parts(texts: pd.Series, rows: int) -> list[slice]:
    return list(chunks(rows, int(texts.str.len().mean()) + LENGTH, CHARACTERS_AT_ONCE))
