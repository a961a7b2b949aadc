"""Trees on a table's columns as they are: numbers, dates, categories and missing cells."""

import numpy as np
from threadpoolctl import threadpool_limits

from labelkin.arrays import Floats, Ints, Matrix, Sparse, one_hot, scale_rows
from labelkin.data.encoded import Columns
from labelkin.witnesses.witness import Holdout, Query, Scorer, Targets, probability_scores

TRAINING_ITEMS = 40_000  # more add little to small trees, and cost in proportion
FLOOR = 0.05  # of an even share: a leaf with no item of a class does not rule it out

FOREST_TREES = 50
LEAF_ITEMS = (2, 10)  # a forest of each: small leaves suit few wrong labels, and large ones many

BOOSTING_FOLDS = 4
BOOSTING_ROUNDS = 50
BOOSTED_TREES = 200  # trees per fold; each round grows one for each class
MOST_BOOSTED_CLASSES = 10  # beyond which those trees make too few rounds


class Forest:
    """Extremely randomised trees. Each learns from half of the items, and judges the others.

    Items without a label have nothing to be left out, and get trees that learn from all.
    The library's forest draws rows, so a copy of an item would be in the bag that the item is not.
    """

    def __init__(self, table: Columns, holdout: Holdout, leaf: int) -> None:
        self.values, self.holdout, self.leaf = _finite(table.values), holdout, leaf

    def learn(self, targets: Targets) -> Scorer:
        from sklearn.tree import ExtraTreeClassifier

        rows, labels = _training(self.holdout, targets)
        leaves = np.zeros((len(self.values), FOREST_TREES // 2), np.int32)
        outside = self.holdout.size == 0
        grown = [np.zeros((2, 1), int)]  # leaf 0 is empty
        for pair in range(leaves.shape[1]):
            half = self.holdout.folds(2, draw=pair + 1) == 0
            for judged in (half & ~outside, ~half & ~outside, outside):
                if judged.any() and (seen := ~judged[rows]).any():
                    tree = ExtraTreeClassifier(
                        max_features=0.6, min_samples_leaf=self.leaf, random_state=pair
                    )
                    training, first = self.values[rows[seen]], grown[-1][0].max() + 1
                    tree.fit(training, labels[seen])
                    leaves[judged, pair] = first + tree.apply(self.values[judged])
                    grown.append(np.array([first + tree.apply(training), labels[seen]]))
        leaf, label = np.hstack(grown)[:, 1:] if len(grown) > 1 else grown[0]
        counts = (one_hot(leaf, leaf.max() + 1).T @ one_hot(label, len(targets.prior))).tocsr()
        chances = scale_rows(counts, 1 / (leaves.shape[1] * np.maximum(counts.sum(axis=1), 1)))

        def score(query: Query) -> list[Floats]:
            reached = leaves[query.rows]
            starts = np.arange(len(reached) + 1) * reached.shape[1]
            marks = np.ones(reached.size, np.float32), reached.ravel(), starts
            by_item = Sparse(marks, (len(reached), chances.shape[0]))
            return _scores(by_item @ chances, query, targets)

        return score


class Boosting:
    """Gradient-boosted trees, out of fold. They are small and few, as noisy labels call for.

    Items without a label get the mean of the folds' models.
    """

    def __init__(self, table: Columns, holdout: Holdout) -> None:
        self.table, self.holdout = table, holdout

    def learn(self, targets: Targets) -> Scorer:
        from sklearn.ensemble import HistGradientBoostingClassifier

        rows, labels = _training(self.holdout, targets)
        values, folds = _finite(self.table.values), self.holdout.folds(BOOSTING_FOLDS)
        chances = np.tile(targets.prior, (len(values), 1))
        outside, total, models = self.holdout.size == 0, np.zeros_like(chances), 0
        for fold in np.unique(folds):
            seen, judged = folds[rows] != fold, (folds == fold) | outside
            present = ~np.isnan(values[rows[seen]]).all(axis=0)  # it fails on an empty column
            if len(np.unique(labels[seen])) < 2 or not present.any():
                continue
            model = HistGradientBoostingClassifier(
                max_iter=min(BOOSTING_ROUNDS, BOOSTED_TREES // len(targets.prior)),
                max_leaf_nodes=16,
                l2_regularization=5,
                early_stopping=False,
                categorical_features=self.table.categorical[present],
                random_state=0,
            )
            with threadpool_limits(1, "openmp"):
                model.fit(values[rows[seen]][:, present], labels[seen])
                predicted = model.predict_proba(values[judged][:, present])
            chances[judged] = predicted @ one_hot(model.classes_, len(targets.prior))
            total[outside] += chances[outside]
            models += 1
        if models:
            chances[outside] = total[outside] / models
        return lambda query: _scores(chances[query.rows], query, targets)


def _finite(values: Floats) -> Floats:
    """In float32, which trees need. What that cannot hold counts as missing."""
    return np.where(np.abs(values) < 1e30, values, np.nan).astype(np.float32)


def _training(holdout: Holdout, targets: Targets) -> tuple[Ints, Ints]:
    rows = holdout.sample(TRAINING_ITEMS)
    return rows, np.asarray(targets.chances[rows].argmax(axis=1))


def _scores(chances: Matrix, query: Query, targets: Targets) -> list[Floats]:
    return probability_scores(chances, query, targets.prior, FLOOR / len(targets.prior))
