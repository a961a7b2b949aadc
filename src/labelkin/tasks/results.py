"""Everything that an audit found, as tables under the user's own names."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Sparse
from labelkin.data.encode import Encoding
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.sources import Sources
from labelkin.detect.detection import Detection
from labelkin.findings import confusions, rates
from labelkin.findings.annotators import rate_voters
from labelkin.findings.cases import Phrases
from labelkin.findings.health.issues import Issues
from labelkin.findings.health.overlaps import Overlaps
from labelkin.findings.kinds import kinds
from labelkin.findings.next_step import NextStep, next_step
from labelkin.findings.patterns import Pattern
from labelkin.findings.ranking import Findings
from labelkin.io import cells
from labelkin.witnesses.content.relevance import most_telling

if TYPE_CHECKING:
    from labelkin.tasks.cases import Cases
    from labelkin.tasks.units import Units

MOST_CONFUSIONS = 200


@dataclass(frozen=True)
class Results(ABC):
    """What an audit found. Every view is made from this, whatever the task.

    A task supplies the abstract members, and may replace the defaults that follow them. The items
    of `data` are what the findings list: rows of the user's table, or the words of tagged text.
    Relative image paths start at `folder`.
    """

    sources: Sources
    encoding: Encoding
    folder: Path
    method: str
    seed: int
    detection: Detection
    findings: Findings
    notes: list[str]
    issues: Issues | None = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def units(self) -> "Units":
        """What a reviewer rules on, for sheets, spot checks, rates and the cleaned table."""

    @property
    @abstractmethod
    def cases(self) -> "Cases":
        """The suspects with all their evidence, for the report and the review page."""

    @abstractmethod
    def reasons(self, items: Ints) -> Phrases:
        """Why each of `items` is flagged; blank for one that is not."""

    @property
    def patterns(self) -> list[Pattern]:
        """Families of suspects that share a mistake and a trait. By default there are none."""
        return []

    @property
    def overlapping(self) -> Overlaps:
        """Pairs of classes that the evidence confuses. By default there are none."""
        none = np.empty(0, int)
        return Overlaps(none, none, np.empty(0), none > 0, np.empty((2, 0), int))

    @property
    def mistakes(self) -> dict[str, Any] | None:
        """A table (`title`, `meaning`, `rows`) to show in place of the confusion matrix."""
        return None

    @property
    def remarks(self) -> list[str]:
        """Sentences that explain what the headline counts."""
        return []

    @property
    def used(self) -> dict[str, list[str]]:
        """Descriptions of the input by heading, where the usual ones for a table do not fit."""
        return {}

    @property
    def data(self) -> Encoded:
        return self.encoding.arrays

    def names(self, codes: Ints) -> pd.Series:
        """Class names; blank for NONE."""
        known = pd.Series([*self.data.classes, ""], dtype=cells.TEXT)
        return known.take(codes).reset_index(drop=True)

    @cached_property
    def ids(self) -> pd.Series:
        """Every item's id as it was written, by position."""
        column = self.sources.roles.id
        written = (
            self.sources.ids if column is None else cells.as_text(self.sources.items.frame[column])
        )
        return written.reset_index(drop=True)

    def ids_of(self, items: Ints) -> pd.Series:
        """Blank for NONE."""
        return self.ids.take(items).reset_index(drop=True).where(items != NONE, "")

    @cached_property
    def labels(self) -> pd.Series:
        """Every item's label as it was written, or as the votes decided it."""
        decided, column = self.names(self.data.labels.given), self.sources.roles.label
        if column is None:
            return decided
        written = cells.as_text(self.sources.items.frame[column]).reset_index(drop=True)
        return written.where(written.str.strip() != "", decided)

    @property
    def choices(self) -> list[str]:
        """The classes from which a person makes a label."""
        return self.data.classes

    @cached_property
    def kinds(self) -> Phrases:
        """What kind of finding each flagged item is; blank for the others."""
        return kinds(self.data.labels, self.detection, self.findings)

    @cached_property
    def telling_columns(self) -> list[str]:
        """The columns of the items table: text, and then those that say most about the classes."""
        table, columns = self.data.columns, self.sources.items.columns
        if table is None:
            return columns
        telling = [table.names[place] for place in most_telling(table, self.data.labels.standing)]
        return list(dict.fromkeys([*self.encoding.content.columns.text, *telling, *columns]))

    @cached_property
    def table(self) -> pd.DataFrame:
        """The findings: a row per labelled item, most suspect first."""
        findings, order = self.findings, self.findings.order
        return pd.DataFrame(
            {
                "id": self.ids.take(order).array,
                "label": self.labels.take(order).array,
                "score": findings.score[order].round(6),
                "flagged": findings.flagged[order],
                "suggested": self.names(findings.suggested[order]).array,
                "confidence": findings.confidence[order].round(6),
                "reason": pd.array(self.reasons(order), cells.TEXT),
                "kind": pd.array(self.kinds[order], cells.TEXT),
            }
        )

    @cached_property
    def overall(self) -> rates.Rates:
        return self.units.rates_of(np.zeros(len(self.data), int), 1)

    @cached_property
    def next_step(self) -> NextStep:
        units = self.units
        return next_step(units.labels, units.detection, units.findings, self.seed)

    @property
    def wrong(self) -> int:
        """The audit's one estimate, as a number of labels."""
        return round(float(self.overall.rate[0] * self.overall.labels[0]))

    @cached_property
    def classes(self) -> pd.DataFrame:
        """A row per given label: how many of its items are wrong."""
        labels, number = self.data.labels, len(self.data.classes)
        found = self.units.rates_of(labels.given, number)
        columns = {
            "label": self.data.classes,
            "items": found.labels,
            "flagged": np.bincount(labels.given[self.findings.flagged], minlength=number),
            "error_rate": found.rate,
            "low": found.low,
            "high": found.high,
        }
        return largest_first(pd.DataFrame(columns), "error_rate")

    @cached_property
    def truth(self) -> Sparse:
        """Items by classes: the chance that each is the true one."""
        return confusions.true_classes(self.data, self.detection, self.findings)

    @cached_property
    def joint(self) -> Sparse:
        """Expected numbers of items, by true class and given label."""
        return confusions.confusion(self.truth, self.data.labels.given)

    @cached_property
    def noise_matrix(self) -> pd.DataFrame:
        index = pd.Index(self.data.classes, name="true")
        frame = pd.DataFrame(confusions.noise_matrix(self.joint), index, index.rename("given"))
        return frame.sort_index().sort_index(axis="columns")

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """The commonest pairs of label and suggestion among the flagged items."""
        given, suggested, sizes = confusions.flagged_pairs(
            self.data.labels.given, self.findings, len(self.data.classes)
        )
        columns = {"label": self.names(given), "suggested": self.names(suggested), "flagged": sizes}
        return largest_first(pd.DataFrame(columns), "flagged").head(MOST_CONFUSIONS)

    @cached_property
    def annotators(self) -> pd.DataFrame:
        """A row per annotator or opinion, the least reliable first, with their usual mistake."""
        found = rate_voters(self.data, self.detection, self.truth)
        columns = {
            "annotator": found.names,
            "labels": found.labels,
            "error_rate": found.rate,
            "low": found.low,
            "high": found.high,
            "mistaken": self.names(found.mistaken),
            "taken_for": self.names(found.taken_for),
        }
        return pd.DataFrame(columns)

    @property
    def inseparable(self) -> pd.DataFrame:
        """Pairs of classes that the evidence tells apart hardly better than a coin would."""
        return self.overlaps.loc[self.overlaps["inseparable"], ["one", "other"]]

    @cached_property
    def overlaps(self) -> pd.DataFrame:
        """Pairs of classes to merge or to define better, with an example of each."""
        found = self.overlapping
        columns = {
            "one": self.names(found.one),
            "other": self.names(found.other),
            "overlap": found.overlap.round(6),
            "inseparable": found.inseparable,
            "one_example": self.ids_of(found.examples[0]),
            "other_example": self.ids_of(found.examples[1]),
        }
        return pd.DataFrame(columns)

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """A row per kind of evidence: how much of the uncertainty about the labels it removes."""
        rows = [
            (one.source.name, one.alone, one.added, one.worth) for one in self.detection.usefulness
        ]
        return largest_first(
            pd.DataFrame(rows, columns=["evidence", "alone", "added", "worth"]), "added"
        )


def largest_first(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    by_name = frame.sort_values(frame.columns[0], kind="stable")
    return by_name.sort_values(column, ascending=False, kind="stable", ignore_index=True)
