"""Softmax regression on many sparse clues, out of fold.

AdaGrad reaches in a few passes what L-BFGS needs a hundred for. Stopping there is the only penalty,
and keeps the model from learning the wrong tags by heart. On 33,000 words, scikit-learn's
`LogisticRegression` took eleven times as long, which would treble the time of an audit.
"""

import numpy as np

from labelkin.arrays import Floats, Ints, Sparse, dense, in_threads, softmax
from labelkin.witnesses.witness import Holdout, Scorer, Targets, probability_scores

FOLDS = 5
PASSES = 4
BATCHES = 12  # per pass
STEP = 0.25
DAMPING = 0.5  # the squared gradient that a clue starts with, so that one word cannot settle it
FLOOR = 1e-4


class Tagger:
    def __init__(self, clues: Sparse, holdout: Holdout) -> None:
        self.clues, self.holdout = clues, holdout

    def learn(self, targets: Targets) -> Scorer:
        folds = self.holdout.folds(FOLDS)
        chances = np.empty((len(folds), len(targets.prior)), np.float32)
        bias = np.log(targets.prior)

        def judge(fold: int) -> None:
            weights = self._fit(np.flatnonzero(self.holdout.fitted & (folds != fold)), targets)
            chances[folds == fold] = softmax(self.clues[folds == fold] @ weights + bias)

        in_threads(judge, np.unique(folds), most=2)
        return lambda query: probability_scores(chances[query.rows], query, targets.prior, FLOOR)

    def _fit(self, rows: Ints, targets: Targets) -> Floats:
        shuffled = np.random.default_rng(self.holdout.seed).permutation(rows)
        batches = [(self.clues[part], part) for part in np.array_split(shuffled, BATCHES)]
        weights = np.zeros((self.clues.shape[1], len(targets.prior)), np.float32)
        squares, bias = np.full_like(weights, DAMPING), np.log(targets.prior)
        mean = np.zeros_like(weights)
        for turn in range(PASSES):
            for clues, part in batches:
                slope = clues.T @ (softmax(clues @ weights + bias) - dense(targets.chances[part]))
                squares += slope**2
                weights -= STEP * slope / np.sqrt(squares)
                if turn == PASSES - 1:
                    mean += weights
        return mean / BATCHES
