"""Weigh the witnesses and model the labellers' mistakes, in one fit.

    q_i  = softmax(sum over witnesses of weight x score + class bias)   belief in the true class
    T    = P(given label | true class)                                  the noise matrix
    fit:   maximise  sum_i log sum_c q_i(c) T(c, label_i)  + log priors

T is fitted together with the weights. Alternating between them lets the bias absorb a one-way
confusion before T has seen it.
"""

from dataclasses import dataclass

import numpy as np

from labelkin.arrays import Floats, row_sums, softmax
from labelkin.detect.minimise import minimise
from labelkin.detect.observed import Observed, posterior_and_loss
from labelkin.detect.slips import NoiseModel, even_noise
from labelkin.detect.weights import BIAS_PRECISION, Weigher

SHARPNESS = 0.05  # the first fit's reward per nat for a decided q
LAST_SHARPNESS = 0.008
OVERFIT = 25.0  # nats that an undecided q gains by fitting chance, which a decided one cannot


@dataclass(frozen=True)
class Verdict:
    """The fitted weights, class bias and noise matrix."""

    weights: Floats
    bias: Floats
    noise: Floats

    def hedged(self, prior: Floats, unsure: float) -> "Verdict":
        """The noise matrix drawn towards an even one, the more so the more `unsure` the belief.

        Where the evidence confuses classes, it cannot be told whose confusions T has learnt. With
        an even matrix, labels are ranked by the belief in them alone.
        """
        even = even_noise(len(prior), float(prior @ np.diag(self.noise)))
        noise = softmax((1 - unsure) * np.log(self.noise) + unsure * np.log(even))
        return Verdict(self.weights, self.bias, noise)


def fit_verdict(
    testimony: Floats, observed: Observed, shares: Floats, earlier: Verdict | None = None
) -> Verdict:
    """Fit on forms by items by classes of testimony; `shares` are those of the given labels.

    The first fit rewards a decided q, since witnesses that learnt from noisy labels fit equally
    well with an undecided q and no noise. A later one starts from the `earlier` noise matrix, and
    has a heavy-tailed prior that keeps its strong confusions and flattens the rest.
    """
    weigher, (items, classes) = Weigher(testimony), testimony.shape[1:]
    size = np.log(shares * classes).astype(float)
    start_from = None if earlier is None else earlier.noise
    noise_model = NoiseModel(observed, weigher.scores(weigher.equal), size, start_from)
    sharpness = SHARPNESS if earlier is None else LAST_SHARPNESS
    sharpness += OVERFIT / float(np.log(classes)) / items
    ends = np.cumsum([len(testimony), classes, 1])
    named = observed.counts.T.tocsr()

    def objective(point: Floats) -> tuple[float, Floats]:
        white, offsets, slope, noise_point = np.split(point, ends)
        belief = softmax(weigher.scores(white) + (slope * size + offsets).astype(np.float32))
        noise = noise_model.matrix(noise_point)
        posterior, loss = posterior_and_loss(belief, observed.clamp(observed.log_likelihood(noise)))
        by_score = belief - posterior
        if sharpness:
            surprise = -np.log(belief)
            entropy = row_sums(belief * surprise)
            loss += sharpness * float(entropy.sum(dtype=float))
            by_score += sharpness * belief * (surprise - entropy)
        by_bias = np.ones(items, np.float32) @ by_score
        noise_loss, by_noise = noise_model.prior_and_gradient(
            noise_point, noise, (named @ posterior).T
        )
        loss += noise_loss + weigher.penalty(white)
        loss += BIAS_PRECISION * float(offsets @ offsets + (slope[0] - 1) ** 2) / 2
        gradient = [
            weigher.gradient(white, by_score),
            by_bias + BIAS_PRECISION * offsets,
            by_bias @ size + BIAS_PRECISION * (slope - 1),
            by_noise,
        ]
        return loss / items, np.concatenate(gradient) / items

    start = np.concatenate([weigher.equal, np.zeros(classes), [1], noise_model.start])
    best = minimise(objective, start, steps=120)
    white, offsets, slope, noise_point = np.split(best, ends)
    bias = (slope * size + offsets).astype(np.float32)
    return Verdict(weigher.weights(white), bias, noise_model.matrix(noise_point))
