"""Everything that an audit found, as tables under the user's own names."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints, Sparse, shares
from labelkin.data import cells
from labelkin.data import copies as duplicates
from labelkin.data.encode import Encoding
from labelkin.data.encoded import NONE, Encoded
from labelkin.data.sources import Sources
from labelkin.detect.detection import Detection, Usefulness
from labelkin.findings import rates
from labelkin.findings.ranking import Findings
from labelkin.findings.reasons import Phrases, explain
from labelkin.views.kinds import kinds

MOST_CONFUSIONS = 200


@dataclass(frozen=True)
class Results:
    """What every view is made from. Relative image paths start at `folder`."""

    sources: Sources
    encoding: Encoding
    folder: Path
    method: str
    seed: int
    detection: Detection
    findings: Findings
    notes: list[str]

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

    @cached_property
    def labels(self) -> pd.Series:
        """Every item's label as it was written, or as the votes decided it."""
        decided, column = self.names(self.data.labels.given), self.sources.roles.label
        if column is None:
            return decided
        written = cells.as_text(self.sources.items.frame[column]).reset_index(drop=True)
        return written.where(written.str.strip() != "", decided)

    def reasons(self, items: Ints) -> Phrases:
        """Why each of `items` is flagged; blank for one that is not."""
        flagged = self.findings.flagged[items]
        suspects = items[flagged]
        reasons = np.full(len(items), "", object)
        said = explain(self.data, self.detection, suspects, self.findings.suggested[suspects])
        rivals = self.rivals[suspects]
        twinned = (rivals != NONE) & self.data.labels.unverified[suspects]
        twins = rivals[twinned]
        said[twinned] += (
            "; item "
            + self.ids.take(twins).to_numpy(object)
            + " has the same content and is labelled "
            + self.names(self.data.labels.standing[twins]).to_numpy(object)
        )
        reasons[flagged] = said
        return reasons

    @cached_property
    def rivals(self) -> Ints:
        """For each item, one with the same content and another label; else NONE."""
        group = duplicates.copies(self.data)
        for column in self.encoding.content.columns.text:  # words that occur once are not encoded
            texts = pd.factorize(self.sources.items.text(column))[0]
            group = pd.factorize(group * len(group) + texts)[0]
        return duplicates.conflicts(group, self.data.labels.standing)

    @cached_property
    def kinds(self) -> Phrases:
        """What kind of finding each flagged item is; blank for the others."""
        return kinds(self.data.labels, self.detection, self.findings)

    @property
    def telling_columns(self) -> list[str]:
        """The columns of the items table, those that say most about the classes first."""
        return self.sources.items.columns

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
        everyone = np.zeros(len(self.data), int)
        return rates.error_rates(self.data.labels, self.detection, self.findings, everyone, 1)

    @cached_property
    def classes(self) -> pd.DataFrame:
        """A row per given label: how many of its items are wrong."""
        labels, number = self.data.labels, len(self.data.classes)
        found = rates.error_rates(labels, self.detection, self.findings, labels.given, number)
        columns = {
            "label": self.data.classes,
            "items": found.labels,
            "flagged": np.bincount(labels.given[self.findings.flagged], minlength=number),
            "error_rate": found.rate,
            "low": found.low,
            "high": found.high,
        }
        return _largest_first(pd.DataFrame(columns), "error_rate")

    @cached_property
    def truth(self) -> Sparse:
        """Items by classes: the chance that each is the true one."""
        return rates.true_classes(self.data, self.detection, self.findings)

    @cached_property
    def joint(self) -> Floats:
        """Expected numbers of items, by true class and given label."""
        return rates.confusion(self.truth, self.data.labels.given)

    @cached_property
    def noise_matrix(self) -> pd.DataFrame:
        counts = self.joint.astype(float) + 1e-9 * np.eye(len(self.joint))
        index = pd.Index(self.data.classes, name="true")
        frame = pd.DataFrame(shares(counts), index, index.rename("given"))
        return frame.sort_index().sort_index(axis="columns")

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """The commonest pairs of label and suggestion among the flagged items."""
        flagged = self.findings.flagged & (self.findings.suggested != NONE)
        number = len(self.data.classes)
        pairs = self.data.labels.given[flagged] * number + self.findings.suggested[flagged]
        pairs, sizes = np.unique(pairs, return_counts=True)
        given, suggested = np.divmod(pairs, number)
        columns = {"label": self.names(given), "suggested": self.names(suggested), "flagged": sizes}
        return _largest_first(pd.DataFrame(columns), "flagged").head(MOST_CONFUSIONS)

    @cached_property
    def annotators(self) -> pd.DataFrame:
        """A row per annotator, the least reliable first, with their commonest mistake."""
        names = ["annotator", "labels", "error_rate", "low", "high", "mistaken", "taken_for"]
        if (votes := self.data.votes) is None:
            return pd.DataFrame(columns=names)
        people, number = len(votes.annotators), len(self.data.classes)
        truth = self.truth[votes.item].tocoo()
        said, who = votes.label[truth.row], votes.annotator[truth.row]
        mistaken = truth.col != said
        cast = np.bincount(votes.annotator, minlength=people)
        wrong = cast - np.bincount(who[~mistaken], truth.data[~mistaken], people).clip(0, cast)
        low, high = rates.wilson(wrong, cast, np.full(people, 1e12))
        pairs = Sparse(
            (truth.data * mistaken, (who, truth.col.astype(int) * number + said)),
            shape=(people, number**2),
        )
        true, given = np.divmod(np.asarray(pairs.argmax(axis=1)).ravel(), number)
        seen = pairs.max(axis=1).toarray().ravel() >= 1
        mistake = (self.names(np.where(seen, codes, NONE)) for codes in (true, given))
        columns = [votes.annotators, cast, wrong / np.maximum(cast, 1), low, high, *mistake]
        return _largest_first(pd.DataFrame(dict(zip(names, columns, strict=True))), "low")

    @cached_property
    def inseparable(self) -> pd.DataFrame:
        """Pairs of classes that the evidence tells apart hardly better than a coin would."""
        alike = self.detection.inseparable
        one, other = np.nonzero(np.triu([[0]] if alike is None or self.detection.weak else alike))
        return pd.DataFrame({"one": self.names(one), "other": self.names(other)})

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """A row per kind of evidence: how much of the uncertainty about the labels it removes."""
        rows = [
            (one.source.name, one.alone, one.added, _worth(one))
            for one in self.detection.usefulness
        ]
        return _largest_first(
            pd.DataFrame(rows, columns=["evidence", "alone", "added", "worth"]), "added"
        )


def _worth(evidence: Usefulness) -> str:
    if evidence.added >= 0.05:
        return "helps a lot"
    if evidence.added >= 0.005:
        return "helps"
    return "adds little to the rest" if evidence.alone >= 0.01 else "does not help"


def _largest_first(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    by_name = frame.sort_values(frame.columns[0], kind="stable")
    return by_name.sort_values(column, ascending=False, kind="stable", ignore_index=True)
