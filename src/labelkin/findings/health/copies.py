"""Items that are copies of each other, exactly or nearly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from labelkin.arrays import TINY, Floats, Ints, Mask, Matrix, side_by_side
from labelkin.data import copies as exact
from labelkin.data.encoded import NONE, Encoded
from labelkin.findings.health import shingles
from labelkin.findings.health.neighbours import nearest_others
from labelkin.io import cells

ALIKE = 0.8  # a slip of one letter leaves this share of the shingles of a 35-letter text
PROSE = 12  # median characters from which two texts are not alike by chance, as names or codes are
NEIGHBOURS = 10
MOST_VARIANTS = 10
MOST_RATIO = 1 / 3  # of a copy's distance to that of its other neighbours
EDITED_RATIO = 1 / 2  # the same, for rows that are equal in nearly all their cells
EDITED_CELLS = 0.1
ROUNDED_RATIO = 0.05  # for other rows: strangers who share every category come far nearer than 1/3
BY_CHANCE = 0.002  # the share of unrelated points that may lie as near to each other as copies


@dataclass(frozen=True)
class Copies:
    """`first` is the first item with each item's very content. `pairs` join those that are near.

    `coarse` content tells so few items apart that equal items are no copies, and none is listed.
    """

    first: Ints
    pairs: Ints
    similarity: Floats
    coarse: bool = False

    @classmethod
    def exact(cls, first: Ints, coarse: bool = False) -> "Copies":
        return cls(first, np.empty((2, 0), int), np.empty(0), coarse)

    @cached_property
    def groups(self) -> Ints:
        """For each item, the first of its copies and of theirs.

        Many variants of one text are a template, which may be all that a class has. Its items
        count as evidence for each other, so only the equal ones among them form a group.
        """
        size = len(self.first)
        graph = sp.csr_array((np.ones(self.pairs.shape[1], bool), tuple(self.pairs)), (size, size))
        family = connected_components(graph, directed=False)[1]
        is_template = np.bincount(family)[family] > MOST_VARIANTS
        return np.where(is_template, np.arange(size), _firsts([family]))[self.first]

    def closest(self, asking: Mask, offered: Mask, kind: Ints) -> tuple[Ints, Ints, Floats]:
        """The `asking` items that have an `offered` copy of another `kind`; the nearest; how near.

        Of equal items, those of the least and the greatest kind stand for all, since one of the two
        differs from any kind that some item differs from. So a crowd of copies costs no square.
        """
        others = pd.DataFrame({"other": np.flatnonzero(offered)})
        others = others.assign(to=self.first[offered], kind=kind[offered]).sort_values(
            "kind", kind="stable"
        )
        others = others[~others.duplicated("to") | ~others.duplicated("to", keep="last")]
        own = np.unique(self.first)
        start, end = np.hstack([self.pairs, self.pairs[::-1], [own, own]])
        alike = np.concatenate([self.similarity, self.similarity, np.ones(len(own))])
        found = (
            pd.DataFrame({"item": np.flatnonzero(asking), "start": self.first[asking]})
            .merge(pd.DataFrame({"start": start, "to": end, "alike": alike}))
            .merge(others)
        )
        found = found[found["kind"].to_numpy() != kind[found["item"]]]
        found = found.sort_values(["alike", "item"], ascending=[False, True], kind="stable")
        found = found.drop_duplicates("item")
        return found["item"].to_numpy(), found["other"].to_numpy(), found["alike"].to_numpy()


def find_copies(data: Encoded, texts: Sequence[pd.Series], seed: int) -> Copies:
    """Prose decides by itself, whatever its date or author. Else numbers and categories do."""
    rng, texts = np.random.default_rng(seed), [shingles.normalise(text) for text in texts]
    written = np.any([(text != "").to_numpy(bool) for text in texts], axis=0)
    lengths = sum(text.str.len().to_numpy(int) for text in texts)
    if np.any(written) and np.median(np.asarray(lengths)[written]) >= PROSE:
        return _of_prose(texts, written, rng)

    blocks = tuple(block for block in data.content if not block.of_text)
    key = exact.copies(replace(data, content=blocks))  # from len(data) up, for no content
    key = np.where(written & (key >= len(data)), NONE, key)
    first = _firsts([key, *texts])
    distinct = np.unique(first)
    if 2 * len(distinct) < len(data) and not _has_room(data, len(distinct)):
        return Copies.exact(np.arange(len(data)), coarse=True)
    distinct = distinct[key[distinct] < len(data)]
    if not blocks or len(distinct) <= NEIGHBOURS:
        return Copies.exact(first)
    points = side_by_side([block.matrix for block in blocks])[distinct]
    pairs, ratio, most = _near_points(points, rng)
    pairs, named = distinct[pairs], _firsts([np.zeros(len(data), int), *texts])
    near = ratio <= most
    if data.columns is not None and all(block.tabular for block in blocks):
        one, other = data.columns.values[pairs]
        differ = (one != other) & ~(np.isnan(one) & np.isnan(other))
        near = (near & (ratio <= ROUNDED_RATIO)) | (differ.mean(axis=1) <= EDITED_CELLS)
    near &= named[pairs[0]] == named[pairs[1]]
    return Copies(first, pairs[:, near], 1 - ratio[near])


def as_equals(data: Encoded) -> Encoded:
    """With one content for all the `twins`: the linear witnesses leave out only equals exactly."""
    if data.twins is None:
        return data
    first = _firsts([data.twins])
    blocks = (replace(block, matrix=block.matrix[first]) for block in data.content)
    return replace(data, content=tuple(blocks))


def _firsts(columns: Sequence[pd.Series | Ints]) -> Ints:
    """For each row, the first that equals it in all the columns."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        key = pd.factorize(key * len(key) + pd.factorize(column)[0])[0]
    return np.unique(key, return_index=True)[1][key]


def _has_room(data: Encoded, distinct: int) -> bool:
    """Whether the content could take so many values that equal items are no coincidence."""
    if any(not block.tabular and not block.of_text for block in data.content):
        return True
    if data.columns is None:
        return False
    values = [len(np.unique(column)) for column in data.columns.values.T]
    return bool(np.log(values).sum() > np.log(distinct / BY_CHANCE))


def _of_prose(texts: list[pd.Series], written: Mask, rng: np.random.Generator) -> Copies:
    """Every column must be alike: two questions about one passage are no copies."""
    first = _firsts([np.where(written, NONE, np.arange(len(written))), *texts])
    distinct = np.unique(first[written])
    pairs = distinct[shingles.candidates(cells.joined(texts).iloc[distinct], rng)]
    alike = np.min([shingles.similarity(text, pairs) for text in texts], axis=0)
    pairs, alike = pairs[:, alike >= ALIKE], alike[alike >= ALIKE]
    # Texts made of few different words, such as logs, share short runs in whatever order.
    ordered = shingles.similarity(cells.joined(texts), pairs, 2 * shingles.LENGTH) >= ALIKE / 2
    return Copies(first, pairs[:, ordered], alike[ordered])


def _near_points(points: Matrix, rng: np.random.Generator) -> tuple[Ints, Floats, float]:
    """Near pairs; their distance over that of their other neighbours; and the most for a copy.

    Where points spread over m dimensions, the nearest of k neighbours is within the share r of the
    farthest's distance with a chance of about k r^m. So few dimensions demand a smaller ratio.
    """
    places, distances = nearest_others(points, NEIGHBOURS, rng)
    reach = np.maximum(distances[:, -1], TINY)
    spread = np.log(reach / np.maximum(distances[:, NEIGHBOURS // 2 - 1], TINY))
    dimensions = np.log(2) / max(float(np.median(spread)), TINY)
    most = min(MOST_RATIO, (BY_CHANCE / NEIGHBOURS) ** (1 / dimensions))
    ratio = distances / np.minimum(reach[:, None], reach[places])
    one, place = np.nonzero(ratio <= EDITED_RATIO)
    return np.array([one, places[one, place]]), ratio[one, place], most
