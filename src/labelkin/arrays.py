"""Array types and the few numerical idioms that every floor uses."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import expit, logit

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = sp.csr_array
Matrix: TypeAlias = Floats | Sparse

TINY = 1e-12
CHUNK_CELLS = 1 << 19
MOST_THREADS = 6

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


def in_threads(
    work: Callable[[_Job], _Result], jobs: Iterable[_Job], most: int = MOST_THREADS
) -> list[_Result]:
    """`map` on several cores, for work that NumPy and SciPy do outside the interpreter's lock."""
    with ThreadPoolExecutor(min(os.cpu_count() or 1, most)) as threads:
        return list(threads.map(work, jobs))


def chunks(rows: int, width: int, cells: int = CHUNK_CELLS) -> Iterator[slice]:
    """Slices that cover `rows` rows, each small enough to stay in the processor's cache."""
    step = max(cells // max(width, 1), 1)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def product(left: Matrix, right: Floats) -> Floats:
    """`left @ right`, on several cores."""
    result = np.empty((left.shape[0], right.shape[1]), np.result_type(left.dtype, right.dtype))

    def multiply(rows: slice) -> None:
        result[rows] = left[rows] @ right

    in_threads(multiply, chunks(*result.shape))
    return result


def row_sums(values: Floats) -> Floats:
    """Sums along the last axis, kept as a column. BLAS beats `sum` on short rows."""
    # For rows of five float32 values, OpenBLAS's AVX-512 kernel sometimes reports an invalid value,
    # depending on what earlier calls left on the stack. The sums are right all the same.
    with np.errstate(invalid="ignore"):
        sums: Floats = values @ np.ones((values.shape[-1], 1), values.dtype)
    return sums


def row_maxima(values: Floats) -> Floats:
    """Maxima along the last axis, kept as a column. NumPy finds them far faster down columns."""
    flat = values.reshape(-1, values.shape[-1])
    maxima = np.empty(len(flat), values.dtype)
    for rows in chunks(*flat.shape, CHUNK_CELLS // 8):
        np.ascontiguousarray(flat[rows].T).max(axis=0, out=maxima[rows])
    return maxima.reshape(*values.shape[:-1], 1)


def shares(values: Floats) -> Floats:
    """Each row divided by its sum."""
    return values / np.maximum(row_sums(values), np.finfo(values.dtype).tiny)


def softmax(scores: Floats) -> Floats:
    shifted = scores - row_maxima(scores)
    np.maximum(shifted, -60, out=shifted)  # subnormal numbers are slow, and zeros break logs
    np.exp(shifted, out=shifted)
    return np.divide(shifted, row_sums(shifted), out=shifted)


def entropy(chances: Floats) -> Floats:
    nats: Floats = -(chances * np.log(chances + TINY)).sum(axis=-1)
    return nats


def one_hot(codes: Ints, width: int) -> Sparse:
    """A row per code with a single 1; a negative code gives an empty row."""
    present = codes >= 0
    starts = np.concatenate([[0], np.cumsum(present)])
    ones = np.ones(starts[-1], np.float32)
    return sp.csr_array((ones, codes[present], starts), shape=(len(codes), width))


def dense(matrix: Matrix) -> Floats:
    array: Floats = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return array


def entries(matrix: Matrix, rows: Ints, columns: Ints) -> Floats:
    """`matrix[rows, columns]`, broadcast as NumPy does it, of a sparse matrix too."""
    if isinstance(matrix, np.ndarray):
        return matrix[rows, columns]
    rows, columns = np.broadcast_arrays(rows, columns)
    return dense(matrix[rows.flatten(), columns.flatten()]).reshape(rows.shape)


def compact(matrix: Matrix) -> Matrix:
    """Dense if a twentieth is filled, above which dense products are the faster."""
    return dense(matrix) if 20 * matrix.size >= np.prod(matrix.shape) else matrix


def scale_rows(matrix: Matrix, factors: Floats | Mask) -> Matrix:
    factors = factors.astype(np.float32, copy=False)
    if isinstance(matrix, np.ndarray):
        return matrix * factors[:, None]
    matrix.sum_duplicates()  # or SciPy would later sort, in place, the indices that both share
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def unit_rows(matrix: Matrix) -> Matrix:
    """Each row at length 1; empty rows stay empty."""
    if isinstance(matrix, np.ndarray):
        squares = np.einsum("ij,ij->i", matrix, matrix)
    else:
        squares = matrix.multiply(matrix).sum(axis=1)
    return scale_rows(matrix, 1 / np.sqrt(np.maximum(squares, TINY)))


def side_by_side(matrices: list[Matrix]) -> Matrix:
    if len(matrices) == 1:
        return matrices[0]
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        return np.hstack(matrices)
    return sp.hstack([sp.csr_array(matrix) for matrix in matrices], format="csr")


def rank(scores: Floats, rng: np.random.Generator) -> Ints:
    """Positions from the highest score to the lowest, with ties broken at random."""
    shuffle = rng.permutation(len(scores))
    return shuffle[np.argsort(-scores[shuffle], kind="stable")]


def shift_odds(chances: Floats, total: float) -> Floats:
    """The chances with all their odds multiplied by one number, so that they add up to `total`.

    A chance of 0 or 1 stays. The number is found by bisection, since importing SciPy's root finders
    takes longer than that.

    >>> shift_odds(np.array([0, 0.1, 0.5, 1]), 2).round(2).tolist()
    [0.0, 0.25, 0.75, 1.0]
    """
    odds, low, high = logit(chances), -50.0, 50.0  # such a shift takes any chance to 0 or 1
    while high - low > 1e-4:
        shift = (low + high) / 2
        low, high = (shift, high) if expit(odds + shift).sum() < total else (low, shift)
    return np.asarray(expit(odds + shift))
