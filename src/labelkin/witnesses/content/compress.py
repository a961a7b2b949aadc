"""Reduce a wide block to its leading directions."""

import numpy as np

from labelkin.arrays import Floats, Matrix, dense, product, unit_rows

SAMPLE = 50_000  # rows, which is plenty to find a few hundred directions


def compress(matrix: Matrix, width: int, seed: int) -> Floats:
    """The rows' coordinates along the `width` leading singular directions; narrow rows are kept."""
    if matrix.shape[1] <= width:
        return dense(matrix)
    from sklearn.utils.extmath import randomized_svd

    sample = matrix[:: -(-matrix.shape[0] // SAMPLE)]
    _, _, leading = randomized_svd(
        sample,
        width,
        n_iter=1,
        power_iteration_normalizer="none",
        transpose=True,
        flip_sign=False,
        random_state=seed,
    )
    return product(matrix, np.ascontiguousarray(leading.T))


def directions(features: Floats) -> Floats:
    """Centred rows of unit length, whose products are cosines."""
    return np.asarray(unit_rows(features - features.mean(axis=0)))
