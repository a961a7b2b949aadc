"""A classifier on content: the user's own, or logistic regression as in the paper."""

import warnings
from typing import Any

import numpy as np

from labelkin.arrays import Floats, Ints, Matrix, dense, shares, side_by_side, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.errors import InputError
from labelkin.witnesses.witness import Scorer, Targets, classifier_forms

FOLDS = 5
MOST_DENSE_CELLS = 200_000_000


def default_classifier() -> Any:
    from sklearn.linear_model import LogisticRegression

    # Rows have unit length, so this is the usual C = 1 on a hundred standardised columns.
    return LogisticRegression(C=100, max_iter=200)


def inputs(data: Encoded) -> Matrix | None:
    """What a classifier sees: the content; failing that the probabilities, or the attributes."""
    blocks = [block.matrix for block in data.content]
    if not blocks and data.probs is not None:
        blocks = [data.probs]
    blocks = blocks or [attributes.weighted(len(data)) for attributes in data.attributes]
    return side_by_side(blocks) if blocks else None


class Fitted:
    """A clone of `classifier`, fitted on the items that have a label. Any classes may be absent."""

    def __init__(
        self,
        classifier: Any,
        features: Matrix,
        labels: Ints,
        classes: int,
        seed: int,
        weights: Floats | None = None,
    ) -> None:
        from sklearn.base import clone
        from sklearn.dummy import DummyClassifier
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.utils.validation import has_fit_parameter

        self.classes = classes
        rows = np.flatnonzero(labels != NONE)
        if classifier is None:
            classifier = default_classifier()
        elif not (hasattr(classifier, "fit") and hasattr(classifier, "get_params")):
            raise InputError(f"classifier must be a scikit-learn classifier, not {classifier!r}.")
        self.model = clone(classifier) if len(np.unique(labels[rows])) > 1 else DummyClassifier()
        unseeded = [
            name
            for name, value in self.model.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        self.model.set_params(**dict.fromkeys(unseeded, seed))
        options = {}
        if weights is not None and has_fit_parameter(self.model, "sample_weight"):
            options["sample_weight"] = weights[rows]
        elif weights is not None:
            rows = rows[weights[rows] >= min(0.5, weights[rows].max())]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            self.model.fit(self._digestible(features[rows]), labels[rows], **options)

    def chances(self, features: Any) -> Floats:
        """Items by classes. Margins or bare predictions stand in for missing probabilities."""
        features = self._digestible(features)
        if hasattr(self.model, "predict_proba"):
            known = self.model.predict_proba(features)
        elif hasattr(self.model, "decision_function"):
            margins = self.model.decision_function(features)
            known = softmax(
                np.column_stack([-margins, margins]) if margins.ndim == 1 else 2 * margins
            )
        else:
            known = self.model.predict(features)[:, None] == self.model.classes_
        chances = np.full((features.shape[0], self.classes), 1e-6, np.float32)
        chances[:, self.model.classes_] += known
        return shares(chances)

    def _digestible(self, features: Matrix) -> Matrix:
        from sklearn.utils import get_tags

        if isinstance(features, np.ndarray):
            return features
        if hasattr(self.model, "__sklearn_tags__") and get_tags(self.model).input_tags.sparse:
            features.indices = features.indices.astype(np.int32, copy=False)
            features.indptr = features.indptr.astype(np.int32, copy=False)
            return features
        if features.shape[0] * features.shape[1] > MOST_DENSE_CELLS:
            raise InputError(
                f"{type(self.model).__name__} needs dense input, and this content is too wide for "
                "that. Put a TruncatedSVD before it in a pipeline."
            )
        return dense(features)


def out_of_fold(
    classifier: Any,
    features: Matrix,
    labels: Ints,
    classes: int,
    seed: int,
    folds: Ints | None = None,
) -> Floats:
    """Every item's class probabilities, from a model that never saw its label."""
    if folds is None:
        folds = np.random.default_rng(seed).permutation(len(labels)) % FOLDS
    chances = np.full((len(labels), classes), 1 / classes, np.float32)
    for fold in range(FOLDS):
        held_out, seen = np.flatnonzero(folds == fold), np.where(folds == fold, NONE, labels)
        if len(held_out) and (seen != NONE).any():
            chances[held_out] = Fitted(classifier, features, seen, classes, seed).chances(
                features[held_out]
            )
    return chances


class Probabilities:
    """Out-of-sample probabilities as a witness."""

    def __init__(self, chances: Floats) -> None:
        self.chances = chances

    def learn(self, targets: Targets) -> Scorer:
        # A real model's small probabilities mean something, unlike those of a linear fit.
        return lambda query: classifier_forms(self.chances[query.rows], query, targets.prior, 1e-4)
