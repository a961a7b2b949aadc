"""What a witness is: a score per class for each item, made without that item's label.

A witness comes in two forms. In an audit, a `Witness` scores the very items that it learnt from,
each without its own label. For a delivery, or the parts of a set too large for the memory, a
`Learner` is fitted once and gives a `Predictor`, which scores items that it has never seen.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from threading import Lock
from types import ModuleType
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, Matrix, Sparse, chunks, dense, entries, one_hot
from labelkin.data.encoded import NONE, Attributes, Encoded

Rows = Ints | slice
NARROW = 24  # classes up to which every one is kept for every item
GATHER_COST = 16  # classes that BLAS scores in the time that it takes to fetch one's coefficients
_IMPORTING = Lock()


@dataclass(frozen=True)
class Source:
    """A kind of evidence as the user knows it: a block of content, a type of link, and so on."""

    kind: Literal["content", "model", "relation", "attributes"]
    name: str

    @classmethod
    def of(cls, attributes: Attributes) -> "Source":
        return cls("attributes", f"the {attributes.name}")


@dataclass(frozen=True)
class Targets:
    """What witnesses learn from: the given labels or, once `refined`, a posterior.

    `chances` is items by classes, and sparse among many classes. If a row sums to less than 1, the
    rest is unknown and is spread as `prior` is.
    """

    chances: Matrix
    prior: Floats
    refined: bool = False

    @classmethod
    def of_labels(cls, labels: Ints, prior: Floats) -> "Targets":
        marks = one_hot(labels, len(prior))
        return cls(dense(marks) if len(prior) <= NARROW else marks, prior)

    @cached_property
    def known(self) -> Floats:
        """Each row's sum."""
        return np.asarray(self.chances @ np.ones(len(self.prior), np.float32))

    def lift(self, query: "Query") -> Floats:
        """How far the chances exceed the prior."""
        known = self.known[query.rows, None]
        return query.pick(self.chances[query.rows]) - known * query.pick(self.prior)

    def likeliest(self) -> Ints:
        return np.asarray(self.chances.argmax(axis=1))

    def summed(self, weights: Sparse) -> "Targets":
        """A row for each row of `weights`, which are over the items."""
        return replace(self, chances=weights @ self.chances)


@dataclass(frozen=True)
class Holdout:
    """Which items witnesses learn from, and which they leave out together.

    An item is judged without every item of its `group`: its copies, which would vouch for it.
    """

    fitted: Mask
    group: Ints
    seed: int

    @cached_property
    def size(self) -> Floats:
        """For each item, how many fitted items are left out when it is judged."""
        return np.bincount(self.group, self.fitted).astype(np.float32)[self.group]

    @cached_property
    def _members(self) -> Sparse | None:
        """Groups by items; None where every item is fitted and its own group."""
        if self.fitted.all() and (self.group == np.arange(len(self.group))).all():
            return None
        return one_hot(np.where(self.fitted, self.group, NONE), len(self.group)).T.tocsr()

    def left_out(self, targets: Targets) -> Targets:
        """For each group, the sum of its fitted items' targets."""
        return targets if self._members is None else targets.summed(self._members)

    def pooled(self, features: Floats) -> Floats:
        """Put each item at the mean of its group's fitted items. Without copies, nothing moves."""
        rows = np.flatnonzero(self.size > self.fitted)
        if self._members is None or not len(rows):
            return features
        means = self._members[self.group[rows]] @ features / self.size[rows, None]
        if np.allclose(means, features[rows], atol=1e-6):
            return features
        pooled = features.copy()
        pooled[rows] = means
        return pooled

    def folds(self, number: int, draw: int = 0) -> Ints:
        """Each item's fold, which depends on no label."""
        # The folds get a random stream of their own. With the plain seed they could coincide with
        # the classes of test data that was shuffled with the same seed.
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=[draw]))
        shuffled = rng.permutation(len(self.group))
        return shuffled[self.group] % number

    def sample(self, size: int) -> Ints:
        """Up to `size` of the fitted items, drawn at random, in order."""
        drawn = np.random.default_rng(self.seed).permutation(np.flatnonzero(self.fitted))
        return np.sort(drawn[:size])


@dataclass(frozen=True)
class Query:
    """The items to score, and the candidate classes of each; None stands for every class."""

    rows: Rows
    classes: Ints | None = None

    def pick(self, values: Matrix) -> Floats:
        """From `rows` by classes, or from one row for all, the candidates' entries."""
        if self.classes is None:
            return dense(values)
        if values.ndim == 1:
            return dense(values)[self.classes]
        return entries(values, np.arange(len(self.classes))[:, None], self.classes)

    def product(self, features: Floats, by_class: Floats) -> Floats:
        """`pick(features @ by_class.T)`, at a cost that stops growing with the classes."""
        if self.classes is None or len(by_class) <= GATHER_COST * self.classes.shape[1]:
            return self.pick(features @ by_class.T)
        picked = np.empty(self.classes.shape, np.float32)
        for rows in chunks(len(picked), self.classes.shape[1] * features.shape[1]):
            picked[rows] = (by_class[self.classes[rows]] @ features[rows, :, None])[:, :, 0]
        return picked


EVERY_ROW = Query(slice(None))

# Gives one or more score matrices, of rows by candidates. The jury learns a weight for each.
Scorer = Callable[[Query], list[Floats]]


class Witness(Protocol):
    """One source of evidence, or one way to read several together."""

    def learn(self, targets: Targets) -> Scorer:
        """An item's scores must not depend on its own row of `targets`."""
        ...


@dataclass(frozen=True, eq=False)
class NamedWitness:
    """A witness, with what the jury needs to know about it.

    Attributes:
        source: None where it reads several kinds of evidence together.
        refits: It learns cheaply enough to do so again for every fold. One that does not is a
            whole classifier, and its scores come from `probability_scores`.
        low_variance: It is too simple to memorise items, and so to learn a labeller's every habit.
        own_content: It is a `Ridge` on all of an item's own content. The regression on the reviews
            reads its features too.
    """

    name: str
    witness: Witness
    source: Source | None = None
    refits: bool = True
    low_variance: bool = False
    own_content: bool = False


# Builds a witness. The builds are put off so that they can run side by side.
Build = Callable[[], NamedWitness]


def later(
    name: str, build: Callable[[], Witness], source: Source | None = None, **traits: bool
) -> Build:
    return lambda: NamedWitness(name, build(), source, **traits)


# What the labels of each item's kin say, as items by classes. The key is a source, and for links
# the direction: 0 for the item's targets and 1 for its sources.
Kin = dict[tuple[Source, int], Sparse]


@dataclass(frozen=True)
class Items:
    """Items as a `Predictor` reads them: their content in `data`, and their context in `kin`."""

    data: Encoded
    kin: Kin

    @classmethod
    def of(cls, data: Encoded, kin: Kin, classifier: Any = None) -> "Items":
        """Without all that a predictor does not read, which would only slow `subset` down."""
        originals = None if classifier is None else data.originals
        return cls(replace(data, relations=(), attributes=(), texts=(), originals=originals), kin)

    def said_by(self, key: tuple[Source, int], classes: int) -> Floats:
        """Items by classes. New items may lack a kind of context, which then says nothing."""
        if key not in self.kin:
            return np.zeros((len(self.data), classes), np.float32)
        return dense(self.kin[key])

    def subset(self, rows: Ints) -> "Items":
        return Items(self.data.subset(rows), {key: one[rows] for key, one in self.kin.items()})


# Gives score matrices of items by classes. It can be pickled, so that Dask can send it to a worker.
Predictor = Callable[[Items], list[Floats]]


class Learner(NamedTuple):
    """A witness before it is fitted. The other fields are as for `NamedWitness`."""

    name: str
    fit: Callable[[Items, Targets], Predictor]
    source: Source | None = None
    low_variance: bool = False
    refits: bool = True


def of_lift(lift: Callable[[Items], Floats], targets: Targets) -> Predictor:
    """The predictor of a fitted witness whose estimate of the chances is the prior plus `lift`."""
    # A predictor should not carry the rows that it learnt from about with it.
    prior = replace(targets, chances=np.zeros((0, len(targets.prior))))
    return lambda items: lift_scores(lift(items), EVERY_ROW, prior)


def lift_scores(lift: Floats, query: Query, targets: Targets) -> list[Floats]:
    """The score matrices of a witness whose estimate of the chances is the prior plus `lift`.

    The first is the lift itself. The second, its logarithm, is given only in the second pass. In
    the first it would let the jury reproduce the labels' distribution exactly, mistakes included,
    and no noise would be left to find.
    """
    if not targets.refined:
        return [lift]
    floor = np.float32(min(0.03, 0.3 / len(targets.prior)))
    prior = query.pick(targets.prior) + floor
    return [lift, np.log(np.maximum(lift + prior, floor) / prior)]


def probability_scores(chances: Matrix, query: Query, prior: Floats, floor: float) -> list[Floats]:
    """A classifier's probabilities as two score matrices: their roots, and their logarithms.

    The noise is measured on the first alone. The probabilities themselves would fit a rare class so
    badly that the misfit would pass for noise. No probability is believed to be below `floor`.
    """
    picked, prior = query.pick(chances), query.pick(prior)
    return [np.sqrt(picked) - np.sqrt(prior), np.log((picked + floor) / (prior + floor))]


def from_sklearn(module: str) -> ModuleType:
    """Import a part of scikit-learn, which takes too long to do before it is needed.

    Witnesses are built in threads, and two threads that import it at once can deadlock.
    """
    with _IMPORTING:
        return import_module(f"sklearn.{module}")
