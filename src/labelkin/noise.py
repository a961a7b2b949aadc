"""Ways to spoil labels, for experiments.

Each function takes labels of any kind and gives a noisy copy. `seed` is a number or a NumPy
generator. `classes` lists the classes, for when some do not occur among the labels.
"""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray

from labelkin.arrays import Ints, dense, one_hot, shares
from labelkin.errors import InputError
from labelkin.wording import quote

__all__ = ["from_matrix", "nar", "nar_matrix", "ncar", "pair"]

Seed = int | np.random.Generator


def ncar(
    labels: ArrayLike, rate: float, *, seed: Seed = 0, classes: ArrayLike | None = None
) -> NDArray[Any]:
    """Noise completely at random: the share `rate` of each class moves to any other class.

    Examples:
        >>> from labelkin import noise
        >>> labels = ["cat", "dog", "fox"] * 10
        >>> int((noise.ncar(labels, 0.2) != labels).sum())
        6
    """
    (names, codes), rng = _coded(labels, classes), np.random.default_rng(seed)
    moved = _share_of_each(codes, rate, rng)
    codes[moved] = (codes[moved] + rng.integers(1, len(names), len(moved))) % len(names)
    return names[codes]


def pair(
    labels: ArrayLike, rate: float, *, seed: Seed = 0, classes: ArrayLike | None = None
) -> NDArray[Any]:
    """Noise in pairs: the share `rate` of each class moves to one other class.

    The classes are put in a random ring, and each is mistaken only for the next.

    Examples:
        >>> import pandas as pd
        >>> from labelkin import noise
        >>> noisy = noise.pair(["cat"] * 10, 0.3, classes=["cat", "dog", "fox"])
        >>> pd.Series(noisy).value_counts().tolist()
        [7, 3]
    """
    (names, codes), rng = _coded(labels, classes), np.random.default_rng(seed)
    ring = rng.permutation(len(names))
    moved = _share_of_each(codes, rate, rng)
    codes[moved] = np.roll(ring, -1)[np.argsort(ring)][codes[moved]]
    return names[codes]


def from_matrix(labels: ArrayLike, matrix: pd.DataFrame, *, seed: Seed = 0) -> NDArray[Any]:
    """Draw each new label at random, with the chances that `matrix` gives for its true class.

    The matrix has a row for each true class and a column for each label, under their names.

    Examples:
        >>> import pandas as pd
        >>> from labelkin import noise
        >>> all_dogs = pd.DataFrame([[0, 1], [0, 1]], ["cat", "dog"], ["cat", "dog"])
        >>> noise.from_matrix(["cat", "dog"], all_dogs).tolist()
        ['dog', 'dog']
    """
    if set(matrix.index) != set(matrix.columns) or not matrix.index.is_unique:
        raise InputError("A transition matrix needs a row and a column for each class, by name.")
    names, codes = _coded(labels, matrix.index)
    chances = matrix.loc[names, names].to_numpy(float)
    if (off := ~(np.abs(chances.sum(axis=1) - 1) < 0.02) | (chances < 0).any(axis=1)).any():
        raise InputError(f"The row {quote(names[off][0])} is not probabilities that sum to 1.")
    noisy, rng = codes.copy(), np.random.default_rng(seed)
    for code, row in enumerate(shares(chances)):
        noisy[codes == code] = rng.choice(len(names), (codes == code).sum(), p=row)
    return names[noisy]


def nar_matrix(labels: ArrayLike, features: Any) -> pd.DataFrame:
    """A matrix for `from_matrix` that confuses the classes whose `features` look alike.

    This is the asymmetric noise of Paul and others (arXiv 2010.09066). k-means starts from the
    class means, and clusters are matched to classes one to one. A class's row is the share of each
    class in its cluster.

    Examples:
        One of the four dogs is as small as the three cats.

        >>> from labelkin import noise
        >>> weights = [[3], [4], [5], [4], [30], [31], [32]]
        >>> noise.nar_matrix(["cat"] * 3 + ["dog"] * 4, weights).round(2)
              cat   dog
        cat  0.75  0.25
        dog  0.00  1.00
    """
    from scipy.optimize import linear_sum_assignment
    from sklearn.cluster import KMeans

    names, codes = _coded(labels, None)
    members = one_hot(codes, len(names)).T.tocsr()
    if sp.issparse(features):
        features = sp.csr_array(features, copy=True)
        features.indices = features.indices.astype(np.int32)  # KMeans takes no others
        features.indptr = features.indptr.astype(np.int32)
    else:
        features = np.asarray(features)
    means = dense(members @ features) / np.bincount(codes)[:, None]
    clusters = KMeans(len(names), init=means, n_init=1).fit_predict(features)
    counts = (members @ one_hot(clusters, len(names))).toarray().astype(float)
    _, own = linear_sum_assignment(counts, maximize=True)
    return pd.DataFrame(shares(counts.T[own] + 1e-9 * np.eye(len(names))), names, names)


def nar(labels: ArrayLike, features: Any, *, seed: Seed = 0) -> NDArray[Any]:
    """Noise that confuses the classes that look alike: labels drawn from `nar_matrix`.

    Examples:
        Classes that are far apart are never confused.

        >>> from labelkin import noise
        >>> noise.nar(["cat", "cat", "dog", "dog"], [[3], [4], [30], [31]]).tolist()
        ['cat', 'cat', 'dog', 'dog']
    """
    return from_matrix(labels, nar_matrix(labels, features), seed=seed)


def _coded(labels: ArrayLike, classes: ArrayLike | None) -> tuple[NDArray[Any], Ints]:
    given = np.asarray(labels)
    names = np.unique(given if classes is None else np.asarray(classes))
    codes = pd.Index(names).get_indexer(pd.Index(given))
    if (codes < 0).any():
        raise InputError(f"The label {quote(given[codes.argmin()])} is not among the classes.")
    if len(names) < 2:
        raise InputError("Noise needs two classes or more.")
    return names, codes


def _share_of_each(codes: Ints, rate: float, rng: np.random.Generator) -> Ints:
    """Rounding carries over from class to class, or small classes would get no noise at all."""
    if not 0 <= rate <= 1:
        raise InputError(f"A noise rate is from 0 to 1, not {rate}.")
    order = rng.permutation(np.unique(codes))
    members = [rng.permutation(np.flatnonzero(codes == code)) for code in order]
    totals = (rate * np.cumsum([0, *map(len, members)]) + 0.5 + 1e-9).astype(int)
    return np.concatenate([rows[:n] for rows, n in zip(members, np.diff(totals), strict=True)])
