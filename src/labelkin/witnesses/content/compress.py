"""Reduce a wide block to its leading directions."""

import numpy as np

from labelkin.arrays import Floats, Matrix, dense, product

SAMPLE = 50_000
POWER_STEPS = 2


def compress(matrix: Matrix, width: int, seed: int) -> Floats:
    """The rows' coordinates along about the `width` leading singular directions, largest first.

    A randomised range finder, on a sample of the rows. A block that is narrow enough is kept.
    """
    if matrix.shape[1] <= width:
        return dense(matrix)
    sample = matrix[:: -(-matrix.shape[0] // SAMPLE)]
    rng = np.random.default_rng(seed)
    directions = sample.T @ rng.standard_normal((sample.shape[0], width + 16), np.float32)
    for _ in range(POWER_STEPS):
        directions = sample.T @ _orthonormal(sample @ directions)
    return product(matrix, np.ascontiguousarray(_orthonormal(directions)[:, :width]))


def _orthonormal(columns: Floats) -> Floats:
    """An orthonormal basis from the Gram matrix, which is several times quicker than QR."""
    sizes, turn = np.linalg.eigh((columns.T @ columns).astype(float))
    kept = np.flatnonzero(sizes > sizes[-1] * 1e-6)[::-1]
    if not len(kept):
        return columns[:, :1]
    basis: Floats = columns @ (turn[:, kept] / np.sqrt(sizes[kept])).astype(np.float32)
    return basis
