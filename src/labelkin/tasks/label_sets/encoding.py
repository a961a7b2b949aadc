"""Several labels an item.

Each distinct set of classes has a code, so that reviews, ranks and rates treat it as one label. The
jury cannot learn so many classes, so it judges slots instead: each item gets one slot for each of
its labels, and a last one labelled "no more". Each slot is then a decision among single classes.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints, Sparse, one_hot, shares
from labelkin.data.classes import NO_CLASS_FITS, Classes, find_classes, note_lone_classes
from labelkin.data.encode import Encoding, content_columns, encode_evidence
from labelkin.data.encoded import NONE, Encoded, Labels, Slots, Votes
from labelkin.data.features import check_classes, encode_probs, note_in_sample, note_spare_classes
from labelkin.data.reviews import sets_aside, trusted_rows, with_reviews
from labelkin.data.sources import Sources
from labelkin.data.votes import authors_as_votes, encode_votes, majority
from labelkin.errors import InputError, Notes
from labelkin.io import cells, limits
from labelkin.io.lists import JOIN, entries, join
from labelkin.io.table import Table
from labelkin.wording import quote

NO_MORE = "(no more)"
SUREST = 1e-4  # how near to 0 or 1 a model's probability is believed


@dataclass(frozen=True)
class LabelSets:
    """Items with several labels each.

    Attributes:
        sets: The data, in which each distinct set of labels is one class, named as in "acq|earn".
        classes: The single classes of which the sets are made.
        probs: Items by `classes`: the user's model's probability of each class by itself.
    """

    sets: Encoded
    classes: list[str]
    probs: Floats | None = None

    @cached_property
    def members(self) -> Sparse:
        """Sets by classes: 1 where the set holds the class. NONE indexes a last, empty row."""
        place = {name: code for code, name in enumerate(self.classes)}
        codes = [sorted(place[name] for name in one.split(JOIN)) for one in self.sets.classes]
        starts = np.cumsum([0, *map(len, codes), 0])
        flat = np.array([code for one in codes for code in one], int)
        marks = np.ones(len(flat), np.float32), flat, starts
        return Sparse(marks, shape=(len(codes) + 1, len(self.classes)))

    def as_slots(self) -> Encoded:
        """The same data with a row for each slot.

        In a slot whose item has the other labels S, the odds of class c against "no more" are the
        odds of the set S + c against the set S.
        """
        labels, members = self.sets.labels, self.members
        no_more, names = len(self.classes), [*self.classes, NO_MORE]
        sets = np.where(labels.given == NONE, labels.verified, labels.given)
        held = members[sets]
        ends = held.indptr[1:]
        given = np.insert(held.indices.astype(int), ends, np.where(sets == NONE, NONE, no_more))
        item = np.repeat(np.arange(len(sets)), np.diff(held.indptr) + 1)
        others = held[item]
        others.resize(len(item), len(names))
        others = others - one_hot(np.where(given == no_more, NONE, given), len(names))
        others.eliminate_zeros()

        starts = np.searchsorted(item, np.arange(len(sets) + 1))

        def fill(slots: Ints, first: int, code: int) -> None:
            """Write the set `code` into the slots of the item whose first slot is `first`.

            Labels that both sets share keep their slots. The set's other labels take the slots of
            those that it lacks, and then the slot of "no more".
            """
            true = members.indices[members.indptr[code] : members.indptr[code + 1]]
            own = slots[first : first + int(np.argmax(slots[first:][: len(names)] == no_more)) + 1]
            free = np.flatnonzero(~np.isin(own, true))
            own[free] = [*np.setdiff1d(true, own), *[no_more] * len(free)][: len(free)]

        verified = np.where(labels.verified[item] != NONE, given, NONE)
        for one in np.flatnonzero(labels.overruled & ~labels.set_aside):
            fill(verified, starts[one], labels.verified[one])
        if (votes := self.sets.votes) is not None:
            cast = np.flatnonzero(labels.given[votes.item] != NONE)
            vote, slot = one_hot(item, len(sets)).T.tocsr()[votes.item[cast]].nonzero()
            said = given[slot]
            for one in np.flatnonzero(votes.label[cast] != labels.given[votes.item[cast]]):
                fill(said, int(np.searchsorted(vote, one)), votes.label[cast[one]])
            order = np.argsort(slot, kind="stable")
            who = votes.annotator[cast][vote]
            votes = replace(votes, item=slot[order], annotator=who[order], label=said[order])

        probs = None
        if self.probs is not None:
            sure = self.probs.clip(SUREST, 1 - SUREST)
            probs = shares(np.column_stack([sure / (1 - sure), np.ones_like(sure[:, 0])]))
        of_items = self.sets.relabelled(Labels.unreviewed(_rarest(members)[labels.standing]))
        slots = Slots(item, others, replace(of_items, classes=names, probs=probs))
        return Encoded(
            names, _slot_labels(labels, item, given, verified), votes=votes, structure=slots
        )


def encode_sets(sources: Sources, notes: Notes) -> tuple[Classes, Classes, Labels, Votes | None]:
    """The single classes, their distinct sets, and the labels and votes as codes of those sets."""
    items, roles, ids = sources.items, sources.roles, sources.ids
    written = (
        pd.Series([], dtype=cells.TEXT) if roles.label is None else entries(items, roles.label)
    )
    ballots = [] if sources.votes is None else [sources.votes]
    voted = [_entries(table, written, sources) for table in ballots]
    said = pd.concat([written, *voted])
    if (distinct := said.nunique()) > limits.CLASSES:
        raise InputError(
            f"{items.name}: column {quote(roles.label)} lists {distinct:,} different classes, and "
            f"the limit is {limits.CLASSES:,}. Is it the label column? Set --label."
        )
    verdicts = [_entries(table, said, sources) for table in sources.reviews]
    later = pd.concat([said[:0], *verdicts])
    classes = find_classes(said[~sets_aside(said)], later[~sets_aside(later)], notes)
    note_lone_classes(classes.names, classes.codes(said), notes)

    def as_sets(table: Table, listed: pd.Series) -> Table:
        joined = _joined(listed, classes, len(table))
        table = replace(table, frame=table.frame.assign(label=joined.array))
        return table.only((joined != "").to_numpy(bool))

    joined = _joined(written, classes, len(items))
    ballots, reviews = (
        list(map(as_sets, ballots, voted)),
        list(map(as_sets, sources.reviews, verdicts)),
    )
    every = pd.concat([joined, *(table.frame["label"] for table in ballots + reviews)]).unique()
    sets = Classes.named([name for name in every if name not in ("", NO_CLASS_FITS)])
    given, aside, votes = sets.codes(joined), sets_aside(joined), None
    trusted = trusted_rows(sources) & (given != NONE)
    if ballots:
        votes = encode_votes(ballots[0], ids, sets, notes)
        commonest = majority(votes, len(ids), len(sets.names))
        given = np.where((given == NONE) & ~aside, commonest, given)
    elif roles.annotator is not None:
        votes = authors_as_votes(items.text(roles.annotator), given)
    labels = replace(Labels.unreviewed(given, trusted), set_aside=aside)
    return classes, sets, with_reviews(labels, reviews, ids, sets), votes


def encode_label_sets(sources: Sources, notes: Notes) -> tuple[LabelSets, Encoding]:
    classes, sets, labels, votes = encode_sets(sources, notes)
    columns = content_columns(sources, sets, labels, notes)
    evidence, content = encode_evidence(sources, columns, notes)
    data = LabelSets(
        replace(evidence, classes=sets.names, labels=labels, votes=votes), classes.names
    )
    if sources.probs is not None:
        given = data.members[labels.given]
        check_classes(sources.probs, classes, given.indices)
        note_spare_classes(sources.probs, classes, notes)
        probs = encode_probs(sources.probs, sources.ids, classes)
        agree = (Sparse(probs > 0.5) != given.astype(bool)).sum(axis=1) == 0
        note_in_sample(agree[labels.given != NONE], notes)
        data = replace(data, probs=probs)
    return data, Encoding(data.sets, sets, content)


def _entries(table: Table, known: pd.Series, sources: Sources) -> pd.Series:
    """A row for each class that a table of votes or reviews lists, with stored codes as names."""
    return entries(table, "label", set(known.unique())).replace(sources.class_names())


def _joined(listed: pd.Series, classes: Classes, rows: int) -> pd.Series:
    """Each row's classes in one spelling and one order."""
    names = np.array([*classes.names, NO_CLASS_FITS], object)[classes.codes(listed)]
    found: list[set[str]] = [set() for _ in range(rows)]
    for row, name in zip(listed.index.tolist(), names, strict=True):
        found[row].add(name)
    return pd.Series([join(own - {NO_CLASS_FITS} or own) for own in found], dtype=cells.TEXT)


def _rarest(members: Sparse) -> Ints:
    """The rarest class of each set, which says most about it, for witnesses that learn only one."""
    rarity = members.multiply(1 / np.maximum(members.sum(axis=0), 1)).tocsr()
    return np.where(np.diff(members.indptr) > 0, rarity.argmax(axis=1), NONE)


def _slot_labels(sets: Labels, item: Ints, given: Ints, verified: Ints) -> Labels:
    """Reviews of whole sets as reviews of their slots. `item` is the item of each slot.

    The jury takes reviews that confirm no label for a list of corrections, which says nothing of
    how often labels are right. A corrected set still has some right slots. If every chosen review
    is a correction, those slots therefore count as trusted, and not as confirmed.
    """
    reviewed = (sets.reviewed & (sets.given != NONE))[item]
    chosen = sets.reviewed & ~sets.random & (sets.given != NONE)
    if sets.overruled[chosen].all():
        reviewed &= ~(chosen[item] & (given == verified))
    return Labels(given, verified, reviewed, np.asarray(sets.random[item]), sets.set_aside[item])
