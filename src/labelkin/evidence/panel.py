"""Choose the witnesses for a data set. Small data affords more of them than large data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Matrix, Sparse, dense, scale_rows, side_by_side, unit_rows
from labelkin.data.encoded import NONE, Encoded
from labelkin.evidence.classifier import Probabilities, inputs, out_of_fold
from labelkin.evidence.compress import compress
from labelkin.evidence.members import Members
from labelkin.evidence.neighbours import Neighbours
from labelkin.evidence.ridge import KernelRidge, Ridge
from labelkin.evidence.similarity import Nearest, directions, gaussian, landmark_features
from labelkin.evidence.witness import Beliefs, Source, Witness

WIDTH = 256
CONTENT_CELLS = 130_000_000  # items x width of a compressed block
HOP_CELLS = 16_000_000  # items x width of content averaged over links
KERNEL_PAIRS = 4_500**2
NEAREST_PAIRS = 25_000**2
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


def assemble(data: Encoded, labels: Beliefs, classifier: Any, seed: int) -> list[Seat]:
    """Every witness that the data supports. `labels` only set the penalties."""
    rng = np.random.default_rng(seed)
    blocks = {Source("content", block.name): block.matrix for block in data.content}
    blocks |= {Source.of(kind): kind.weighted(len(data)) for kind in data.attributes}
    seats = [*_models(data, classifier, seed), *_links(data, labels)]
    content = None
    if blocks:
        width = int(np.clip(CONTENT_CELLS // len(data), 32, WIDTH))
        whole = side_by_side(list(blocks.values()))
        content = compress(whole, width, rng)
        seats += _content(data, blocks, whole, content, labels, rng)
    if data.relations:
        seats += _hops(data, content, labels, rng)
    return seats


def _models(data: Encoded, classifier: Any, seed: int) -> Iterator[Seat]:
    if data.probs is not None:
        yield Seat("probs", Probabilities(data.probs), Source("model", "your model"), broad=True)
    if classifier is not None and (features := inputs(data)) is not None:
        chances = out_of_fold(classifier, features, data.labels.standing, len(data.classes), seed)
        yield Seat("classifier", Probabilities(chances), Source("model", "your classifier"))


def _links(data: Encoded, labels: Beliefs) -> Iterator[Seat]:
    for relation in data.relations:
        for links in relation.sides():
            yield Seat("neighbours", Neighbours(links), Source("relation", relation.title))


def _content(
    data: Encoded,
    blocks: dict[Source, Matrix],
    whole: Matrix,
    content: Floats,
    labels: Beliefs,
    rng: np.random.Generator,
) -> Iterator[Seat]:
    fitted = labels.counted
    only = next(iter(blocks)) if len(blocks) == 1 else None
    yield Seat("linear", Ridge(content, fitted, labels), only, broad=True)
    for source, block in blocks.items():
        if only is None:
            narrow = compress(block, content.shape[1] // 2 + 1, rng)
            yield Seat("block", Ridge(narrow, fitted, labels), source)
        if sp.issparse(block) and (
            source.kind == "attributes" or block.size * len(data.classes) <= WORD_CELLS
        ):
            yield Seat("members", Members(block, fitted), source)
    verified = data.labels.verified != NONE
    if FEWEST_VERIFIED <= verified.sum() < fitted.sum():
        yield Seat("verified", Ridge(content, verified, labels), only)

    pairs = len(data) * int(fitted.sum())
    if pairs <= NEAREST_PAIRS:
        yield Seat("nearest", Nearest(directions(content), fitted), only)
    if pairs <= KERNEL_PAIRS:
        yield Seat("kernel", KernelRidge(_content_kernel(whole, fitted), fitted), only)
    elif len(data) <= LANDMARK_ITEMS:
        yield Seat(
            "landmarks", Ridge(landmark_features(directions(content), rng), fitted, labels), only
        )


def _content_kernel(whole: Matrix, fitted: Any) -> Floats:
    """The Gaussian kernel on uncompressed content, so that rare words count."""
    if whole.shape[1] <= 4_000 and whole.shape[0] * whole.shape[1] <= KERNEL_PAIRS:
        whole = dense(whole)
    products = dense(whole @ (whole if fitted.all() else whole[fitted]).T)
    squares = (whole * whole).sum(axis=1)
    products -= squares[:, None] / 2
    products -= squares[fitted] / 2
    products /= max(-products.mean(), 1e-6)
    products += 1
    return gaussian(products)


def _hops(
    data: Encoded, content: Floats | None, labels: Beliefs, rng: np.random.Generator
) -> Iterator[Seat]:
    """Content averaged over the links. Without content, the links themselves stand in."""
    fitted, step = labels.counted, _step(data.adjacency())
    width = min(WIDTH, HOP_CELLS // len(data))
    if width < 32:
        return
    own = compress(step, width // 2, rng) if content is None else compress(content, width, rng)
    one = step @ own
    two = step @ one
    yield Seat("two hops", Ridge(unit_rows(two), fitted, labels), broad=True)
    if len(data) > LANDMARK_ITEMS:
        return
    four = step @ (step @ two)
    yield Seat("four hops", Ridge(unit_rows(four), fitted, labels), broad=True)

    sides = [side for relation in data.relations for side in relation.sides()]
    narrow = compress(own, min(64, 2 * WIDTH // len(sides)), rng)
    means = [scale_rows(side, 1 / np.maximum(side.sum(axis=1), 1e-6)) @ narrow for side in sides]
    yield Seat("sides", Ridge(np.hstack([own, *means]), fitted, labels))

    points = unit_rows(np.hstack([0.6 * directions(own), directions(one), directions(four)]))
    pairs = len(data) * int(fitted.sum())
    if pairs <= NEAREST_PAIRS:
        yield Seat("nearest in context", Nearest(points, fitted))
    if pairs <= KERNEL_PAIRS:
        kernel = gaussian(points @ (points if fitted.all() else points[fitted]).T)
        yield Seat("kernel in context", KernelRidge(kernel, fitted))
    else:
        yield Seat("landmarks in context", Ridge(landmark_features(points, rng), fitted, labels))
    if step.nnz * len(data.classes) <= WORD_CELLS:
        yield Seat("shared neighbours", Members(unit_rows(step), fitted))


def _step(adjacency: Sparse) -> Sparse:
    """One step of averaging over each item and its neighbours: D^-1/2 (A + I) D^-1/2."""
    loops = adjacency + sp.eye_array(adjacency.shape[0], dtype=np.float32, format="csr")
    scale = loops.sum(axis=1) ** -0.5
    loops.data *= scale[loops.indices]
    return scale_rows(loops, scale)
