"""The labels that the paper's detectors learn from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from labelkin.arrays import Floats, Ints, dense, one_hot
from labelkin.data.encoded import NONE, Encoded
from labelkin.witnesses.classifier import Fitted, inputs, inputs_for, out_of_fold

OUT_OF_FOLD = (
    "There is no pool of trusted labels (--trusted) in two classes or more, so this method learnt "
    "from the given labels, out of fold."
)


@dataclass(frozen=True)
class Pool:
    """The trusted labels, as in the paper; without any, all the labels, used out of fold."""

    data: Encoded
    labels: Ints
    trusted: bool
    seed: int

    @classmethod
    def of(cls, data: Encoded, seed: int) -> "Pool":
        labels = data.labels
        trusted = len(np.unique(labels.verified[labels.trusted])) > 1
        return cls(data, labels.verified if trusted else labels.standing, trusted, seed)

    @property
    def notes(self) -> tuple[str, ...]:
        return () if self.trusted else (OUT_OF_FOLD,)

    def predictions(self, classifier: Any) -> Floats:
        """Items by classes, from the user's probabilities, a classifier, or else the labels."""
        data, classes = self.data, len(self.data.classes)
        if data.probs is not None and classifier is None:
            return np.maximum(data.probs, 1e-6)
        if inputs(data) is None:
            marks = 0.8 * dense(one_hot(data.labels.standing, classes))
            return np.asarray(marks + (1 - marks.sum(axis=1, keepdims=True)) / classes)
        return self._predict(classifier, inputs_for(classifier, data))

    def _predict(self, classifier: Any, features: Any) -> Floats:
        classes = len(self.data.classes)
        if self.trusted:
            return Fitted(classifier, features, self.labels, classes, self.seed).chances(features)
        return out_of_fold(classifier, features, self.labels, classes, self.seed)

    def __len__(self) -> int:
        return int((self.labels != NONE).sum())
