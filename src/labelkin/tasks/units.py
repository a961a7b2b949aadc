"""What a reviewer rules on, so that sheets, spot checks and certificates serve every task.

A unit is the least that a person can judge whole: here an item, and for entities a sentence. It is
wrong if a verdict changes any part of its label.
"""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Ints, Mask, Sparse, one_hot
from labelkin.data import reviews
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.data.encoded import NONE, Labels
from labelkin.data.ids import positions
from labelkin.data.keys import Identities
from labelkin.detect.detection import Detection
from labelkin.findings.ranking import Findings
from labelkin.io import cells
from labelkin.io.outputs import PathLike
from labelkin.io.writing import write_table
from labelkin.tasks.content import fields
from labelkin.wording import unused_name

if TYPE_CHECKING:
    from labelkin.tasks.results import Results


class Units:
    """The units of an audit, numbered from 0. Unless a task subclasses this, each is one item.

    Attributes:
        noun: What messages call one unit.
        free: Whether a verdict may be other than one of the `choices`, such as a list of them.
    """

    noun: ClassVar[str] = "label"
    free: ClassVar[bool] = False

    def __init__(self, results: "Results") -> None:
        self.results = results

    def __len__(self) -> int:
        return len(self.labels.given)

    @property
    def labels(self) -> Labels:
        """Which units have a label, which were reviewed, and which a verdict found wrong."""
        return self.results.data.labels

    @property
    def detection(self) -> Detection:
        """The detector's result, with a row for each unit."""
        return self.results.detection

    @property
    def findings(self) -> Findings:
        """Each unit's score and flag, and their order from the most suspect."""
        return self.results.findings

    @property
    def ids(self) -> pd.Series:
        """The id under which a verdict on each unit comes back."""
        return self.results.ids

    @property
    def choices(self) -> list[str]:
        """What a sheet offers for a verdict."""
        return self.results.choices

    def rows(self, units: Ints) -> pd.DataFrame:
        """These units as rows of a sheet: `id, label, suggested, verdict, score, reason`.

        The verdict is blank for a unit on which nobody has ruled.
        """
        results, labels = self.results, self.labels
        verdicts = results.names(labels.verified[units])
        columns = {
            "id": self.ids.take(units).array,
            "label": results.names(labels.given[units]),
            "suggested": results.names(self.findings.suggested[units]),
            "verdict": verdicts.mask(labels.set_aside[units], NO_CLASS_FITS),
            "score": self.findings.score[units].round(3),
            "reason": results.reasons(units),
        }
        return pd.DataFrame(columns)

    def content(self, units: Ints, width: int) -> pd.DataFrame:
        """What a reviewer needs to judge each unit, in fields of at most `width` characters."""
        results = self.results
        used, first = results.encoding.content.columns, results.telling_columns
        return fields(results.sources, used, units, width, paths=True, first=first)

    def find(self, ids: pd.Series) -> Ints:
        """The unit that each id of a review belongs to, or NONE."""
        return positions(ids, self.results.sources.ids)

    @cached_property
    def identities(self) -> Identities:
        """Each unit's content, by which a sheet finds its rows after the table has changed."""
        return reviews.identities(self.results.sources)

    @cached_property
    def label_text(self) -> pd.Series:
        """Each unit's label as a sheet shows it."""
        return self.results.names(self.labels.given)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all the labels as they were given, whatever the order of the rows."""
        return self.identities.fingerprint(self.label_text)

    @cached_property
    def trusted(self) -> Mask:
        """The units that were known to be right before any of today's reviews."""
        return reviews.trusted_rows(self.results.sources)

    @cached_property
    def corrected(self) -> Mask:
        """The units whose label comes from a review in an earlier cleaning."""
        return reviews.corrected_rows(self.results.sources)

    def summed(self, values: Sparse) -> Sparse:
        """A matrix with a row for each item, added up to a row for each unit."""
        return values

    @cached_property
    def members(self) -> tuple[list[str], Sparse]:
        """The single classes, and a matrix of labels by classes: 1 where a label names a class."""
        names = self.results.data.classes
        return names, one_hot(np.arange(len(names)), len(names))

    @cached_property
    def repaired(self) -> Mask:
        """The units that `apply_suggestions` changes, although nobody has reviewed them."""
        changed = self.detection.repaired(self.labels) != self.labels.standing
        return np.asarray(changed & (self.findings.suggested != NONE))

    def cleaned_codes(self, apply_suggestions: bool) -> Ints:
        """Each item's label in the cleaned table."""
        applied = self.repaired & apply_suggestions
        return np.where(applied, self.detection.repaired(self.labels), self.labels.standing)

    def cleaned(self, apply_suggestions: bool) -> pd.DataFrame:
        """The user's own table, with the corrections and two more columns that mark them."""
        labels, codes = self.labels, self.cleaned_codes(apply_suggestions)
        frame, column, before = label_column(self.results)
        if isinstance(before.dtype, pd.CategoricalDtype):
            before = before.astype(object)
        blank = (cells.as_text(before).str.strip() == "").to_numpy(bool)
        changed = (codes != labels.given) | ((blank | self.misspelt) & (codes != NONE))
        causes = {
            "": ~changed,
            "set aside": labels.set_aside,
            "reviewed": labels.overruled | (blank & labels.reviewed),
            "suggested": self.repaired & apply_suggestions,
            "voted": blank,
        }
        why = np.select(list(causes.values()), list(causes), "respelt")
        after = self.as_cells(codes, before).where(changed, before).infer_objects()
        return with_changes(frame, column, before, after, why)

    @property
    def misspelt(self) -> Mask:
        """The items whose cell spells their class in another way than the cleaned table does."""
        return np.asarray(self.results.sources.labels().array != self.label_text.array, bool)

    def as_cells(self, codes: Ints, written: pd.Series) -> pd.Series:
        """Labels in the style of the user's `written` column, so that numbers stay numbers."""
        results, classes, given = self.results, self.results.data.classes, self.labels.given
        if written.dtype == cells.TEXT or pd.api.types.is_string_dtype(written):
            return results.names(codes).astype(written.dtype)
        values = np.array([*classes, None], object)
        if pd.api.types.is_numeric_dtype(written):  # a class that only a review names has no cell
            values[:-1] = [int(name) if name.isdecimal() else name for name in classes]
        own = ~self.misspelt & (given != NONE)
        values[given[own]] = written.to_numpy(object)[own]
        return pd.Series(values[codes], dtype=object)

    def write_cleaned(self, path: PathLike, apply_suggestions: bool, inputs: list[Path]) -> int:
        """Write `cleaned` to a file, and return the number of labels changed."""
        table = self.cleaned(apply_suggestions)
        write_table(table, path, sources=inputs, original=self.results.sources.items)
        return int((table.iloc[:, -1] != "").sum())


def label_column(results: "Results") -> tuple[pd.DataFrame, str, pd.Series]:
    """The user's table, the name of its column of labels, and that column, blank if it has none."""
    frame = results.sources.items.frame.reset_index(drop=True)
    column = results.sources.roles.label or "label"
    labels = frame[column] if column in frame else pd.Series("", frame.index, cells.TEXT)
    return frame, column, labels


def with_changes(
    frame: pd.DataFrame, column: str, before: pd.Series, after: pd.Series, why: NDArray[Any]
) -> pd.DataFrame:
    """The table with the new labels in `column`, and two more columns that mark each change."""
    added: dict[str, Any] = {
        unused_name(f"{column}_before", frame): before,
        unused_name(f"{column}_change", frame): why,
    }
    return frame.assign(**{column: after}, **added)
