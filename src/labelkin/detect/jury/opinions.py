"""Other labellers' classes, as voters who may be copying.

Each opinion either repeats an earlier voter (the label, then the opinions before it) or speaks for
itself, through its own noise matrix:

    P(o | z) = sum over earlier v of c_v [o = what v said] + (1 - sum of c) T(z, o)

A copy of the label has c = 1, and says nothing; so do mistakes that two voters share. A random or
constant opinion has equal rows of T. EM fits c and T, and how far to trust the posterior that came
before: an opinion shows the consistent mistakes of which that posterior was too sure.
"""

import numpy as np

from labelkin.arrays import Floats, Ints, row_sums, shares, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.jury.candidates import Candidates
from labelkin.detect.jury.crossfit import Evidence
from labelkin.detect.jury.stacking import update

STEPS = 60  # of EM
IMAGINARY_VOTES = 10  # for each row of T, at the opinion's overall accuracy
IMAGINARY_ITEMS = 5  # for each pair of class and label, as the earlier posterior would have them
# Two good labellers agree as much as a copy and its source, so the likelihood hardly settles c.
# Answers of its own count this much more, which takes c to 0 unless the copying is plain.
INDEPENDENCE = 1.12


def with_opinions(posterior: Floats, data: Encoded, evidence: Evidence) -> Floats:
    """The posterior after the opinions too. Like the one before, it is not told the verdicts.

    EM starts from trusting that posterior. From further off, it finds optima in which bad opinions
    that agree outvote a good label.
    """
    candidates, given, before = evidence.candidates, data.labels.given, np.log(posterior + 1e-9)
    said, clamp = np.array(list(data.opinions.values())), evidence.observed.clamp(candidates)
    said = said[np.argsort(-(said == given).sum(axis=1), kind="stable")]
    voters = [
        _Voter(one, np.vstack([given, *said[:at]]), candidates) for at, one in enumerate(said)
    ]
    features = np.array([candidates.classes == given[:, None], before - candidates.offset])
    terms = np.zeros(2, np.float32)
    pair = candidates.pairs(np.maximum(given, 0))[0].astype(int)
    factors = np.ones(pair.max() + 1)  # for each pair of true class and label
    for _ in range(STEPS):
        prior = softmax(before + np.tensordot(terms, features, 1) + np.log(factors)[pair])
        heard = sum((voter.log_likelihood() for voter in voters), np.zeros(prior.shape))
        posterior = update(prior, heard + clamp)[0]
        for voter in voters:
            voter.learn(posterior)
        found, expected = (np.bincount(pair.ravel(), one.ravel()) for one in (posterior, prior))
        factors = (found + IMAGINARY_ITEMS) / (expected / factors + IMAGINARY_ITEMS)
        terms += _newton_step(features, prior, posterior, terms) / 2  # the factors move too
    return update(prior, heard)[0].astype(np.float32)


def _newton_step(features: Floats, chances: Floats, target: Floats, terms: Floats) -> Floats:
    """Of a softmax regression with a standard normal prior; at most 1 long, to be safe."""
    centred = features - row_sums(features * chances)
    curvature = np.einsum("aij,bij->ab", centred * chances, centred) + np.eye(len(terms))
    step = np.linalg.solve(curvature, np.tensordot(features, target - chances) - terms)
    return np.asarray(step / max(np.abs(step).max(), 1))


class _Voter:
    """`earlier` is voters by items, the label first."""

    def __init__(self, said: Ints, earlier: Ints, candidates: Candidates) -> None:
        self.candidates, self.spoke, classes = candidates, said != NONE, candidates.number
        self.could = (earlier != NONE) & self.spoke
        self.agrees = self.could & (earlier == said)
        cells, self.true, self.said = candidates.pairs(np.maximum(said, 0))
        self.cells, self.right = cells.astype(int), self.true == self.said
        # It starts as a copy, above all of the voter with whom it disagrees least.
        differs = 1 - (self.agrees.sum(axis=1) + 0.5) / (self.could.sum(axis=1) + 1)
        self.copying = (1 - differs.min()) ** 4 * shares(differs**-2)
        self.usual = shares(np.bincount(said[self.spoke], minlength=classes) + 1e-3)
        self.noise: Floats = (self.right + self.usual[self.said]) / 2  # by cell
        self.speaking: Floats = np.full(classes, 0.5)
        # Whether it speaks says something of the class, but not as far as the label decides that,
        # as when a vendor is sent only the items of one label.
        label = earlier[0] + 1
        by_label = (np.bincount(label, self.spoke) / np.maximum(np.bincount(label), 1))[label]
        self.candour = 1 - by_label.var() / (self.spoke.var() + 1e-9)

    def log_likelihood(self) -> Floats:
        speaking, spoke = self.candidates.spread(self.speaking), self.spoke[:, None]
        silence = self.candour * np.log(np.where(spoke, speaking, 1 - speaking))
        return np.asarray(silence + spoke * np.log(sum(self._ways()) + 1e-9))

    def learn(self, posterior: Floats) -> None:
        totals = (
            self.candidates.totals(one) for one in (posterior * self.spoke[:, None], posterior)
        )
        self.speaking = (next(totals) + 2 * self.spoke.mean() + 1e-3) / (next(totals) + 2 + 2e-3)
        copied, by_itself = self._ways()
        ratio = self.spoke[:, None] * posterior / (copied + by_itself + 1e-9)
        counts = np.bincount(self.cells.ravel(), (ratio * by_itself).ravel(), self.noise.size)
        sizes = np.bincount(self.true, counts, len(self.usual))
        copies = self.copying * (self.agrees @ ratio.sum(axis=1)) / (self.could.sum(axis=1) + 1e-9)
        self.copying = copies / (copies.sum() + INDEPENDENCE * max(1 - copies.sum(), 1e-6))
        # Cohen's kappa: how much more often it is right than its favourite answers would make it.
        by_chance = sizes @ self.usual
        kappa = np.clip((counts @ self.right - by_chance) / (sizes.sum() - by_chance + 1), 0, 1)
        even = kappa * self.right + (1 - kappa) * self.usual[self.said]
        self.noise = (counts + IMAGINARY_VOTES * even) / (sizes[self.true] + IMAGINARY_VOTES)

    def _ways(self) -> tuple[Floats, Floats]:
        """The chance of each answer as a copy; and as its own, by candidate."""
        by_itself = (1 - self.copying @ self.could)[:, None] * self.noise[self.cells]
        return (self.copying @ self.agrees)[:, None], by_itself
