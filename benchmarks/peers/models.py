"""The out-of-sample probabilities that cleanlab asks its users for."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.stats import sem
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from benchmarks.peers import features
from benchmarks.sets import Set

FOLDS = KFold(5, shuffle=True, random_state=0)
PENALTIES = [1, 10]  # as C
HOPELESS = 3  # standard errors of held-out loss behind the best model
TREES = HistGradientBoostingClassifier(early_stopping=True, random_state=0)
EMBEDDING_WEIGHT = 2  # beside TF-IDF of length 1, since embeddings say more about the class


def regression(C: float) -> LogisticRegression:
    """With many classes, Newton's method reaches the default solver's optimum in half the time."""
    return LogisticRegression(C=C, solver="newton-cg")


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
    tries = [(regression(C), X) for X in designs for C in PENALTIES]
    if data.has_columns and not data.has_text:
        tries.append((TREES, content.toarray() if issparse(content) else content))
    splits = list(FOLDS.split(codes))

    @cache
    def held_out(attempt: int, fold: int) -> np.ndarray:
        return predict(*tries[attempt], codes, [splits[fold]], len(classes))[splits[fold][1]]

    def best(attempts: np.ndarray) -> np.ndarray:
        """To save time, a model gets no more folds once it is hopeless."""
        rows = np.empty(0, int)
        for fold, (_, test) in enumerate(splits):
            rows = np.append(rows, test)
            fits = np.array(
                [np.vstack([held_out(a, f) for f in range(fold + 1)]) for a in attempts]
            )
            losses = -np.log(fits[:, np.arange(len(rows)), codes[rows]])
            leader = losses.mean(axis=1).argmin()
            behind = losses - losses[leader]
            attempts = attempts[behind.mean(axis=1) <= HOPELESS * sem(behind, axis=1)]
        return fits[leader][rows.argsort()]

    return {"plain": best(np.arange(len(PENALTIES))), "expert": best(np.arange(len(tries)))}
