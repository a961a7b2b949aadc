"""An audit of several labels an item, and its results."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Ints
from labelkin.data.classes import Classes
from labelkin.data.encode import Encoding
from labelkin.data.encoded import Encoded
from labelkin.data.sources import Sources
from labelkin.findings import confusions
from labelkin.findings.kinds import apportion
from labelkin.findings.ranking import conclude
from labelkin.findings.tallies import Phrases, Tally
from labelkin.io.lists import JOIN
from labelkin.tasks.cases import Cases
from labelkin.tasks.label_sets.edits import Edits, detect
from labelkin.tasks.label_sets.encoding import NO_MORE, LabelSets, encode_label_sets
from labelkin.tasks.label_sets.reasons import by_class, counts, explain, once_by_class
from labelkin.tasks.label_sets.units import SetUnits
from labelkin.tasks.results import Results, largest_first
from labelkin.tasks.task import Task, check_label_column


class MultiLabel(Task):
    """The sets become slots for the jury (encoding.py), and its verdicts edits (edits.py)."""

    title = "several labels an item"

    @cached_property
    def encoded(self) -> tuple[LabelSets, Encoding]:
        check_label_column(self.data.sources)
        return encode_label_sets(self.data.sources, self.notes)

    @property
    def arrays(self) -> Encoded:
        return self.encoded[0].sets

    def judge(self) -> Results:
        (sets, encoding), data, options = self.encoded, self.data, self.options
        edits, seed = detect(sets, options.settings), options.settings.seed
        cut = options.top, options.precision
        return SetResults.of(edits, data.sources, encoding, data.folder, seed, self.notes, *cut)


@dataclass(frozen=True)
class SetResults(Results):
    """The classes of its `data` are whole sets, such as "acq|earn"; `choices` are their members."""

    edits: Edits

    @classmethod
    def of(
        cls,
        edits: Edits,
        sources: Sources,
        encoding: Encoding,
        folder: Path,
        seed: int,
        notes: list[str],
        top: int | None = None,
        precision: float | None = None,
    ) -> "SetResults":
        sets = edits.data.sets
        encoding = replace(encoding, arrays=sets, classes=Classes.named(sets.classes))
        findings = conclude(sets, edits.detection, seed, top, precision)
        return cls(sources, encoding, folder, "jury", seed, edits.detection, findings, notes, edits)

    @cached_property
    def units(self) -> SetUnits:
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

    def reasons(self, items: Ints) -> Phrases:
        flagged, reasons = self.findings.flagged[items], np.full(len(items), "", object)
        suspects = items[flagged]
        reasons[flagged] = explain(self.edits, suspects, self.findings.suggested[suspects])
        return reasons

    @cached_property
    def classes(self) -> pd.DataFrame:
        """A row per class. Its error rate is the share of its labels that are extra."""
        found = by_class(self.edits, self.findings)
        if (rates := self.extra_rates) is not None:
            found |= {"error_rate": rates.rate, "low": rates.low, "high": rates.high}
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
