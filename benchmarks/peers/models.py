"""The out-of-sample probabilities that cleanlab asks its users for."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold

from benchmarks.peers import features
from benchmarks.sets import Set

FOLDS = KFold(5, shuffle=True, random_state=0)
LINEAR = [LogisticRegression(C=1), LogisticRegression(C=10)]
TREES = HistGradientBoostingClassifier(early_stopping=True, random_state=0)
EMBEDDING_WEIGHT = 2  # beside TF-IDF of length 1, since embeddings say more about the class


def predict(model: Any, X: Any, codes: np.ndarray, splits: Iterable[Any], size: int) -> np.ndarray:
    """Each split's test rows by a model of its training rows, which may lack some classes."""
    chances = np.full((len(codes), size), 1e-9)
    for train, test in splits:
        fitted = clone(model).fit(X[train], codes[train])
        chances[test[:, None], fitted.classes_] += fitted.predict_proba(X[test])
    return chances / chances.sum(axis=1, keepdims=True)


def predictions(
    data: Set, labels: np.ndarray, embeddings: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Five-fold probabilities of the sorted classes, by the model of least held-out loss.

    "plain" chooses among logistic regressions on the content. "expert" also tries the context,
    and boosted trees on a table.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    content = features.of_content(data)
    if embeddings is not None:
        content = features.side_by_side([content, EMBEDDING_WEIGHT * embeddings])
    designs = [content, *features.of_context(data, content, codes)]
    tries = [(model, X) for X in designs for model in LINEAR]
    if data.has_columns and isinstance(content, np.ndarray):
        tries.append((TREES, content))
    fits = [predict(model, X, codes, FOLDS.split(codes), len(classes)) for model, X in tries]
    losses = [log_loss(codes, chances) for chances in fits]
    return {"plain": fits[np.argmin(losses[: len(LINEAR)])], "expert": fits[np.argmin(losses)]}
