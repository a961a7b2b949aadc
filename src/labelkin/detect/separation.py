"""Pairs of classes that nothing tells apart. Between those, no label can be called wrong."""

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, chunks, one_hot, shares
from labelkin.data.encoded import NONE
from labelkin.detect.hearing import Hearing

INSEPARABLE = 0.6  # balanced accuracy, with a standard error to spare
BENEFIT_OF_DOUBT = 0.03


def inseparable(hearing: Hearing, posterior: Floats, labels: Ints) -> Mask:
    """Classes by classes: whether the belief does hardly better than a coin between the two.

    A label that is swamped by another class's items looks the same, but its confusion runs one way.
    """
    labels, lift = labels[hearing.sample], hearing.belief[hearing.sample] / hearing.prior
    own = lift[np.arange(len(labels)), labels][:, None]
    members = one_hot(labels, len(hearing.prior)).T
    sizes = np.maximum(members.sum(axis=1), 1)[:, None]
    wins = members @ ((1 + np.sign(own - lift)) / 2) / sizes
    error = np.sqrt(1 / sizes + 1 / sizes.T) / 4
    alike: Mask = np.maximum((wins + wins.T) / 2, 0.5) + error < INSEPARABLE
    taken = members @ posterior[hearing.sample] / sizes
    swamped = taken > 2 * taken.T + 0.05
    alike &= ~(swamped | swamped.T)
    np.fill_diagonal(alike, False)
    return alike


def spare(posterior: Floats, given: Ints, alike: Mask) -> Floats:
    """The `posterior` with less weight on the classes that cannot be told from the label."""
    if not alike.any():
        return posterior
    spared = np.empty_like(posterior)
    for rows in chunks(*posterior.shape):
        doubtful = alike[given[rows]] & (given[rows, None] != NONE)
        spared[rows] = shares(np.where(doubtful, BENEFIT_OF_DOUBT, 1) * posterior[rows])
    return spared
