"""Choose the witnesses for a data set. A new witness needs one more line here."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import scipy.sparse as sp

from labelkin.arrays import Floats, Matrix, Sparse, in_threads, scale_rows, side_by_side, unit_rows
from labelkin.data.copies import find_copies
from labelkin.data.encoded import NONE, Encoded, Slots, Words
from labelkin.witnesses import classifier as classifiers
from labelkin.witnesses import slots, words
from labelkin.witnesses.kernel import Nearest, kernel_ridge
from labelkin.witnesses.naive_bayes import NaiveBayes
from labelkin.witnesses.neighbours import Neighbours
from labelkin.witnesses.relevance import as_points, for_trees
from labelkin.witnesses.ridge import Ridge, compress, directions
from labelkin.witnesses.trees import LEAF_ITEMS, MOST_BOOSTED_CLASSES, Boosting, Forest
from labelkin.witnesses.witness import Holdout, NamedWitness, Source, Targets, Witness

WIDTH = 256  # directions kept of wide content
# Above this many items, kernels and nearest items could afford to compare an item
# with only a small part of the others, and content averaged over links would treble the memory.
MOST_COMPARED = 60_000

Call = Callable[[], NamedWitness]


def hold_out(data: Encoded, seed: int) -> Holdout:
    """Say which items are left out together: copies, an item's labels, or a sentence's words."""
    if isinstance(data.structure, Slots):
        group = hold_out(data.structure.items, seed).group[data.structure.item]
    elif isinstance(data.structure, Words):
        group = data.structure.sentence
    else:
        group = find_copies(data, seed).groups
    return Holdout(data.labels.standing != NONE, group, seed)


def assemble(
    data: Encoded, labels: Targets, holdout: Holdout, classifier: Any, nearest: bool = True
) -> list[NamedWitness]:
    """Every witness that the data supports. `labels` only set penalties and weigh columns."""
    if isinstance(data.structure, Slots):
        # On sets of labels the nearest items cost a third of the time, and found no more errors.
        of_items = partial(assemble, data.structure.items, classifier=classifier, nearest=False)
        return slots.witnesses(data.structure, labels, holdout, of_items)
    # The witnesses import scikit-learn only when they need it, and two threads that import it at
    # once can deadlock. So the part that this data needs is imported here.
    if data.columns is not None or len(data) <= MOST_COMPARED:
        import_module("sklearn.neighbors" if data.columns is None else "sklearn.ensemble")
    calls = [*_models(data, holdout, classifier), *_links(data, holdout)]
    if isinstance(data.structure, Words):
        calls += words.calls(data.structure, holdout)
    content = None
    if blocks := by_source(data):
        content = compress(side_by_side(list(blocks.values())), WIDTH, holdout.seed)
        calls += _content(data, blocks, content, labels, holdout, nearest)
    if data.relations and len(data) <= MOST_COMPARED:
        calls += _hops(data, content, labels, holdout)
    return in_threads(lambda call: call(), calls)


def table_source(data: Encoded) -> Source:
    names = [block.name.removeprefix("the ") for block in data.content if block.tabular]
    return Source("content", f"the {' and '.join(names)}")


def _call(
    name: str, build: Callable[[], Witness], source: Source | None = None, **traits: bool
) -> Call:
    return lambda: NamedWitness(name, build(), source, **traits)


def by_source(data: Encoded) -> dict[Source, Matrix]:
    """The content and the attributes, as a matrix for each source."""
    blocks = {Source("content", one.name): one.matrix for one in data.content if not one.tabular}
    if table := [block.matrix for block in data.content if block.tabular]:
        blocks[table_source(data)] = side_by_side(table)
    return blocks | {Source.of(kind): kind.weighted(len(data)) for kind in data.attributes}


def _models(data: Encoded, holdout: Holdout, classifier: Any) -> Iterator[Call]:
    if data.probs is not None:
        given = partial(classifiers.Probabilities, data.probs)
        yield _call("probs", given, Source("model", "your model"), refits=False, low_variance=True)
    if classifier is not None and classifiers.inputs(data) is not None:
        folds, classes = holdout.folds(classifiers.FOLDS), len(data.classes)
        chances = classifiers.out_of_fold(
            classifier,
            classifiers.inputs_for(classifier, data),
            data.labels.standing,
            classes,
            holdout.seed,
            folds,
        )
        fitted = partial(classifiers.Probabilities, chances)
        yield _call("classifier", fitted, Source("model", "your classifier"), refits=False)
    if data.columns is not None:
        source, table = table_source(data), for_trees(data.columns, data.labels.standing)
        for leaf in LEAF_ITEMS:
            yield _call("forest", partial(Forest, table, holdout, leaf), source, refits=False)
        if len(data.classes) <= MOST_BOOSTED_CLASSES:
            boosting = partial(Boosting, table, holdout)
            yield _call("boosting", boosting, source, refits=False, low_variance=True)


def _links(data: Encoded, holdout: Holdout) -> Iterator[Call]:
    sides = [(side, relation.title) for relation in data.relations for side in relation.sides()]
    for side, title in sides:
        yield _call("neighbours", partial(Neighbours, side, holdout), Source("relation", title))
    if len(sides) > 1:  # types and directions may mean nothing, and split the evidence
        yield _call("all neighbours", partial(Neighbours, data.adjacency(), holdout))


def _content(
    data: Encoded,
    blocks: dict[Source, Matrix],
    content: Floats,
    labels: Targets,
    holdout: Holdout,
    nearest: bool,
) -> Iterator[Call]:
    def narrow(block: Matrix) -> Ridge:
        return Ridge(compress(block, WIDTH // 2, holdout.seed), holdout, labels)

    only = next(iter(blocks)) if len(blocks) == 1 else None
    if len(data) <= MOST_COMPARED:
        metric = dict(blocks)
        if data.columns is not None:
            metric[table_source(data)] = as_points(data.columns, data.labels.standing)
        points = side_by_side(list(metric.values()))
        near = content if data.columns is None else compress(points, WIDTH, holdout.seed)
        near = directions(near) if points.shape[1] > WIDTH else near
        yield _call("kernel", partial(kernel_ridge, points, holdout), only)
        if nearest:
            yield _call("nearest", partial(Nearest, near, holdout), only)
    yield _call("linear", partial(Ridge, content, holdout, labels), only, low_variance=True)
    for source, block in blocks.items():
        if only is None:
            yield _call("block", partial(narrow, block), source)
        if source == table_source(data):  # naive Bayes reads only a table's categories
            block = next(one.matrix for one in reversed(data.content) if one.tabular)
        if sp.issparse(block):
            bayes = partial(NaiveBayes, block, holdout)
            yield _call("naive Bayes", bayes, source, low_variance=source.kind == "content")


def _hops(
    data: Encoded, content: Floats | None, labels: Targets, holdout: Holdout
) -> Iterator[Call]:
    """Content averaged over the links. Without content, the links themselves stand in."""

    def ridge(features: Floats) -> Callable[[], Ridge]:
        return partial(Ridge, features, holdout, labels)

    step, seed = _step(data.adjacency()), holdout.seed
    own = compress(step, WIDTH // 2, seed) if content is None else content
    one = step @ own
    two = step @ one
    four = step @ (step @ two)
    points = unit_rows(np.hstack([0.6 * directions(own), directions(one), directions(four)]))
    yield _call("kernel in context", partial(kernel_ridge, points, holdout))
    yield _call("two hops", ridge(unit_rows(two)))
    yield _call("four hops", ridge(unit_rows(four)), low_variance=True)

    sides = [side for relation in data.relations for side in relation.sides()]
    narrow = compress(own, int(np.clip(2 * WIDTH // len(sides), 1, WIDTH // 4)), seed)
    means = [scale_rows(side, 1 / np.maximum(side.sum(axis=1), 1e-6)) @ narrow for side in sides]
    yield _call("sides", ridge(np.hstack([own, *means])))
    yield _call("shared neighbours", partial(NaiveBayes, unit_rows(step), holdout))


def _step(adjacency: Sparse) -> Sparse:
    """One step of averaging over each item and its neighbours: D^-1/2 (A + I) D^-1/2."""
    loops = adjacency + sp.eye_array(adjacency.shape[0], dtype=np.float32, format="csr")
    scale = loops.sum(axis=1) ** -0.5
    loops.data *= scale[loops.indices]
    return scale_rows(loops, scale)
