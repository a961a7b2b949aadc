"""How well a detector found wrong labels, for experiments in which the truth is known.

`wrong` and `removed` hold true or false for each label. A measure with nothing to count is NaN.
`er1`, `er2` and `nep` are the measures of Paul and others (arXiv 2010.09066).
"""

import numpy as np
from numpy.typing import ArrayLike

from labelkin.arrays import Mask, rank

__all__ = ["average_precision", "er1", "er2", "nep", "top"]


def er1(wrong: ArrayLike, removed: ArrayLike) -> float:
    """The share of the right labels that were removed.

    Examples:
        >>> from labelkin import measures
        >>> measures.er1(wrong=[0, 0, 0, 0, 1], removed=[1, 0, 0, 0, 1])
        0.25
    """
    return _share(np.asarray(removed, bool), ~np.asarray(wrong, bool))


def er2(wrong: ArrayLike, removed: ArrayLike) -> float:
    """The share of the wrong labels that were kept.

    Examples:
        >>> from labelkin import measures
        >>> measures.er2(wrong=[1, 1, 0], removed=[1, 0, 0])
        0.5
    """
    return _share(~np.asarray(removed, bool), np.asarray(wrong, bool))


def nep(wrong: ArrayLike, removed: ArrayLike) -> float:
    """Noise elimination precision: the share of the removed labels that were wrong.

    Examples:
        >>> from labelkin import measures
        >>> measures.nep(wrong=[1, 1, 1, 0, 0], removed=[1, 1, 1, 1, 0])
        0.75
    """
    return _share(np.asarray(wrong, bool), np.asarray(removed, bool))


def average_precision(wrong: ArrayLike, scores: ArrayLike) -> float:
    """The mean precision at each wrong label, down the ranking.

    Examples:
        >>> from labelkin import measures
        >>> measures.average_precision(wrong=[1, 0, 0, 1], scores=[0.9, 0.8, 0.7, 0.6])
        0.75
    """
    from sklearn.metrics import average_precision_score

    return float(average_precision_score(wrong, scores)) if np.any(wrong) else np.nan


def top(scores: ArrayLike, number: int, *, seed: int = 0) -> Mask:
    """True for the `number` highest scores, with ties broken at random.

    Examples:
        >>> from labelkin import measures
        >>> measures.top([0.1, 0.9, 0.5], 2).tolist()
        [False, True, True]
    """
    ranked = rank(np.asarray(scores, float), np.random.default_rng(seed))
    return np.argsort(ranked) < number


def _share(marked: Mask, among: Mask) -> float:
    return float(marked[among].mean()) if among.any() else np.nan
