"""Items that belong to no class: far from all others, by the standard of their own data set."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints, Mask, Matrix, Sparse, side_by_side
from labelkin.data.encoded import NONE, Block, Encoded
from labelkin.data.text import words
from labelkin.detect.detection import Detection
from labelkin.findings.health.neighbours import nearest
from labelkin.io import cells

NEIGHBOURS = 10
REFERENCE = 5_000  # items that each is compared with, besides `NEIGHBOURS` of each class
# In robust standard deviations: beyond doubt; and enough if no class reaches the chance CLAIMED.
FAR, FARTHER_THAN_USUAL, CLAIMED = 3.0, 1.5, 0.4
LEAST_SPREAD = 0.03  # of log distances: where all are alike, a few percent more is not far


def find_outliers(
    data: Encoded, texts: Sequence[pd.Series], groups: Ints, detection: Detection, seed: int
) -> tuple[Mask, Floats]:
    """The outliers, and a score from 0 to 1 for every item. Copies are no company for each other.

    An item whose label is trusted or reviewed belongs to that class.
    """
    reference = _reference(data.labels.standing, groups, np.random.default_rng(seed))
    deviations = np.zeros(len(data))
    for points, filled, is_terms in _views(data, texts):
        among = reference[filled[reference]]
        if len(among) > 2 * NEIGHBOURS:
            far = _remoteness(points, among, groups, is_terms)
            deviations[filled] = np.maximum(deviations[filled], _standardise(far[filled]))
    unclaimed = detection.clarity is not None and not detection.weak and detection.clarity < CLAIMED
    found = (deviations > FAR) | ((deviations > FARTHER_THAN_USUAL) & unclaimed)
    return found & (data.labels.verified == NONE), deviations / (deviations + FARTHER_THAN_USUAL)


def _reference(labels: Ints, groups: Ints, rng: np.random.Generator) -> Ints:
    """One item of each group of copies; of many, a sample in which rare classes have company."""
    drawn = rng.permutation(np.unique(groups, return_index=True)[1])
    place = pd.Series(labels[drawn]).groupby(labels[drawn]).cumcount().to_numpy()
    return np.union1d(drawn[:REFERENCE], drawn[place <= NEIGHBOURS])


def _views(data: Encoded, texts: Sequence[pd.Series]) -> Iterator[tuple[Matrix, Mask, bool]]:
    """Each kind of content as points, which items have any, and whether it is weighted terms."""
    everyone = np.ones(len(data), bool)
    if table := [block for block in data.content if block.tabular]:
        yield side_by_side(list(map(_whitened, table))), everyone, False
    others = [block for block in data.content if not block.tabular]
    for block in others:
        if isinstance(block.matrix, np.ndarray):
            yield block.matrix, everyone, False
        elif not block.of_text:
            yield block.matrix, np.diff(block.matrix.indptr) > 0, True
    embedded = any(block.of_text and isinstance(block.matrix, np.ndarray) for block in others)
    if any(block.of_text for block in others) and not embedded:
        terms = _all_words(texts)
        yield terms, np.diff(terms.indptr) > 0, True


def _whitened(block: Block) -> Matrix:
    """Numbers without their correlations, so that a row is far if its cells do not go together."""
    if not isinstance(block.matrix, np.ndarray):
        return block.matrix
    variances, axes = np.linalg.eigh(block.matrix.T.astype(float) @ block.matrix)
    variances = (variances + 1e-3 * variances.mean()) / len(block.matrix)
    return block.matrix @ (axes / np.sqrt(variances * len(variances))).astype(np.float32)


def _all_words(texts: Sequence[pd.Series]) -> Sparse:
    """The encoded text lacks the words that occur once, which are what marks a stray."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    weigher = TfidfVectorizer(analyzer=words, sublinear_tf=True, dtype=np.float32)
    try:
        return Sparse(weigher.fit_transform(cells.joined(texts)))
    except ValueError:  # no word at all
        return Sparse((len(texts[0]), 1))


def _remoteness(points: Matrix, reference: Ints, groups: Ints, is_terms: bool) -> Floats:
    places, distances = nearest(points, points[reference], NEIGHBOURS + 1)
    is_self = groups[reference[places]] == groups[:, None]
    is_self[:, -1] |= ~is_self.any(axis=1)
    distances = distances[~is_self].reshape(-1, NEIGHBOURS)
    if is_terms:  # nearly all such distances are close to the greatest, so the cosine says more
        return np.asarray(-np.log((1 - distances**2 / 2).clip(0).mean(axis=1) + 0.01))
    return np.asarray(np.log(distances.mean(axis=1) + 0.01))


def _standardise(values: Floats) -> Floats:
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
    return np.asarray((values - middle) / max((high - low) / 1.349, LEAST_SPREAD))
