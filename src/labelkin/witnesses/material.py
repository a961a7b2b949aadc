"""What the witnesses of an audit are built from. Each shared form of the content is made once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from labelkin.arrays import Floats, Ints, Matrix, dense, product, side_by_side, unit_rows
from labelkin.data.encoded import Encoded
from labelkin.witnesses.memo import remembered
from labelkin.witnesses.witness import Holdout, Source, Targets, from_sklearn

WIDTH = 256  # directions kept of wide content
SAMPLE = 50_000  # rows, which is plenty to find that many directions
# Above this many items, kernels and nearest items could afford to compare an item
# with only a small part of the others, and content averaged over links would treble the memory.
MOST_COMPARED = 60_000


@dataclass(frozen=True)
class Material:
    """The data, the items to hold out together, and the user's classifier if there is one.

    `labels` only serve to choose penalties. The witnesses learn later, from what they are given.
    """

    data: Encoded
    labels: Targets
    holdout: Holdout
    classifier: Any = None

    @cached_property
    def codes(self) -> Ints:
        """Each item's label before any review, or NONE.

        Columns are weighed and trees are grown by these. Such costly work is therefore the same in
        every round of reviews, and is done only once.
        """
        labels = self.data.labels
        return np.where(labels.overruled & self.holdout.fitted, labels.given, labels.standing)

    @cached_property
    def blocks(self) -> dict[Source, Matrix]:
        return by_source(self.data)

    @cached_property
    def content(self) -> Floats:
        """All the blocks together, in at most `WIDTH` columns. There must be a block."""
        return compress(side_by_side(list(self.blocks.values())), WIDTH, self.holdout.seed)


def table_source(data: Encoded) -> Source:
    names = [block.name.removeprefix("the ") for block in data.content if block.tabular]
    return Source("content", f"the {' and '.join(names)}")


def by_source(data: Encoded) -> dict[Source, Matrix]:
    """The content and the attributes, as a matrix for each source."""
    blocks = {Source("content", one.name): one.matrix for one in data.content if not one.tabular}
    if table := [block.matrix for block in data.content if block.tabular]:
        blocks[table_source(data)] = side_by_side(table)
    return blocks | {Source.of(kind): kind.weighted(len(data)) for kind in data.attributes}


def sole(blocks: dict[Source, Matrix]) -> Source | None:
    """The source of a witness that reads all these blocks: None unless there is just one."""
    return next(iter(blocks)) if len(blocks) == 1 else None


def compress(matrix: Matrix, width: int, seed: int) -> Floats:
    """The rows' coordinates along the `width` leading singular directions; narrow rows are kept."""
    return dense(matrix) if matrix.shape[1] <= width else _leading(matrix, width, seed)


@remembered
def _leading(matrix: Matrix, width: int, seed: int) -> Floats:
    sample = matrix[:: -(-matrix.shape[0] // SAMPLE)]
    _, _, leading = from_sklearn("utils.extmath").randomized_svd(
        sample,
        width,
        n_iter=1,
        power_iteration_normalizer="none",
        transpose=True,
        flip_sign=False,
        random_state=seed,
    )
    return product(matrix, np.ascontiguousarray(leading.T))


def directions(features: Floats) -> Floats:
    """Centred rows of unit length, whose products are cosines."""
    return np.asarray(unit_rows(features - features.mean(axis=0)))
