"""The paper's relationship model: how often classes occur beside each other and with attributes."""

from dataclasses import dataclass

import numpy as np

from labelkin.arrays import Floats, Ints, dense, one_hot
from labelkin.data.encoded import Encoded

SMOOTHING = 0.1


@dataclass(frozen=True)
class Relationships:
    """The edge potentials Psi: classes by classes, and classes by values per kind of attribute."""

    links: Floats
    attributes: tuple[Floats, ...]

    @classmethod
    def count(cls, data: Encoded, labels: Ints, predicted: Floats) -> "Relationships":
        """Co-occurrences around the items that have one of `labels`.

        A small pool holds few links inside itself, so each link is counted against the
        `predicted` distribution of the item at its other end.
        """
        known = one_hot(labels, len(data.classes)).T.tocsr()
        links = (known @ data.adjacency()) @ predicted
        attributes = (dense(known @ kind.matrix(len(data))) for kind in data.attributes)
        return cls(
            np.asarray(links + links.T + SMOOTHING, float),
            tuple(counts + SMOOTHING for counts in attributes),
        )
