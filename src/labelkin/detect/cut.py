"""Where to end a ranked list. Each function takes scores from the highest down."""

import numpy as np

from labelkin.arrays import Floats

LEAST_SCORE = 0.25


def best_f1(chances: Floats) -> int:
    """The length with the best expected F1, given each label's chance of being wrong."""
    caught = np.cumsum(chances, dtype=float)
    if not len(caught):
        return 0
    f1 = caught / (np.arange(1, len(caught) + 1) + caught[-1])
    return min(int(f1.argmax()) + 1, int((chances >= LEAST_SCORE).sum()))


def at_precision(chances: Floats, precision: float) -> int:
    """The greatest length whose expected precision is at least `precision`."""
    expected = np.cumsum(chances, dtype=float) / np.arange(1, len(chances) + 1)
    return int((expected >= precision).sum())
