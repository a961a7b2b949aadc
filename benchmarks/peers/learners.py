"""The classifier that both sides train when they clean a set, and its accuracy."""

from typing import Any

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.peers import models
from benchmarks.sets import Set


def inputs(data: Set) -> Any:
    if data.has_text:
        return data.content["text"].to_numpy(object)
    return data.content


def model(data: Set) -> Any:
    """Logistic regression on TF-IDF for text, and boosted trees for a table."""
    if data.has_text:
        return make_pipeline(TfidfVectorizer(min_df=2, sublinear_tf=True), models.regression(C=10))
    marks = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    categories = make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer((marks, categories), remainder="passthrough")
    return make_pipeline(encoder, HistGradientBoostingClassifier(random_state=0))


def accuracy(train: Set, labels: np.ndarray, test: Set, estimator: Any = None) -> float:
    """On the test set's true labels; by default of the plain model."""
    classes, codes = np.unique(labels, return_inverse=True)
    fitted = (model(train) if estimator is None else estimator).fit(inputs(train), codes)
    return float(np.mean(classes[fitted.predict(inputs(test))] == test.truth))


def clean_learning(train: Set, labels: np.ndarray, test: Set) -> float:
    from cleanlab.classification import CleanLearning

    peer = CleanLearning(model(train), seed=0, find_label_issues_kwargs={"n_jobs": 1})
    return accuracy(train, labels, test, peer)
