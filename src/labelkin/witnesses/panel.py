"""Choose the witnesses for a data set. Small data affords more of them than large data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import (
    Floats,
    Matrix,
    Sparse,
    in_threads,
    product,
    scale_rows,
    side_by_side,
    unit_rows,
)
from labelkin.data.encoded import NONE, Encoded
from labelkin.witnesses.content.classifier import Probabilities, inputs, out_of_fold
from labelkin.witnesses.content.compress import compress
from labelkin.witnesses.content.ridge import KernelRidge, Ridge
from labelkin.witnesses.content.similarity import (
    Nearest,
    content_kernel,
    directions,
    gaussian,
    landmark_features,
)
from labelkin.witnesses.graph.neighbours import Neighbours
from labelkin.witnesses.groups.naive_bayes import Members
from labelkin.witnesses.witness import Beliefs, Source, Witness

WIDTH = 256
CONTENT_CELLS = 130_000_000  # items x width of a compressed block
HOP_CELLS = 16_000_000  # items x width of content averaged over links
KERNEL_PAIRS = 4_500**2
NEAREST_PAIRS = 16_000**2
LANDMARK_ITEMS = 60_000
WORD_CELLS = 50_000_000  # entries of a sparse block x classes
FEWEST_VERIFIED = 20


@dataclass(frozen=True)
class Seat:
    """A witness on the panel.

    `source` is None where it reads several kinds of evidence together. A `broad` witness is too
    simple to memorise particular items, and so too simple to learn a labeller's every habit.
    """

    name: str
    witness: Witness
    source: Source | None = None
    broad: bool = False


class _Summons(NamedTuple):
    """A seat whose witness has yet to be built."""

    name: str
    build: Callable[[], Witness]
    source: Source | None = None
    broad: bool = False

    def answer(self) -> Seat:
        return Seat(self.name, self.build(), self.source, self.broad)


def assemble(data: Encoded, labels: Beliefs, classifier: Any, seed: int) -> list[Seat]:
    """Every witness that the data supports. `labels` only set the penalties."""
    return in_threads(_Summons.answer, _summon(data, labels, classifier, seed))


def _summon(data: Encoded, labels: Beliefs, classifier: Any, seed: int) -> Iterator[_Summons]:
    yield from _models(data, classifier, seed)
    for relation in data.relations:
        for links in relation.sides():
            source = Source("relation", relation.title)
            yield _Summons("neighbours", partial(Neighbours, links), source)
    blocks = {Source("content", block.name): block.matrix for block in data.content}
    blocks |= {Source.of(kind): kind.weighted(len(data)) for kind in data.attributes}
    content = None
    if blocks:
        whole = side_by_side(list(blocks.values()))
        content = compress(whole, int(np.clip(CONTENT_CELLS // len(data), 32, WIDTH)), seed)
        yield from _content(data, blocks, whole, content, labels, seed)
    if data.relations and HOP_CELLS // len(data) >= 32:
        yield from _hops(data, content, labels, seed)


def _models(data: Encoded, classifier: Any, seed: int) -> Iterator[_Summons]:
    if data.probs is not None:
        source = Source("model", "your model")
        yield _Summons("probs", partial(Probabilities, data.probs), source, broad=True)
    if classifier is not None and (features := inputs(data)) is not None:
        chances = out_of_fold(classifier, features, data.labels.standing, len(data.classes), seed)
        source = Source("model", "your classifier")
        yield _Summons("classifier", partial(Probabilities, chances), source)


def _content(
    data: Encoded,
    blocks: dict[Source, Matrix],
    whole: Matrix,
    content: Floats,
    labels: Beliefs,
    seed: int,
) -> Iterator[_Summons]:
    fitted = labels.counted
    only = next(iter(blocks)) if len(blocks) == 1 else None

    def ridge(features: Floats) -> Ridge:
        return Ridge(features, fitted, labels)

    def narrow(block: Matrix) -> Ridge:
        return ridge(compress(block, content.shape[1] // 2 + 1, seed))

    pairs = len(data) * int(fitted.sum())
    if pairs <= KERNEL_PAIRS:
        yield _Summons("kernel", lambda: KernelRidge(content_kernel(whole, fitted), fitted), only)
    elif len(data) <= LANDMARK_ITEMS:
        yield _Summons(
            "landmarks", lambda: ridge(landmark_features(directions(content), seed)), only
        )
    if pairs <= NEAREST_PAIRS:
        yield _Summons("nearest", lambda: Nearest(directions(content), fitted), only)

    yield _Summons("linear", partial(ridge, content), only, broad=True)
    for source, block in blocks.items():
        if only is None:
            yield _Summons("block", partial(narrow, block), source)
        words = source.kind == "content"
        if sp.issparse(block) and (not words or block.size * len(data.classes) <= WORD_CELLS):
            yield _Summons("members", partial(Members, block, fitted), source, broad=words)
    verified = data.labels.verified != NONE
    if FEWEST_VERIFIED <= verified.sum() < fitted.sum():
        yield _Summons("verified", partial(Ridge, content, verified, labels), only)


def _hops(data: Encoded, content: Floats | None, labels: Beliefs, seed: int) -> Iterator[_Summons]:
    """Content averaged over the links. Without content, the links themselves stand in."""
    fitted, step = labels.counted, _step(data.adjacency())
    width = min(WIDTH, HOP_CELLS // len(data))
    own = compress(step, width // 2, seed) if content is None else compress(content, width, seed)

    def ridge(features: Floats) -> Ridge:
        return Ridge(features, fitted, labels)

    one = product(step, own)
    two = product(step, one)
    yield _Summons("two hops", lambda: ridge(unit_rows(two)))
    if len(data) > LANDMARK_ITEMS:
        return
    four = step @ (step @ two)
    points = unit_rows(np.hstack([0.6 * directions(own), directions(one), directions(four)]))
    pairs = len(data) * int(fitted.sum())
    if pairs <= KERNEL_PAIRS:
        others = points if fitted.all() else points[fitted]
        yield _Summons(
            "kernel in context", lambda: KernelRidge(gaussian(points @ others.T), fitted)
        )
    else:
        yield _Summons("landmarks in context", lambda: ridge(landmark_features(points, seed)))
    if pairs <= NEAREST_PAIRS:
        yield _Summons("nearest in context", partial(Nearest, points, fitted))
    yield _Summons("four hops", lambda: ridge(unit_rows(four)), broad=True)

    sides = [side for relation in data.relations for side in relation.sides()]
    narrow = compress(own, min(64, 2 * WIDTH // len(sides)), seed)
    means = [scale_rows(side, 1 / np.maximum(side.sum(axis=1), 1e-6)) @ narrow for side in sides]
    yield _Summons("sides", lambda: ridge(np.hstack([own, *means])))
    if step.nnz * len(data.classes) <= WORD_CELLS:
        yield _Summons("shared neighbours", lambda: Members(unit_rows(step), fitted))


def _step(adjacency: Sparse) -> Sparse:
    """One step of averaging over each item and its neighbours: D^-1/2 (A + I) D^-1/2."""
    loops = adjacency + sp.eye_array(adjacency.shape[0], dtype=np.float32, format="csr")
    scale = loops.sum(axis=1) ** -0.5
    loops.data *= scale[loops.indices]
    return scale_rows(loops, scale)
