"""The interface that every kind of label implements.

An audit calls `read`, `encode`, `judge` and `results`, in that order. Projects, checks of
deliveries and comparisons of versions are built from the same methods.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from labelkin.data import deliveries
from labelkin.data.arguments import Arguments, read_items
from labelkin.data.classes import Classes, known_classes, label_text
from labelkin.data.encode import Encoding, encode, encode_labels
from labelkin.data.encoded import NONE, Encoded, Labels, Votes
from labelkin.data.features import check_classes
from labelkin.data.reviews import checked, read_reviews, sets_aside
from labelkin.data.sources import Sources
from labelkin.detect import DETECTORS, jury
from labelkin.detect.detection import FEWEST_LABELS, Detection, Settings
from labelkin.errors import InputError, Notes
from labelkin.findings.ranking import Findings, conclude
from labelkin.io import cells
from labelkin.io.table import Table
from labelkin.io.writing import cleaned_suffixes
from labelkin.tasks.results import Results
from labelkin.wording import count, quote


@dataclass(frozen=True)
class Options:
    """How to audit. `labelkin.audit` describes each of them."""

    settings: Settings = field(default_factory=Settings)
    method: str = "jury"
    top: int | None = None
    precision: float | None = None
    issues: bool = False

    def judge(self, task: "Task", data: Encoded) -> "Judgement":
        """Judge the labels by the chosen method. The task decides how the jury is asked."""
        if self.method == "jury":
            return task.judge(data, self.settings)
        return Judgement(DETECTORS[self.method](data, self.settings), data.classes)

    def conclude(self, data: Encoded, detection: Detection) -> Findings:
        """Rank the labels, and flag as many as these options say."""
        return conclude(data, detection, self.settings.seed, self.top, self.precision)


@dataclass(frozen=True)
class Judgement:
    """What a detector made of the labels.

    Attributes:
        detection: Its result, with a row for each item.
        names: The label that each code stands for. They may go on past the labels that were given,
            with some that only the detector suggests.
        details: Whatever else the task's own `results` needs.
    """

    detection: Detection
    names: list[str]
    details: Any = None


class Task(ABC):
    """One kind of label, and all that depends on it. A task holds no data.

    A new task needs a `name`, a `title` and `results`, and usually its own `judge`. The defaults
    suit a table with a row for each item and a class in each label cell.

    Attributes:
        name: Its key in `TASKS`, by which users ask for it and projects store it.
        title: What messages call it.
        several: Whether a person may pick several classes for one item.
        marks_words: Whether a person labels an item by giving classes to some of its words.
        has_classifier: Whether a label is a class that an ordinary classifier can learn. The
            paper's methods need that, and so does the measure of gain.
        is_tabular: Whether each item is a row of the user's table. The search for issues needs
            that, and so does the comparison of versions.
        sheet_suffixes: The kinds of file that a review sheet can be.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    several: ClassVar[bool] = False
    marks_words: ClassVar[bool] = False
    has_classifier: ClassVar[bool] = False
    is_tabular: ClassVar[bool] = True
    sheet_suffixes: ClassVar[tuple[str, ...]] = (".xlsx", ".csv", ".json")

    def require(self, able: bool, what: str) -> None:
        """Refuse the work that is named `what`, unless the task is `able` to do it."""
        if not able:
            raise InputError(
                f"{what} cannot work on {self.title}. Use labelkin audit with its default method, "
                "and review with --sheet and --reviewed."
            )

    # Reading

    def recognise(self, given: Arguments) -> Sources | None:
        """Read the input if its format or an option shows that it is of this task; else None."""
        return None

    def read(self, given: Arguments) -> Sources:
        """Read the items, and every other table that describes them but the reviews."""
        return read_items(given, self.text, self.several)

    def with_reviews(
        self, sources: Sources, files: list[Any], id: str | None, known: list[str], notes: Notes
    ) -> Sources:
        """Read files of verdicts, which may name the items' own classes or `known` ones.

        `id` is the option that names the column of ids, in these files as in the items.
        """
        tables = [read_reviews(one, id, notes, self.text) for one in files]
        sources = replace(sources, reviews=list(tables)).with_codes_named()
        return checked(sources, self.several, notes, known)

    def rows(self, given: Arguments, sources: Sources) -> pd.Index:
        """Each item's entry in the index of the user's table, as a pandas frame has it."""
        places = given.table.frame.index.get_indexer(sources.items.frame.index)
        return pd.Index(places) if given.held.index is None else given.held.index[places]

    def cleaned_suffixes(self, sources: Sources) -> tuple[str, ...]:
        """The kinds of file that the cleaned labels can be written as, the usual one first."""
        return cleaned_suffixes(sources.items)

    # Labels as text. Each label is one string, even if it names several classes.

    def text(self, table: Table, column: str) -> pd.Series:
        """A column of labels, votes or verdicts as text."""
        return label_text(table, column)

    def split(self, table: Table, column: str, known: Collection[str]) -> pd.Series:
        """A row for each class that a cell names, under the position of the cell."""
        return table.text(column).reset_index(drop=True)

    def choices(self, labels: Iterable[str]) -> list[str]:
        """The classes that these labels are made of, in order of first appearance."""
        return list(dict.fromkeys(labels))

    def joined(self, classes: Collection[str]) -> str:
        """The label that is made of these classes; blank for none."""
        return next(iter(classes), "")

    # Encoding. Each distinct label gets one code, and `probs` gets a column for each choice.

    def read_labels(
        self, sources: Sources, notes: Notes, known: Classes | None = None
    ) -> tuple[Classes, Labels, Votes | None]:
        """The labels, with the reviews applied, and the votes. `known` labels keep their codes."""
        classes, labels, votes = encode_labels(sources, notes, known)
        if sources.probs is not None and known is None:
            check_classes(sources.probs, classes, labels.given)
        return classes, labels, votes

    def encode(self, sources: Sources, notes: Notes) -> Encoding:
        """The labels, the content and the context as arrays."""
        return encode(sources, notes)

    def encode_delivery(
        self, new: Sources, old: Sources, known: Encoding, notes: Notes
    ) -> deliveries.Delivered:
        """Encode `new` items in the terms of the `old` ones, whose encoding is `known`."""
        deliveries.check_alike(old, new)
        new = deliveries.named_like(known, new)
        encoding = deliveries.encode_like(known, new, notes, self.read_labels, self.choices)
        return deliveries.beside(old, known.arrays, new, encoding, notes)

    # Judging

    def can_judge(self, data: Encoded) -> bool:
        """Whether there are enough labels, and anything to check them against."""
        return jury.can_judge(data)

    def judge(self, data: Encoded, settings: Settings) -> Judgement:
        """Put the labels to the jury as single decisions, and gather its answers by item.

        By default each label is one decision. Audits, checks, projects and the measure of gain all
        go by what an override of this method says.
        """
        return Judgement(jury.detect(data, settings), data.classes)

    @property
    def has_own_judge(self) -> bool:
        """Whether `judge` is overridden, so that no shortcut may ask the jury directly."""
        return type(self).judge is not Task.judge

    @abstractmethod
    def results(
        self, found: Judgement, sources: Sources, encoding: Encoding, options: Options
    ) -> Results:
        """Rank and flag the labels of `encoding`, usually by `options.conclude`.

        A delivery is judged with the old items after it. `found.detection` then covers the
        delivery alone, but `found.details` still covers both.
        """

    # Projects

    @property
    def in_projects(self) -> "Task":
        """The task by which a project holds this kind of label, with one answer for each item."""
        return self

    def spelt_like(self, sources: Sources, known: list[str]) -> Sources:
        """A new batch with its classes as stored codes, if a project's `known` ones are those."""
        return sources.in_codes_if(known)

    def as_items(self, sources: Sources) -> Sources:
        """A batch as a project stores it: a table with a row for each thing that gets an answer."""
        return sources

    def as_stored(
        self, answers: Table, sources: Sources, known: list[str], notes: Notes
    ) -> pd.Series:
        """The labels that people typed as a project stores them, with "" where no class fits.

        `answers` has the columns `id`, of an item of `sources`, and `label`. Each class that a
        label names must be `known`, or be marked as new.
        """
        named, rows = self.split(answers, "label", known), answers.frame.index
        each = Table(answers.name, named.set_axis(rows[named.index]).to_frame("label"))
        spelt = known_classes(each, "label", known, notes, ", or give --class NAME")
        labels = spelt.mask(sets_aside(spelt), "").set_axis(named.index)
        if not labels.index.is_unique:
            labels = labels.groupby(level=0).agg(lambda own: self.joined(set(own) - {""}))
        return labels.reindex(range(len(rows)), fill_value="").astype(cells.TEXT).set_axis(rows)

    def for_training(self, labels: pd.Series, items: pd.DataFrame) -> dict[str, Any]:
        """Further columns of an export, where a model cannot learn from the `labels` as text."""
        return {}


def check_label_column(sources: Sources) -> None:
    if sources.roles.label is None and sources.votes is None:
        sources.items.require("label", "Name the column of labels with --label.")


def check_labels(data: Encoded, name: str) -> None:
    """Refuse labels that are too few for the jury, or all alike. `name` is that of their table."""
    if jury.has_labels(data):
        return
    standing = data.labels.standing[data.labels.standing != NONE]
    if np.all(data.labels.given == NONE):
        raise InputError(f"{name} has no labels to audit: the label column is empty.")
    if len(standing) < FEWEST_LABELS:
        raise InputError(
            f"{name} has only {count(len(standing), 'label')}; an audit needs {FEWEST_LABELS}."
        )
    only = quote(data.classes[standing[0]])
    raise InputError(f"{name} has only one class, {only}; an audit needs two.")
