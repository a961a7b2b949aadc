"""What a project gives back: its labels, its predictions, and a classifier for new items."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Floats, Ints
from labelkin.campaign import ingest
from labelkin.campaign.campaign import Campaign
from labelkin.campaign.state import State
from labelkin.data.embeddings import embed
from labelkin.data.encoded import NONE
from labelkin.data.features import read_features
from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.decoding import is_path
from labelkin.io.reading import TableLike, read_table
from labelkin.io.table import Table
from labelkin.tasks.dataset import Dataset


def export(state: State) -> pd.DataFrame:
    """A row per item, as `Project.export` describes it."""
    campaign, names = state.campaign, pd.array([*state.classes, ""], cells.TEXT)
    labels, detection = campaign.data.labels, campaign.detection
    trusted = labels.verified != NONE
    score = np.where(labels.unverified, np.nan if detection is None else detection.score, np.nan)
    cases = [labels.set_aside, trusted, labels.standing == NONE, state.doubted]
    columns = {
        "id": state.ids.array,
        "label": names[labels.standing],
        "status": np.select(cases, ["set aside", "trusted", "unlabelled", "doubted"], "accepted"),
        "score": np.where(trusted, 0, score).astype(float).round(6),
        **_predicted(campaign),
        "model_labelled": state.model_labelled,
    }
    table = pd.DataFrame(columns)
    return table.assign(**state.task.for_training(table["label"], state.items.sources.items.frame))


def predict(state: State, data: Dataset) -> pd.DataFrame:
    """A row per new item, as `Project.predict` describes it."""
    grown, ids = ingest.beside(state, data)
    if grown.campaign.detection is None:
        raise InputError(grown.why_unjudged)
    new = slice(len(state.ids), None)
    table = pd.DataFrame(_predicted(grown.campaign))[new].reset_index(drop=True)
    table.insert(0, "id", np.asarray(ids))
    items = grown.items.sources.items.frame.iloc[new]
    return table.assign(**state.task.for_training(table["predicted"], items))


def _predicted(campaign: Campaign) -> dict[str, Any]:
    """The columns `predicted` and `confidence`: each item's best class, and its chance.

    That is a reviewer's verdict where there is one, and otherwise the likeliest class. It is a
    prediction beside the label, which only an answer can change.
    """
    labels, detection = campaign.data.labels, campaign.detection
    best, chance = labels.standing, np.full(len(labels.given), np.nan)
    if detection is not None and detection.chances is not None:
        is_open = (labels.verified == NONE) & ~labels.set_aside
        best = np.where(is_open, detection.candidates[:, 0], labels.standing)
        chance = (detection.chances * (detection.candidates == best[:, None])).sum(axis=1)
    chance = np.where(labels.verified != NONE, 1, np.where(best == NONE, np.nan, chance))
    names = pd.array([*campaign.names, ""], cells.TEXT)
    return {"predicted": names[best], "confidence": chance.astype(float).round(6)}


class Classifier:
    """Predicts from content alone: the same columns and `features` as the project's items have.

    Attributes:
        classes_: The class names, in the order of the columns of `predict_proba`.
        estimator: The fitted scikit-learn classifier. It takes encoded content, and its classes
            are positions in `classes_`.

    Examples:
        >>> import pandas as pd
        >>> import labelkin
        >>> pets = pd.DataFrame({"text": ["it purrs", "it barks"] * 3, "label": ["cat", "dog"] * 3})
        >>> project = labelkin.Project.create("pets.labelkin", labelkin.Dataset(pets, text="text"))
        >>> project.classifier().predict(pd.DataFrame({"text": ["it barks at night"]})).tolist()
        ['dog']
    """

    def __init__(self, state: State) -> None:
        if not state.task.has_classifier:
            raise InputError(f"A project with {state.task.title} has no classifier. Use predict.")
        model = state.campaign.train(state.campaign.final_training_set())
        if model is None or not state.campaign.data.content:
            raise InputError("A classifier needs items with content, and some labels.")
        features = state.items.sources.features
        self._content, self._setup, self._model = state.items.encoded[1], state.setup, model
        self._width = 0 if features is None else features.shape[1]
        self.classes_ = np.array(state.classes, object)
        self.estimator = model.model

    def predict_proba(self, items: TableLike | None = None, *, features: Any = None) -> Floats:
        """Items by classes. `items` may be left out if the content is `features` alone.

        Examples:
            >>> import labelkin
            >>> data = labelkin.Dataset(np.array([[0.0], [1.0]] * 2), ["low", "high"] * 2)
            >>> model = labelkin.Project.create("levels.labelkin", data).classifier()
            >>> model.classes_.tolist(), model.predict_proba(features=np.array([[1.0]])).round()
            (['low', 'high'], array([[0., 1.]], dtype=float32))
        """
        if items is None:
            rows = features.shape[0] if hasattr(features, "shape") else 0
            table = Table("The items table", pd.DataFrame(index=range(rows)))
        else:
            table = read_table(items, "items", self._content.columns.text, Notes())
        matrix = None if features is None else read_features(features, table)
        if (0 if matrix is None else matrix.shape[1]) != self._width:
            raise InputError(f"The project's items have {self._width} features; so must these.")
        folder = Path(items).parent if is_path(items) else Path()
        embedded = embed(table, self._setup.roles, self._setup.revision, folder=folder)
        vectors = embedded.vectors if embedded else None
        return self._model.chances(self._content.transform(table, matrix, vectors))

    def predict(self, items: TableLike | None = None, *, features: Any = None) -> NDArray[Any]:
        """The name of each item's likeliest class.

        Examples:
            >>> import labelkin
            >>> data = labelkin.Dataset(np.array([[0.0], [1.0]] * 2), ["low", "high"] * 2)
            >>> model = labelkin.Project.create("levels.labelkin", data).classifier()
            >>> model.predict(features=np.array([[0.2], [0.8]])).tolist()
            ['low', 'high']
        """
        best: Ints = self.predict_proba(items, features=features).argmax(axis=1)
        return self.classes_[best]
