"""`RobustClassifier` beside cleanlab's `CleanLearning`."""

from functools import partial

import numpy as np
import pandas as pd

import labelkin
from benchmarks.peers import learners
from benchmarks.run import Run
from benchmarks.sets import Set
from benchmarks.table import Row, Rows, Table, percent

SETS = [
    "tables/airline-satisfaction",
    "tables/bank-marketing",
    "tables/hpc-jobs",
    "tables/letter-recognition",
    "tables/online-shoppers",
    "tables/telecom-churn",
    "intents/banking77",
    "intents/clinc150",
]
TRAIN, TEST, NOISE = 4_000, 5_000, 0.3
FOLDS = 5  # CleanLearning's, which needs as many items of each class


def split(data: Set, size: int) -> tuple[Set, Set]:
    """Up to `size` random items to train on, and at least a third of the set to test on."""
    order, size = np.random.default_rng(0).permutation(len(data)), min(size, len(data) * 2 // 3)
    return data.take(order[:size]), data.take(order[size : size + TEST])


def rows(run: Run) -> Rows:
    for data in run.sets(*SETS):
        train, test = split(data, TRAIN)
        noisy = labelkin.noise.pair(train.truth, NOISE)
        common = np.flatnonzero(pd.Series(noisy).groupby(noisy).transform("size") >= FOLDS)
        train, noisy = train.take(common), noisy[common]
        peers = (
            run.peer(learners.clean_learning, train, noisy, test),
            run.peer(learners.accuracy, train, noisy, test),
            run.peer(learners.accuracy, train, train.truth, test),
        )
        yield partial(row, train, noisy, test, *peers)


def row(train: Set, noisy: np.ndarray, test: Set, peer: float, plain: float, clean: float) -> Row:
    def robust(labels: np.ndarray) -> float:
        estimator = labelkin.RobustClassifier(learners.model(train))
        return learners.accuracy(train, labels, test, estimator)

    return {
        "Set": train.name,
        f"{NOISE:.0%} in pairs": percent(plain),
        "with `CleanLearning`": percent(peer),
        "with `RobustClassifier`": percent(robust(noisy)),
        "Clean labels": percent(clean),
        "Clean, with `RobustClassifier`": percent(robust(train.truth)),
    }


TABLE = Table(
    "A classifier that cleans",
    f"Accuracy on the true labels of up to {TEST:,} test items, after training on up to {TRAIN:,} "
    "others, in one run. Every column has the same estimator: boosted trees for tables, and "
    "logistic regression on TF-IDF for text.",
    rows,
)
