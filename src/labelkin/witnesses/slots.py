"""Witnesses for items with several labels.

The jury judges one slot at a time: an item has a slot for each of its labels, and one that says "no
more". A slot's evidence is its item's content and context, and the item's other labels.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Sparse, dense, one_hot, scale_rows
from labelkin.data.encoded import Slots
from labelkin.witnesses.material import Material
from labelkin.witnesses.naive_bayes import NaiveBayes
from labelkin.witnesses.witness import (
    Holdout,
    NamedWitness,
    Query,
    Scorer,
    Source,
    Targets,
    Witness,
)

OTHER_LABELS = Source("attributes", "the other labels")


def witnesses(
    slots: Slots, material: Material, assemble: Callable[[Material], list[NamedWitness]]
) -> list[NamedWitness]:
    """Give every slot the scores of its item, and add witnesses of the item's other labels.

    `assemble` builds the ordinary witnesses of content and context, with a row for each item.
    """
    holdout = material.holdout
    owners = one_hot(slots.item, len(slots.items)).T.tocsr()
    means, first = scale_rows(owners, 1 / owners.sum(axis=1)), owners.indptr[:-1]
    by_item = Holdout(holdout.fitted[first], holdout.group[first], holdout.seed)
    of_items = Material(slots.items, material.labels.summed(means), by_item, material.classifier)
    panel = [replace(one, witness=OfItem(one.witness, slots, means)) for one in assemble(of_items)]
    # No two slots of an item have the same other labels, so each need only leave out itself.
    alone = replace(holdout, group=np.arange(len(slots.item)))
    prints = slots.others @ np.random.default_rng(0).random(slots.others.shape[1])
    holdings = {
        "each other label": slots.others,
        "the same other labels": one_hot(pd.factorize(prints)[0], len(prints)),
        "as many other labels": one_hot(np.diff(slots.others.indptr), slots.others.shape[1]),
    }
    panel += [
        NamedWitness(name, NaiveBayes(held, alone), OTHER_LABELS) for name, held in holdings.items()
    ]
    return [
        *panel,
        NamedWitness("no repeats", Impossible(slots.others), OTHER_LABELS, low_variance=True),
    ]


class OfItem:
    """A witness of items, taught by the mean of each one's slots."""

    def __init__(self, witness: Witness, slots: Slots, means: Sparse) -> None:
        self.witness, self.item, self.means = witness, slots.item, means

    def learn(self, targets: Targets) -> Scorer:
        score = self.witness.learn(targets.summed(self.means))

        def of_slots(query: Query) -> list[Floats]:
            items, place = np.unique(self.item[query.rows], return_inverse=True)
            return [query.pick(scores[place]) for scores in score(Query(items))]

        return of_slots


class Impossible:
    """An item has no class twice, and has at least one."""

    def __init__(self, others: Sparse) -> None:
        self.others = others

    def learn(self, targets: Targets) -> Scorer:
        def score(query: Query) -> list[Floats]:
            barred = dense(self.others[query.rows])
            barred[:, -1] = ~barred.any(axis=1)
            return [query.pick(-barred)]

        return score
