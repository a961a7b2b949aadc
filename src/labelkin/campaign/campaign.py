"""A campaign at one moment, as arrays: the answers, and the labels and models that they give.

Each model is fitted on first use. Projects and simulations both run on this.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, Matrix, shares
from labelkin.data.encoded import NONE, Encoded, Labels, Votes
from labelkin.detect.detection import Detection, Settings
from labelkin.tasks.single_label import SingleLabel
from labelkin.tasks.task import Judgement, Task
from labelkin.witnesses.classifier import Fitted, inputs


@dataclass(frozen=True)
class Answers:
    """Parallel arrays with an entry per answer, oldest first.

    Attributes:
        item: The position of the item that was answered.
        label: The code of the class. NONE says that no class fits.
        annotator: The code of whoever answered.
        trusted: Whether the answer is known to be right.
        random: Whether it is a trusted answer to a spot check.
        weight: How much the policy lets the answer count; NaN until it has been screened.
    """

    item: Ints
    label: Ints
    annotator: Ints
    trusted: Mask
    random: Mask
    weight: Floats

    @classmethod
    def of(cls, item: Ints, label: Ints, trusted: bool = False) -> "Answers":
        """New, unscreened answers from one annotator."""
        no = np.zeros(len(item), bool)
        return cls(item, label, no.astype(int), no | trusted, no, np.full(len(item), np.nan))

    def __add__(self, later: "Answers") -> "Answers":
        return Answers(*map(np.append, vars(self).values(), vars(later).values()))

    def latest(self, among: Mask, items: int) -> Ints:
        """For each item, the position of its last answer `among` these, or NONE."""
        places = np.full(items, NONE)
        np.maximum.at(places, self.item[among], np.flatnonzero(among))
        return places

    def apply(self, data: Encoded, annotators: list[str], fixed: Ints | None = None) -> Encoded:
        """Give `data` the labels and votes that these answers make.

        Untrusted answers are votes. An item's label is its commonest vote, and of tied ones the
        earliest, unless `fixed` names another vote. Its last trusted answer acts as a review.
        """
        cast = np.flatnonzero(self._votes(len(data)))
        cast = cast[np.argsort(self.item[cast], kind="stable")]
        present, who = np.unique(self.annotator[cast], return_inverse=True)
        sole = bool((np.diff(self.item[cast]) > 0).all())
        names = [annotators[code] for code in present]
        votes = Votes(names, self.item[cast], who, self.label[cast], sole)

        voted = _commonest(votes, len(data))
        if fixed is not None:
            upheld = votes.item[votes.label == fixed[votes.item]]
            voted[upheld] = fixed[upheld]
        ruling = self.latest(self.trusted, len(data))
        ruled, verified = ruling != NONE, np.append(self.label, NONE)[ruling]
        answered = np.bincount(self.item, minlength=len(data)) > 0
        set_aside = answered & (np.where(ruled, verified, voted) == NONE)
        given = np.where(voted != NONE, voted, verified)
        checked = (self.latest(self.random, len(data)) != NONE) & (given != NONE)
        labels = Labels(given, verified, ruled & (voted != NONE), checked, set_aside)
        return replace(data, labels=labels, votes=votes if len(cast) else None)

    def _votes(self, items: int) -> Mask:
        """The untrusted answers that name a class, unless all their givers have withdrawn them.

        An annotator withdraws a class by answering later that no class fits the item.
        """
        named, withdrawals = (
            ~self.trusted & same for same in (self.label != NONE, self.label == NONE)
        )
        pair = self.item * (self.annotator.max(initial=0) + 1) + self.annotator
        _, pair = np.unique(pair, return_inverse=True)
        last_withdrawal = np.full(len(pair), NONE)
        np.maximum.at(last_withdrawal, pair[withdrawals], np.flatnonzero(withdrawals))
        upheld = named & (np.arange(len(pair)) > last_withdrawal[pair])
        return np.asarray(named & (np.bincount(self.item[upheld], minlength=items) > 0)[self.item])


def _commonest(votes: Votes, items: int) -> Ints:
    """Each item's commonest vote, and of tied ones the earliest. NONE where it has none."""
    pair = votes.item * (votes.label.max(initial=0) + 1) + votes.label
    _, first, sizes = np.unique(pair, return_index=True, return_counts=True)
    best_last = first[np.lexsort((-first, sizes))]
    labels = np.full(items, NONE)
    labels[votes.item[best_last]] = votes.label[best_last]
    return labels


def disputed(data: Encoded) -> Mask:
    """The items that have a vote for another class than their label."""
    votes, found = data.votes, np.zeros(len(data), bool)
    if votes is not None:
        found[votes.item[votes.label != data.labels.given[votes.item]]] = True
    return found


def best_supported(data: Encoded, detection: Detection, among: Mask) -> Ints:
    """The labels, with each of those `among` replaced by the likeliest class that it was voted.

    A class that nobody voted for is never chosen, so a label is always somebody's answer. A
    reviewed item is judged without its verdict, since its label is what that verdict judged.
    """
    votes, given = data.votes, data.labels.given.copy()
    chances = detection.chances if detection.held_out is None else detection.held_out
    assert votes is not None
    assert chances is not None
    item, label = votes.item[among[votes.item]], votes.label[among[votes.item]]
    support = (chances[item] * (detection.candidates[item] == label[:, None])).sum(axis=1)
    best_last = np.lexsort((label == given[item], support))
    given[item[best_last]] = label[best_last]
    return given


def rescored(detection: Detection, before: Ints, after: Ints) -> Detection:
    """The same posterior as a judgement of the labels `after`, where they differ from `before`."""
    changed = np.flatnonzero(before != after)
    if not len(changed) or detection.chances is None:
        return detection
    own = detection.candidates[changed] == after[changed, None]
    score, flagged = detection.score.copy(), detection.flagged.copy()
    score[changed] = 1 - (detection.chances[changed] * own).sum(axis=1)
    flagged[changed] &= ~own[:, 0]
    return replace(detection, score=score, flagged=flagged)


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
        distils: Whether the classifier that the campaign ends with also learns the jury's classes
            for the unanswered items. The jury sees context, so it knows more than the answers.
    """

    screen: Callable[["Campaign", Ints], Screening]
    training_set: Callable[["Campaign"], TrainingSet]
    distils: bool = False


@dataclass(frozen=True)
class Campaign:
    """The items and the answers so far.

    Attributes:
        evidence: The items' content and context, and the classes. Its labels are ignored.
        answers: Where all the labels come from.
        annotators: The names of the annotators, by their codes in `answers`.
        task: What kind of label an answer is.
        fixed: For each item, a label that the jury must not exchange for another answer, or NONE.
        cached_fit: Gives the jury's fit if it was made earlier on the very same answers.
    """

    evidence: Encoded
    answers: Answers
    policy: Policy
    settings: Settings = field(default_factory=Settings)
    annotators: list[str] = field(default_factory=lambda: [""])
    task: Task = field(default_factory=SingleLabel)
    fixed: Ints | None = None
    cached_fit: Callable[["Campaign"], Judgement | None] = lambda _: None

    @cached_property
    def by_majority(self) -> Encoded:
        """The items, each labelled by its commonest answer. The jury is fitted on these."""
        return self.answers.apply(self.evidence, self.annotators, self.fixed)

    @cached_property
    def data(self) -> Encoded:
        """The items, each labelled by the answer that the jury finds best supported."""
        data = self.by_majority
        open_ = disputed(data) & (True if self.fixed is None else self.fixed == NONE)
        if not open_.any() or self._fit is None:
            return data
        given = best_supported(data, self._fit.detection, open_)
        return replace(data, labels=replace(data.labels, given=given))

    @cached_property
    def judgement(self) -> Judgement | None:
        """The jury's view of every item of `data`; None while it has too little to go on."""
        if (fit := self._fit) is None:
            return None
        before, after = self.by_majority.labels.given, self.data.labels.given
        return replace(fit, detection=rescored(fit.detection, before, after))

    @property
    def detection(self) -> Detection | None:
        return None if self.judgement is None else self.judgement.detection

    @cached_property
    def _fit(self) -> Judgement | None:
        if not self.task.can_judge(self.by_majority):
            return None
        return self.cached_fit(self) or self.task.judge(self.by_majority, self.settings)

    @property
    def fit_so_far(self) -> Judgement | None:
        """The jury's fit, if something has already called for it."""
        return vars(self).get("_fit")

    @property
    def names(self) -> list[str]:
        """The names of the labels by their codes, with any that only the jury suggests."""
        return self.evidence.classes if self.judgement is None else self.judgement.names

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

    def final_training_set(self, eligible: Mask | bool = True) -> TrainingSet:
        """What the classifier for new items learns, of the answered and the `eligible` items.

        The strategies use `training_set` instead: a classifier that had learnt the unanswered
        items could not tell which of them it is unsure of.
        """
        examples, detection = self.training_set, self.policy.distils and self.detection
        if not detection or detection.chances is None or detection.weak:
            return examples
        rest = eligible & ~self.answered
        labels = np.where(rest, detection.candidates[:, 0], examples.labels)
        return TrainingSet(labels, np.where(rest, detection.chances[:, 0], examples.weights))

    def train(self, examples: TrainingSet) -> Fitted | None:
        """Fit the classifier. None if the task has none, or there is no content or example."""
        if not self.task.has_classifier or self.features is None or (examples.labels == NONE).all():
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
