"""How well a detector found wrong labels: the paper's three measures, and average precision.

`wrong` and `removed` hold true or false for each label. A measure with nothing to count is NaN.
"""

import numpy as np
from numpy.typing import ArrayLike

from labelkin.arrays import Mask, rank

__all__ = ["average_precision", "er1", "er2", "nep", "top"]


def er1(wrong: ArrayLike, removed: ArrayLike) -> float:
    """The share of the right labels that were removed."""
    return _share(np.asarray(removed, bool), ~np.asarray(wrong, bool))


def er2(wrong: ArrayLike, removed: ArrayLike) -> float:
    """The share of the wrong labels that were kept."""
    return _share(~np.asarray(removed, bool), np.asarray(wrong, bool))


def nep(wrong: ArrayLike, removed: ArrayLike) -> float:
    """Noise elimination precision: the share of the removed labels that were wrong."""
    return _share(np.asarray(wrong, bool), np.asarray(removed, bool))


def average_precision(wrong: ArrayLike, scores: ArrayLike) -> float:
    """The mean precision at each wrong label, down the ranking."""
    from sklearn.metrics import average_precision_score

    return float(average_precision_score(wrong, scores)) if np.any(wrong) else np.nan


def top(scores: ArrayLike, number: int, *, seed: int = 0) -> Mask:
    """True for the `number` highest scores, with ties broken at random."""
    ranked = rank(np.asarray(scores, float), np.random.default_rng(seed))
    return np.argsort(ranked) < number


def _share(marked: Mask, among: Mask) -> float:
    return float(marked[among].mean()) if among.any() else np.nan
