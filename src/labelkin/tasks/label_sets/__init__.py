"""Several labels an item.

Each distinct set of classes gets one code, so that reviews, ranks and rates treat it as one label.
slots.py puts the sets to the jury, and reasons.py says which class is missing or extra.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from labelkin.arrays import Sparse
from labelkin.data.arguments import Arguments
from labelkin.data.classes import NO_CLASS_FITS, Classes, find_classes, note_lone_classes
from labelkin.data.encode import Encoding, coded_labels, content_columns, encode_evidence
from labelkin.data.encoded import NONE, Encoded, Labels, Votes
from labelkin.data.features import check_classes, encode_probs, note_in_sample, note_spare_classes
from labelkin.data.reviews import sets_aside
from labelkin.data.sources import Sources
from labelkin.detect import jury
from labelkin.detect.detection import Settings
from labelkin.errors import InputError, Notes
from labelkin.io import cells, limits, lists
from labelkin.io.table import Table
from labelkin.tasks.label_sets.results import SetResults
from labelkin.tasks.label_sets.slots import LabelSets, detect
from labelkin.tasks.results import Results
from labelkin.tasks.task import Judgement, Options, Task
from labelkin.wording import quote


class MultiLabel(Task):
    """A label is a set of classes, which is written as in "grain|wheat"."""

    name = "label sets"
    title = "several labels an item"
    several = True

    def recognise(self, given: Arguments) -> Sources | None:
        return self.read(given) if given["multi_label"] else None

    def text(self, table: Table, column: str) -> pd.Series:
        return table.text(column)

    def split(self, table: Table, column: str, known: Collection[str]) -> pd.Series:
        return lists.entries(table, column, known)

    def choices(self, labels: Iterable[str]) -> list[str]:
        return lists.members(labels)

    def joined(self, classes: Collection[str]) -> str:
        return lists.join(classes)

    def spelt_like(self, sources: Sources, known: list[str]) -> Sources:
        """As it is, since only a cell that holds one class is turned back into its code."""
        return sources

    def read_labels(
        self, sources: Sources, notes: Notes, known: Classes | None = None
    ) -> tuple[Classes, Labels, Votes | None]:
        sets, labels, votes = _encode_sets(sources, notes, known.names if known else [])
        if sources.probs is not None and known is None:
            classes = self.choices(sets.names[code] for code in set(labels.given) - {NONE})
            check_classes(sources.probs, Classes.named(classes), np.arange(len(classes)))
        return sets, labels, votes

    def encode(self, sources: Sources, notes: Notes) -> Encoding:
        sets, labels, votes = self.read_labels(sources, notes)
        columns = content_columns(sources, sets, labels, notes)
        evidence, content = encode_evidence(sources, columns, notes)
        data = replace(evidence, classes=sets.names, labels=labels, votes=votes)
        if sources.probs is not None:
            classes = Classes.named(self.choices(sets.names))
            note_spare_classes(sources.probs, classes, notes)
            probs = encode_probs(sources.probs, sources.ids, classes)
            given = LabelSets(data).members[labels.given].astype(bool)
            agree = (Sparse(probs > 0.5) != given).sum(axis=1) == 0
            note_in_sample(agree[labels.given != NONE], notes)
            data = replace(data, probs=probs)
        return Encoding(data, sets, content)

    def can_judge(self, data: Encoded) -> bool:
        """An item's other labels are evidence enough."""
        return jury.has_labels(data)

    def judge(self, data: Encoded, settings: Settings) -> Judgement:
        edits = detect(LabelSets(data), settings)
        return Judgement(edits.detection, edits.data.sets.classes, edits)

    def results(
        self, found: Judgement, sources: Sources, encoding: Encoding, options: Options
    ) -> Results:
        sets, detection = replace(encoding.arrays, classes=found.names), found.detection
        encoding = replace(encoding, arrays=sets, classes=Classes.named(found.names))
        edits = replace(found.details, data=LabelSets(sets), detection=detection)
        findings = options.conclude(sets, detection)
        return SetResults(sources, encoding, options.settings.seed, detection, findings, edits)


def _encode_sets(
    sources: Sources, notes: Notes, known: list[str]
) -> tuple[Classes, Labels, Votes | None]:
    """The distinct sets, of which the `known` come first, and the labels and votes as codes."""
    items, roles = sources.items, sources.roles
    old, written = Classes.named(lists.members(known)), pd.Series([], dtype=cells.TEXT)
    if roles.label is not None:
        written = lists.entries(items, roles.label, old.names)
    votes = [] if sources.votes is None else [sources.votes]
    voted = [_entries(table, written, sources) for table in votes]
    said = pd.concat([written, *voted])
    if (distinct := said.nunique()) > limits.CLASSES:
        raise InputError(
            f"{items.name}: column {quote(roles.label)} lists {distinct:,} different classes, and "
            f"the limit is {limits.CLASSES:,}. Is it the label column? Set --label."
        )
    verdicts = [_entries(table, said, sources) for table in sources.reviews]
    later = pd.concat([said[:0], *verdicts])
    new = (one[~sets_aside(one) & (old.codes(one) == NONE)] for one in (said, later))
    classes = old + find_classes(next(new), next(new), notes)
    if not known:
        note_lone_classes(classes.names, classes.codes(said), notes)

    def as_sets(table: Table, listed: pd.Series) -> Table:
        joined = _joined(listed, classes, len(table))
        table = replace(table, frame=table.frame.assign(label=joined.array))
        return table.only((joined != "").to_numpy(bool))

    joined = _joined(written, classes, len(items))
    votes = list(map(as_sets, votes, voted))
    reviews = list(map(as_sets, sources.reviews, verdicts))
    every = pd.concat([joined, *(table.frame["label"] for table in votes + reviews)]).unique()
    names = dict.fromkeys([*known, *every])
    sets = Classes.named([name for name in names if name not in ("", NO_CLASS_FITS)])
    spelt = replace(sources, votes=next(iter(votes), None), reviews=reviews)
    return sets, *coded_labels(spelt, joined, sets, notes)


def _entries(table: Table, known: pd.Series, sources: Sources) -> pd.Series:
    """A row for each class that a table of votes or reviews lists, with stored codes as names."""
    return lists.entries(table, "label", set(known.unique())).replace(sources.class_names())


def _joined(listed: pd.Series, classes: Classes, rows: int) -> pd.Series:
    """Each row's classes in one spelling and one order."""
    names = np.array([*classes.names, NO_CLASS_FITS], object)[classes.codes(listed)]
    found: list[set[str]] = [set() for _ in range(rows)]
    for row, name in zip(listed.index.tolist(), names, strict=True):
        found[row].add(name)
    return pd.Series([lists.join(own - {NO_CLASS_FITS} or own) for own in found], dtype=cells.TEXT)
