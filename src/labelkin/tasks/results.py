"""Everything that an audit found, as tables under the user's own names."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Sparse, one_hot, scale_rows
from labelkin.data.encode import Encoding
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.reviews import Reviews
from labelkin.data.sources import Sources
from labelkin.detect.detection import Detection
from labelkin.errors import Notes
from labelkin.findings import confusions, rates
from labelkin.findings.confusions import NO_OVERLAPS, Overlaps
from labelkin.findings.issues import Issues
from labelkin.findings.patterns import Pattern
from labelkin.findings.progress import NextStep, Progress
from labelkin.findings.ranking import Findings, kinds
from labelkin.findings.rates import OpinionGap, Ratings, compare_opinions, rate_voters
from labelkin.findings.tallies import Phrases
from labelkin.io import cells
from labelkin.sampling.draws import Sample
from labelkin.tasks import spot_checks
from labelkin.tasks.cases import Cases
from labelkin.tasks.units import Units
from labelkin.witnesses.relevance import most_telling

MOST_CONFUSIONS = 200


@dataclass(frozen=True)
class OldItems:
    """The items that a delivery was checked against.

    Attributes:
        both: The delivery's items and then the old ones, whose labels its reasons count too.
        ids: The ids of the old ones.
        differences: How the delivery differs from them, as keys for the summary.
    """

    both: Encoded
    ids: pd.Series
    differences: dict[str, Any]


@dataclass(frozen=True)
class Results(ABC):
    """What an audit found. Every view is made from this, whatever the task.

    A task supplies `reasons`, and may replace the defaults that follow it. The items of `data` are
    what the findings list: rows of the user's table, or the words of tagged text.

    Attributes:
        folder: Where relative paths of pictures start.
        issues: The copies and outliers, if they were looked for.
        old: For a delivery, the items that it was checked against.
        sample: The draws behind the spot checks. By default, the reviews that are marked as random
            are taken for one even draw from all the labels.
        target: The share of wrong labels that the cleaned table may have.
        limit: A gate on the share of wrong labels as they were given.
        applied: Whether the cleaned table takes the suggestions that nobody has reviewed.
    """

    sources: Sources
    encoding: Encoding
    seed: int
    detection: Detection
    findings: Findings
    method: str = field(default="jury", kw_only=True)
    folder: Path = field(default=Path(), kw_only=True)
    notes: Notes = field(default_factory=Notes, kw_only=True)
    issues: Issues | None = field(default=None, kw_only=True)
    old: OldItems | None = field(default=None, kw_only=True)
    sample: Sample | None = field(default=None, kw_only=True)
    target: float | None = field(default=None, kw_only=True)
    limit: float | None = field(default=None, kw_only=True)
    applied: bool = field(default=False, kw_only=True)

    @abstractmethod
    def reasons(self, items: Ints) -> Phrases:
        """Why each of `items` is flagged; blank for one that is not."""

    @cached_property
    def units(self) -> Units:
        """What a reviewer rules on, for sheets, spot checks, rates and the cleaned table."""
        return Units(self)

    @cached_property
    def cases(self) -> Cases:
        """The suspects with all their evidence, for the report and the review page."""
        return Cases(self)

    def warnings(self) -> Iterator[str]:
        """Notes on faults of the data set as a whole. By default there are none."""
        return iter(())

    @property
    def patterns(self) -> list[Pattern]:
        """Families of suspects that share a mistake and a trait. By default there are none."""
        return []

    @property
    def overlapping(self) -> Overlaps:
        """Pairs of classes that the evidence confuses. By default there are none."""
        return NO_OVERLAPS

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
        """Blank for NONE. The old items of a check are numbered after the delivery's."""
        ids = self.ids
        if self.old is not None and (items >= len(ids)).any():
            ids = pd.concat([ids, self.old.ids])
        return ids.take(items).reset_index(drop=True).where(items != NONE, "")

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

    def with_spot_checks(self, target: float | None) -> Self:
        """The same results with a `target`, and with the draws that the review files record."""
        files = [table for table in self.sources.reviews if isinstance(table, Reviews)]
        sample = spot_checks.of_files(self.units, files, self.notes) if files else None
        return replace(self, sample=sample, target=target)

    @cached_property
    def progress(self) -> Progress:
        """What the reviews prove, and which to make next."""
        units = self.units
        return Progress(
            units.labels,
            units.detection,
            units.findings,
            self.sample or spot_checks.of_labels(units.labels),
            self.seed,
            lambda: units.fingerprint,
            units.noun,
            self.target,
            self.limit,
            units.repaired if self.applied else None,
        )

    @property
    def next_step(self) -> NextStep:
        return self.progress.next_step

    def record(self) -> pd.DataFrame:
        """Every review, with all that it takes to redo the certificate's sum."""
        return spot_checks.record(self.units, self.progress.sample)

    def rates_of(self, members: Sparse) -> rates.Rates:
        """The share of wrong labels in some groups. `members` is items by groups."""
        labels, sample, summed = self.data.labels, self.progress.sample, self.units.summed
        members = Sparse(scale_rows(members, labels.given != NONE), dtype=float)
        if not rates.is_measured(sample):
            judged = self.findings.score if self.detection.is_calibrated else self.findings.flagged
            return rates.unmeasured(judged @ members, members.sum(axis=0), self.detection)
        values = rates.held_out_scores(labels, self.detection), labels.overruled
        predicted, observed = (summed(Sparse(scale_rows(members, one))) for one in values)
        return rates.measured(sample, predicted, observed, summed(members))

    @cached_property
    def overall(self) -> rates.Rates:
        """The share of wrong labels as they were given. It never exceeds a certificate's bound."""
        found = self.rates_of(one_hot(np.zeros(len(self.data), int), 1))
        if self.target is None or found.basis != "spot check" or len(self.units) != len(self.data):
            return found
        ends = np.minimum(
            [found.rate, found.low, found.high], self.progress.most_wrong / found.labels
        )
        return replace(found, rate=ends[0], low=ends[1], high=ends[2])

    @cached_property
    def cleaned_rate(self) -> rates.Rates:
        """The share of wrong labels in the cleaned table."""
        codes = self.units.cleaned_codes(self.applied)
        return rates.after_cleaning(self.overall, self.data.labels, self.findings, codes)

    @property
    def wrong(self) -> int:
        """The audit's one estimate, as a number of labels."""
        return round(float(self.overall.rate[0] * self.overall.labels[0]))

    @cached_property
    def classes(self) -> pd.DataFrame:
        """A row per given label: how many of its items are wrong."""
        labels, number = self.data.labels, len(self.data.classes)
        found = self.rates_of(one_hot(labels.given, number))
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
    def shares(self) -> pd.DataFrame:
        """A row per class: its share of the labelled items, as given and in truth."""
        labels, sample, summed = self.data.labels, self.progress.sample, self.units.summed
        (names, members), labelled = self.units.members, labels.given != NONE
        given, true = (
            one_hot(one, members.shape[0]) @ members for one in (labels.given, labels.verified)
        )
        sizes = np.full(len(names), float(labelled.sum()))
        if rates.is_measured(sample):
            # Where a unit holds several items, it counts for that many in every class.
            each = None
            if len(sample.labelled) != len(labelled):
                each = Sparse(summed(Sparse(1.0 * labelled[:, None])) @ np.ones((1, len(names))))
            found = rates.measured(sample, summed(self._held_out @ members), summed(true), each)
        else:
            found = rates.unmeasured(labelled @ self.truth @ members, sizes, self.detection)
        columns = {
            "label": names,
            "given": given.sum(axis=0) / sizes,
            "share": found.rate,
            "low": found.low,
            "high": found.high,
        }
        return largest_first(pd.DataFrame(columns), "share")

    @cached_property
    def _held_out(self) -> Sparse:
        """`truth` as judged without the verdicts, which matters only for spot checks."""
        if not rates.is_measured(self.progress.sample):
            return self.truth
        return rates.held_out_classes(self.data.labels, self.detection, len(self.data.classes))

    @cached_property
    def _ratings(self) -> Ratings:
        return rate_voters(self.data, self.truth, self._held_out, self.progress.sample)

    @cached_property
    def comparison(self) -> OpinionGap | None:
        """Which of the two best opinions is the more accurate, if there are two."""
        if len(self.data.opinions) < 2:
            return None
        return compare_opinions(self.data, self._ratings, self._held_out, self.progress.sample)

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
        found = self._ratings
        columns = {
            "annotator": found.names,
            "labels": found.labels,
            "error_rate": found.rate,
            "low": found.low,
            "high": found.high,
            "mistaken": self.names(found.mistaken),
            "taken_for": self.names(found.taken_for),
            "disagreement": found.disagreement,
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
