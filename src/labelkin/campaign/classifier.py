"""The classifier that a project has learnt, for new items without context."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Floats, Ints
from labelkin.campaign.state import State
from labelkin.data.features import read_features
from labelkin.errors import InputError, Notes
from labelkin.io.reading import TableLike, read_table
from labelkin.io.table import Table
from labelkin.models.embedding import embed
from labelkin.witnesses.content.classifier import Fitted


class Classifier:
    """Predicts from the same columns, and the same `features`, as the project's items have.

    Attributes:
        classes_: The class names, in the order of the columns of `predict_proba`.
        estimator: The fitted scikit-learn classifier. It takes encoded content, and its classes
            are positions in `classes_`.
    """

    def __init__(self, state: State, model: Fitted) -> None:
        features = state.items.sources.features
        self._content, self._setup, self._model = state.items.encoded[1], state.setup, model
        self._width = 0 if features is None else features.shape[1]
        self.classes_ = np.array(state.classes, object)
        self.estimator = model.model

    def predict_proba(self, items: TableLike | None = None, *, features: Any = None) -> Floats:
        """Items by classes. `items` may be left out if the content is `features` alone."""
        if items is None:
            rows = features.shape[0] if hasattr(features, "shape") else 0
            table = Table("The items table", pd.DataFrame(index=range(rows)))
        else:
            table = read_table(items, "items", self._content.columns.text, Notes())
        matrix = None if features is None else read_features(features, table)
        if (0 if matrix is None else matrix.shape[1]) != self._width:
            raise InputError(f"The project's items have {self._width} features; so must these.")
        embedded = embed(table, self._setup.roles, self._setup.revision)
        vectors = embedded.vectors if embedded else None
        return self._model.chances(self._content.transform(table, matrix, vectors))

    def predict(self, items: TableLike | None = None, *, features: Any = None) -> NDArray[Any]:
        best: Ints = self.predict_proba(items, features=features).argmax(axis=1)
        return self.classes_[best]
