"""Where to end a ranked list. `chances` are scores from the highest down."""

import numpy as np

from labelkin.arrays import Floats, Mask

LEAST_SCORE = 1 / 3  # a label twice as likely right as wrong is never flagged


def flags(score: Floats, among: Mask, share: float = 1) -> Mask:
    """The list with the best expected F1, or its top `share`. Equal scores go together.

    The scores may be in any order.
    """
    ranked = np.sort(score[among])[::-1]
    length = round(share * best_f1(ranked))
    return among & (score >= (ranked[length - 1] if length else np.inf))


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
