"""Pairs of classes that nothing tells apart. Between those, no label can be called wrong."""

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, chunks, one_hot
from labelkin.data.encoded import NONE
from labelkin.detect.hearing import Hearing

INSEPARABLE = 0.6  # balanced accuracy, with a standard error to spare
BENEFIT_OF_DOUBT = 0.8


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
    """The `posterior` with most of the chance of classes alike to the label given to the label."""
    if not alike.any():
        return posterior
    spared, labelled = posterior.copy(), np.flatnonzero(given != NONE)
    for part in chunks(len(labelled), len(alike)):
        rows = labelled[part]
        moved = BENEFIT_OF_DOUBT * posterior[rows] * alike[given[rows]]
        spared[rows] -= moved
        spared[rows, given[rows]] += moved.sum(axis=1)
    return spared
