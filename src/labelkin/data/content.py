"""Turn content into blocks of numbers, in a way that can be repeated on new items."""

from tempfile import TemporaryFile

import numpy as np
import pandas as pd
import scipy.sparse as sp

from labelkin.arrays import Floats, Matrix, Sparse, chunks, one_hot, side_by_side
from labelkin.data.columns import ContentColumns
from labelkin.data.embeddings import of_pictures
from labelkin.data.encoded import Block, Columns
from labelkin.data.ids import positions
from labelkin.data.sources import Sources
from labelkin.data.text import TextEncoder, rarity, tf_idf
from labelkin.errors import Notes
from labelkin.io.table import Table
from labelkin.wording import count, quote

SAMPLE = 50_000
MOST_DEVIATIONS = 6.0
MOST_HELD_BYTES = 1 << 31  # larger scaled features go to a file, which the system can page out
LEVEL_ITEMS = 5  # a tree cannot learn from fewer
MOST_LEVELS = 250  # boosted trees take no more


class Scaler:
    """Standardise columns, tame outliers, and put a missing value at its column's mean."""

    def __init__(self, values: Floats) -> None:
        sample = values[:: max(len(values) // SAMPLE, 1)].astype(float)
        missing = ~np.isfinite(sample)
        present = np.maximum(len(sample) - missing.sum(axis=0), 1)
        sample[missing] = 0
        centre = sample.sum(axis=0) / present
        sample -= centre
        sample[missing] = 0
        spread = np.sqrt(np.einsum("ij,ij->j", sample, sample) / present)
        self.centre = centre.astype(values.dtype)
        self.varies = bool((spread > 0).any())
        self.spread = np.where(spread > 0, spread, 1).astype(values.dtype)

    def transform(self, values: Floats) -> Floats:
        """Scale a few rows at a time, so that `values` may be a file larger than the memory."""
        if 4 * values.size <= MOST_HELD_BYTES:
            scaled = np.empty(values.shape, np.float32)
            for rows in chunks(*values.shape):
                scaled[rows] = self._scaled(values[rows])
            return scaled
        with TemporaryFile() as file:
            for rows in chunks(*values.shape):
                file.write(self._scaled(values[rows]).tobytes())
            file.flush()
            return np.asarray(np.memmap(file, np.float32, "r+", shape=values.shape))

    def deviations(self, values: Floats) -> Floats:
        """How many standard deviations each value is above its column's mean; 0 if missing."""
        part: Floats = (values - self.centre) / self.spread
        part[~np.isfinite(part)] = 0
        return part

    def _scaled(self, values: Floats) -> Floats:
        part = self.deviations(values).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        return np.asarray(part / values.shape[1] ** 0.5, np.float32)


class ContentEncoder:
    """One block per text column, and one each for embeddings, numbers, categories and features."""

    def __init__(self, columns: ContentColumns) -> None:
        self.columns = columns
        self.texts: list[TextEncoder] = []
        self.embeddings: Scaler | None = None
        self.of_pictures = False
        self.numbers: Scaler | None = None
        self.categories: dict[str, pd.Series] = {}
        self.features: Scaler | Floats | None = None

    def fit_transform(self, sources: Sources, notes: Notes) -> list[Block]:
        """Learn the terms, scales and categories of these items, and give their blocks."""
        items, features = sources.items, sources.features
        blocks = []
        for column in self.columns.text:
            encoder = TextEncoder(column)
            if (terms := encoder.fit_transform(items.text(column))) is None:
                notes.add(
                    f"The text column {quote(column)} is empty, or no two items share a word in it."
                )
            else:
                self.texts.append(encoder)
                name = "the text" if len(self.columns.text) == 1 else f"the {column}"
                blocks.append(
                    Block(name, terms, words=encoder.words, of_text=True, origins=[column])
                )
        if self.columns.numbers:
            scaler = Scaler(self._numbers(items, notes))
            self.numbers = scaler if scaler.varies else None
        for column in self.columns.categories:
            values = items.text(column)
            sizes = values.value_counts()
            if len(sizes) > 1 and (sizes > 1).any():
                self.categories[column] = pd.Series(sizes.index[sizes > 1]).sort_values()
            else:
                notes.add(f"The column {quote(column)} is empty or tells no items apart.")
        if isinstance(features, np.ndarray):
            self.features = Scaler(features)
        elif features is not None:
            holders = np.bincount(features.indices[features.data != 0], minlength=features.shape[1])
            self.features = rarity(holders, len(items))
        if features is not None and (gaps := _gaps(features)):
            notes.add(f"The features hold {count(gaps, 'NaN or infinite value')}, read as missing.")
        if sources.embeddings is not None:
            self.embeddings = Scaler(_unread_as_missing(sources.embeddings))
            self.of_pictures = of_pictures(sources.revision)
        return blocks + self._other_blocks(items, features, sources.embeddings)

    def transform(self, items: Table, features: Matrix | None, embeddings: Floats | None) -> Matrix:
        """All the blocks of new items, side by side."""
        texts = [text.transform(items.text(items.require(text.column))) for text in self.texts]
        return side_by_side(
            texts + [block.matrix for block in self._other_blocks(items, features, embeddings)]
        )

    def as_columns(self, items: Table) -> Columns | None:
        """The numbers and categories as they are. A rare category counts as missing."""
        names = list(self.columns.numbers) if self.numbers else []
        values = [self._numbers(items, None)] if self.numbers else []
        levels: list[list[str]] = [[] for _ in names]
        dates = [name for name in names if np.isnan(items.try_numbers(name)[0]).all()]
        for column in self.categories:
            cells = items.text(column)
            sizes = cells.value_counts()
            common = pd.Series(sizes.index[sizes >= LEVEL_ITEMS][:MOST_LEVELS])
            if len(common):
                codes = positions(cells, common)
                names.append(column)
                values.append(np.where(codes < 0, np.nan, codes))
                levels.append(list(common))
        return (
            Columns(names, np.vstack([one.T for one in values]).T, levels, dates) if names else None
        )

    def _other_blocks(
        self, items: Table, features: Matrix | None, embeddings: Floats | None
    ) -> list[Block]:
        blocks = []
        if self.embeddings is not None and embeddings is not None:
            scaled = self.embeddings.transform(_unread_as_missing(embeddings))
            name = "the pictures" if self.of_pictures else "the text's meaning"
            blocks.append(Block(name, scaled, of_text=not self.of_pictures))
        if self.numbers is not None:
            scaled = self.numbers.transform(self._numbers(items, None))
            blocks.append(Block("the numbers", scaled, tabular=True, origins=self.columns.numbers))
        if self.categories:
            marks = [
                one_hot(positions(items.text(items.require(column)), values), len(values))
                for column, values in self.categories.items()
            ]
            joined = side_by_side(marks) / np.float32(len(marks) ** 0.5)
            origins = [column for column, values in self.categories.items() for _ in values]
            blocks.append(Block("the categories", joined, tabular=True, origins=origins))
        if isinstance(self.features, Scaler):
            blocks.append(Block("the features", self.features.transform(np.asarray(features))))
        elif self.features is not None:
            blocks.append(
                Block("the features", tf_idf(_finite(sp.csr_array(features)), self.features))
            )
        return blocks

    def _numbers(self, items: Table, notes: Notes | None) -> Floats:
        columns = []
        for column in self.columns.numbers:
            values, unread = items.try_times(items.require(column))
            if notes is not None and (odd := unread | np.isinf(values)).any():
                notes.add(
                    f"The column {quote(column)} has {count(int(odd.sum()), 'cell')} without a "
                    f"finite number, such as {quote(items.text(column)[odd].iloc[0])} in row "
                    f"{items.frame.index[odd][0]}; read as missing."
                )
            columns.append(values)
        return np.array(columns).T


def _unread_as_missing(embeddings: Floats) -> Floats:
    """A picture that could not be read has a row of zeros, which must stay zero once scaled."""
    read = embeddings.any(axis=1, keepdims=True)
    return embeddings if read.all() else np.where(read, embeddings, np.float32(np.nan))


def _gaps(matrix: Matrix) -> int:
    """How many of the values are NaN or infinite."""
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data[:, None]
    finite = sum(np.count_nonzero(np.isfinite(values[rows])) for rows in chunks(*values.shape))
    return int(values.size - finite)


def _finite(matrix: Sparse) -> Sparse:
    entries = np.nan_to_num(matrix.data, nan=0, posinf=0, neginf=0)
    return sp.csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)
