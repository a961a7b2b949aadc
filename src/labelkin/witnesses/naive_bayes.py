"""What the other holders of an item's attributes, groups or words are."""

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Sparse, compact, dense, entries, scale_rows
from labelkin.witnesses.witness import Holdout, Query, Scorer, Targets

SMOOTHING = 2.0  # imaginary holders at the prior, times the root of the number of classes


class NaiveBayes:
    """Naive Bayes with the item and its copies taken out of the counts.

    It needs only two holders to speak. A group of any size is one column of `holdings`, and never
    a set of links.
    """

    def __init__(self, holdings: Sparse, holdout: Holdout) -> None:
        holdings = abs(holdings)
        holdings.eliminate_zeros()
        self.holdings = holdings[:, np.bincount(holdings.indices, minlength=holdings.shape[1]) > 1]
        self.holders = sp.csr_array(scale_rows(self.holdings.sign(), holdout.fitted).T)
        self.holdout = holdout

    def learn(self, targets: Targets) -> Scorer:
        imaginary = np.float32(SMOOTHING * len(targets.prior) ** 0.5) * targets.prior
        counts = compact(self.holders @ targets.chances)
        if isinstance(counts, np.ndarray):
            table = np.log1p(counts / imaginary)
        else:
            table = Sparse(counts.multiply(1 / imaginary)).log1p()
        left_out = self.holdout.left_out(targets).chances

        def score(query: Query) -> list[Floats]:
            holdings = self.holdings[query.rows]
            scores = dense(holdings @ table)
            # Only the classes in which an item was counted need its counts taken out again.
            own = sp.coo_array(left_out[self.holdout.group[query.rows]])
            held = holdings[own.row]
            lengths = np.diff(held.indptr)
            cells = held.indices, own.col.repeat(lengths)
            holders, weight = entries(counts, *cells), imaginary[cells[1]]
            others = np.maximum(holders - own.data.repeat(lengths), 0)
            held.data *= np.log((weight + others) / (weight + holders))
            scores[own.row, own.col] += held.sum(axis=1)
            return [query.pick(scores)]

        return score
