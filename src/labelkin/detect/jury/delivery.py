"""Judge a delivery by a fitted `Model`: the belief is the model's, and the noise is its own.

An audit must fit the weights and the noise together, and cannot always tell hard items from noisy
labels. Here the belief q is already calibrated, so only two things are left to fit: the classes'
shares, which may differ from those of the old items, and the noise matrix T, by the likelihood

    product over items of the sum over true classes z of q_i(z) T(z, label_i)
"""

from dataclasses import replace

import numpy as np
from scipy.special import logit
from threadpoolctl import threadpool_limits

from labelkin.arrays import Floats, Ints, Mask, shares, softmax
from labelkin.detect import jury
from labelkin.detect.detection import Detection
from labelkin.detect.jury import averaging
from labelkin.detect.jury.ballots import Ballots, update
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.crossfit import SAMPLE, Evidence, WitnessScores
from labelkin.detect.jury.leakage import Leaks
from labelkin.detect.jury.model import Model, class_shares, low_variance
from labelkin.detect.jury.noise import NoiseMatrix, NoiseModel, highest_rate
from labelkin.detect.jury.stacking import Sample, minimise
from labelkin.witnesses.inductive import Items

RATES = 60  # at which the likelihood is evaluated
SHARE_STEPS = 30  # of EM
# The prior on a delivery's rate of noise is centred on the old items' rate, and is worth this many
# labels. It settles a delivery of a handful, and a hundred labels overrule it.
IMAGINARY_LABELS = 4


def detect(model: Model, items: Items, unknown: Mask, seed: int) -> Detection:
    """Give each label its chance of being wrong. `unknown` marks those that cannot be judged."""
    data = items.data
    with threadpool_limits(1):
        scores, candidates = model.score(items)
        fit, sample = fit_delivery(model, scores, candidates, Ballots.of(data), unknown, seed)
        # An item of a class that the model has never seen is believed to be what its label says.
        own = np.where(candidates.classes == data.labels.given[:, None], 0, np.float32(-30))
        fit = replace(
            fit,
            log_belief=np.where(unknown[:, None], own, fit.log_belief),
            log_looks=np.where(unknown[:, None], own, fit.log_looks),
            # An audit doubts labels that agree with its witnesses, which learnt from those very
            # labels. These witnesses never saw the delivery's, so that doubt has no ground here.
            strength=0,
        )
        evidence = Evidence(scores, WitnessScores([], []), candidates, sample, [])
        return jury.conclude(data, evidence, fit, Leaks((), (), np.zeros(len(data), bool)))


def fit_delivery(
    model: Model,
    scores: WitnessScores,
    candidates: Candidates,
    ballots: Ballots,
    unknown: Mask,
    seed: int,
) -> tuple[averaging.Fit, Sample]:
    """The beliefs at the delivery's class shares, its noise, and the items that show both."""
    known = np.flatnonzero(~unknown) if not unknown.all() else np.arange(len(unknown))
    rows = np.sort(np.random.default_rng(seed).permutation(known)[:SAMPLE])
    log_belief = model.log_belief(model.full, scores, candidates)
    log_looks = model.log_belief(model.looks, low_variance(scores), candidates)
    shift = class_shift(model, log_belief[rows], candidates[rows])
    log_belief, log_looks = (one + candidates.spread(shift) for one in (log_belief, log_looks))
    prior = class_shares(candidates[rows].best(log_belief[rows]), candidates.number)
    sample = Sample(rows, candidates[rows], ballots[rows], prior)
    usual = model.held_out.noise.rate(model.prior)
    noise, pattern = fit_noise(softmax(log_belief[rows]), sample, usual)
    fit = replace(model.held_out, log_belief=log_belief, log_looks=log_looks)
    return replace(fit, noise=noise, pattern=pattern), sample


def class_shift(model: Model, log_belief: Floats, candidates: Candidates) -> Floats:
    """For each class, the log of the factor by which it is commoner than among the old items.

    It is fitted by EM on the beliefs alone (Saerens et al., 2002), so that no label vouches for
    itself. It is then shrunk by the part of the difference that chance would explain.
    """
    belief, size = softmax(log_belief), len(log_belief)
    usual = np.pad(model.usual, (0, candidates.number - len(model.usual))) + 1e-6
    mean = candidates.totals(belief) / size
    spread = np.maximum(candidates.totals(belief**2) / size - mean**2, usual * (1 - usual) / 4)
    excess, by_chance = (size * (mean - usual) ** 2 / usual).sum(), (spread / usual).sum()
    found = mean
    for _ in range(SHARE_STEPS):
        adjusted = shares(belief * candidates.spread(found / usual).astype(np.float32))
        found = (candidates.totals(adjusted) + IMAGINARY_LABELS * usual) / (size + IMAGINARY_LABELS)
    real = max(1 - 2 * by_chance / (excess + 1e-9), 0)
    return np.asarray(np.log(1 + real * (found / usual - 1)), np.float32)


def fit_noise(belief: Floats, sample: Sample, usual: float) -> tuple[NoiseMatrix, NoiseMatrix]:
    """The posterior mean of the noise matrix, over even and uneven noise; and the uneven noise."""
    prior, clamp = sample.prior, sample.ballots.clamp(sample.candidates)
    guess = sample.candidates.best(np.log(belief) + clamp)
    # A binomial likelihood has the same curvature at every angle, where rate = sin(angle)^2.
    rates = np.sin(np.linspace(0.01, np.arcsin(highest_rate(len(prior)) ** 0.5), RATES)) ** 2
    log_prior = IMAGINARY_LABELS * (usual * logit(rates) + np.log1p(-rates))

    def shape(guess: Ints | None) -> tuple[NoiseMatrix, Floats]:
        model = NoiseModel(sample.ballots, sample.candidates, prior, guess)

        def objective(point: Floats) -> tuple[float, Floats]:
            posterior, misfit = update(belief, model.log_likelihood(point) + clamp)
            cost, gradient = model.gradient(point, posterior)
            return misfit + cost, gradient

        most = np.where(np.arange(len(model.start)) == 0, model.most_rate, np.inf)
        point = minimise(objective, model.start, model.scale, most=most)
        noise = model.matrix(point)
        at_rates = (sample.known(noise.at_rate(prior, rate)).known for rate in rates)
        misfits = np.array([update(belief, known + clamp)[1] for known in at_rates])
        # As in an audit, a shape's narrow prior counts for a third between fits.
        return noise, log_prior - misfits - model.shape_cost(point) / 3

    (even, of_even), (uneven, of_uneven) = shape(None), shape(guess)
    noises, weights = (even, uneven), softmax(np.append(of_even, of_uneven)).reshape(2, RATES)
    means = weights @ rates / weights.sum(axis=1)
    at_mean = [noise.at_rate(prior, rate) for noise, rate in zip(noises, means, strict=True)]
    return NoiseMatrix.mean(at_mean, weights.sum(axis=1)), uneven
