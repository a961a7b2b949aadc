"""Three searches for near copies: among texts, among points, and among the rows of a table.

Each gives the pairs of items that are more alike than unrelated items of the same data set could
be by chance. None compares all pairs. Sorting, a k-d tree and hashing propose a few for each item.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import TINY, Floats, Ints, Mask, Matrix, chunks, dense

BY_CHANCE = 0.002  # the share of unrelated items that may be taken for copies
FEW = 10  # a family of more copies than this may be a template

SAME_WORDS = 0.8  # one word in five may be added, dropped or changed
SAME_CHARACTERS = 0.95  # by Indel similarity: one letter in twenty may be mistyped
WINDOW = 3  # texts that each is compared with, in each sorted order
KEY_LENGTH, KEYS_ALIKE = 100, 0.6  # unrelated sentences have about 0.4 of their letters in common

SKETCH = 24  # random directions, which keep a distance to within about 15%
NEARER = 1 / 2  # the most that a copy's distance may be, as a share of the next neighbour's
CROWD_NEARER = 0.08  # for more than `FEW` copies: their distance as a share of the usual one
LISTED = 2 / 3  # the similarity from which points and rows are shown to the user as copies
# The tree's search is exact for a point that is this many times nearer than its other neighbours,
# and at 200,000 items a hundred times. That keeps it to about a tenth of an audit's time.
LEAST_SLACK, ITEMS_PER_SLACK = 5, 2000

BANDS = 10  # parts of a table's columns, of which a copy may differ in one
DECIMALS = range(5)  # to which numbers are usually rounded

Strings = NDArray[np.object_]
Column = Ints | Floats | Strings | Mask


class Pairs(NamedTuple):
    """Near copies: two rows of `items`, each pair's `similarity`, and whether it is `listed`.

    Holding two honest items out together costs little, but showing them to the user as copies
    wastes their time. So only the closer pairs are listed.
    """

    items: Ints
    similarity: Floats
    listed: Mask

    @classmethod
    def of(cls, items: Ints, similarity: Floats) -> "Pairs":
        """These pairs, of which those from the similarity `LISTED` on are listed."""
        return cls(items, similarity, similarity >= LISTED)

    @classmethod
    def joined(cls, parts: Iterable["Pairs"]) -> "Pairs":
        """The pairs of all the parts together."""
        none = cls.of(np.empty((2, 0), int), np.empty(0))
        return cls(*map(np.hstack, zip(none, *parts, strict=True)))

    def only(self, kept: Mask) -> "Pairs":
        """The pairs that are `kept`."""
        return Pairs(self.items[:, kept], self.similarity[kept], self.listed[kept])


def first_equal(columns: Iterable[Column]) -> Ints:
    """For each row, the first row that equals it in all the columns, by a hash of 64 bits."""
    key = np.zeros(1, np.uint64)
    for column in columns:
        if column.dtype == object:
            column = pd.factorize(column)[0]
        elif column.dtype.kind == "f":
            column = column + 0.0  # which makes -0.0 the same as 0.0
        key = pd.util.hash_array(column) + pd.util.hash_array(key)
    rows, ordered = np.arange(len(key)), np.sort(key)
    if (ordered[1:] != ordered[:-1]).all():  # the usual case, and sorting shows it soonest
        return rows
    codes, distinct = pd.factorize(key)
    first = np.full(len(distinct), len(key))
    np.minimum.at(first, codes, rows)
    return first[codes]


def originals(first: Ints) -> Ints:
    """The rows that are the first of their kind, given the result of `first_equal`."""
    return np.flatnonzero(first == np.arange(len(first)))


def near_texts(texts: list[Strings], rows: Ints) -> Pairs:
    """The pairs among `rows` whose texts are alike in every column.

    Two questions about one passage are therefore no copies. An honest sentence is often one word
    away from another, so a pair is listed only if it differs in no more than a few characters.
    """
    from rapidfuzz.distance import Indel, Levenshtein
    from rapidfuzz.process import cpdist

    whole = [" ".join(parts).strip() for parts in zip(*(one[rows] for one in texts), strict=True)]
    proposed = np.hstack(
        [
            pairs[:, cpdist(*keys[pairs], scorer=Indel.normalized_similarity) >= KEYS_ALIKE]
            for keys, pairs in _sorted_neighbours(whole)
        ]
    )
    items = rows[np.unique(np.sort(proposed, axis=0), axis=1)]
    found = Pairs.of(items, np.ones(items.shape[1]))
    for text in texts:
        both = text[found.items]
        characters = cpdist(*both, scorer=Indel.normalized_similarity)
        words = cpdist(*both, scorer=Levenshtein.normalized_similarity, processor=str.split)
        # What is added around a text, such as "Re:" or "thanks", counts for half.
        inside = np.array([one in other or other in one for one, other in both.T], bool)
        retyped = np.where(inside, (1 + characters) / 2, characters) >= SAME_CHARACTERS
        reworded = (words >= np.float32(SAME_WORDS)) | (inside & (characters >= SAME_WORDS))
        found = Pairs(found.items, np.minimum(found.similarity, characters), found.listed & retyped)
        found = found.only(retyped | reworded)
    return found


def _sorted_neighbours(texts: list[str]) -> Iterator[tuple[Strings, Ints]]:
    """Sort the texts by their start, by their end, and by what follows their longest word.

    Gives the sort keys with the pairs that stand close together. This is the sorted neighbourhood
    method of record linkage. An edit spoils one of the three orders, and seldom all.
    """
    starts = [text[:KEY_LENGTH] for text in texts]
    ends = [text[-KEY_LENGTH:][::-1] for text in texts]
    middles = [text[text.find(max(text.split(), key=len)) :][:KEY_LENGTH] for text in texts]
    for keys in (starts, ends, middles):
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__), int)
        pairs = np.hstack([[order[:-step], order[step:]] for step in range(1, WINDOW + 1)])
        yield np.array(keys, object), pairs


def near_points(points: Matrix, rows: Ints, rng: np.random.Generator) -> Pairs:
    """The pairs among `rows` that are far nearer to each other than to the other points.

    Where points spread over m dimensions, the chance that the j nearest all lie within the share r
    of the distance to the next is r^(mj). So few dimensions demand a wider gap. A crowd of copies
    fills the whole list of neighbours, and is measured against the spread of all the points.
    """
    from scipy.spatial import KDTree

    width = points.shape[1]
    directions = rng.standard_normal((width, SKETCH), np.float32) if width > SKETCH else None
    sketch = dense(points if directions is None else points @ directions)
    if directions is not None:  # an empty row has no content, and so is a copy of nothing
        rows = rows[sketch[rows, 0] != 0]
    if len(rows) <= FEW + 1:
        return Pairs.joined([])
    sketch, slack = sketch[rows], max(LEAST_SLACK, len(rows) / ITEMS_PER_SLACK)
    tree = KDTree(sketch, leafsize=32)
    spread = np.sqrt(2 * sketch.var(axis=0).sum())

    def neighbours(some: Ints) -> tuple[Floats, Ints]:
        apart, others = tree.query(sketch[some], FEW + 2, slack, workers=-1)
        return np.maximum(apart[:, 1:], TINY), others[:, 1:]

    # Twice as many neighbours lie within 2^(1/m) times the distance.
    sample = neighbours(rng.permutation(len(rows))[:1000])[0]
    dimensions = np.log(2) / max(np.median(np.log(sample[:, -1] / sample[:, FEW // 2])), TINY)

    # Few points have a neighbour near enough to be a copy, and that is quick to find out.
    reach = max(NEARER * np.quantile(sample[:, -1], 0.99), CROWD_NEARER * spread)

    def search(some: Ints) -> Pairs:
        some = some[tree.query(sketch[some], [2], slack, 2, reach, workers=-1)[0][:, 0] < np.inf]
        apart, others = neighbours(some)
        steps = apart[:, :-1] / apart[:, 1:]
        gap, inside = steps.min(axis=1), steps.argmin(axis=1) + 1
        in_gap = (np.arange(FEW + 1) < inside[:, None]) & (gap[:, None] <= NEARER)
        in_crowd = apart[:, -1] <= CROWD_NEARER * spread
        one, place = np.nonzero(in_gap | in_crowd[:, None])
        pairs = rows[np.array([some[one], others[one, place]])]
        local, overall = apart[one, place] / apart[one, inside[one]], apart[one, place] / spread
        # Points that differ in only a few coordinates have no more dimensions to be near in.
        free = np.minimum(dimensions, _differences(points, pairs))
        # Every j is tried, so each gets only a part of the allowance for chance.
        luck = gap[one] ** (free * inside[one]) * inside[one] ** 3
        by_gap = in_gap[one, place] & (luck <= BY_CHANCE)
        by_crowd = in_crowd[one] & (len(rows) * overall.clip(0, 1) ** free <= BY_CHANCE)
        found = Pairs.of(pairs, 1 - np.where(by_crowd, overall, local))
        return found.only((by_gap | by_crowd) & (pairs[0] != pairs[1]))

    # In the tree's own order, successive queries find their leaves in the processor's cache.
    return Pairs.joined(search(tree.indices[part]) for part in chunks(len(rows), FEW))


def _differences(points: Matrix, pairs: Ints) -> Ints:
    """For each pair, the number of columns in which its two rows differ."""
    counts = np.zeros(pairs.shape[1], int)
    for part in chunks(len(counts), points.size // points.shape[0]):
        counts[part] = (points[pairs[0, part]] != points[pairs[1, part]]).sum(axis=1)
    return counts


class Cells:
    """Some rows of a table, as arrays of columns by rows.

    Attributes:
        codes: Each cell's value as a number, which is the same for equal cells of a column.
        surprise: Minus the log of the share of the column that has the cell's value. If columns
            are independent, a sum of these says how unlikely a match of two rows is.
    """

    def __init__(self, columns: Sequence[Column], rows: Ints) -> None:
        self.rows = rows
        self.codes = np.empty((len(columns), len(rows)), np.int32)
        self.surprise = np.empty(self.codes.shape, np.float32)
        for place, column in enumerate(columns):
            codes = self.codes[place] = pd.factorize(column[rows], use_na_sentinel=False)[0]
            self.surprise[place] = np.log(len(rows) / np.bincount(codes))[codes]


def beyond_chance(surprise: Floats, matched: Mask, distinct: int) -> Mask:
    """Which of the `matched` rows hold cells so rare that luck would not give them a match.

    Each could match any of `distinct` other rows. The more rows are matched, the less rare each
    needs to be: luck must explain under a fifth of them.
    """
    least = np.log(distinct / max(BY_CHANCE, matched.mean() / 5))
    return np.asarray(matched & (surprise >= least))


def edited_rows(cells: Cells, undated: int, rng: np.random.Generator) -> Pairs:
    """The pairs of rows that are equal outside one band of columns.

    The columns after the first `undated` are dates, which may always differ. The similarity is the
    share of equal cells.
    """
    codes, surprise, size = cells.codes[:undated], cells.surprise[:undated], len(cells.rows)
    hashes = codes * rng.integers(1 << 62, size=(undated, 1))
    whole, total = hashes.sum(axis=0), surprise.sum(axis=0)

    def equal_outside(band: slice | Mask) -> Ints:
        first = first_equal([whole - hashes[band].sum(axis=0)])
        matched, rest = np.bincount(first)[first] > 1, total - surprise[band].sum(axis=0)
        later = first != np.arange(size)
        copies = np.flatnonzero(beyond_chance(rest, matched, size - later.sum()) & later)
        return np.array([first[copies], copies])

    found, directions = [equal_outside(slice(0))], np.zeros(size, int)
    for start in range(min(BANDS, undated)):
        differing = _differences(codes.T, pairs := equal_outside(slice(start, None, BANDS)))
        found.append(pairs[:, (differing > 0) & (differing <= max(undated // BANDS, 1))])
        directions[found[-1]] += 1
    # Where rows are repeated, the few columns in which no value recurs are stamps such as a time.
    stamps = codes.max(axis=1, initial=0) >= 0.9 * size
    if 1 < stamps.sum() <= undated / 3:
        found.append(equal_outside(stamps))
    # A row with neighbours in several directions lies in a grid, such as a designed experiment.
    pairs = np.hstack(found)
    pairs = pairs[:, (directions[pairs] <= 1).all(axis=0)]
    return Pairs.of(cells.rows[pairs], 1 - _differences(cells.codes.T, pairs) / len(cells.codes))


def rounded_rows(numbers: list[Floats], kind: Ints, rows: Ints) -> Iterator[Pairs]:
    """The pairs among `rows`, of one `kind`, of which one has the other's numbers rounded."""
    numbers = [np.where(np.isfinite(one := column[rows]), one, 0.0) for column in numbers]
    for decimals in DECIMALS:
        is_round = np.ones(len(rows), bool)
        for column in numbers:
            is_round[is_round] = column[is_round].round(decimals) == column[is_round]
        if is_round.all():
            return
        if not is_round.any():
            continue
        order = np.argsort(~is_round, kind="stable")  # so that a round row is the first of its kind
        columns: list[Column] = [column[order].round(decimals) for column in numbers]
        columns.append(kind[rows[order]])
        first, is_round = first_equal(columns), is_round[order]
        if (is_round[first] & ~is_round).any():
            surprise = Cells(columns, np.arange(len(rows))).surprise.sum(axis=0)
            matched = is_round[first] & (np.bincount(first)[first] > 1)
            copies = beyond_chance(surprise, matched, len(originals(first))) & ~is_round
            pairs = rows[order][np.array([first[copies], np.flatnonzero(copies)])]
            yield Pairs.of(pairs, np.full(copies.sum(), 0.99))
