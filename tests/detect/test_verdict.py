import numpy as np
from scipy.optimize import approx_fprime

from labelkin.arrays import one_hot, softmax
from labelkin.detect import verdict
from labelkin.detect.observed import Observed
from labelkin.detect.verdict import fit_verdict

NOISE = np.array([[0.7, 0.3, 0], [0, 0.9, 0.1], [0.05, 0.05, 0.9]])
EVEN = np.full(3, 1 / 3, np.float32)


def drawn(size):
    """Testimony of which only the first form matters, at weight 3, and labels through NOISE."""
    rng = np.random.default_rng(0)
    testimony = rng.normal(size=(2, size, 3)).astype(np.float32)
    truth = rng.multinomial(1, softmax(3 * testimony[0].astype(float))).argmax(axis=1)
    given = rng.multinomial(1, NOISE[truth]).argmax(axis=1)
    return testimony, Observed(one_hot(given, 3), np.full(size, -1))


def test_it_recovers_the_model_that_made_the_labels():
    testimony, observed = drawn(20_000)
    fitted = fit_verdict(testimony, observed, EVEN, fit_verdict(testimony, observed, EVEN))
    np.testing.assert_allclose(fitted.weights, [3, 0], atol=0.4)
    np.testing.assert_allclose(fitted.noise, NOISE, atol=0.03)


def test_the_gradient_matches_finite_differences(monkeypatch):
    def compare(objective, start, steps):
        point = start + np.random.default_rng(1).normal(0, 0.2, len(start))
        ahead, behind = (
            approx_fprime(point, lambda at: objective(at)[0], h) for h in (2e-3, -2e-3)
        )
        np.testing.assert_allclose(objective(point)[1], (ahead + behind) / 2, atol=5e-4)
        compared.append(point)
        return point

    compared = []
    monkeypatch.setattr(verdict, "minimise", compare)
    testimony, observed = drawn(200)
    fit_verdict(testimony, observed, EVEN, fit_verdict(testimony, observed, EVEN))
    assert len(compared) == 2
