"""What the other holders of an item's attributes, groups or words are."""

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Mask, Sparse, chunks, scale_rows, shares
from labelkin.witnesses.witness import Beliefs, Rows

SMOOTHING = 2.0  # imaginary holders at the prior, times the root of the number of classes


class Members:
    """Naive Bayes with the item taken out of its own counts. It needs only two holders to speak.

    A group of any size is one column of `holdings`, and never a set of links.
    """

    def __init__(self, holdings: Sparse, fitted: Mask) -> None:
        holdings = abs(holdings)
        holdings.eliminate_zeros()
        self.holdings = holdings[:, np.bincount(holdings.indices, minlength=holdings.shape[1]) > 1]
        self.fitted = fitted
        self.holders = sp.csr_array(scale_rows(self.holdings.sign(), fitted).T)

    def testify(self, beliefs: Beliefs, rows: Rows) -> list[Floats]:
        classes = len(beliefs.prior)
        counts = self.holders @ beliefs.chances + SMOOTHING * classes**0.5 * beliefs.prior
        holdings, own = self.holdings[rows], beliefs.chances[rows] * self.fitted[rows, None]
        scores = np.empty_like(own)
        for part in chunks(len(own), classes * (1 + holdings.nnz // max(len(own), 1))):
            held = holdings[part]
            others = counts[held.indices] - np.repeat(own[part], np.diff(held.indptr), axis=0)
            lift = np.log(shares(np.maximum(others, 1e-6, out=others)) / beliefs.prior)
            each = sp.csr_array(
                (held.data, np.arange(held.nnz), held.indptr), (held.shape[0], held.nnz)
            )
            scores[part] = each @ lift
        return [scores]
