"""The results of an audit of several labels an item."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Ints
from labelkin.data.classes import Classes
from labelkin.data.encode import Encoding
from labelkin.data.sources import Sources
from labelkin.data.structured.label_sets import NO_MORE
from labelkin.findings import confusions
from labelkin.findings.cases import Phrases
from labelkin.findings.ranking import conclude
from labelkin.findings.structured.label_sets import by_class, explain
from labelkin.tasks.label_sets.edits import Edits
from labelkin.views.results import largest_first
from labelkin.views.structured.base import StructuredResults
from labelkin.views.summary import records
from labelkin.views.usage import usage


@dataclass(frozen=True)
class SetResults(StructuredResults):
    """Its `data` has the sets for its classes."""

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
        frame = pd.DataFrame({"label": self.edits.data.classes, **found})
        return largest_first(frame, "error_rate")

    @cached_property
    def noise_matrix(self) -> pd.DataFrame:
        index = pd.Index([*self.edits.data.classes, NO_MORE], name="true")
        noise = confusions.noise_matrix(self.edits.joint)
        return pd.DataFrame(noise, index, index.rename("given")).sort_index().sort_index(axis=1)

    def particulars(self) -> dict[str, Any]:
        used = usage(self.sources, self.encoding, self.edits.data.classes)
        table = self.classes.assign(both=self.classes["missing"] + self.classes["extra"])
        table = largest_first(table, "both")[["label", "missing", "extra"]]
        mistakes = {
            "title": "Missing and extra, by class",
            "meaning": "Expected numbers of items, flagged or not. A swapped class counts in both.",
            "rows": records(table.round().astype({"missing": int, "extra": int})),
        }
        return {"used": used, "mistakes": mistakes}
