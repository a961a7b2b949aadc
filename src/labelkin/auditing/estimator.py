"""A scikit-learn classifier that audits its labels before it learns from them."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state, column_or_1d, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from labelkin.arrays import Floats, Ints, Mask
from labelkin.auditing import audit
from labelkin.data.dataset import Dataset
from labelkin.detect.jury import can_judge
from labelkin.errors import log, quietly
from labelkin.findings.kinds import SURE
from labelkin.witnesses.content.classifier import take

MOST_COLUMNS = 100  # of an array that is read as a table, by trees too; embeddings have more
FEWEST_KEPT = 5  # of a class, so that an estimator can still split it for validation


def _inner_has(method: str) -> Any:
    return available_if(
        lambda self: hasattr(getattr(self, "estimator_", self._estimator()), method)
    )


class RobustClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Audit the labels in `fit`, and train `estimator` on the repaired ones.

    A flagged label is replaced if the suggestion's chance is at least 0.8. Failing that, it is
    left out if it is more likely wrong than right. With fewer than 10 labels, one class or no
    usable content, the labels are taken as they are.

    Args:
        estimator: Any classifier or pipeline; by default logistic regression. It gets X as it is
            given: an array, a sparse matrix, a frame or texts.
        random_state: The seed of the audit, or a `RandomState` or None to draw it from.

    Attributes:
        estimator_: The fitted clone.
        classes_: The classes of `y`, sorted.
        labels_: The labels after repair, one for each row of X.
        kept_: Whether each row was trained on.
        label_scores_: For each row, the probability that its given label is wrong.
    """

    def __init__(self, estimator: Any = None, *, random_state: Any = 0) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """`fit_params` go to the estimator; one with an entry per row loses the rows left out."""
        if y is None:
            raise ValueError("RobustClassifier requires y to be passed, but the target y is None.")
        X, y = self._checked(X, reset=True), column_or_1d(y, warn=True)
        if pd.isna(y).any() or (y.dtype.kind == "f" and np.isinf(y).any()):
            raise ValueError("y holds NaN, infinity or a missing label. Leave those rows out.")
        check_consistent_length(X, y)
        check_classification_targets(y)
        self.classes_, given = np.unique(y, return_inverse=True)
        codes, self.kept_ = self._repair(X, given)
        self.labels_, rows = self.classes_[codes], np.flatnonzero(self.kept_)
        options = {
            name: np.asarray(value)[rows] if np.shape(value)[:1] == y.shape else value
            for name, value in fit_params.items()
        }
        self.estimator_ = clone(self._estimator()).fit(take(X, rows), self.labels_[rows], **options)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return self._ask("predict", X)

    @_inner_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[Any]:
        return self._ask("predict_proba", X)

    @_inner_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> NDArray[Any]:
        return self._ask("decision_function", X)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self._estimator())
        tags.input_tags, tags.classifier_tags = inner.input_tags, inner.classifier_tags
        tags.classifier_tags.multi_label = False
        return tags

    def _estimator(self) -> Any:
        return LogisticRegression(max_iter=1000) if self.estimator is None else self.estimator

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _ask(self, method: str, X: Any) -> NDArray[Any]:
        check_is_fitted(self, "estimator_")
        answer: NDArray[Any] = getattr(self.estimator_, method)(self._checked(X, reset=False))
        return answer

    def _checked(self, X: Any, reset: bool) -> Any:
        """X in a form whose rows can be taken. What it may hold is for the estimator to say."""
        if hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if isinstance(X, list | tuple | pd.Series | np.ndarray) and len(X):
            first = next(iter(X))
            if isinstance(first, str):
                return X if isinstance(X, pd.Series) else np.asarray(X, object)
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=None, ensure_all_finite=False
        )

    def _repair(self, X: Any, given: Ints) -> tuple[Ints, Mask]:
        self.label_scores_: Floats = np.zeros(len(given))
        with quietly():
            data = Dataset(_content(X), given)
            arrays = data._encoding.arrays
            findings = None
            if can_judge(arrays):
                findings = audit(data, seed=self._seed())._results.findings
        if findings is None:
            log.warning("The labels were not audited: they are too few, or X has no content.")
            return given, np.ones(len(given), bool)
        self.label_scores_ = findings.score
        sure = findings.flagged & (findings.confidence >= SURE)
        codes = np.where(sure, np.array(arrays.classes, int)[findings.suggested], given)
        kept = sure | ~findings.flagged | (findings.score <= 0.5)
        # A class must not vanish, or the estimator would lack a column of `classes_`.
        sizes = np.bincount(given)
        while True:
            left = np.bincount(codes[kept], minlength=len(sizes))
            if not (short := left < np.minimum(sizes, FEWEST_KEPT)).any():
                return codes, kept
            own = np.flatnonzero((given == short.argmax()) & ~(kept & (codes == given)))
            back = own[findings.score[own].argmin()]
            codes[back], kept[back] = given[back], True


def _content(X: Any) -> Any:
    """X for the audit, with columns renamed so that none is taken for the id or the label."""
    if sp.issparse(X) or len(X.shape) == 1:
        return X
    frame = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)
    if frame.shape[1] > MOST_COLUMNS and all(map(pd.api.types.is_numeric_dtype, frame.dtypes)):
        return frame.to_numpy(np.float32, na_value=np.nan)
    return frame.set_axis([f"x{place}" for place in range(frame.shape[1])], axis="columns")
