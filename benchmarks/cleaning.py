"""Measure `RobustClassifier` beside cleanlab's CleanLearning, and `gain` beside the true gain.

    python benchmarks/cleaning.py robust FOLDER... [--items 4000]
    python benchmarks/cleaning.py gain FOLDER... [--items 2000]

Each FOLDER holds items.csv: a `label` column, and `text` or other columns. `--items` of them are
for training, and up to 5,000 others, with their true labels, for the test. `robust` needs cleanlab.
It gives both sides boosted trees on tables, and logistic regression on TF-IDF of text. `gain`
sees only the noisy training items. With a `true_label` column it has their real mistakes.
"""

import argparse
import logging
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import labelkin
from labelkin import noise

TEST = 5_000
FOLDS = 5  # CleanLearning's, which needs as many items of each class


def read(folder, size):
    """The content, the true labels and any real ones, shuffled; and the model for them."""
    items = pd.read_csv(Path(folder, "items.csv")).sample(frac=1, random_state=0)[: size + TEST]
    real = items["label"].to_numpy(object) if "true_label" in items else None
    truth = items["label" if real is None else "true_label"].to_numpy(object)
    if "text" in items:
        model = make_pipeline(
            TfidfVectorizer(min_df=2, sublinear_tf=True), LogisticRegression(C=10)
        )
        return items["text"].to_numpy(object), truth, real, model
    words = make_column_selector(dtype_exclude="number")
    marks = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer((marks, words), remainder="passthrough")
    model = make_pipeline(encoder, HistGradientBoostingClassifier(random_state=0))
    return items.drop(columns=["id", "label"]).reset_index(drop=True), truth, real, model


def robust(folder, size):
    from cleanlab.classification import CleanLearning

    X, truth, _, model = read(folder, size)
    size = min(size, len(truth) * 2 // 3)
    noisy = noise.pair(truth[:size], 0.3)
    rows = np.flatnonzero(pd.Series(noisy).groupby(noisy).transform("size") >= FOLDS)
    train = X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]

    def accuracy(estimator, labels):
        classes, codes = np.unique(labels[rows], return_inverse=True)
        return np.mean(classes[estimator.fit(train, codes).predict(X[size:])] == truth[size:])

    ours = labelkin.RobustClassifier(model)
    peer = CleanLearning(clone(model), seed=0, find_label_issues_kwargs={"n_jobs": 1})
    yield {
        "noisy": accuracy(clone(model), noisy),
        "CleanLearning": accuracy(peer, noisy),
        "RobustClassifier": accuracy(ours, noisy),
        "clean": accuracy(clone(model), truth),
        "clean, robust": accuracy(ours, truth),
    }


def gain(folder, size):
    X, truth, real, model = read(folder, size)
    cases = {
        "pair 30%": noise.pair(truth[:size], 0.3),
        "uniform 10%": noise.ncar(truth[:size], 0.1),
    }
    for name, given in (cases if real is None else {"real": real[:size]}).items():
        audit = labelkin.audit(labelkin.Dataset(X[:size], given))
        measured = audit.gain(model).table.iloc[-1]
        before, after = (
            clone(model).fit(X[:size], labels).score(X[size:], truth[size:])
            for labels in (given, audit.cleaned(apply_suggestions=True)[1])
        )
        held = measured["low"] <= after - before <= measured["high"]
        figures = measured[["gain", "low", "high"]].to_dict()
        yield {"noise": name, **figures, "true": after - before, "held": held}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=["robust", "gain"])
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--items", type=int)
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    job, size = (robust, 4_000) if asked.job == "robust" else (gain, 2_000)
    for folder in asked.folders:
        for row in job(folder, asked.items or size):
            cells = (
                f"{k}: {v:.4f}" if isinstance(v, float) else f"{k}: {v}" for k, v in row.items()
            )
            print(Path(folder).name, *cells, sep="; ", flush=True)


if __name__ == "__main__":
    main()
