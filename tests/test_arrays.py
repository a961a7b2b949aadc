import numpy as np
import pytest
import scipy.sparse as sp

from labelkin import arrays


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_product_in_chunks_equals_the_whole(form):
    rng, width = np.random.default_rng(0), arrays.CHUNK_CELLS // 4  # four rows a chunk
    left, right = rng.integers(3, size=(10, 3)), rng.integers(9, size=(3, width))
    np.testing.assert_array_equal(arrays.product(form(left), right), left @ right)


@pytest.mark.parametrize("shape", [(0, 3), (5,), (40_000, 3), (4, 5, 6)])
def test_row_maxima_are_numpys(shape):
    values = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_array_equal(arrays.row_maxima(values), values.max(axis=-1, keepdims=True))
