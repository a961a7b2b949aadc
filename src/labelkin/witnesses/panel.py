"""The table of witnesses. A new witness is one module, and one line in `WITNESSES`."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from labelkin.arrays import Floats, Sparse, in_threads, one_hot
from labelkin.data.copies import find_copies
from labelkin.data.encoded import NONE, Encoded, Slots, Words
from labelkin.witnesses import (
    classifier,
    kernel,
    naive_bayes,
    neighbours,
    ridge,
    slots,
    trees,
    words,
)
from labelkin.witnesses.material import Material
from labelkin.witnesses.witness import Build, Holdout, Items, Kin, Learner, NamedWitness, Source


class Kind(NamedTuple):
    """A kind of witness. Each function yields as many witnesses as the data supports, if any.

    A kind without `for_new_items` takes no part in `labelkin check`, or in an audit by parts.
    """

    for_audit: Callable[[Material], Iterator[Build]]
    for_new_items: Callable[[Items, Any, int], Iterator[Learner]] | None = None


WITNESSES = (
    Kind(classifier.for_audit, classifier.for_new_items),
    Kind(trees.for_audit, trees.for_new_items),
    Kind(words.for_audit),
    Kind(kernel.for_audit, kernel.for_new_items),
    Kind(ridge.for_audit, ridge.for_new_items),
    Kind(naive_bayes.for_audit, naive_bayes.for_new_items),
    Kind(neighbours.for_audit, neighbours.for_new_items),
)


def hold_out(data: Encoded, seed: int) -> Holdout:
    """Say which items are left out together: copies, an item's labels, or a sentence's words."""
    if isinstance(data.structure, Slots):
        group = hold_out(data.structure.items, seed).group[data.structure.item]
    elif isinstance(data.structure, Words):
        group = data.structure.sentence
    else:
        group = find_copies(data, seed).groups
    return Holdout(data.labels.standing != NONE, group, seed)


def assemble(material: Material) -> list[NamedWitness]:
    """Build every witness that the data of an audit supports."""
    if isinstance(material.data.structure, Slots):
        return slots.witnesses(material.data.structure, material, assemble)
    builds = [build for kind in WITNESSES for build in kind.for_audit(material)]
    with warnings.catch_warnings():
        # With few items a class, scikit-learn's trees warn that the labels may be numbers.
        warnings.filterwarnings("ignore", "The number of unique classes")
        return in_threads(lambda build: build(), builds)


def learners(items: Items, classifier: Any, seed: int) -> list[Learner]:
    """Every witness that could learn from these items, and then score new ones."""
    kinds = [kind.for_new_items for kind in WITNESSES if kind.for_new_items]
    return [learner for kind in kinds for learner in kind(items, classifier, seed)]


def kin_of(data: Encoded, prior: Floats) -> Kin:
    """For links, the neighbours' labels, counted. For attributes, the other holders' evidence.

    Labels of classes beyond those of `prior` count as missing.
    """
    labels = np.where(data.labels.standing < len(prior), data.labels.standing, NONE)
    marks, kin = one_hot(labels, len(prior)), Kin()
    for relation in data.relations:
        for direction, side in enumerate(relation.sides()):
            kin[Source("relation", relation.title), direction] = side @ marks
    for kind in data.attributes:
        counts = Sparse(kind.matrix(len(data)).sign().T @ marks)
        kin[Source.of(kind), 0] = naive_bayes.from_holders(kind, counts, labels, prior)
    return kin
