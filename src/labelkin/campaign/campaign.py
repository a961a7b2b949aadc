"""A campaign at one moment, and the models that follow from it. Each is fitted on first use."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, Matrix, shares
from labelkin.campaign.answers import Answers
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.structured.label_sets import LabelSets
from labelkin.detect import jury
from labelkin.detect.detection import Detection, Settings
from labelkin.tasks.label_sets import edits
from labelkin.tasks.label_sets.edits import Edits
from labelkin.witnesses.content.classifier import Fitted, inputs


@dataclass(frozen=True)
class Lesson:
    """What the classifier learns: a label and a weight for each item; NONE to leave one out."""

    labels: Ints
    weights: Floats

    @classmethod
    def of(cls, labels: Ints, weights: Floats) -> "Lesson":
        return cls(np.where(weights > 0, labels, NONE), weights)


@dataclass(frozen=True)
class Screening:
    """A policy's ruling on each item's standing answer. `detection` flags the doubted ones."""

    weights: Floats
    detection: Detection | None = None


@dataclass(frozen=True)
class Policy:
    """`screen` rules on the items with a fresh answer; `teach` says what to learn from them all."""

    screen: Callable[["Campaign", Ints], Screening]
    teach: Callable[["Campaign"], Lesson]


@dataclass(frozen=True)
class Campaign:
    """`evidence` holds the items and the classes; all its labels come from `answers`.

    With several labels an item, those classes are the `label_sets` that the answers name. The
    jury's verdict may name others too, which `names` adds. `recall` gives a verdict that was
    reached earlier on the very same answers, if there is one.
    """

    evidence: Encoded
    answers: Answers
    policy: Policy
    settings: Settings = field(default_factory=Settings)
    annotators: list[str] = field(default_factory=lambda: [""])
    label_sets: LabelSets | None = None
    recall: Callable[["Campaign"], Detection | None] = lambda _: None

    @cached_property
    def data(self) -> Encoded:
        return self.answers.apply(self.evidence, self.annotators)

    @cached_property
    def verdict(self) -> Detection | None:
        """The jury's view of every item; None while it has too little to go on."""
        if self.label_sets is not None:
            return None if self.edits is None else self.edits.detection
        if not jury.can_judge(self.data):
            return None
        return self.recall(self) or jury.detect(self.data, self.settings)

    @property
    def fitted(self) -> Detection | None:
        """The verdict, if something has already called for it."""
        return vars(self).get("verdict")

    @cached_property
    def edits(self) -> Edits | None:
        if self.label_sets is None or not jury.has_labels(self.data):
            return None
        return edits.detect(replace(self.label_sets, sets=self.data), self.settings)

    @property
    def names(self) -> list[str]:
        return (self.edits.data.sets if self.edits else self.evidence).classes

    @cached_property
    def features(self) -> Matrix | None:
        return inputs(self.evidence)

    @cached_property
    def lesson(self) -> Lesson:
        return self.policy.teach(self)

    @cached_property
    def chances(self) -> Floats:
        """Items by classes, by the classifier that has learnt the lesson."""
        return self.predict(self.lesson)

    def fit(self, lesson: Lesson) -> Fitted | None:
        """None if there is no content, or nothing to learn."""
        if self.features is None or (lesson.labels == NONE).all():
            return None
        settings, classes = self.settings, len(self.evidence.classes)
        return Fitted(
            settings.classifier,
            self.features,
            lesson.labels,
            classes,
            settings.seed,
            lesson.weights,
        )

    def predict(self, lesson: Lesson) -> Floats:
        """Without a classifier, the lesson's own labels stand in for predictions."""
        if (model := self.fit(lesson)) is not None:
            return model.chances(self.features)
        chances = np.ones((len(self.evidence), max(len(self.evidence.classes), 2)), np.float32)
        known = np.flatnonzero(lesson.labels != NONE)
        chances[known, lesson.labels[known]] += 4 * chances.shape[1]
        return shares(chances)

    def kept(self, unscreened: float) -> Lesson:
        """The standing labels, at the weights that they got when they came."""
        labels, answers = self.data.labels, self.answers
        weights = np.append(answers.weight, 0)[answers.latest(~answers.trusted, len(self.data))]
        weights = np.where(labels.verified != NONE, 1, np.nan_to_num(weights, nan=unscreened))
        return Lesson.of(labels.standing, weights)

    @cached_property
    def answered(self) -> Mask:
        return np.bincount(self.answers.item, minlength=len(self.evidence)) > 0

    def with_answers(self, more: Answers) -> "Campaign":
        return replace(self, answers=self.answers + more)

    def screened(self) -> tuple["Campaign", Screening]:
        """Let the policy rule on the answers that have no weight yet."""
        answers, waiting = self.answers, np.isnan(self.answers.weight)
        fresh = np.unique(answers.item[waiting])
        fresh = fresh[self.data.labels.unverified[fresh]]
        screening = Screening(np.ones(len(self.data)))
        if len(fresh) and len(self.evidence.classes) > 1:
            screening = self.policy.screen(self, fresh)
        ruling = np.where(answers.trusted, 1, screening.weights[answers.item])
        after = replace(
            self, answers=replace(answers, weight=np.where(waiting, ruling, answers.weight))
        )
        # Weights change neither the labels nor the jury's view, so those need no second fit.
        vars(after).update(
            {k: v for k, v in vars(self).items() if k in ("data", "verdict", "edits", "features")}
        )
        return after, screening
