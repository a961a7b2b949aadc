"""Witnesses that learn from one set of items, and then score items that they have never seen.

The panel's witnesses score only the items that they were built on, each without its own label.
These are the same kinds of model, kept in a form that can be applied again: to a new delivery, or
to the parts of a set that is too large for the memory. A fitted one is a function from `Items` to
score matrices of items by classes. It can be pickled, so that Dask can send it to a worker.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors

from labelkin.arrays import Floats, Ints, Matrix, Sparse, dense, entries, one_hot, side_by_side
from labelkin.data.encoded import NONE, Attributes, Encoded
from labelkin.witnesses import classifier as classifiers
from labelkin.witnesses import relevance, trees
from labelkin.witnesses.naive_bayes import SMOOTHING
from labelkin.witnesses.panel import MOST_COMPARED, by_source, table_source
from labelkin.witnesses.ridge import Ridge, inverse_root, whiten
from labelkin.witnesses.witness import (
    Holdout,
    Query,
    Source,
    Targets,
    lift_scores,
    probability_scores,
)

# Budgets, each about a second of one core or a hundred megabytes.
FOREST_CELLS = 200_000  # leaves x classes, in one tree
COEFFICIENTS = 10_000_000  # terms x classes
LANDMARKS = 400
NEAREST = 16
TREES = 30
GRADIENT_STEPS = 8  # on terms of unit length with a penalty of 1, more hardly change the fit
MOST_TABLED = 200  # classes, above which most pairs of them have too few links to count
IMAGINARY_LINKS = 5  # between each pair of classes, in proportion to chance

_ALL = Query(slice(None))

# What the labels of each item's kin say, as items by classes. The key is a source, and for links
# the direction: 0 for the item's targets and 1 for its sources.
Kin = dict[tuple[Source, int], Sparse]


@dataclass(frozen=True)
class Items:
    """Items as these witnesses read them: their content in `data`, and their context in `kin`."""

    data: Encoded
    kin: Kin

    @classmethod
    def of(cls, data: Encoded, kin: Kin, classifier: Any = None) -> "Items":
        """Without all that these witnesses do not read, which would only slow `subset` down."""
        originals = None if classifier is None else data.originals
        return cls(replace(data, relations=(), attributes=(), texts=(), originals=originals), kin)

    def subset(self, rows: Ints) -> "Items":
        return Items(self.data.subset(rows), {key: one[rows] for key, one in self.kin.items()})


Predictor = Callable[[Items], list[Floats]]


class Learner(NamedTuple):
    """A witness before it is fitted. The other fields are as for `NamedWitness`."""

    name: str
    fit: Callable[[Items, Targets], Predictor]
    source: Source | None = None
    low_variance: bool = False
    refits: bool = True


def kin_of(data: Encoded, prior: Floats) -> Kin:
    """For links, the neighbours' labels, counted. For attributes, the other holders' evidence.

    Labels of classes beyond those of `prior` count as missing.
    """
    labels = np.where(data.labels.standing < len(prior), data.labels.standing, NONE)
    marks, kin = one_hot(labels, len(prior)), Kin()
    for relation in data.relations:
        for direction, side in enumerate(relation.sides()):
            kin[Source("relation", relation.title), direction] = side @ marks
    for kind in data.attributes:
        counts = Sparse(kind.matrix(len(data)).sign().T @ marks)
        kin[Source.of(kind), 0] = from_holders(kind, counts, labels, prior)
    return kin


def from_holders(kind: Attributes, counts: Sparse, labels: Ints, prior: Floats) -> Sparse:
    """Naive Bayes scores, from `counts` of values by classes that include each item's label."""
    imaginary, held = SMOOTHING * len(prior) ** 0.5 * prior, kind.matrix(len(labels)).minimum(1)
    scores = held @ Sparse(counts.multiply(1 / imaginary)).log1p()
    own = held.tocoo()
    item, value, weight = (one[labels[own.row] != NONE] for one in (own.row, own.col, own.data))
    if len(item):
        total = entries(counts, value, labels[item]) + imaginary[labels[item]]
        scores += Sparse((weight * np.log1p(-1 / total), (item, labels[item])), scores.shape)
    return Sparse(scores, dtype=np.float32)


def learners(items: Items, classifier: Any, seed: int) -> Iterator[Learner]:
    """Every witness that these items support."""
    data, sources = items.data, list(by_source(items.data))
    only = sources[0] if len(sources) == 1 else None
    for source in sources:
        yield Learner("linear", partial(_linear, [source]), source, low_variance=True)
    if len(sources) > 1:
        yield Learner("linear", partial(_linear, sources), low_variance=True)
    if sources and len(data) <= MOST_COMPARED:
        yield Learner("kernel", partial(_kernel, seed), only)
        yield Learner("nearest", _nearest, only)
    if data.columns is not None:
        yield Learner("forest", partial(_forest, seed), table_source(data), refits=False)
        if len(data.classes) <= trees.MOST_BOOSTED_CLASSES:
            yield Learner("boosting", partial(_boosting, seed), table_source(data), True, False)
    if data.probs is not None:
        yield Learner(
            "probs", _probs, Source("model", "your model"), low_variance=True, refits=False
        )
    if classifier is not None and classifiers.inputs(data) is not None:
        own = partial(_classifier, classifier, seed)
        yield Learner("classifier", own, Source("model", "your classifier"), refits=False)
    for key in items.kin:
        fit = _neighbours if key[0].kind == "relation" else _holders
        yield Learner("kin", partial(fit, key), key[0])


def _linear(sources: list[Source], train: Items, targets: Targets) -> Predictor:
    def features(items: Items) -> Matrix:
        blocks = by_source(items.data)
        return side_by_side([blocks[source] for source in sources])

    known = features(train)
    lift = (
        _ridge(known, targets) if isinstance(known, np.ndarray) else _ridge_of_terms(known, targets)
    )
    return partial(_scored, lambda items: lift(features(items)), _prior_of(targets))


def _scored(lift: Callable[[Items], Floats], prior: Targets, items: Items) -> list[Floats]:
    return lift_scores(lift(items), _ALL, prior)


def _prior_of(targets: Targets) -> Targets:
    """The targets without their rows, which a fitted witness should not carry about."""
    return Targets(np.zeros((0, len(targets.prior))), targets.prior, targets.refined)


def _ridge(features: Floats, targets: Targets) -> Callable[[Matrix], Floats]:
    everyone = Holdout(np.ones(len(features), bool), np.arange(len(features)), 0)
    ridge = Ridge(features, everyone, targets)
    centre, sums = ridge.centre, np.asarray(targets.chances.T @ features).T
    moments = sums - np.outer(centre, targets.chances.sum(axis=0))
    coefficients = (ridge.whitening @ (ridge.whitening.T @ moments)).astype(np.float32)
    return lambda new: np.asarray(new @ coefficients - centre @ coefficients)


def _ridge_of_terms(terms: Sparse, targets: Targets) -> Callable[[Matrix], Floats]:
    """Ridge regression on sparse rows of unit length, by conjugate gradients for all classes."""
    holders = np.bincount(terms.indices, minlength=terms.shape[1])
    kept = np.sort(np.argsort(-holders, kind="stable")[: COEFFICIENTS // len(targets.prior)])
    terms = terms[:, kept]
    centre, columns = np.asarray(terms.mean(axis=0), np.float32), Sparse(terms.T)
    residual = dense(columns @ targets.chances) - np.outer(centre, targets.chances.sum(axis=0))
    coefficients, direction = np.zeros_like(residual), residual.copy()
    size = np.einsum("ij,ij->j", residual, residual) + 1e-12
    for _ in range(GRADIENT_STEPS):
        image = columns @ (terms @ direction - centre @ direction) + direction
        step = size / (np.einsum("ij,ij->j", direction, image) + 1e-12)
        coefficients += step * direction
        residual -= step * image
        earlier, size = size, np.einsum("ij,ij->j", residual, residual) + 1e-12
        direction = residual + size / earlier * direction
    return lambda new: np.asarray(new[:, kept] @ coefficients - centre @ coefficients)


def _metric(data: Encoded, labels: Ints) -> Callable[[Items], Matrix]:
    """All the content as points, in which a table's columns count by how much they tell."""
    weights: dict[str, float] = {}
    if data.columns is not None:
        statistic, by_chance = relevance.chi_squared(data.columns, labels)
        real = np.maximum(1 - by_chance / (statistic + 1e-9), 1e-3)
        weights = dict(zip(data.columns.names, real / np.sqrt(np.mean(real**2)), strict=True))
    scales = [
        sp.diags_array(np.array([weights.get(name, 0) for name in block.origins], np.float32))
        if block.tabular and weights
        else None
        for block in data.content
    ]

    def points(items: Items) -> Matrix:
        pairs = zip(items.data.content, scales, strict=True)
        return side_by_side([one.matrix if by is None else one.matrix @ by for one, by in pairs])

    return points


def _squared_distances(rows: Matrix, others: Matrix) -> Floats:
    if isinstance(rows, np.ndarray):  # the library would go through float64, at thrice the cost
        squares = (rows * rows).sum(axis=1)[:, None] + (others * others).sum(axis=1)
        return np.asarray(np.maximum(squares - 2 * rows @ others.T, 0))
    return np.asarray(euclidean_distances(rows, others, squared=True), np.float32)


def _kernel(seed: int, train: Items, targets: Targets) -> Predictor:
    """Ridge on the Nystroem features of a Gaussian kernel."""
    metric = _metric(train.data, _best(targets))
    points = metric(train)
    marks = points[np.random.default_rng(seed).permutation(points.shape[0])[:LANDMARKS]]
    inner = _squared_distances(marks, marks)
    sharpness = np.float32(2 / max(inner.mean(), 1e-6))
    # Copies among the landmarks would make the kernel singular.
    root = inverse_root(np.exp(-sharpness * inner) + 1e-2 * np.eye(len(inner), dtype=np.float32))

    def features(points: Matrix) -> Floats:
        return whiten(np.exp(-sharpness * _squared_distances(points, marks)), root)

    lift = _ridge(features(points), targets)
    return partial(_scored, lambda items: lift(features(metric(items))), _prior_of(targets))


def _nearest(train: Items, targets: Targets) -> Predictor:
    """The vote of the nearest items, each weighted by how much nearer it is than the last."""
    metric, number = _metric(train.data, _best(targets)), min(NEAREST, len(train.data))
    search = NearestNeighbors(n_neighbors=number, algorithm="brute").fit(metric(train))

    def lift(items: Items) -> Floats:
        distances, near = search.kneighbors(metric(items))
        weights = (distances[:, -1:] - distances + 1e-6) ** 2
        weights /= weights.sum(axis=1, keepdims=True)
        cells = weights.ravel().astype(np.float32), near.ravel(), np.arange(len(near) + 1) * number
        return targets.summed(Sparse(cells, (len(near), len(targets.known)))).lift(_ALL)

    return partial(_scored, lift, _prior_of(targets))


def _forest(seed: int, train: Items, targets: Targets) -> Predictor:
    cells = min(len(train.data), trees.TRAINING_ITEMS) * len(targets.prior)
    # Labels as they were given need large leaves, in which the wrong ones are outvoted.
    leaf = max(1 if targets.refined else max(trees.LEAF_ITEMS), cells // FOREST_CELLS)
    forest = ExtraTreesClassifier(TREES, max_features=0.6, min_samples_leaf=leaf)
    return _trees(forest, seed, train, targets)


def _boosting(seed: int, train: Items, targets: Targets) -> Predictor:
    rounds = min(trees.BOOSTED_TREES // len(targets.prior), 2 * trees.BOOSTING_ROUNDS)
    boosting = HistGradientBoostingClassifier(
        learning_rate=0.15, max_iter=rounds, l2_regularization=5, early_stopping=False
    )
    return _trees(boosting, seed, train, targets)


def _trees(model: Any, seed: int, train: Items, targets: Targets) -> Predictor:
    assert train.data.columns is not None
    labels, prior = _best(targets), targets.prior
    table = relevance.for_trees(train.data.columns, labels)
    rows = np.random.default_rng(seed).permutation(len(labels))[: trees.TRAINING_ITEMS]
    filled = np.isfinite(table.values[rows]).any(axis=0)  # boosting fails on an empty column
    filled |= not filled.any()
    places = np.flatnonzero(np.isin(train.data.columns.names, table.names))[filled]
    if "categorical_features" in model.get_params():
        model.set_params(categorical_features=table.categorical[filled])

    def values(items: Items) -> Floats:
        assert items.data.columns is not None
        own = items.data.columns.values[:, places]
        return np.where(np.abs(own) < 1e30, own, np.nan).astype(np.float32)

    fitted = classifiers.Fitted(model, values(train)[rows], labels[rows], len(prior), seed)
    floor = trees.FLOOR / len(prior)
    return lambda items: probability_scores(fitted.chances(values(items)), _ALL, prior, floor)


def _probs(train: Items, targets: Targets) -> Predictor:
    prior = targets.prior

    def score(items: Items) -> list[Floats]:
        assert items.data.probs is not None
        return probability_scores(items.data.probs[:, : len(prior)], _ALL, prior, 1e-4)

    return score


def _classifier(classifier: Any, seed: int, train: Items, targets: Targets) -> Predictor:
    inputs, prior = partial(classifiers.inputs_for, classifier), targets.prior
    fitted = classifiers.Fitted(classifier, inputs(train.data), _best(targets), len(prior), seed)
    return lambda items: probability_scores(fitted.chances(inputs(items.data)), _ALL, prior, 1e-4)


def _neighbours(key: tuple[Source, int], train: Items, targets: Targets) -> Predictor:
    """The neighbours' labels, as votes and through a table of which classes link to which."""
    prior, table = targets.prior, None
    imaginary = np.maximum(len(prior) * prior, 1e-3)  # one neighbour a class, on average
    if len(prior) <= MOST_TABLED:
        pairs = dense(targets.chances.T @ train.kin[key])
        by_chance = np.outer(pairs.sum(axis=1), pairs.sum(axis=0)) / (pairs.sum() + 1e-9)
        table = np.log((pairs + IMAGINARY_LINKS) / (by_chance + IMAGINARY_LINKS)).T

    def score(items: Items) -> list[Floats]:
        counts = _kin(items, key, len(prior))
        total = counts if table is None else counts @ table.astype(np.float32)
        degree = np.maximum(counts.sum(axis=1, keepdims=True), 1)
        # Neighbours are not independent, so their sum overstates. The jury mixes the discounts.
        return [total / np.sqrt(degree), total / degree, np.log1p(counts / imaginary)]

    return score


def _holders(key: tuple[Source, int], train: Items, targets: Targets) -> Predictor:
    classes = len(targets.prior)
    return lambda items: [_kin(items, key, classes)]


def _kin(items: Items, key: tuple[Source, int], classes: int) -> Floats:
    """New items may lack a kind of context, which then says nothing."""
    if key not in items.kin:
        return np.zeros((len(items.data), classes), np.float32)
    return dense(items.kin[key])


def _best(targets: Targets) -> Ints:
    return np.asarray(targets.chances.argmax(axis=1))
