"""Judge a delivery by a fitted `Model`: the belief is the model's, and the noise is its own.

An audit must fit the weights and the noise together, and cannot always tell hard items from noisy
labels. Here the belief q is already calibrated, so only two things are left to fit: the classes'
shares, which may differ from those of the old items, and the noise matrix T, by the likelihood

    product over items of the sum over true classes z of q_i(z) T(z, label_i)
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit
from threadpoolctl import threadpool_limits

from labelkin.arrays import Floats, Ints, Mask, chunks, shares, softmax
from labelkin.data.encoded import NONE
from labelkin.detect import cut, jury
from labelkin.detect.detection import Detection, Support, pick
from labelkin.detect.jury import averaging, doubts
from labelkin.detect.jury.ballots import Ballots, update
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.crossfit import SAMPLE, Evidence, WitnessScores, class_shares
from labelkin.detect.jury.leakage import Leaks
from labelkin.detect.jury.model import Model, low_variance, of_source
from labelkin.detect.jury.noise import NoiseMatrix, NoiseModel, highest_rate
from labelkin.detect.jury.stacking import Sample, Stack, minimise
from labelkin.witnesses.witness import Items, Kin, Source

RATES = 60  # at which the likelihood is evaluated
SHARE_STEPS = 30  # of EM
SURE = 0.95  # a score that is flagged even where errors are too rare for a sample to hold any
# The prior on a delivery's rate of noise is centred on the old items' rate, and is worth this many
# labels. It settles a delivery of a handful, and a hundred labels overrule it.
IMAGINARY_LABELS = 4


def detect(model: Model, items: Items, unknown: Mask, seed: int) -> Detection:
    """Give each label its chance of being wrong. `unknown` marks those that cannot be judged."""
    data = items.data
    with threadpool_limits(1):
        scores, candidates = model.score(items)
        judge, sample = Judge.fit(model, scores, candidates, Ballots.of(data), unknown, seed)
        beliefs = (
            judge.log_belief(stack, own, candidates, data.labels.given, unknown)
            for stack, own in ((model.full, scores), (model.looks, low_variance(scores)))
        )
        # A `strength` of 0 turns off the doubt about consistent mistakes. These witnesses never saw
        # the delivery's labels, so they cannot have learnt its mistakes.
        fit = averaging.Fit(
            next(beliefs), next(beliefs), judge.noise, judge.pattern, 0, model.beyond_luck
        )
        heard = Ballots.of(data, with_opinions=True)
        evidence = Evidence(scores, WitnessScores([], []), candidates, sample, heard, [])
        return jury.conclude(data, evidence, fit, Leaks((), (), np.zeros(len(data), bool)))


@dataclass(frozen=True)
class Judge:
    """A model, with what a sample of the new items shows of them all.

    Attributes:
        shift: What each class's share among the new items adds to the log of the belief.
        noise: The posterior mean of their noise matrix.
        pattern: The uneven noise that fits best.
        least: The score from which `detect` flags a label.
    """

    model: Model
    shift: Floats
    noise: NoiseMatrix
    pattern: NoiseMatrix
    least: float = np.inf

    @classmethod
    def fit(
        cls,
        model: Model,
        scores: WitnessScores,
        candidates: Candidates,
        ballots: Ballots,
        unknown: Mask,
        seed: int,
    ) -> tuple["Judge", Sample]:
        """Also gives the sample of the items that the fit saw."""
        known = np.flatnonzero(~unknown) if not unknown.all() else np.arange(len(unknown))
        rows = np.sort(np.random.default_rng(seed).permutation(known)[:SAMPLE])
        log_belief, some = model.log_belief(model.full, scores, candidates)[rows], candidates[rows]
        shift = class_shift(model, log_belief, some)
        log_belief += some.spread(shift)
        sample = Sample(rows, some, ballots[rows], class_shares(some.best(log_belief), some.number))
        return cls(model, shift, *fit_noise(softmax(log_belief), sample, model.rate)), sample

    @classmethod
    def of_sample(cls, model: Model, items: Items, unknown: Mask, seed: int) -> "Judge":
        """Fit on a random sample of a large set, and fix the score from which labels are flagged.

        The parts of the set are then scored one by one, so no list of all the scores can be cut.
        """
        data, (scores, candidates) = items.data, model.score(items)
        judge = cls.fit(model, scores, candidates, Ballots.of(data), unknown, seed)[0]
        found = judge.detect(items, unknown)
        assert found.clarity is not None
        labelled = data.labels.given != NONE
        trust = doubts.trust(found.clarity[labelled], found.score[labelled].mean(), model.usual)
        log_belief = judge.log_belief(model.full, scores, candidates, data.labels.given, unknown)
        trust *= doubts.trust_in_class_rates(softmax(log_belief), candidates, judge.noise)
        flagged = cut.flags(found.score, data.labels.unverified, trust * model.beyond_luck)
        lowest = float(found.score[flagged].min(initial=SURE))
        return replace(judge, least=lowest) if model.beyond_luck else judge

    def log_belief(
        self,
        stack: Stack,
        scores: WitnessScores,
        candidates: Candidates,
        given: Ints,
        unknown: Mask,
    ) -> Floats:
        """An item of an `unknown` class is believed to be what its label says."""
        own = np.where(candidates.classes == given[:, None], 0, np.float32(-10))
        found = self.model.log_belief(stack, scores, candidates) + candidates.spread(self.shift)
        return np.where(unknown[:, None], own, found)

    def mended(self, items: Items, unknown: Mask, rows: Ints, unheard: Kin) -> Ints:
        """The likeliest class of the item in each of `rows`, without some of its neighbours.

        `unheard` has a row for each, with the labels to take out. What an item tells a neighbour
        must not rest on that neighbour's own label, as in belief propagation.
        """
        model, given = self.model, items.data.labels.given
        scores, candidates = model.score(items)
        rest = self.log_belief(model.full, scores, candidates, given, unknown)
        rest += self.noise.of_ballots(Ballots.of(items.data), candidates)
        linked = {key: items.kin[key] for key in unheard}
        best = np.empty(len(rows), np.int16)
        for part in chunks(len(given), candidates.number):
            own = {key: counts[part] for key, counts in linked.items()}
            rest[part] -= pick(model.from_links(own), candidates.classes[part])
        for part in chunks(len(rows), candidates.number):
            some = candidates[rows[part]]
            heard = {key: linked[key][rows[part]] - unheard[key][part] for key in linked}
            best[part] = some.best(rest[rows[part]] + pick(model.from_links(heard), some.classes))
        return best

    def detect(self, items: Items, unknown: Mask) -> Detection:
        """Bayes' rule alone, so that an item's score does not depend on which others it is with."""
        model, given = self.model, items.data.labels.given
        scores, candidates = model.score(items)
        belief = softmax(self.log_belief(model.full, scores, candidates, given, unknown))
        posterior = update(belief, self.noise.of_ballots(Ballots.of(items.data), candidates))[0]
        own = candidates.classes == given[:, None]
        score, places = (
            jury.chance_wrong(posterior, own),
            jury.places_shown(posterior, own, candidates),
        )

        def support(source: Source) -> Support:
            alone = model.log_belief(model.alone[source], of_source(scores, source), candidates)
            return Support(source, pick(softmax(alone), places))

        return Detection(
            score,
            flagged=score >= self.least,
            candidates=candidates.at(places),
            chances=pick(posterior, places),
            opinions=tuple(map(support, model.alone)),
            belief=pick(belief, places),
            clarity=belief.max(axis=1),
            weak=not model.beyond_luck,
        )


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
        return noise, log_prior - misfits - model.price(point)

    (even, of_even), (uneven, of_uneven) = shape(None), shape(guess)
    return NoiseMatrix.mean((even, uneven), prior, rates, np.array([of_even, of_uneven])), uneven
