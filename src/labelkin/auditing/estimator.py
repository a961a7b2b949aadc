"""A scikit-learn classifier that audits its labels before it learns from them."""

import re
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_classifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier
from sklearn.utils import check_random_state, column_or_1d, get_tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from labelkin.arrays import Floats, Ints, Mask
from labelkin.data.copies import find_copies
from labelkin.data.encoded import NONE
from labelkin.detect import DETECTORS
from labelkin.detect.detection import FEWEST_LABELS, Settings
from labelkin.detect.jury import can_judge
from labelkin.errors import log, quietly
from labelkin.tasks.dataset import Dataset
from labelkin.witnesses.classifier import take

MOST_COLUMNS = 100  # of an array that is read as a table, by trees too; embeddings have more
FEWEST_KEPT = 5  # of a class, so that an estimator can still split it for validation
SEMI_SUPERVISED = (SelfTrainingClassifier, LabelPropagation, LabelSpreading)
# The fit parameters of scikit-learn, LightGBM, XGBoost and CatBoost that have an entry for each row
# of X, and the names of those that describe a validation set.
PER_ROW = ("sample_weight", "groups", "init_score", "base_margin", "baseline")
VALIDATION = re.compile(r"(^|_)(eval|val|valid|validation)(_|$)")


def _inner_has(method: str) -> Any:
    return available_if(
        lambda self: hasattr(getattr(self, "estimator_", self._estimator()), method)
    )


class RobustClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Audit the labels in `fit`, and train `estimator` on the repaired ones.

    A label is replaced where the audit finds another class clearly likelier, by the same rule as
    `Audit.cleaned(apply_suggestions=True)`. Any other flagged row is left out if its label is more
    likely wrong than right. With fewer than 10 labelled items (exact copies count once), one class
    or no usable content, the labels are taken as they are.

    Args:
        estimator: Any classifier or pipeline; by default logistic regression. It gets X in the form
            in which it is given: an array, a sparse matrix, a frame, texts, dicts or a precomputed
            kernel. If it is semi-supervised, -1 in `y` marks a row without a label.
        random_state: The seed of the audit, or a `RandomState` or None to draw it from.

    Attributes:
        estimator_: The fitted clone.
        classes_: The classes of `y`, sorted.
        labels_: The labels after repair, one for each row of X.
        kept_: Whether each row was trained on.
        label_scores_: For each row, the probability that its given label is wrong.

    Examples:
        Six labels are wrong. The examples of the methods go on from here.

        >>> from labelkin import RobustClassifier
        >>> from sklearn.datasets import make_blobs
        >>> from sklearn.neighbors import KNeighborsClassifier
        >>> X, truth = make_blobs(150, n_features=5, random_state=0)
        >>> y = truth.copy()
        >>> y[:6] = (y[:6] + 1) % 3
        >>> KNeighborsClassifier(1).fit(X, y).score(X, truth)
        0.96
        >>> model = RobustClassifier(KNeighborsClassifier(1)).fit(X, y)
        >>> model.score(X, truth)
        1.0
        >>> sorted(model.label_scores_.argsort()[-6:].tolist())
        [0, 1, 2, 3, 4, 5]
    """

    # Where metadata is routed, it is the estimator that asks for the weights.
    __metadata_request__fit: ClassVar = {"sample_weight": UNUSED}

    def __init__(self, estimator: Any = None, *, random_state: Any = 0) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Audit `y`, and fit a clone of the estimator.

        Args:
            X: The items, in any form that the estimator takes.
            y: One class for each row.
            sample_weight: For the estimator. The audit ignores the labels of rows of weight 0, and
                counts all others alike.
            **fit_params: For the estimator. `sample_weight`, `groups`, `init_score`, `base_margin`
                and `baseline` lose the rows that are left out. All others, such as `eval_set` and
                `X_val`, are passed untouched. If one of those has an entry for each row of X, and
                is not named as a validation set, no row is left out.

        Examples:
            >>> linear = RobustClassifier().fit(X, y)
            >>> (linear.labels_ == truth).all().item()
            True
        """
        estimator = clone(self._estimator())
        if not is_classifier(estimator):
            raise ValueError(f"estimator must be a classifier, and {estimator!r} is not one.")
        X = self._checked(X, reset=True)
        y, given = self._encoded(y)
        check_consistent_length(X, y)
        if sample_weight is not None:
            fit_params["sample_weight"] = sample_weight
        if get_config()["enable_metadata_routing"]:
            fit_params = process_routing(self, "fit", **fit_params).estimator.fit
        per_row = _per_row(fit_params, len(y))

        audited = given
        if "sample_weight" in per_row:
            audited = np.where(per_row["sample_weight"] == 0, NONE, given)
        codes, self.kept_ = self._repair(X, audited)
        self.labels_ = np.where(codes == audited, y, self.classes_[codes])
        others = (value for name, value in fit_params.items() if _is_unknown(name))
        if any(_length(value) == len(y) for value in others):
            self.kept_[:] = True

        rows = np.flatnonzero(self.kept_)
        _renumber_splits(estimator, self.kept_)
        fit_params = fit_params | {name: value[rows] for name, value in per_row.items()}
        X = self._kept_columns(take(X, rows))
        self.estimator_ = estimator.fit(X, self.labels_[rows], **fit_params)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The fitted estimator's class for each row.

        Examples:
            >>> (model.predict(X[:6]) == truth[:6]).all().item()
            True
        """
        return self._ask("predict", X)

    @_inner_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[Any]:
        """The fitted estimator's probabilities, with a column for each of `classes_`.

        Examples:
            >>> model.predict_proba(X[:2]).shape
            (2, 3)
        """
        return self._ask("predict_proba", X)

    @_inner_has("predict_log_proba")  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> NDArray[Any]:
        """The logarithms of the fitted estimator's probabilities.

        Examples:
            >>> RobustClassifier().fit(X, y).predict_log_proba(X[:2]).shape
            (2, 3)
        """
        return self._ask("predict_log_proba", X)

    @_inner_has("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> NDArray[Any]:
        """The fitted estimator's decision function.

        Examples:
            >>> RobustClassifier().fit(X, y).decision_function(X[:2]).shape
            (2, 3)
        """
        return self._ask("decision_function", X)

    def get_metadata_routing(self) -> Any:
        """Route the metadata of `fit` to the estimator, as scikit-learn's meta-estimators do."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self._estimator(), method_mapping=mapping)

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self._estimator())
        tags.input_tags = inner.input_tags
        tags.classifier_tags = inner.classifier_tags or tags.classifier_tags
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
        X = self._kept_columns(self._checked(X, reset=False))
        answer: NDArray[Any] = getattr(self.estimator_, method)(X)
        return answer

    def _kept_columns(self, X: Any) -> Any:
        """A precomputed kernel has a column for each training row, and loses those left out."""
        if not get_tags(self).input_tags.pairwise:
            return X
        if X.shape[1] != len(self.kept_):
            raise ValueError(
                f"A precomputed kernel needs a column for each of the {len(self.kept_)} training "
                f"rows, so it is square in fit. X has {X.shape[1]} columns."
            )
        return (X if sp.issparse(X) else np.asarray(X))[:, self.kept_]

    def _checked(self, X: Any, reset: bool) -> Any:
        """X in a form whose rows can be taken. What it may hold is for the estimator to say."""
        if hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if _is_records(X):
            return X if isinstance(X, pd.Series) else np.fromiter(X, object)
        accepted = {"accept_sparse": "csr", "allow_nd": True, "ensure_all_finite": False}
        return validate_data(self, X, reset=reset, dtype=None, **accepted)

    def _encoded(self, y: Any) -> tuple[NDArray[Any], Ints]:
        """`y` as an array, and as places in `classes_`, which is set. NONE marks no label."""
        if y is None:
            raise ValueError("RobustClassifier requires y to be passed, but the target y is None.")
        parts = [self._estimator(), *self._estimator().get_params().values()]
        is_semi = any(isinstance(part, SEMI_SUPERVISED) for part in parts)
        y = column_or_1d(y, warn=True)
        if pd.isna(y).any() or (y.dtype.kind == "f" and np.isinf(y).any()):
            raise ValueError("y holds NaN, infinity or a missing label. Leave those rows out.")
        labelled = y != -1 if is_semi else np.ones(len(y), bool)
        check_classification_targets(y[labelled])
        given = np.full(len(y), NONE)
        self.classes_, given[labelled] = np.unique(y[labelled], return_inverse=True)
        return y, given

    def _repair(self, X: Any, given: Ints) -> tuple[Ints, Mask]:
        """The repaired labels, and the rows to train on. Sets `label_scores_`."""
        self.label_scores_: Floats = np.zeros(len(given))
        labelled, detection = given != NONE, None
        if len(np.unique(given[labelled])) > 1:
            with quietly():
                labels = np.where(labelled, given.astype(str), "")
                arrays = Dataset(_content(X), labels).encoding.arrays
                distinct = np.unique(find_copies(arrays).first[labelled])
                if can_judge(arrays) and len(distinct) >= FEWEST_LABELS:
                    detection = DETECTORS["jury"](arrays, Settings(seed=self._seed()))
        if detection is None:
            log.warning("The labels were not audited: they are too few, or X has no content.")
            return given, np.ones(len(given), bool)
        self.label_scores_ = score = np.where(labelled, detection.score, 0)
        repaired = np.array(arrays.classes, int)[detection.repaired(arrays.labels)]
        codes = np.where(labelled, repaired, NONE)
        kept = (codes != given) | ~detection.flagged | (score <= 0.5)
        # A class must not vanish, or the estimator would lack a column of `classes_`.
        needed = np.minimum(np.bincount(given[labelled]), FEWEST_KEPT)
        while (short := np.bincount(codes[kept & labelled], minlength=len(needed)) < needed).any():
            lost = np.flatnonzero((given == short.argmax()) & ~(kept & (codes == given)))
            back = lost[score[lost].argmin()]
            codes[back], kept[back] = given[back], True
        return codes, kept


def _per_row(fit_params: dict[str, Any], size: int) -> dict[str, NDArray[Any]]:
    """The parameters that have an entry for each row, also under a step's name: `svc__groups`."""
    found = {}
    for name, value in fit_params.items():
        if name.rpartition("__")[2] in PER_ROW and (value := np.asarray(value)).ndim:
            if len(value) != size:
                raise ValueError(f"{name} has {len(value)} entries, but X has {size} rows.")
            if name == "sample_weight" and value.ndim > 1:
                raise ValueError("sample_weight must hold one number for each row.")
            found[name] = value
    return found


def _is_unknown(name: str) -> bool:
    name = name.rpartition("__")[2]
    return name not in PER_ROW and not VALIDATION.search(name)


def _length(value: Any) -> int | None:
    if hasattr(value, "shape"):
        return next(iter(value.shape), None)
    return len(value) if isinstance(value, list | tuple) else None


def _renumber_splits(estimator: Any, kept: Mask) -> None:
    """Make each inner `cv` that names rows by position name the same rows among the `kept`."""
    place = kept.cumsum() - 1
    for name, cv in estimator.get_params().items():
        if name.rpartition("__")[2] != "cv":
            continue
        if isinstance(cv, PredefinedSplit):
            if len(cv.test_fold) != len(kept):
                raise ValueError(
                    f"The PredefinedSplit in {name} has {len(cv.test_fold)} rows, but X has "
                    f"{len(kept)}."
                )
            estimator.set_params(**{name: PredefinedSplit(cv.test_fold[kept])})
        elif isinstance(cv, list | tuple):
            splits = [tuple(place[rows][kept[rows]] for rows in split) for split in cv]
            estimator.set_params(**{name: splits})


def _is_records(X: Any) -> bool:
    """Whether X is a sequence of texts, of dicts, or of lists of words that differ in length."""
    if not isinstance(X, list | tuple | pd.Series | np.ndarray) or not _length(X):
        return False
    first = next(iter(X))
    if isinstance(first, list | tuple):
        return any(len(row) != len(first) for row in X)
    return isinstance(first, str | dict)


def _content(X: Any) -> Any:
    """X for the audit, with columns renamed so that none is taken for the id or the label."""
    if sp.issparse(X):
        return X
    if len(X.shape) == 1:
        rows = list(X)
        if not isinstance(rows[0], dict):
            return [
                " ".join(map(str, row)) if isinstance(row, list | tuple) else row for row in rows
            ]
        if len(set().union(*rows)) > MOST_COLUMNS:
            return DictVectorizer().fit_transform(rows)
        X = pd.DataFrame(rows)
    elif isinstance(X, np.ndarray):
        X = X.reshape(len(X), -1)
    frame = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)
    if frame.shape[1] > MOST_COLUMNS and all(map(pd.api.types.is_numeric_dtype, frame.dtypes)):
        return frame.to_numpy(np.float32, na_value=np.nan)
    return frame.set_axis([f"x{place}" for place in range(frame.shape[1])], axis="columns")
