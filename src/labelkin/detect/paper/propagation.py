"""Loopy belief propagation over links, with one edge potential for all of them."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Sparse, one_hot, row_sums, shares, softmax

STEPS = 8
DAMPING = 0.3


@dataclass(frozen=True)
class Propagated:
    """Each item's belief, and the mutual information of each linked pair, stored both ways."""

    beliefs: Floats
    information: Sparse


def propagate(links: Sparse, potentials: Floats, edge: Floats, steps: int = STEPS) -> Propagated:
    """`links` is symmetric, and so is `edge`, classes by classes. Exact on a tree, given steps."""
    upper = sp.triu(links, 1, format="coo")
    sender, receiver = np.append(upper.row, upper.col), np.append(upper.col, upper.row)
    inbox, own = one_hot(receiver, len(potentials)).T.tocsr(), np.log(potentials + 1e-9)
    edge = edge.astype(own.dtype)

    def without_reply(messages: Floats) -> Floats:
        """Each sender's belief, leaving out what its receiver told it."""
        return softmax((own + inbox @ messages)[sender] - np.roll(messages, upper.nnz, axis=0))

    messages = np.zeros((len(sender), len(edge)), own.dtype)  # as logarithms
    for _ in range(steps):
        messages = DAMPING * messages + (1 - DAMPING) * np.log(without_reply(messages) @ edge)

    # A pair's belief is one[i] edge[i, j] other[j] / total, so its information has a closed form.
    one, other = np.split(without_reply(messages), 2)
    to_one, to_other = other @ edge, one @ edge
    total = row_sums(one * to_one)
    expected = row_sums(one * (other @ (edge * np.log(edge))))
    marginals = row_sums(one * to_one * np.log(to_one) + other * to_other * np.log(to_other))
    information = np.maximum((expected - marginals) / total + np.log(total), 0).ravel()
    both = sp.csr_array((np.tile(information, 2), (sender, receiver)), shape=links.shape)
    return Propagated(softmax(own + inbox @ messages), both)


def affinity(counts: Floats) -> Floats:
    """Co-occurrence counts over what chance would give, so that links add no class prior."""
    return shares(counts) / shares(counts.sum(axis=0))
