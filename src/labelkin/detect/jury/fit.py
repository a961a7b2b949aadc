"""Fit the likelihood, and say how much of the fit the data proves."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from labelkin.arrays import Floats, in_threads, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.jury.crossfit import Evidence
from labelkin.detect.jury.noise_matrix import NoiseMatrix
from labelkin.detect.jury.noise_model import PRIOR_RATE
from labelkin.detect.jury.stacking import fit_stack, fit_with_noise, indecision

NO_NOISE = 1e-4  # a rate that stands for none, and still ranks the labels
# Of the uncertainty about the labels. At 40% noise, a perfect witness of two classes removes 3%.
WEAK_SHARE = 0.005
STRONG = 0.25  # of the same: evidence that removes this much is not the cause of the disagreements
# The mean chance of the likeliest class. One noisy number reaches 0.8, at some rate of noise.
DECIDED = 5 / 6


@dataclass(frozen=True)
class Fit:
    """The belief q, items by candidates, and the noise matrix T.

    Attributes:
        pattern: A noise matrix for which classes are taken for which, but not for how often.
        strength: The share of the uncertainty about the labels that the evidence removes.
        proven: The share of the fitted noise that the likelihood cannot do without.
        weak: The evidence predicts the labels no better than chance might.
    """

    log_belief: Floats
    noise: NoiseMatrix
    pattern: NoiseMatrix
    strength: float
    proven: float
    weak: bool


def fit_jury(data: Encoded, evidence: Evidence) -> Fit:
    every, sample = evidence.first + evidence.second, evidence.sample
    plain, price = every.without_imitations(), np.log(len(sample.rows))
    stack, noise, pattern = fit_with_noise(plain.forms, sample)
    clean, known = noise.at_rate(sample.prior, NO_NOISE), sample.known(noise)
    jobs = [
        partial(fit_stack, plain.forms, sample, sample.known(clean), stack),
        partial(fit_stack, [], sample, known),
        partial(fit_stack, every.forms, sample, known),
    ]
    faultless, blind, full = in_threads(lambda job: job(), jobs)
    # Where the profile of the posterior, taken for a parabola, has fallen by BIC's price.
    lead = faultless.misfit - stack.misfit
    fall = (
        lead + indecision(faultless, plain.forms, sample) - indecision(stack, plain.forms, sample)
    )
    proven = 1 - np.sqrt(price / 2 / fall) if fall > price / 2 else 0.0
    gain, doubt = blind.misfit - full.misfit, blind.misfit - known.least_misfit + 1e-6
    by_chance = price + np.count_nonzero(full.weights)  # chance gives each weight half a nat
    weak = gain < max(by_chance, WEAK_SHARE * doubt) and not (data.has_ballots or data.opinions)
    log_belief = full.log_belief(every.forms, evidence.candidates)

    # Weak evidence and noisy labels look alike. Unless the likelihood tells them apart, or the
    # noise explains them, the labels get the benefit of the doubt.
    reviewed = (data.labels.reviewed & (evidence.observed.verified != NONE)).any()
    rate, most = noise.rate(sample.prior), NO_NOISE if weak else PRIOR_RATE / 2
    # Chance can make a decided belief out of many forms, so noise needs more gain than `weak` does.
    slight = gain < price + len(every.forms) / 2 and not data.has_ballots
    strength = max(gain, 0) / doubt
    poor = lead < price and strength < STRONG
    unproven = slight or (poor and not _explains(rate, log_belief, data, evidence))
    if rate > most and not reviewed and (weak or unproven):
        noise, proven = noise.at_rate(sample.prior, most), 0.0
        full = fit_stack(every.forms, sample, sample.known(noise), full)
        log_belief = full.log_belief(every.forms, evidence.candidates)
    return Fit(log_belief, noise, pattern, strength, float(proven), bool(weak))


def _explains(rate: float, log_belief: Floats, data: Encoded, evidence: Evidence) -> bool:
    """Whether the belief is decided, and its surest guesses still miss the label at that rate."""
    rows = np.flatnonzero(data.labels.standing != NONE)
    sure = softmax(log_belief[rows]).max(axis=1)
    surest = rows[sure >= np.quantile(sure, 0.9)]
    guess = evidence.candidates[surest].best(log_belief[surest])
    error = np.sqrt(rate * (1 - rate) / len(surest))
    missed = (guess != data.labels.standing[surest]).mean()
    return bool(sure.mean() >= DECIDED and missed > rate - 2.5 * error)
