"""The results of an audit of several labels an item. A reviewer rules on an item's whole set."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask, Sparse
from labelkin.data.encoded import NONE, Encoded
from labelkin.findings import confusions, rates
from labelkin.findings.confusions import NO_OVERLAPS, Overlaps
from labelkin.findings.ranking import apportion
from labelkin.findings.tallies import Phrases, Tally
from labelkin.io import cells
from labelkin.io.lists import JOIN, SEPARATORS, literal
from labelkin.tasks.cases import Cases
from labelkin.tasks.label_sets.reasons import by_class, counts, explain, once_by_class
from labelkin.tasks.label_sets.slots import NO_MORE, Edits, LabelSets
from labelkin.tasks.results import largest_first
from labelkin.tasks.single_label import LabelResults
from labelkin.tasks.units import Units


@dataclass(frozen=True)
class SetResults(LabelResults):
    """The classes of its `data` are whole sets, such as "acq|earn"; `choices` are their members."""

    edits: Edits

    @cached_property
    def units(self) -> "SetUnits":
        return SetUnits(self)

    @cached_property
    def cases(self) -> Cases:
        return SetCases(self)

    @property
    def choices(self) -> list[str]:
        return self.edits.data.classes

    @cached_property
    def labels(self) -> pd.Series:
        return self.names(self.data.labels.given)

    def explain(self, suspects: Ints, among: Encoded) -> Phrases:
        edits = replace(self.edits, data=LabelSets(replace(among, classes=self.data.classes)))
        return explain(edits, suspects, self.findings.suggested[suspects])

    @property
    def overlapping(self) -> Overlaps:
        """Two sets that share a class are bound to overlap, so none are listed."""
        return NO_OVERLAPS

    @cached_property
    def classes(self) -> pd.DataFrame:
        """A row per class. Its error rate is the share of its labels that are extra."""
        found = by_class(self.edits, self.findings)
        if rates.is_measured(sample := self.progress.sample):
            labels, members = self.data.labels, self.edits.data.members
            given, true = members[labels.given], members[labels.verified]
            extra = rates.measured(
                sample, Sparse(given.shape), Sparse(given > true, dtype=float), given
            )
            found |= {"error_rate": extra.rate, "low": extra.low, "high": extra.high}
        frame = pd.DataFrame({"label": self.edits.data.classes, **found})
        return largest_first(frame, "error_rate")

    @cached_property
    def noise_matrix(self) -> pd.DataFrame:
        index = pd.Index([*self.edits.data.classes, NO_MORE], name="true")
        noise = confusions.noise_matrix(self.edits.joint)
        return pd.DataFrame(noise, index, index.rename("given")).sort_index().sort_index(axis=1)

    @cached_property
    def mistakes(self) -> dict[str, Any]:
        found = once_by_class(self.edits)
        parts = apportion(self.wrong, found.ravel()).reshape(found.shape)
        table = pd.DataFrame(parts, columns=["missing", "extra", "swapped"])
        table = table.assign(label=self.choices, all=parts.sum(axis=1))
        table = largest_first(table[["label", "missing", "extra", "swapped", "all"]], "all")
        return {
            "title": "Missing, extra and swapped, by class",
            "meaning": f"The {self.wrong:,} items expected to be wrong, flagged or not, each "
            "counted once. A swap is under the class that was given.",
            "rows": table.drop(columns="all").to_dict("records"),
        }


class SetCases(Cases):
    """A suspect is an item, which can be found under each class that it has or should have."""

    results: SetResults

    def facets(self) -> dict[str, list[list[str]]]:
        results, names = self.results, self.results.names
        pairs = zip(
            names(results.data.labels.given[self.items]),
            names(results.findings.suggested[self.items]),
            strict=True,
        )
        sets = [[set(filter(None, one.split(JOIN))) for one in pair] for pair in pairs]
        return {
            "Class": [sorted(given | suggested) for given, suggested in sets],
            "Mistake": [
                ["missing"] * bool(suggested - given) + ["extra"] * bool(given - suggested)
                for given, suggested in sets
            ],
        }

    def tallies(self, items: Ints) -> list[Tally]:
        return counts(self.results.edits, items)


class SetUnits(Units):
    """A unit is an item, and it is wrong if any class is missing from its set, or extra."""

    results: SetResults
    free = True

    @cached_property
    def members(self) -> tuple[list[str], Sparse]:
        sets = self.results.edits.data
        return sets.classes, sets.members[:-1]

    @property
    def misspelt(self) -> Mask:
        """A set has many right spellings, so a cell is rewritten only if its classes change."""
        return np.zeros(len(self), bool)

    def as_cells(self, codes: Ints, written: pd.Series) -> pd.Series:
        """Sets in the style of the `written` column: as lists, or with the same separator."""
        like = _model_cell(written[self.labels.given != NONE], self.choices)
        sets = [*(name.split(JOIN) for name in self.results.data.classes), []]
        values = pd.Series([_written(names, like, self.choices) for names in sets], dtype=object)
        return values.take(codes).reset_index(drop=True)


def _model_cell(written: pd.Series, classes: list[str]) -> object:
    """A cell that shows how the column lists several classes."""
    known, texts = set(classes), cells.as_text(written).str.strip()
    several = ~texts.isin(known) & texts.str.contains(rf"[{SEPARATORS}\[]")
    return written[several].iloc[0] if several.any() else JOIN


def _written(names: list[str], like: object, classes: list[str]) -> object:
    """A cell that lists `names` in the way that the cell `like` lists its own."""
    listed = literal(like.strip()) if isinstance(like, str) else list(cast(Any, like))
    if listed is None:
        text = str(like)
        mark = next(mark for mark in SEPARATORS if mark in text)
        mark = JOIN if any(mark in name for name in classes) else mark
        return (mark + " " * (f"{mark} " in text)).join(names)
    numbers = (
        not set("'\"") & set(like) if isinstance(like, str) else not isinstance(listed[0], str)
    )
    values = [int(name) if numbers and name.isdecimal() else name for name in names]
    if not isinstance(like, str):
        return values
    return (
        repr(values)
        if like.lstrip("[( ").startswith("'")
        else cells.as_text(pd.Series([values])).iat[0]
    )
