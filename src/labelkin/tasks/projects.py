"""What a project needs of a task, so that projects and their pages never ask which one they have.

A project stores each answer as one piece of text. For several labels an item, that text names a
set, as in "grain|wheat". To let projects hold another task, subclass `ProjectTask` and give it a
line in `PROJECT_TASKS`.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from labelkin.data.classes import Classes, label_text
from labelkin.data.encode import Encoding, encode_labels
from labelkin.data.encoded import Encoded, Labels, Votes
from labelkin.data.features import check_classes
from labelkin.data.sources import Sources
from labelkin.detect import jury
from labelkin.detect.detection import Detection, Settings
from labelkin.errors import Notes
from labelkin.findings.ranking import conclude
from labelkin.io import lists
from labelkin.io.table import Table
from labelkin.tasks.label_sets import edits
from labelkin.tasks.label_sets.encoding import LabelSets, encode_sets
from labelkin.tasks.label_sets.task import SetResults
from labelkin.tasks.results import Results
from labelkin.tasks.single_label import LabelResults


@dataclass(frozen=True)
class Judgement:
    """The jury's `detection`, with the `names` of its codes and any `details` of the task's own.

    The names may go on past the labels that were given, with some that only the jury suggests.
    """

    detection: Detection
    names: list[str]
    details: Any = None


class ProjectTask:
    """One class an item.

    Attributes:
        title: What messages call the task.
        several: Whether a person may pick several classes for one item.
        has_classifier: Whether a label is a class that an ordinary classifier can learn. The
            paper's policies and strategies need one.
    """

    title: ClassVar[str] = "one label an item"
    several: ClassVar[bool] = False
    has_classifier: ClassVar[bool] = True

    def choices(self, labels: Iterable[str]) -> list[str]:
        """The classes that these labels are made of, in order of first appearance."""
        return list(dict.fromkeys(labels))

    def joined(self, classes: Collection[str]) -> str:
        """The label that is made of these classes; blank for none."""
        return next(iter(classes), "")

    def text(self, table: Table, column: str) -> pd.Series:
        """A column of answers as text."""
        return label_text(table, column)

    def split(self, table: Table, column: str, known: Collection[str]) -> pd.Series:
        """A row for each class that a cell names, under the position of the cell."""
        return table.text(column).reset_index(drop=True)

    def spelt_like(self, sources: Sources, known: list[str]) -> Sources:
        """A new batch with its classes as stored codes, if the project's `known` ones are those."""
        return sources.in_codes_if(known)

    def read_labels(self, sources: Sources, notes: Notes) -> tuple[Classes, Labels, Votes | None]:
        """The labels that come with a batch of items."""
        classes, labels, votes = encode_labels(sources, notes)
        if sources.probs is not None:
            check_classes(sources.probs, classes, labels.given)
        return classes, labels, votes

    def judge(self, data: Encoded, settings: Settings) -> Judgement | None:
        """Fit the jury, unless it has too little to go on. `data.probs` has a column per choice."""
        if not jury.can_judge(data):
            return None
        return Judgement(jury.detect(data, settings), data.classes)

    def results(self, found: Judgement, sources: Sources, encoding: Encoding, seed: int) -> Results:
        """A judgement of the labels in `encoding` as an audit's results, for the same views."""
        findings = conclude(encoding.arrays, found.detection, seed)
        judged = found.detection, findings, list(found.detection.notes)
        return LabelResults(sources, encoding, Path(), "jury", seed, *judged)


class SetsTask(ProjectTask):
    """Several labels an item."""

    title = "several labels an item"
    several = True
    has_classifier = False

    def choices(self, labels: Iterable[str]) -> list[str]:
        return lists.members(labels)

    def joined(self, classes: Collection[str]) -> str:
        return lists.join(classes)

    def text(self, table: Table, column: str) -> pd.Series:
        return table.text(column)

    def split(self, table: Table, column: str, known: Collection[str]) -> pd.Series:
        return lists.entries(table, column, known)

    def spelt_like(self, sources: Sources, known: list[str]) -> Sources:
        return sources

    def read_labels(self, sources: Sources, notes: Notes) -> tuple[Classes, Labels, Votes | None]:
        classes, sets, labels, votes = encode_sets(sources, notes)
        if sources.probs is not None:
            check_classes(sources.probs, classes, np.arange(len(classes.names)))
        return sets, labels, votes

    def judge(self, data: Encoded, settings: Settings) -> Judgement | None:
        if not jury.has_labels(data):
            return None
        sets = LabelSets(replace(data, probs=None), self.choices(data.classes), data.probs)
        found = edits.detect(sets, settings)
        return Judgement(found.detection, found.data.sets.classes, found)

    def results(self, found: Judgement, sources: Sources, encoding: Encoding, seed: int) -> Results:
        data = found.details.data
        data = replace(data, sets=replace(data.sets, labels=encoding.arrays.labels))
        judged = replace(found.details, data=data, detection=found.detection)
        return SetResults.of(judged, sources, encoding, Path(), seed, [])


# By the name that `Dataset.task` gives.
PROJECT_TASKS: dict[str, ProjectTask] = {"single label": ProjectTask(), "label sets": SetsTask()}
