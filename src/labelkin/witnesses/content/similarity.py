"""How alike items are: kernels for ridge regression, and each item's nearest others."""

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Mask, Matrix, chunks, dense, shares, unit_rows
from labelkin.witnesses.witness import Beliefs, Rows, as_testimony

SHARPNESS = 2.0
LANDMARKS = 768
NEAREST = 15
DENSE_WIDTH = 4_000  # up to which a dense product is quicker than a sparse one


def directions(features: Floats) -> Floats:
    """Centred rows of unit length, whose products are cosines."""
    return np.asarray(unit_rows(features - features.mean(axis=0)))


def gaussian(cosines: Floats) -> Floats:
    """The Gaussian kernel of unit vectors, written over their cosines."""
    cosines -= 1
    cosines *= SHARPNESS
    return np.exp(cosines, out=cosines)


def content_kernel(content: Matrix, fitted: Mask) -> Floats:
    """Items by `fitted` items: a Gaussian kernel on uncompressed content, so rare words count."""
    if content.shape[1] <= DENSE_WIDTH and content.shape[0] <= 5_000:
        content = dense(content)
    products = dense(content @ (content if fitted.all() else content[fitted]).T)
    squares = (content * content).sum(axis=1)
    products -= squares[:, None] / 2
    products -= squares[fitted] / 2
    products /= max(-products.mean(), 1e-6)
    products += 1
    return gaussian(products)


def landmark_features(points: Floats, seed: int) -> Floats:
    """Features whose products approximate the Gaussian kernel (the Nystrom method)."""
    landmarks = points[np.random.default_rng(seed).permutation(len(points))[:LANDMARKS]]
    sizes, turn = np.linalg.eigh(gaussian(landmarks @ landmarks.T))
    kept = sizes > 1e-3
    features: Floats = gaussian(points @ landmarks.T) @ (turn[:, kept] / np.sqrt(sizes[kept]))
    return features


class Nearest:
    """The beliefs about the most similar other `fitted` items."""

    def __init__(self, points: Floats, fitted: Mask) -> None:
        others = np.flatnonzero(fitted)
        candidates, own_place = points[others], np.cumsum(fitted) - 1
        number = min(NEAREST, len(others) - 1)
        nearest = np.empty((len(points), number), np.int32)
        weights = np.empty(nearest.shape, np.float32)
        for rows in chunks(len(points), len(others), cells=1 << 21):
            distances = -points[rows] @ candidates.T
            distances[np.flatnonzero(fitted[rows]), own_place[rows][fitted[rows]]] = np.inf
            places = np.argpartition(distances, number - 1, axis=1)[:, :number]
            nearest[rows] = others[places]
            weights[rows] = shares(np.exp(-5 * np.take_along_axis(distances, places, axis=1)))
        starts = np.arange(len(points) + 1) * number
        self.weights = sp.csr_array((weights.ravel(), nearest.ravel(), starts), (len(points),) * 2)

    def testify(self, beliefs: Beliefs, rows: Rows) -> list[Floats]:
        return as_testimony(self.weights[rows] @ beliefs.centred, beliefs)
