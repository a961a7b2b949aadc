import numpy as np
import pytest
from scipy.optimize import approx_fprime

from labelkin.arrays import Sparse, softmax
from labelkin.detect.jury.ballots import Ballots, update
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.noise import NoiseMatrix, NoiseModel
from labelkin.detect.jury.stacking import Sample, Stacker, minimise

PRIOR = np.array([0.5, 0.3, 0.2], np.float32)


def drawn(noise, items=4000):
    """Scores whose softmax is the true chance of each class, and labels drawn through `noise`."""
    rng = np.random.default_rng(0)
    scores = 4 * rng.standard_normal((items, 3), np.float32)
    truth = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    labels = (np.log(noise[truth]) + rng.gumbel(size=scores.shape)).argmax(axis=1)
    rows = np.arange(items)
    ballots = Ballots(rows, 0 * rows, labels, np.ones(items, np.float32), np.full(items, -1))
    candidates = Candidates(np.tile(np.arange(3), (items, 1)), np.zeros(3, np.float32), 3)
    return scores, Sample(rows, candidates, ballots, PRIOR)


@pytest.mark.parametrize("first_row", [[0.8, 0.1, 0.1], [0.55, 0.4, 0.05]])
def test_the_fit_recovers_the_weights_and_the_noise_that_made_the_labels(first_row):
    noise = np.array([first_row, [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]])
    scores, sample = drawn(noise)
    useless = np.random.default_rng(1).standard_normal(scores.shape, np.float32)
    best = min(Stacker([scores / 2, useless], sample).fit_shapes(), key=lambda shape: shape.cost)
    stack, found = best.stack, best.noise
    np.testing.assert_allclose(stack.weights, [2, 0], atol=0.4)
    np.testing.assert_allclose(found.whole(), noise, atol=0.04)


def test_a_witness_that_gives_the_label_away_with_a_minus_sign_gets_no_weight():
    scores, sample = drawn(np.full((3, 3), 0.1) + 0.7 * np.eye(3))
    noise = NoiseMatrix(np.full(3, 0.8), np.full(3, 0.3), np.full(3, 1 / 3), Sparse((3, 3)))
    leak = -np.eye(3, dtype=np.float32)[sample.ballots.label]
    assert Stacker([scores, leak], sample).fit(sample.known(noise)).weights[1] == 0


def test_the_noise_models_gradient_and_matrix_agree_with_its_likelihood():
    scores, sample = drawn(np.full((3, 3), 0.1) + 0.7 * np.eye(3), 200)
    model = NoiseModel(sample.ballots, sample.candidates, PRIOR, scores.argmax(axis=1))
    point = model.start + np.random.default_rng(0).normal(0, 0.3, len(model.start))
    belief = softmax(scores.astype(float))

    def loss(point):
        chances = (belief @ model.matrix(point).whole())[sample.rows, sample.ballots.label]
        return model.gradient(point, belief)[0] - np.log(chances).sum()

    posterior = update(belief, model.log_likelihood(point))[0]
    np.testing.assert_allclose(
        model.gradient(point, posterior)[1], approx_fprime(point, loss), atol=1e-3
    )
    np.testing.assert_allclose(model.matrix(point).whole().sum(axis=1), 1)


def test_a_fit_that_does_not_converge_is_an_error():
    with pytest.raises(ArithmeticError, match="did not converge"):
        minimise(lambda point: (np.nan, np.ones(1)), np.zeros(1), np.ones(1))
