"""A campaign at one moment, and the models that follow from it. Each is fitted on first use."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, Matrix, shares
from labelkin.campaign.answers import Answers, best_supported, disputed, rescored
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.structured.label_sets import LabelSets
from labelkin.detect import jury
from labelkin.detect.detection import Detection, Settings
from labelkin.tasks.label_sets import edits
from labelkin.tasks.label_sets.edits import Edits
from labelkin.witnesses.content.classifier import Fitted, inputs


@dataclass(frozen=True)
class TrainingSet:
    """What the classifier learns: a label and a weight for each item. NONE leaves an item out."""

    labels: Ints
    weights: Floats

    @classmethod
    def of(cls, labels: Ints, weights: Floats) -> "TrainingSet":
        """Leave out the items without weight."""
        return cls(np.where(weights > 0, labels, NONE), weights)


@dataclass(frozen=True)
class Screening:
    """The weight that a policy gives each item's label. `detection` flags those that it doubts."""

    weights: Floats
    detection: Detection | None = None


@dataclass(frozen=True)
class Policy:
    """How a campaign treats answers that may be wrong.

    Attributes:
        screen: Weighs the labels of the given items, which have just been answered.
        training_set: Says what the classifier learns from all the answers so far.
    """

    screen: Callable[["Campaign", Ints], Screening]
    training_set: Callable[["Campaign"], TrainingSet]


@dataclass(frozen=True)
class Campaign:
    """The items and the answers so far.

    Attributes:
        evidence: The items' content and context, and the classes. Its labels are ignored.
        answers: Where all the labels come from.
        annotators: The names of the annotators, by their codes in `answers`.
        label_sets: With several labels an item, what the classes of `evidence` are sets of.
        fixed: For each item, a label that the jury must not exchange for another answer, or NONE.
        cached_fit: Gives the jury's fit if it was made earlier on the very same answers.
    """

    evidence: Encoded
    answers: Answers
    policy: Policy
    settings: Settings = field(default_factory=Settings)
    annotators: list[str] = field(default_factory=lambda: [""])
    label_sets: LabelSets | None = None
    fixed: Ints | None = None
    cached_fit: Callable[["Campaign"], Detection | None] = lambda _: None

    @cached_property
    def by_majority(self) -> Encoded:
        """The items, each labelled by its commonest answer. The jury is fitted on these."""
        return self.answers.apply(self.evidence, self.annotators, self.fixed)

    @cached_property
    def data(self) -> Encoded:
        """The items, each labelled by the answer that the jury finds best supported."""
        data = self.by_majority
        open_ = disputed(data) & (True if self.fixed is None else self.fixed == NONE)
        if not open_.any() or self.label_sets is not None or self._fit is None:
            return data
        given = best_supported(data, self._fit, open_)
        return replace(data, labels=replace(data.labels, given=given))

    @cached_property
    def detection(self) -> Detection | None:
        """The jury's view of every item of `data`; None while it has too little to go on."""
        if self._fit is None:
            return None
        return rescored(self._fit, self.by_majority.labels.given, self.data.labels.given)

    @property
    def verdict(self) -> Detection | None:
        return self.detection

    @cached_property
    def _fit(self) -> Detection | None:
        if self.label_sets is not None:
            return None if self.edits is None else self.edits.detection
        if not jury.can_judge(self.by_majority):
            return None
        return self.cached_fit(self) or jury.detect(self.by_majority, self.settings)

    @property
    def fit_so_far(self) -> Detection | None:
        """The jury's fit, if something has already called for it."""
        return vars(self).get("_fit")

    @cached_property
    def edits(self) -> Edits | None:
        if self.label_sets is None or not jury.has_labels(self.by_majority):
            return None
        return edits.detect(replace(self.label_sets, sets=self.by_majority), self.settings)

    @property
    def names(self) -> list[str]:
        """The names of the labels by their codes, with any that only the jury suggests."""
        return (self.edits.data.sets if self.edits else self.evidence).classes

    @cached_property
    def answered(self) -> Mask:
        return np.bincount(self.answers.item, minlength=len(self.evidence)) > 0

    @cached_property
    def features(self) -> Matrix | None:
        return inputs(self.evidence)

    @cached_property
    def training_set(self) -> TrainingSet:
        return self.policy.training_set(self)

    @cached_property
    def chances(self) -> Floats:
        """The classifier's probabilities, items by classes."""
        return self.predict(self.training_set)

    def train(self, examples: TrainingSet) -> Fitted | None:
        """Fit the classifier. None if there is no content, or nothing to learn."""
        if self.features is None or (examples.labels == NONE).all():
            return None
        own, seed, classes = self.settings.classifier, self.settings.seed, self.evidence.classes
        return Fitted(own, self.features, examples.labels, len(classes), seed, examples.weights)

    def predict(self, examples: TrainingSet) -> Floats:
        """Every item's probabilities after training on `examples`.

        Where no classifier can be trained, an example is taken to be very likely of its own class,
        and any other item of any class.
        """
        if (model := self.train(examples)) is not None:
            return model.chances(self.features)
        chances = np.ones((len(self.evidence), max(len(self.evidence.classes), 2)), np.float32)
        known = np.flatnonzero(examples.labels != NONE)
        chances[known, examples.labels[known]] += 4 * chances.shape[1]
        return shares(chances)

    def as_screened(self, unscreened: float = 1) -> TrainingSet:
        """The labels, at the weights that screening gave them when each item was last answered."""
        labels, answers = self.data.labels, self.answers
        weights = np.append(answers.weight, 0)[answers.latest(~answers.trusted, len(self.data))]
        weights = np.where(labels.verified != NONE, 1, np.nan_to_num(weights, nan=unscreened))
        return TrainingSet.of(labels.standing, weights)

    def with_answers(self, more: Answers) -> "Campaign":
        return replace(self, answers=self.answers + more)

    def screened(self) -> tuple["Campaign", Screening]:
        """Let the policy weigh the answers that have no weight yet."""
        answers, waiting = self.answers, np.isnan(self.answers.weight)
        fresh = np.unique(answers.item[waiting])
        fresh = fresh[self.data.labels.unverified[fresh]]
        screening = Screening(np.ones(len(self.data)))
        if len(fresh) and len(self.evidence.classes) > 1:
            screening = self.policy.screen(self, fresh)
        weights = np.where(answers.trusted, 1, screening.weights[answers.item])
        weights = np.where(waiting, weights, answers.weight)
        after = replace(self, answers=replace(answers, weight=weights))
        # Only the classifier depends on the weights, so whatever else was computed carries over.
        stale = ("answers", "training_set", "chances")
        vars(after).update({name: one for name, one in vars(self).items() if name not in stale})
        return after, screening
