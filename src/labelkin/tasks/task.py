"""What a task must do to be audited, and the options of an audit."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NoReturn

import numpy as np

from labelkin.data.dataset import Dataset
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.sources import Sources
from labelkin.detect.detection import FEWEST_LABELS, Detection, Settings
from labelkin.errors import InputError, Notes
from labelkin.findings.gain import Comparison
from labelkin.findings.issues import Issues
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


class Task(ABC):
    """A data set with one kind of label, and how to audit it. Making one computes nothing.

    Attributes:
        title: The kind of label, as messages name it.
        methods: The detectors that can judge it.
        finds_issues: Whether it implements `issues`.
        sheet_suffixes: The kinds of file that a review sheet can be.
    """

    title: ClassVar[str]
    methods: ClassVar[tuple[str, ...]] = ("jury",)
    finds_issues: ClassVar[bool] = False
    sheet_suffixes: ClassVar[tuple[str, ...]] = (".xlsx", ".csv", ".json")

    def __init__(self, data: Dataset, options: Options) -> None:
        self.data, self.options = data, options
        if options.method not in self.methods:
            self.refuse(f"--method {options.method}")
        if options.issues and not self.finds_issues:
            self.refuse("The search for issues (--issues, --split)")

    @cached_property
    def notes(self) -> Notes:
        """What the user should know: the data set's notes, and then those of this audit."""
        return Notes(self.data.notes)

    @property
    @abstractmethod
    def arrays(self) -> Encoded:
        """The items, with one code for the whole label of each."""

    @abstractmethod
    def judge(self) -> Results:
        """Run the detector, and rank and cut its findings."""

    def issues(self, detection: Detection) -> Issues:
        """Find duplicates, conflicts, leaks and outliers, if the task has a way to."""
        self.refuse("The search for issues")

    def gain(self, classifier: Any) -> Comparison:
        """Train a model on the labels as given and as cleaned, if the task has a way to."""
        self.refuse("The measure of gain")

    @property
    def cleaned_suffixes(self) -> tuple[str, ...]:
        """The kinds of file that the cleaned labels can be written as."""
        return cleaned_suffixes(self.data.sources.items)

    def refuse(self, what: str) -> NoReturn:
        raise InputError(
            f"{what} cannot work on {self.title}. Use labelkin audit with its default method, and "
            "review with --sheet and --reviewed."
        )

    def check_labels(self) -> None:
        """Refuse labels that are too few, or all alike, to learn anything from."""
        name, labels = self.data.sources.items.name, self.arrays.labels
        standing = labels.standing[labels.standing != NONE]
        if (labels.given == NONE).all():
            raise InputError(f"{name} has no labels to audit: the label column is empty.")
        if len(standing) < FEWEST_LABELS:
            raise InputError(
                f"{name} has only {count(len(standing), 'label')}; an audit needs {FEWEST_LABELS}."
            )
        if len(np.unique(standing)) < 2:
            only = quote(self.arrays.classes[standing[0]])
            raise InputError(f"{name} has only one class, {only}; an audit needs two.")


def check_label_column(sources: Sources) -> None:
    if sources.roles.label is None and sources.votes is None:
        sources.items.require("label", "Name the column of labels with --label.")
