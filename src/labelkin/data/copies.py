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
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Mask, Matrix, side_by_side
from labelkin.data import near_copies as near
from labelkin.data.content import Scaler
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.near_copies import FEW, Pairs, Strings, first_equal, originals

PROSE = 12  # median characters from which texts are not alike by chance, as names and codes are
RICH_TABLE = 8  # columns from which a table beside prose describes the item, not just its source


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
        own = originals(self.first)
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
        exact = replace(self, first=self.equal, pairs=self.pairs[:, :0], similarity=np.empty(0))
        items, others, _ = exact.closest(labels != NONE, labels != NONE, labels)
        rivals = np.full(len(labels), NONE)
        rivals[items] = others
        return rivals


def find_copies(data: Encoded, seed: int = 0) -> Copies:
    """Find the exact and near copies among the items, in time close to linear.

    The search is made once for the same content and seed. Only `groups` depends on the labels.
    """
    copies, beside_prose = data.cached(("copies", seed), lambda: _search(data, seed))
    widest = copies.groups
    if beside_prose is not None:
        others = find_copies(replace(beside_prose, labels=data.labels), seed).groups
        widest = _joined(widest, np.array([widest, widest[others]]))
    groups: Ints = np.arange(len(data))
    for family in (copies.equal, copies.first, widest):
        groups = np.where(_is_template(family, data.labels.given), groups, family)
    return replace(copies, groups=first_equal([groups]))


def equal_content(data: Encoded) -> Ints:
    """For each item, the first with the very same content. An item without any stands alone."""

    def search() -> Ints:
        blocks = [one.matrix for one in data.content if not (one.of_text and data.texts)]
        return _equal_rows(blocks, [text.to_numpy(object) for text in data.texts], len(data))

    return data.cached("equal", search)


def _search(data: Encoded, seed: int) -> tuple[Copies, Encoded | None]:
    """The copies by the richest kind of content, with templates still among their `groups`.

    Prose may be a note that differs between two entries of one thing. So if there is rich content
    beside it, that is given too, to be searched by itself.
    """
    rng, equal, beside_prose = np.random.default_rng(seed), equal_content(data), None
    texts = [_normalised(text) for text in data.texts]
    others = [one for one in data.content if not one.tabular and not (one.of_text and data.texts)]
    features = [one.matrix for one in others]
    wide = [one for one in features if sp.issparse(one) or one.shape[1] > near.SKETCH]
    if is_prose := _is_prose(texts, data.texts, alone=not features and data.columns is None):
        written = np.any([text != "" for text in texts], axis=0)
        first = first_equal([np.where(written, NONE, equal), *texts])
        found = near.near_texts(texts, (rows := originals(first))[written[rows]])
        if wide or (data.columns and len(data.columns.names) >= RICH_TABLE):
            content = tuple(one for one in data.content if not one.of_text)
            beside_prose = replace(data, texts=(), content=content)
    elif wide:
        is_all = not texts and len(wide) == len(data.content)
        first = equal if is_all else _equal_rows(wide, texts, len(data))
        found = near.near_points(side_by_side(wide), originals(first), rng)
    else:
        first, found = _in_table(data, features, texts, rng)
    coarse = not is_prose and 2 * (first != equal).sum() > len(data) > 2 * len(originals(equal))
    equal, groups = first_equal([equal, first]), _joined(first, found.items)
    pairs, similarity, _ = found.only(found.listed)
    return Copies(equal, first, pairs, similarity, groups, bool(coarse)), beside_prose


def _in_table(
    data: Encoded, features: list[Matrix], names: list[Strings], rng: np.random.Generator
) -> tuple[Ints, Pairs]:
    """Each row's first exact copy, and the near copies. `names` are columns of short texts."""
    numbers = [column for matrix in features for column in np.asarray(matrix, float).T]
    categories, dates = list[Floats](), list[Floats]()
    if (table := data.columns) is not None:
        for name, values, levels in zip(table.names, table.values.T, table.levels, strict=True):
            (dates if name in table.dates else categories if levels else numbers).append(values)
    columns, equal = [*numbers, *categories, *names, *dates], equal_content(data)
    if not columns:
        return np.arange(len(data)), Pairs.joined([])
    cells = near.Cells(columns, rows := originals(equal))

    # Equal rows may be equal by chance, unless they share a name of a kind that seldom recurs.
    copied = np.bincount(equal, minlength=len(data)) > 1
    if not names or 2 * copied.sum() > len(rows):
        copied[rows] = near.beyond_chance(cells.surprise.sum(axis=0), copied[rows], len(rows))
    first = np.where(copied[equal], equal, np.arange(len(data)))

    found = [near.edited_rows(cells, len(columns) - len(dates), rng)]
    if numbers:
        kind = first_equal([np.zeros(len(data)), *categories])
        single = (column[:, None] for column in numbers)  # one at a time, to save memory
        points = np.hstack([Scaler(one).deviations(one).astype(np.float32) for one in single])
        close = near.near_points(points, originals(first_equal(numbers)), rng)
        found.append(close.only(np.equal(*kind[close.items])))
        found += near.rounded_rows(numbers, kind, rows)
    return first, Pairs.joined(found)


def _equal_rows(matrices: Sequence[Matrix], texts: Sequence[Strings], size: int) -> Ints:
    """For each row, the first that equals it. A matrix's rows are hashed by a random product."""
    rng, hashes = np.random.default_rng(0), np.zeros(size)
    for matrix in matrices:
        probe = rng.standard_normal(matrix.shape[1])
        # BLAS may round two equal rows differently, and einsum does not.
        hashes += matrix @ probe if sp.issparse(matrix) else np.einsum("ij,j->i", matrix, probe)
    filled = np.any([hashes != 0, *(text != "" for text in texts)], axis=0)
    return first_equal([np.where(filled, NONE, np.arange(size)), hashes, *texts])


def _joined(first: Ints, pairs: Ints) -> Ints:
    """For each item, the first that a chain of exact copies and of these `pairs` leads to."""
    from scipy.sparse.csgraph import connected_components

    graph = sp.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (len(first),) * 2)
    return first_equal([connected_components(graph, directed=False)[1][first]])


def _is_template(family: Ints, labels: Ints) -> Mask:
    """Whether each item's family is a template, whose items are fair evidence for each other.

    A family of more than `FEW` is one if its labels differ, since then they were given one by one,
    or if it is a tenth of its class, which could not be learnt without it. So is a family of any
    size that is most of a class.
    """
    size = np.bincount(family, labels != NONE)[family]
    rows = np.flatnonzero((labels != NONE) & (size > 1))
    alike = first_equal([family[rows], labels[rows]])
    agreeing, size = np.bincount(alike)[alike], size[rows]
    share = agreeing / np.bincount(labels + 1)[labels[rows] + 1]
    signs = np.where(size > FEW, (agreeing < size) | (share > 1 / FEW), share > 1 / 2)
    return np.isin(family, family[rows[signs]])


def _normalised(text: pd.Series) -> Strings:
    """The texts without differences of case, spacing and punctuation."""
    lower = pc.utf8_lower(pc.utf8_normalize(pa.array(text, pa.large_string()), "NFKC"))
    spaced = pc.replace_substring_regex(lower, r"[\p{P}\p{Z}\s]+", " ")
    return np.asarray(pc.utf8_trim_whitespace(spaced), object)


def _is_prose(texts: list[Strings], written: Sequence[pd.Series], alone: bool) -> bool:
    """Whether the texts are long enough to decide which items are copies.

    Beside other content, paths and codes do not count as prose: they are ASCII without a space.
    """
    lengths = sum(
        (raw.str.len() * (alone | raw.str.contains(r"[^!-~]"))).to_numpy(int) for raw in written
    )
    filled = np.any([text != "" for text in texts], axis=0)
    return bool(np.any(filled) and np.median(np.asarray(lengths)[filled]) >= PROSE)
