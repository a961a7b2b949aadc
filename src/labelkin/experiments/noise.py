"""Ways to spoil labels."""

import numpy as np

from labelkin.arrays import Ints


def ncar(labels: Ints, classes: int, rate: float, rng: np.random.Generator) -> Ints:
    """Noise completely at random: the share `rate` of each class moves to any other class."""
    noisy = labels.copy()
    for code in range(classes):
        members = rng.permutation(np.flatnonzero(labels == code))
        moved = members[: round(rate * len(members))]
        noisy[moved] = (code + rng.integers(1, classes, len(moved))) % classes
    return noisy
