"""Items that are copies of each other, exactly or nearly.

A copy usually carries its original's label, so it would vouch for that label whether it is right or
wrong. The jury therefore holds copies out together, and `--issues` lists them. Two items are copies
if they are more alike than unrelated items of the same data set could be by chance. The richest
kind of content decides:

- Prose: the texts differ in at most a fifth of their words, or a twentieth of their characters.
- Else embeddings or other wide features: the two are far nearer to each other than to the rest.
- Else the table: the same holds for the numbers; or one row is the other, rounded; or they are
  equal but for their dates and one other cell (a tenth of the cells, in a wide table), or but for
  a few columns in which hardly any value recurs.

No step compares all pairs. Sorting, hashing and a k-d tree propose a few for each item.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray
from rapidfuzz.distance import Indel, Levenshtein
from rapidfuzz.process import cpdist
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from labelkin.arrays import TINY, Floats, Ints, Mask, Matrix, chunks, dense, side_by_side
from labelkin.data.encoded import NONE, Encoded

BY_CHANCE = 0.002  # the share of unrelated items that may be taken for copies
FEW = 10  # a family of more copies than this may be a template

PROSE = 12  # median characters from which texts are not alike by chance, as names and codes are
SAME_WORDS = 0.8  # one word in five may be added, dropped or changed
SAME_CHARACTERS = 0.95  # by Indel similarity: one letter in twenty may be mistyped
WINDOW = 3  # texts that each is compared with, in each sorted order
KEY_LENGTH, KEYS_ALIKE = 100, 0.6  # unrelated sentences have about 0.4 of their letters in common

SKETCH = 24  # random directions, which keep a distance to within about 15%
NEARER = 1 / 2  # the most that a copy's distance may be, as a share of the next neighbour's
LISTED_POINTS = 2 / 3  # the similarity from which such copies are also listed
CROWD_NEARER = 0.08  # for more than `FEW` copies: their distance as a share of the usual one
# The tree's search is exact for a point that is this many times nearer than its other neighbours,
# and at 200,000 items a hundred times. That keeps it to about a tenth of an audit's time.
LEAST_SLACK, ITEMS_PER_SLACK = 5, 2000
BANDS = 10  # parts of a table's columns, of which a copy may differ in one
RICH_TABLE = 8  # columns from which a table beside prose describes the item, not just its source
DECIMALS = range(5)  # to which numbers are usually rounded

Strings = NDArray[np.object_]
Column = Ints | Floats | Strings

_NO_PAIRS = np.empty((2, 0), int)


@dataclass(frozen=True)
class Copies:
    """The copies in a data set. Each array of items gives, for each item, the first of its kind.

    Attributes:
        equal: Items whose content is equal in every part.
        first: Items that are exact copies. Their prose is equal, whatever its date or author.
        pairs: Two rows of items from `first`, which are near copies of each other.
        similarity: For each pair, from 0 to 1.
        groups: Items that the jury holds out together.
        coarse: Whether most items equal another by chance, which makes them no copies.
    """

    equal: Ints
    first: Ints
    pairs: Ints
    similarity: Floats
    groups: Ints
    coarse: bool = False

    @cached_property
    def families(self) -> Ints:
        """For each item, the first of its copies and of theirs, however many they are."""
        return _joined(self.first, self.pairs)

    def closest(self, asking: Mask, offered: Mask, kind: Ints) -> tuple[Ints, Ints, Floats]:
        """Find, for each `asking` item, its closest copy that is `offered` and of another `kind`.

        Returns the items that have one, the closest first; their copies; and the similarities.
        Among exact copies only those of the least and the greatest kind are tried, since one of the
        two differs from any given kind if any does. So a crowd of copies takes linear time.
        """
        others = pd.DataFrame({"other": np.flatnonzero(offered), "to": self.first[offered]})
        others = others.assign(kind=kind[offered]).sort_values("kind", kind="stable")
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

    def rivals(self, labels: Ints) -> Ints:
        """For each item, one with equal content and another label, or NONE."""
        exact = replace(self, first=self.equal, pairs=_NO_PAIRS, similarity=np.empty(0))
        items, others, _ = exact.closest(labels != NONE, labels != NONE, labels)
        rivals = np.full(len(labels), NONE)
        rivals[items] = others
        return rivals


def find_copies(data: Encoded, seed: int = 0) -> Copies:
    """Find the exact and near copies among the items, in time close to linear.

    The search is made once for the same content and seed. Only `groups` depends on the labels.
    """
    copies, rest = data.cached(("copies", seed), lambda: _search(data, seed))
    groups: Ints = np.arange(len(data))
    near = copies.groups
    if rest is not None:
        apart_from_prose = find_copies(replace(rest, labels=data.labels), seed).groups
        near = _joined(near, np.array([near, near[apart_from_prose]]))
    for family in (copies.equal, copies.first, near):
        groups = np.where(_is_template(family, data.labels.given), groups, family)
    return replace(copies, groups=_firsts([groups]))


def _search(data: Encoded, seed: int) -> tuple[Copies, Encoded | None]:
    """The copies, with templates still among the `groups`, and any content left to search."""
    rng = np.random.default_rng(seed)
    texts = [_normalised(text) for text in data.texts]
    others = [one for one in data.content if not one.tabular and not (one.of_text and data.texts)]
    features = [one.matrix for one in others]
    wide = [one for one in features if sp.issparse(one) or one.shape[1] > SKETCH]
    prose = _prose(texts, data.texts, alone=not features and data.columns is None)
    equal = equal_content(data)
    if prose:
        written = np.any([text != "" for text in prose], axis=0)
        first = _firsts([np.where(written, NONE, equal), *prose])
        pairs, alike, listed = _near_texts(prose, np.unique(first[written]))
    elif wide:
        first = _equal_rows(wide, texts, len(data))
        points, rows = side_by_side(wide), np.unique(first)
        filled = points @ rng.standard_normal(points.shape[1], np.float32) != 0
        pairs, alike = _near_points(points, rows[filled[rows]], rng)
        listed = alike >= LISTED_POINTS
    else:
        first, pairs, alike = _near_rows(data, features, texts, equal, rng)
        listed = alike >= LISTED_POINTS
    coarse = 2 * (first != equal).sum() > len(data) > 2 * len(np.unique(equal)) and not prose
    equal = _firsts([equal, first])
    rest = None
    if prose and (wide or (data.columns and len(data.columns.names) >= RICH_TABLE)):
        # The prose may be a note that differs between two entries of one thing.
        rest = replace(
            data, texts=(), content=tuple(one for one in data.content if not one.of_text)
        )
    groups = _joined(first, pairs)
    return Copies(equal, first, pairs[:, listed], alike[listed], groups, bool(coarse)), rest


def equal_content(data: Encoded) -> Ints:
    """For each item, the first with the very same content. An item without any stands alone."""

    def search() -> Ints:
        blocks = [one.matrix for one in data.content if not (one.of_text and data.texts)]
        return _equal_rows(blocks, [text.to_numpy(object) for text in data.texts], len(data))

    return data.cached("equal", search)


def _equal_rows(matrices: Sequence[Matrix], texts: Sequence[Strings], size: int) -> Ints:
    rng, hashes = np.random.default_rng(0), np.zeros(size)
    for matrix in matrices:
        probe = rng.standard_normal(matrix.shape[1])
        # BLAS may round two equal rows differently, and einsum does not.
        hashes += matrix @ probe if sp.issparse(matrix) else np.einsum("ij,j->i", matrix, probe)
    filled = np.any([hashes != 0, *(text != "" for text in texts)], axis=0)
    return _firsts([np.where(filled, NONE, np.arange(size)), hashes, *texts])


def _firsts(columns: Sequence[Column]) -> Ints:
    """For each row, the first that equals it in all the columns."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        key = pd.factorize(key * len(key) + pd.factorize(column, use_na_sentinel=False)[0])[0]
    return np.unique(key, return_index=True)[1][key]


def _joined(first: Ints, pairs: Ints) -> Ints:
    graph = sp.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (len(first),) * 2)
    return _firsts([connected_components(graph, directed=False)[1][first]])


def _is_template(family: Ints, labels: Ints) -> Mask:
    """Whether each item's family is a template, whose items are fair evidence for each other.

    A family of more than `FEW` is one if its labels differ, since then they were given one by one,
    or if it is a tenth of its class, which could not be learnt without it. So is a family of any
    size that is most of a class.
    """
    labelled = labels != NONE
    own = _firsts([family, labels])
    size = np.bincount(family, labelled, len(family))[family]
    agreeing = np.bincount(own, labelled, len(family))[own]
    share = agreeing / np.bincount(labels + 1)[labels + 1]
    signs = np.where(size > FEW, (agreeing < size) | (share > 1 / FEW), share > 1 / 2)
    return np.bincount(family, signs & labelled & (size > 1), len(family))[family] > 0


def _normalised(text: pd.Series) -> Strings:
    """The texts without differences of case, spacing and punctuation."""
    lower = pc.utf8_lower(pc.utf8_normalize(pa.array(text, pa.large_string()), "NFKC"))
    spaced = pc.replace_substring_regex(lower, r"[\p{P}\p{Z}\s]+", " ")
    return np.asarray(pc.utf8_trim_whitespace(spaced), object)


def _prose(texts: list[Strings], written: Sequence[pd.Series], alone: bool) -> list[Strings]:
    """All the texts, if they are long enough to decide alone; else none.

    Beside other content, paths and codes do not count as prose: they are ASCII without a space.
    """
    lengths = sum(
        (raw.str.len() * (alone | raw.str.contains(r"[^!-~]"))).to_numpy(int) for raw in written
    )
    filled = np.any([text != "" for text in texts], axis=0)
    return texts if np.any(filled) and np.median(np.asarray(lengths)[filled]) >= PROSE else []


def _near_texts(texts: list[Strings], rows: Ints) -> tuple[Ints, Floats, Mask]:
    """The pairs among `rows` that are alike in every column, how alike, and which are to be listed.

    Two questions about one passage are therefore no copies. An honest sentence is often one word
    away from another. Holding the two out together costs little, but listing them would waste the
    reader's time, so the list asks for more.
    """
    whole = [" ".join(parts).strip() for parts in zip(*(one[rows] for one in texts), strict=True)]
    pairs = rows[np.unique(np.sort(np.hstack(list(_sorted_neighbours(whole))), axis=0), axis=1)]
    alike, listed = np.ones(pairs.shape[1]), np.ones(pairs.shape[1], bool)
    for text in texts:
        characters = cpdist(*text[pairs], scorer=Indel.normalized_similarity)
        words = cpdist(*text[pairs], scorer=Levenshtein.normalized_similarity, processor=str.split)
        # What is added around a text, such as "Re:" or "thanks", counts for half.
        inside = np.array([one in other or other in one for one, other in text[pairs].T], bool)
        plain = np.where(inside, (1 + characters) / 2, characters)
        near = (plain >= SAME_CHARACTERS) | (words >= np.float32(SAME_WORDS))
        near |= inside & (characters >= SAME_WORDS)
        listed = (listed & (plain >= SAME_CHARACTERS))[near]
        pairs, alike = pairs[:, near], np.minimum(alike, characters)[near]
    return pairs, alike, listed


def _sorted_neighbours(texts: list[str]) -> Iterator[Ints]:
    """Pairs of texts that start alike, end alike, or go on alike from their longest word.

    This is the sorted neighbourhood method of record linkage. An edit spoils one of the three
    orders, and seldom all.
    """
    starts = [text[:KEY_LENGTH] for text in texts]
    ends = [text[-KEY_LENGTH:][::-1] for text in texts]
    middles = [text[text.find(max(text.split(), key=len)) :][:KEY_LENGTH] for text in texts]
    for keys in (np.array(one, object) for one in (starts, ends, middles)):
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__), int)
        for step in range(1, WINDOW + 1):
            pairs = np.array([order[:-step], order[step:]])
            yield pairs[:, cpdist(*keys[pairs], scorer=Indel.normalized_similarity) >= KEYS_ALIKE]


def _near_points(points: Matrix, rows: Ints, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """The pairs among `rows` that are far nearer to each other than to the other points.

    Where points spread over m dimensions, the chance that the j nearest all lie within the share r
    of the distance to the next is r^(mj). So few dimensions demand a wider gap. A crowd of copies
    fills the whole list of neighbours, and is measured against the spread of all the points.
    """
    if len(rows) <= FEW + 1:
        return _NO_PAIRS, np.empty(0)
    width = points.shape[1]
    directions = rng.standard_normal((width, SKETCH), np.float32) if width > SKETCH else None
    sketch = dense(points if directions is None else points @ directions)[rows]
    tree, slack = KDTree(sketch, leafsize=32), max(LEAST_SLACK, len(rows) / ITEMS_PER_SLACK)
    spread = np.sqrt(2 * sketch.var(axis=0).sum())

    def neighbours(some: Ints) -> tuple[Floats, Ints]:
        apart, others = tree.query(sketch[some], FEW + 2, slack, workers=-1)
        return np.maximum(apart[:, 1:], TINY), others[:, 1:]

    # Twice as many neighbours lie within 2^(1/m) times the distance.
    sample = neighbours(rng.permutation(len(rows))[:1000])[0]
    dimensions = np.log(2) / max(np.median(np.log(sample[:, -1] / sample[:, FEW // 2])), TINY)

    def search(some: Ints) -> tuple[Ints, Floats]:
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
        near = (by_gap | by_crowd) & (pairs[0] != pairs[1])
        return pairs[:, near], 1 - np.where(by_crowd, overall, local)[near]

    # In the tree's own order, successive queries find their leaves in the processor's cache.
    return _together([search(tree.indices[part]) for part in chunks(len(rows), FEW)])


def _together(found: list[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    return np.hstack([pairs for pairs, _ in found]), np.hstack([alike for _, alike in found])


def _differences(points: Matrix, pairs: Ints) -> Ints:
    """For each pair, the number of columns in which its two rows differ."""
    counts = np.zeros(pairs.shape[1], int)
    for part in chunks(len(counts), points.size // points.shape[0]):
        counts[part] = (points[pairs[0, part]] != points[pairs[1, part]]).sum(axis=1)
    return counts


def _near_rows(
    data: Encoded,
    features: list[Matrix],
    codes: list[Strings],
    equal: Ints,
    rng: np.random.Generator,
) -> tuple[Ints, Ints, Floats]:
    """Copies in a table: each row's first exact copy, the near pairs, and their similarity."""
    numbers = [column for matrix in features for column in np.asarray(matrix).T]
    categories: list[Floats] = []
    dates: list[Floats] = []
    if (table := data.columns) is not None:
        for name, values, levels in zip(table.names, table.values.T, table.levels, strict=True):
            (dates if name in table.dates else categories if levels else numbers).append(values)
    columns, rows = [*numbers, *categories, *codes, *dates], np.unique(equal)
    if not columns:
        return np.arange(len(data)), _NO_PAIRS, np.empty(0)
    cells = _codes([column[rows] for column in columns])
    surprise = _surprise(cells)

    repeated = np.bincount(equal)[rows] > 1
    real = _beyond_chance(surprise.sum(axis=0), repeated)
    if codes and 2 * repeated.sum() <= len(rows):
        real = repeated  # names or short texts, of which most occur once
    first = np.where(real[np.searchsorted(rows, equal)], equal, np.arange(len(data)))

    edited, alike = _edited_rows(cells, surprise, len(columns) - len(dates), rng)
    found = [(rows[edited], alike)]
    if numbers:
        values = pd.DataFrame(np.array(numbers).T).replace([np.inf, -np.inf], np.nan)
        points = ((values - values.mean()) / values.std()).fillna(0).to_numpy(np.float32)
        pairs, alike = _near_points(points, np.unique(_firsts(numbers)), rng)
        kind = _firsts([np.zeros(len(data)), *categories])
        found.append((pairs[:, (same := kind[pairs[0]] == kind[pairs[1]])], alike[same]))
        found += _rounded_rows(values.to_numpy(float), kind, rows)
    return first, *_together(found)


def _rounded_rows(values: Floats, kind: Ints, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
    """The pairs among `rows`, of one `kind`, of which one has the other's numbers rounded."""
    for decimals in DECIMALS:
        rounded = np.nan_to_num(values[rows].round(decimals))
        is_round = (rounded == np.nan_to_num(values[rows])).all(axis=1)
        if is_round.any() and not is_round.all():
            order = np.argsort(~is_round, kind="stable")
            columns = [kind[rows][order], *rounded[order].T]
            first, surprise = _firsts(columns), _surprise(_codes(columns)).sum(axis=0)
            matched = is_round[order][first] & (np.bincount(first)[first] > 1)
            real = _beyond_chance(surprise, matched, first) & ~is_round[order]
            yield (
                rows[order][np.array([first[real], np.flatnonzero(real)])],
                np.full(real.sum(), 0.99),
            )


def _codes(columns: Sequence[Column]) -> Ints:
    return np.array([pd.factorize(column, use_na_sentinel=False)[0] for column in columns])


def _surprise(cells: Ints) -> Floats:
    """Columns by rows: minus the log of the share of the column that has each cell's value."""
    return np.array([np.log(len(one) / np.bincount(one))[one] for one in cells], np.float32)


def _edited_rows(
    cells: Ints, surprise: Floats, undated: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """The pairs of rows that are equal outside one band of columns, and their share of equal cells.

    `cells` and `surprise` are columns by rows. Dates follow the first `undated`, and may differ.
    """
    size, dated = cells.shape[1], cells
    cells, surprise = cells[:undated], surprise[:undated]
    hashes = cells * rng.integers(1 << 62, size=(undated, 1))
    whole, total = hashes.sum(axis=0), surprise.sum(axis=0)
    found, ways = [_NO_PAIRS], np.zeros(size, int)
    bands = [np.arange(start, undated, BANDS) for start in range(min(BANDS, undated))]
    # Where rows are repeated, the few columns in which no value recurs are stamps such as a time.
    stamps = np.flatnonzero(cells.max(axis=1, initial=0) >= 0.9 * size)
    bands += [stamps] * (1 < len(stamps) <= undated / 3)
    for band in [np.arange(0), *bands]:
        first = _firsts([whole - hashes[band].sum(axis=0)])
        matched = np.bincount(first)[first] > 1
        real = _beyond_chance((total - surprise[band].sum(axis=0)), matched, first)
        pairs = np.array([first, np.arange(size)])[:, real & (first != np.arange(size))]
        differing = _differences(cells.T, pairs)
        if len(band) and band is not stamps:
            pairs = pairs[:, (differing > 0) & (differing <= max(undated // BANDS, 1))]
            ways[np.unique(pairs)] += 1
        found.append(pairs)
    # A row with neighbours in several directions lies in a grid, such as a designed experiment.
    pairs = np.hstack(found)
    pairs = pairs[:, (ways[pairs] <= 1).all(axis=0)]
    return pairs, 1 - _differences(dated.T, pairs) / len(dated)


def _beyond_chance(surprise: Floats, matched: Mask, first: Ints | None = None) -> Mask:
    """Which of the `matched` rows hold cells so rare that another row would not share them by luck.

    `surprise` is minus the log of the chance of a row's cells, if columns are independent. The more
    rows are matched, the less rare each needs to be: luck must explain under a fifth of them.
    """
    distinct = len(matched) if first is None else len(np.unique(first))
    return matched & (distinct * np.exp(-surprise) <= max(BY_CHANCE, matched.mean() / 5))
