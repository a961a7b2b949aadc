"""What ails a data set besides wrong labels: duplicates, conflicts, leaks and outliers.

An outlier is far from all the other items. An item's remoteness is its mean distance to its ten
nearest items, compared with what is usual in its own data set. Its own copies are not counted among
those ten, since they would hide it. A family of copies counts once in what is usual, since many
copies of a few items would otherwise shift that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from labelkin.arrays import TINY, Floats, Ints, Mask, Matrix, Sparse, side_by_side
from labelkin.data.copies import Copies, find_copies
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.sources import Split
from labelkin.data.text import words
from labelkin.detect.detection import Detection
from labelkin.errors import log
from labelkin.findings.ranking import Findings
from labelkin.io import cells

MEANINGS = {
    "leak": "held out, with a copy in training",
    "conflict": "with a copy that has another label",
    "duplicate": "with a copy, exact or near",
    "outlier": "far from the items of every class",
}
NEIGHBOURS = 10
SHOWN = 3  # nearest items that are kept, to show beside an outlier
REFERENCE = 5_000  # items that each is compared with, besides `NEIGHBOURS` of each class
# In robust standard deviations. `FAR` makes an outlier by itself. `FARTHER_THAN_USUAL` does so if
# the evidence gives no class the chance `CLAIMED`.
FAR, FARTHER_THAN_USUAL, CLAIMED = 3.0, 1.5, 0.4
LEAST_SPREAD = 0.03  # of log distances: where all are alike, a few percent more is not far


@dataclass(frozen=True)
class Issue:
    """The items that have one issue, the plainest first. `other` is each one's copy, or NONE."""

    item: Ints
    other: Ints
    score: Floats


@dataclass(frozen=True)
class Issues:
    """What ails a data set besides wrong labels.

    Attributes:
        found: The issues that were looked for, by their names in `MEANINGS`.
        outliers: For every item, whether it is an outlier.
        nearest: For each entry of `found["outlier"]`, its three nearest items, the nearest first.
        coarse: Whether most items equal another by chance, which makes them no duplicates.
    """

    found: dict[str, Issue]
    outliers: Mask
    nearest: Ints
    coarse: bool


def find_issues(data: Encoded, split: Split | None, detection: Detection, seed: int) -> Issues:
    """List the issues. Leaks are looked for only if there is a `split`."""
    log.info("Looking for copies and outliers")
    labels, items, copies = data.labels.standing, np.arange(len(data)), find_copies(data, seed)
    labelled, everyone, found = labels != NONE, np.ones(len(data), bool), {}
    if split is not None:
        found["leak"] = Issue(*copies.closest(split.test, split.training, items))
    found["conflict"] = Issue(*copies.closest(labelled, labelled, labels))
    found["duplicate"] = Issue(*copies.closest(everyone, everyone, items))
    outliers, score, nearest = _outliers(data, copies, detection, seed)
    strays = items[outliers][np.argsort(-score[outliers], kind="stable")]
    found["outlier"] = Issue(strays, np.full(len(strays), NONE), score[strays])
    return Issues(found, outliers, nearest[strays], copies.coarse)


def without_suggestions(findings: Findings, items: Mask) -> Findings:
    """Withdraw the suggestions for `items`: no class fits an outlier, not even the likeliest."""
    return replace(
        findings,
        suggested=np.where(items, NONE, findings.suggested),
        confidence=np.where(items, np.nan, findings.confidence),
    )


def _outliers(
    data: Encoded, copies: Copies, detection: Detection, seed: int
) -> tuple[Mask, Floats, Ints]:
    """Which items are outliers, each item's remoteness from 0 to 1, and its `SHOWN` nearest items.

    Each item is judged by the kind of content in which it is most remote. One whose label is
    trusted or reviewed is never an outlier.
    """
    groups = copies.groups[copies.first]
    reference = _reference(data, groups, copies.families, np.random.default_rng(seed))
    counted = np.unique(copies.families)
    counted = counted if len(counted) > 2 * NEIGHBOURS else reference
    deviations, nearest = np.zeros(len(data)), np.full((len(data), SHOWN), NONE)
    for points, filled, is_terms in _views(data, counted):
        among = reference[filled[reference]]
        if len(among) > 2 * NEIGHBOURS and filled[counted].any():
            far, others = _remoteness(points, among, groups, is_terms)
            low, middle, high = np.quantile(far[counted[filled[counted]]], [0.25, 0.5, 0.75])
            far = (far - middle) / max((high - low) / 1.349, LEAST_SPREAD)
            farther = filled & (far > deviations)
            deviations[farther], nearest[farther] = far[farther], others[farther, :SHOWN]
    found = deviations > FAR
    if detection.belief is not None and not detection.weak:
        found |= (deviations > FARTHER_THAN_USUAL) & (detection.belief.max(axis=1) < CLAIMED)
    score = deviations / (deviations + FARTHER_THAN_USUAL)
    return found & (data.labels.verified == NONE), score, nearest


def _reference(data: Encoded, groups: Ints, families: Ints, rng: np.random.Generator) -> Ints:
    """The items to measure against: one of each group of copies, and a few of each template.

    Of a large set only a sample is taken, in which the rare classes still have enough items.
    """

    def place(rows: Ints, kinds: Ints) -> Ints:
        return pd.Series(rows).groupby(kinds[rows]).cumcount().to_numpy()

    drawn = rng.permutation(np.unique(groups, return_index=True)[1])
    drawn = drawn[place(drawn, families) <= NEIGHBOURS]
    return np.union1d(drawn[:REFERENCE], drawn[place(drawn, data.labels.standing) <= NEIGHBOURS])


def _views(data: Encoded, counted: Ints) -> Iterator[tuple[Matrix, Mask, bool]]:
    """Each kind of content as points, which items have any, and whether it is weighted terms."""
    everyone = np.ones(len(data), bool)
    if table := [block for block in data.content if block.tabular]:
        yield side_by_side([_whitened(one.matrix, counted) for one in table]), everyone, False
    others = [block for block in data.content if not block.tabular]
    for block in others:
        if isinstance(block.matrix, np.ndarray):
            yield block.matrix, np.asarray(block.matrix.any(axis=1)), False
        elif not block.of_text:
            yield block.matrix, np.diff(block.matrix.indptr) > 0, True
    embedded = any(block.of_text and isinstance(block.matrix, np.ndarray) for block in others)
    if any(block.of_text for block in others) and not embedded:
        terms = _all_words(data.texts)
        yield terms, np.diff(terms.indptr) > 0, True


def _whitened(matrix: Matrix, counted: Ints) -> Matrix:
    """Numbers without their correlations, so that a row is far if its cells do not go together."""
    if not isinstance(matrix, np.ndarray):
        return matrix
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(matrix[counted].T, bias=True)))
    variances += 1e-3 * variances.mean() + TINY
    return matrix @ (axes / np.sqrt(variances * len(variances))).astype(np.float32)


def _all_words(texts: Sequence[pd.Series]) -> Sparse:
    """TF-IDF with the words that occur only once, which mark a stray. The encoding drops them."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    weigher = TfidfVectorizer(analyzer=words, sublinear_tf=True, dtype=np.float32)
    try:
        return Sparse(weigher.fit_transform(cells.joined(texts)))
    except ValueError:  # no word at all
        return Sparse((len(texts[0]), 1))


def _remoteness(
    points: Matrix, reference: Ints, groups: Ints, is_terms: bool
) -> tuple[Floats, Ints]:
    """For each point, the log of its mean distance to its nearest in other groups, and those."""
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=NEIGHBOURS + 1, algorithm="brute").fit(points[reference])
    distances, places = search.kneighbors(points)
    is_self = groups[reference[places]] == groups[:, None]
    is_self[:, -1] |= ~is_self.any(axis=1)
    distances, places = (one[~is_self].reshape(-1, NEIGHBOURS) for one in (distances, places))
    if is_terms:  # nearly all such distances are close to the greatest, so the cosine says more
        return -np.log((1 - distances**2 / 2).clip(0).mean(axis=1) + 0.01), reference[places]
    return np.log(distances.mean(axis=1) + 0.01), reference[places]
