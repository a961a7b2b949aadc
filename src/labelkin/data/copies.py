"""Items with the same content and different labels."""

import numpy as np

from labelkin.arrays import Ints
from labelkin.data.encoded import NONE, Encoded


def copies(data: Encoded) -> Ints:
    """A number for each item that is shared by exactly the items with the same encoded content.

    Items without content each get a number of their own.
    """
    rng = np.random.default_rng(0)
    prints = np.zeros(len(data))
    for block in data.content:
        # einsum, since BLAS may round two equal rows differently.
        probe, matrix = rng.standard_normal(block.matrix.shape[1]), block.matrix
        prints += (
            np.einsum("ij,j->i", matrix, probe)
            if isinstance(matrix, np.ndarray)
            else matrix @ probe
        )
    _, numbers = np.unique(prints, return_inverse=True)
    return np.where(prints == 0, len(data) + np.arange(len(data)), numbers)


def conflicts(group: Ints, standing: Ints) -> Ints:
    """For each labelled item, another in its `group` of copies with another label; else NONE.

    Content so coarse that most items have a copy, such as one word each, shows no conflict.
    """
    if 2 * len(np.unique(group)) < len(group):
        return np.full(len(group), NONE)
    labelled = np.flatnonzero(standing != NONE)
    order = labelled[np.lexsort((standing[labelled], group[labelled]))]
    _, first, run, size = np.unique(
        group[order], return_index=True, return_inverse=True, return_counts=True
    )
    lowest, highest = order[first][run], order[first + size - 1][run]
    other = np.where(standing[order] == standing[lowest], highest, lowest)
    rivals = np.full(len(group), NONE)
    rivals[order] = np.where(standing[other] != standing[order], other, NONE)
    return rivals
