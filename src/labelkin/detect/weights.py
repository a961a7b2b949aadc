"""How much each form of testimony counts."""

import numpy as np

from labelkin.arrays import Floats, row_sums, softmax
from labelkin.detect.minimise import minimise

BIAS_PRECISION = 8.0
WEIGHT_PRECISION = 10.0


class Weigher:
    """Scores as a linear function of whitened weights, in which L-BFGS converges quickly."""

    def __init__(self, testimony: Floats) -> None:
        """`testimony` is forms by items by classes."""
        self.shape = testimony.shape[1:]
        centred = testimony - row_sums(testimony) / testimony.shape[2]
        self.flat = centred.reshape(len(testimony), -1)
        moments = (self.flat @ self.flat.T).astype(float) / self.flat.shape[1]
        self.size = np.sqrt(np.diag(moments)) + 1e-4
        spread, turn = np.linalg.eigh(moments / np.outer(self.size, self.size))
        self.whitening = turn / np.sqrt(spread + 0.02) / self.size[:, None]
        self.equal = np.linalg.solve(self.whitening, 1 / self.size / len(self.size))

    def weights(self, white: Floats) -> Floats:
        return np.asarray(self.whitening @ white, np.float32)

    def scores(self, white: Floats) -> Floats:
        return np.reshape(self.weights(white) @ self.flat, self.shape)

    def penalty(self, white: Floats) -> float:
        return WEIGHT_PRECISION * float(np.square(self.weights(white) * self.size).sum()) / 2

    def gradient(self, white: Floats, by_score: Floats) -> Floats:
        """Of a loss whose gradient by the scores is `by_score`, plus `penalty`."""
        pull = WEIGHT_PRECISION * self.weights(white) * self.size**2
        return np.asarray(self.whitening.T @ (self.flat @ by_score.ravel() + pull))


def fit_weights(
    testimony: Floats, log_likelihood: Floats, shares: Floats
) -> tuple[Floats, Floats, float]:
    """Weights, bias and the loss per item, when the chance of what was said is already known."""
    weigher, items = Weigher(testimony), testimony.shape[1]
    size, forms = np.log(shares), len(testimony)
    peak = log_likelihood.max(axis=1, keepdims=True)
    likelihood = np.exp(np.maximum(log_likelihood - peak, -80))

    def objective(point: Floats) -> tuple[float, Floats]:
        white, offsets = point[:forms], point[forms:]
        belief = softmax(weigher.scores(white) + (size + offsets).astype(np.float32))
        joint = belief * likelihood
        evidence = row_sums(joint)
        by_score = belief - joint / evidence
        loss = -np.log(evidence).sum(dtype=float) + weigher.penalty(white)
        loss += BIAS_PRECISION * (offsets @ offsets) / 2
        by_bias = np.ones(items, np.float32) @ by_score + BIAS_PRECISION * offsets
        gradient = np.concatenate([weigher.gradient(white, by_score), by_bias])
        return loss / items, gradient / items

    start = np.concatenate([weigher.equal, np.zeros(len(shares))])
    best = minimise(objective, start, steps=30)
    bias = (size + best[forms:]).astype(np.float32)
    return weigher.weights(best[:forms]), bias, objective(best)[0]
