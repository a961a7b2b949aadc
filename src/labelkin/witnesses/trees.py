"""Trees on a table's columns as they are: numbers, dates, categories and missing cells."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from labelkin.arrays import Floats, Ints, Mask, Sparse, one_hot, row_sums, scale_rows
from labelkin.data.encoded import Columns
from labelkin.witnesses.classifier import Fitted, Probabilities
from labelkin.witnesses.material import Material, table_source
from labelkin.witnesses.memo import remembered
from labelkin.witnesses.relevance import for_trees
from labelkin.witnesses.witness import (
    EVERY_ROW,
    Build,
    Holdout,
    Items,
    Learner,
    Predictor,
    Query,
    Scorer,
    Targets,
    from_sklearn,
    later,
    probability_scores,
)

TRAINING_ITEMS = 40_000  # more add little to small trees, and cost in proportion
FLOOR = 0.05  # of an even share: a leaf with no item of a class does not rule it out

FOREST_PAIRS = 25
LEAF_ITEMS = 4  # enough for the right labels in a leaf to outvote a wrong one
PREDICTOR_TREES = 30
PREDICTOR_CELLS = 200_000  # leaves x classes in one of those trees, to bound the memory

# Boosted trees are small and few, as noisy labels call for. Twice the rounds at half the learning
# rate found no more errors on six tables.
BOOSTING_FOLDS = 4
BOOSTING_ROUNDS = 25
MOST_BOOSTED_CLASSES = 10  # each round grows a tree for each class


def for_audit(material: Material) -> Iterator[Build]:
    data, holdout, codes = material.data, material.holdout, material.codes
    if data.columns is None:
        return
    source, table = table_source(data), for_trees(data.columns, codes)
    yield later("forest", partial(Forest, table, codes, holdout), source, refits=False)
    if len(data.classes) <= MOST_BOOSTED_CLASSES:
        boosted = partial(boosting, table, codes, holdout, material.labels.prior)
        yield later("boosting", boosted, source, refits=False, low_variance=True)


def for_new_items(items: Items, classifier: Any, seed: int) -> Iterator[Learner]:
    if items.data.columns is not None:
        source = table_source(items.data)
        yield Learner("forest", partial(_forest, seed), source, refits=False)
        if len(items.data.classes) <= MOST_BOOSTED_CLASSES:
            yield Learner("boosting", partial(_boosting, seed), source, True, refits=False)


class Forest:
    """Extremely randomised trees, in pairs. Each is grown on half of the items, to judge the rest.

    Items without a label have nothing to be left out, and get a third tree that is grown on all.
    The library's forest draws rows, so a copy of an item would be in the bag that the item is not.
    The trees are grown once, on `labels`, and `learn` only counts what lies in their leaves.
    """

    def __init__(self, table: Columns, labels: Ints, holdout: Holdout) -> None:
        self.rows = holdout.sample(TRAINING_ITEMS)
        halves = np.array([holdout.folds(2, draw=pair + 1) for pair in range(FOREST_PAIRS)], "i1")
        halves[:, holdout.size == 0] = 2
        leaves = _grow(_finite(table.values), labels, self.rows, halves)
        self.reached, trained = np.split(leaves, [len(labels)])
        members = _marks(trained.reshape(len(self.rows), -1), leaves.max() + 1).T.tocsr()
        sizes = np.maximum(members.sum(axis=1), 1)
        self.means = scale_rows(members, (np.arange(len(sizes)) > 0) / (FOREST_PAIRS * sizes))

    def learn(self, targets: Targets) -> Scorer:
        chances, floor = self.means @ targets.chances[self.rows], FLOOR / len(targets.prior)

        def score(query: Query) -> list[Floats]:
            reached = _marks(self.reached[query.rows], chances.shape[0])
            return probability_scores(reached @ chances, query, targets.prior, floor)

        return score


def _marks(leaves: Ints, number: int) -> Sparse:
    """Rows by leaves, with a 1 for each of a row's `leaves`."""
    starts = np.arange(len(leaves) + 1) * leaves.shape[1]
    return Sparse(
        (np.ones(leaves.size, np.float32), leaves.flatten(), starts), (len(leaves), number)
    )


@remembered
def _grow(values: Floats, labels: Ints, rows: Ints, halves: Ints) -> Ints:
    """Grow the trees on `rows`, and number the leaves of all of them from 1. 0 stands for no leaf.

    The result has a column for each pair of trees. First comes a row for each item, with its leaf
    in the tree that judges it. Then come two for each of `rows`, with its leaves in the trees that
    were grown on it: the other of the pair, and the one for items without a label.
    """
    reached = np.zeros((len(values), len(halves)), np.int32)
    trained, first = np.zeros((len(rows), 2, len(halves)), np.int32), 1
    for pair, half in enumerate(halves):
        for side in np.unique(half):
            if len(seen := np.flatnonzero(half[rows] != side)):
                tree = from_sklearn("tree").ExtraTreeClassifier(
                    max_features=0.6, min_samples_leaf=LEAF_ITEMS, random_state=pair
                )
                leaves = first + tree.fit(values[rows[seen]], labels[rows[seen]]).tree_.apply(
                    values
                )
                reached[half == side, pair] = leaves[half == side]
                trained[seen, side // 2, pair] = leaves[rows[seen]]
                first += tree.tree_.node_count
    return np.vstack([reached, trained.reshape(-1, len(halves))])


def boosting(table: Columns, labels: Ints, holdout: Holdout, prior: Floats) -> Probabilities:
    """Gradient-boosted trees, out of fold. Items without a label get the mean of all the folds."""
    folds = np.where(holdout.size == 0, -1, holdout.folds(BOOSTING_FOLDS))
    rows, values = holdout.sample(TRAINING_ITEMS), _finite(table.values)
    chances = _boost(values, table.categorical, labels, rows, folds, len(prior))
    return Probabilities(np.where(row_sums(chances) > 0, chances, prior), FLOOR / len(prior))


@remembered
def _boost(
    values: Floats, categorical: Mask, labels: Ints, rows: Ints, folds: Ints, classes: int
) -> Floats:
    """Items by classes. The row of an item that no model could judge is 0."""
    chances, models = np.zeros((len(values), classes), np.float32), np.zeros(len(values))
    for fold in range(BOOSTING_FOLDS):
        seen, judged = rows[folds[rows] != fold], (folds == fold) | (folds < 0)
        present = ~np.isnan(values[seen]).all(axis=0)  # it fails on an empty column
        if len(np.unique(labels[seen])) > 1 and present.any() and judged.any():
            model = _booster(BOOSTING_ROUNDS, 0.2, max_leaf_nodes=16)
            model.set_params(categorical_features=categorical[present], random_state=0)
            with threadpool_limits(1, "openmp"):
                model.fit(values[seen][:, present], labels[seen])
                predicted = model.predict_proba(values[judged][:, present])
            chances[judged] += predicted @ one_hot(model.classes_, classes)
            models += judged
    return np.asarray(scale_rows(chances, 1 / np.maximum(models, 1)))


def _booster(rounds: int, rate: float, **options: int) -> Any:
    return from_sklearn("ensemble").HistGradientBoostingClassifier(
        max_iter=rounds, learning_rate=rate, l2_regularization=5, early_stopping=False, **options
    )


def _finite(values: Floats) -> Floats:
    """In float32, which trees need. What that cannot hold counts as missing."""
    return np.where(np.abs(values) < 1e30, values, np.nan).astype(np.float32)


def _forest(seed: int, train: Items, targets: Targets) -> Predictor:
    cells = min(len(train.data), TRAINING_ITEMS) * len(targets.prior)
    # Labels as they were given need large leaves, in which the wrong ones are outvoted.
    leaf = max(1 if targets.refined else 10, cells // PREDICTOR_CELLS)
    forest = from_sklearn("ensemble").ExtraTreesClassifier(
        PREDICTOR_TREES, max_features=0.6, min_samples_leaf=leaf
    )
    return _predictor(forest, seed, train, targets)


def _boosting(seed: int, train: Items, targets: Targets) -> Predictor:
    """With a single fit to pay for, a predictor can afford 200 trees, in up to 100 rounds."""
    return _predictor(_booster(min(200 // len(targets.prior), 100), 0.15), seed, train, targets)


def _predictor(model: Any, seed: int, train: Items, targets: Targets) -> Predictor:
    assert train.data.columns is not None
    labels, prior = targets.likeliest(), targets.prior
    table = for_trees(train.data.columns, labels)
    rows = np.random.default_rng(seed).permutation(len(labels))[:TRAINING_ITEMS]
    filled = np.isfinite(table.values[rows]).any(axis=0)  # boosting fails on an empty column
    filled |= not filled.any()
    places = np.flatnonzero(np.isin(train.data.columns.names, table.names))[filled]
    if "categorical_features" in model.get_params():
        model.set_params(categorical_features=table.categorical[filled])

    def values(items: Items) -> Floats:
        assert items.data.columns is not None
        return _finite(items.data.columns.values[:, places])

    fitted = Fitted(model, values(train)[rows], labels[rows], len(prior), seed)
    floor = FLOOR / len(prior)
    return lambda items: probability_scores(fitted.chances(values(items)), EVERY_ROW, prior, floor)
