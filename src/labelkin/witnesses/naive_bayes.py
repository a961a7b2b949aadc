"""What the other holders of an item's attributes, groups or words are."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Sparse, compact, dense, entries, scale_rows
from labelkin.data.encoded import NONE, Attributes
from labelkin.witnesses.material import Material, table_source
from labelkin.witnesses.witness import (
    Build,
    Holdout,
    Items,
    Learner,
    Predictor,
    Query,
    Scorer,
    Source,
    Targets,
    later,
)

SMOOTHING = 2.0  # imaginary holders at the prior, times the root of the number of classes


def for_audit(material: Material) -> Iterator[Build]:
    data = material.data
    for source, block in material.blocks.items():
        if source == table_source(data):  # naive Bayes reads only a table's categories
            block = next(one.matrix for one in reversed(data.content) if one.tabular)
        if sp.issparse(block):
            bayes = partial(NaiveBayes, block, material.holdout)
            yield later("naive Bayes", bayes, source, low_variance=source.kind == "content")


def for_new_items(items: Items, classifier: Any, seed: int) -> Iterator[Learner]:
    """The scores for attributes come with the items, from `from_holders`, and need no fit."""

    def fit(key: tuple[Source, int], train: Items, targets: Targets) -> Predictor:
        classes = len(targets.prior)
        return lambda new: [new.said_by(key, classes)]

    for key in items.kin:
        if key[0].kind != "relation":
            yield Learner("kin", partial(fit, key), key[0])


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


def from_holders(kind: Attributes, counts: Sparse, labels: Ints, prior: Floats) -> Sparse:
    """Naive Bayes scores, from `counts` of values by classes that include each item's label."""
    imaginary, held = SMOOTHING * len(prior) ** 0.5 * prior, kind.matrix(len(labels)).minimum(1)
    scores = held @ Sparse(counts.multiply(1 / imaginary)).log1p()
    own = held.tocoo()
    item, value, weight = (one[labels[own.row] != NONE] for one in (own.row, own.col, own.data))
    if len(item):
        total = entries(counts, value, labels[item]) + imaginary[labels[item]]
        scores += Sparse((weight * np.log1p(-1 / total), (item, labels[item])), scores.shape)
    return Sparse(scores, dtype=np.float32)
