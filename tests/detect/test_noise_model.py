import numpy as np
from scipy.special import logit

from labelkin.arrays import Sparse
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.noise import NoiseMatrix

WHOLE = np.array([[0.8, 0.1, 0.1], [0.05, 0.6, 0.35], [0.05, 0.05, 0.9]])
NOISE = NoiseMatrix(
    np.array([0.8, 0.6, 0.9]),
    np.array([0.3, 0.15, 0.15]),
    np.full(3, 1 / 3),
    Sparse(([0.3], ([1], [2])), (3, 3)),
)


def test_its_entries_are_those_of_the_whole_matrix():
    np.testing.assert_allclose(NOISE.whole(), WHOLE)
    some = Candidates(np.array([[1, 0], [2, 1]]), np.zeros(2), 100)
    found = NOISE.of_labels(np.array([2, 2]), some)
    np.testing.assert_allclose(found, [[0.35, 0.1], [0.9, 0.35]], rtol=1e-6)


def test_another_rate_scales_the_odds_of_every_mistake_alike():
    prior = np.array([0.5, 0.25, 0.25])
    assert np.isclose(NOISE.rate(prior), 0.225)
    scaled, off = NOISE.at_rate(prior, 0.05).whole(), ~np.eye(3, dtype=bool)
    np.testing.assert_allclose(scaled.sum(axis=1), 1)
    factors = (scaled / np.diag(scaled)[:, None]) / (WHOLE / np.diag(WHOLE)[:, None])
    np.testing.assert_allclose(np.log(factors[off]), logit(0.05) - logit(0.225))


def test_the_mean_of_unlike_shapes_is_a_noise_matrix():
    # This shape all but forbids 0 -> 2, although it sends most other mistakes to class 2.
    share, right = np.array([0.1, 0.1, 0.8]), np.array([0.5, 0.99, 0.99])
    spread = np.array([4.9, 0.01 / 0.9, 0.01 / 0.2])
    uneven = NoiseMatrix(right, spread, share, Sparse(([-3.91], ([0], [2])), (3, 3)))
    share = np.array([0.45, 0.45, 0.1])
    even = NoiseMatrix(np.full(3, 0.99), 0.01 / (1 - share), share, Sparse((3, 3)))
    prior = np.full(3, 1 / 3)
    rates = np.array([[even.rate(prior)], [uneven.rate(prior)]])
    mean = NoiseMatrix.mean([even, uneven], prior, rates, np.log([[0.75], [0.25]])).whole()
    exact = 0.75 * even.whole() + 0.25 * uneven.whole()
    assert mean.min() > 0
    np.testing.assert_allclose(mean.sum(axis=1), 1)
    np.testing.assert_allclose(np.diag(mean), np.diag(exact))
    np.testing.assert_allclose(mean[0], exact[0])
