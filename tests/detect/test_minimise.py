import numpy as np
from scipy.optimize import rosen, rosen_der

from labelkin.detect.minimise import minimise


def test_it_finds_the_bottom_of_rosenbrocks_valley():
    best = minimise(lambda point: (rosen(point), rosen_der(point)), np.zeros(6), steps=300)
    np.testing.assert_allclose(best, 1, atol=1e-2)
