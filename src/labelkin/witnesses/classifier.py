"""A classifier on content: the user's own, or logistic regression as in the paper."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Matrix, dense, shares, side_by_side, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.errors import InputError
from labelkin.witnesses.material import Material
from labelkin.witnesses.witness import (
    EVERY_ROW,
    Build,
    Items,
    Learner,
    Predictor,
    Scorer,
    Source,
    Targets,
    later,
    probability_scores,
)
from labelkin.wording import some

FOLDS = 5
MOST_DENSE_CELLS = 200_000_000
FLOOR = 1e-4  # a real model's small probabilities mean something, unlike those of a linear fit
YOUR_MODEL, YOUR_CLASSIFIER = Source("model", "your model"), Source("model", "your classifier")


def for_audit(material: Material) -> Iterator[Build]:
    """The user's probabilities, and the user's classifier out of fold."""
    data, holdout, classifier = material.data, material.holdout, material.classifier
    if data.probs is not None:
        given = partial(Probabilities, data.probs)
        yield later("probs", given, YOUR_MODEL, refits=False, low_variance=True)
    if classifier is not None and inputs(data) is not None:
        # The user's classifier need not be safe in threads, so it is fitted at once.
        features, labels = inputs_for(classifier, data), data.labels.standing
        folds, classes = holdout.folds(FOLDS), len(data.classes)
        chances = out_of_fold(classifier, features, labels, classes, holdout.seed, folds)
        yield later("classifier", partial(Probabilities, chances), YOUR_CLASSIFIER, refits=False)


def for_new_items(items: Items, classifier: Any, seed: int) -> Iterator[Learner]:
    if items.data.probs is not None:
        yield Learner("probs", _probs, YOUR_MODEL, low_variance=True, refits=False)
    if classifier is not None and inputs(items.data) is not None:
        own = partial(_classifier, classifier, seed)
        yield Learner("classifier", own, YOUR_CLASSIFIER, refits=False)


def default_classifier() -> Any:
    from sklearn.linear_model import LogisticRegression

    # Rows have unit length, so this is the usual C = 1 on a hundred standardised columns.
    return LogisticRegression(C=100, max_iter=200)


def inputs(data: Encoded) -> Matrix | None:
    """The encoded content; where there is none, the probabilities, or else the attributes."""
    blocks = [block.matrix for block in data.content]
    if not blocks and data.probs is not None:
        blocks = [data.probs]
    blocks = blocks or [attributes.weighted(len(data)) for attributes in data.attributes]
    return side_by_side(blocks) if blocks else None


def inputs_for(classifier: Any, data: Encoded) -> Any:
    """The content in the form that `classifier` asks for, as its steps show.

    A `ColumnTransformer` gets the columns in use, and any others that it names. A text vectoriser
    gets the text. A first step that takes categories or strings, such as `OneHotEncoder`, gets the
    columns in use. Anything else gets the encoded content.
    """
    own = data.originals
    if own is None or not hasattr(classifier, "get_params"):
        return inputs(data)
    parts = [classifier, *classifier.get_params().values()]
    if pickers := [part for part in parts if hasattr(part, "transformers")]:
        picked = (np.ravel(columns) for one in pickers for *_, columns in one.transformers)
        named = {name for names in picked for name in names if isinstance(name, str)}
        columns = {*own.used, *named.intersection(own.allowed)}
        return own.frame(list(columns)) if columns else own.features
    if any(hasattr(part, "build_analyzer") for part in parts):
        if not own.text:
            raise InputError(
                "The classifier reads text, and the data has none. Name a column with text=."
            )
        return own.texts()
    first = next((part.steps[0][1] for part in parts if hasattr(part, "steps")), None)
    if own.used and own.features is None and hasattr(first, "__sklearn_tags__"):
        from sklearn.utils import get_tags

        takes = get_tags(first).input_tags
        if takes.categorical or takes.string:
            return own.frame(own.used)
    return inputs(data)


def take(features: Any, rows: Ints) -> Any:
    """These rows of an array, a sparse matrix, a series or a frame, by position."""
    return features.iloc[rows] if isinstance(features, pd.Series | pd.DataFrame) else features[rows]


@contextmanager
def _naming_the_input(model: Any, features: Any) -> Iterator[None]:
    """Turn a failure of the user's classifier into a message that says what it was given."""
    try:
        yield
    except InputError:
        raise
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        if isinstance(features, pd.DataFrame):
            given = f"the columns {some(features.columns)}"
        else:
            given = "the text" if isinstance(features, pd.Series) else "the content as numbers"
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The classifier, a {type(model).__name__}, failed on {given}: "
            f"{type(error).__name__}: {cause}"
        ) from error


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
        with warnings.catch_warnings(), _naming_the_input(self.model, features):
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            self.model.fit(self._dense_if_needed(take(features, rows)), labels[rows], **options)

    def chances(self, features: Any) -> Floats:
        """Items by classes. Margins or bare predictions stand in for missing probabilities."""
        with _naming_the_input(self.model, features):
            known = self._predict(self._dense_if_needed(features))
        chances = np.full((features.shape[0], self.classes), 1e-6, np.float32)
        chances[:, self.model.classes_] += known
        return shares(chances)

    def _predict(self, features: Any) -> Any:
        if hasattr(self.model, "predict_proba"):
            return self.model.predict_proba(features)
        if hasattr(self.model, "decision_function"):
            margins = self.model.decision_function(features)
            return softmax(
                np.column_stack([-margins, margins]) if margins.ndim == 1 else 2 * margins
            )
        return self.model.predict(features)[:, None] == self.model.classes_

    def _dense_if_needed(self, features: Any) -> Any:
        from sklearn.utils import get_tags

        if not sp.issparse(features):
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
                take(features, held_out)
            )
    return chances


class Probabilities:
    """Out-of-sample probabilities as a witness. None is believed to be below `floor`."""

    def __init__(self, chances: Floats, floor: float = FLOOR) -> None:
        self.chances, self.floor = chances, floor

    def learn(self, targets: Targets) -> Scorer:
        prior, floor = targets.prior, self.floor
        return lambda query: probability_scores(self.chances[query.rows], query, prior, floor)


def _probs(train: Items, targets: Targets) -> Predictor:
    prior = targets.prior

    def score(items: Items) -> list[Floats]:
        assert items.data.probs is not None
        return probability_scores(items.data.probs[:, : len(prior)], EVERY_ROW, prior, FLOOR)

    return score


def _classifier(classifier: Any, seed: int, train: Items, targets: Targets) -> Predictor:
    read, prior = partial(inputs_for, classifier), targets.prior
    fitted = Fitted(classifier, read(train.data), targets.likeliest(), len(prior), seed)
    return lambda items: probability_scores(
        fitted.chances(read(items.data)), EVERY_ROW, prior, FLOOR
    )
