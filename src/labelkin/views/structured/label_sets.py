"""The results of an audit of several labels an item."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from labelkin.arrays import Ints
from labelkin.data import cells
from labelkin.data.classes import Classes
from labelkin.data.encode import Encoding
from labelkin.data.encoded import NONE
from labelkin.data.sources import Sources
from labelkin.data.structured.label_sets import NO_MORE
from labelkin.data.structured.lists import JOIN, SEPARATORS, literal
from labelkin.detect.jury.edits import Edits
from labelkin.findings import confusions
from labelkin.findings.cases import Phrases
from labelkin.findings.ranking import conclude
from labelkin.findings.structured.label_sets import by_class, explain
from labelkin.views.cleaned import marked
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
        frame.insert(3, "error_rate", frame["extra"] / frame["items"].clip(lower=1))
        frame.insert(4, "low", np.nan)
        frame.insert(5, "high", np.nan)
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

    def cleaned(self, apply_suggestions: bool) -> pd.DataFrame:
        """Changed cells are written as the others are: as lists, or with the same separator."""
        labels, column = self.data.labels, self.sources.roles.label or "label"
        frame = self.sources.items.frame.reset_index(drop=True)
        before = frame[column] if column in frame else pd.Series("", frame.index, cells.TEXT)
        voted = (labels.given != NONE) & (cells.as_text(before).str.strip() == "").to_numpy(bool)
        suggested = self.findings.flagged & labels.unverified & apply_suggestions
        codes = np.where(suggested, self.findings.suggested, labels.standing)
        changed, after = (codes != labels.given) | voted, before.to_numpy(object, copy=True)
        like = _model_cell(before[labels.given != NONE], self.edits.data.classes)
        for row, name in zip(np.flatnonzero(changed), self.names(codes[changed]), strict=True):
            after[row] = _written(name.split(JOIN) if name else [], like, self.edits.data.classes)
        cases = [~changed, labels.set_aside, suggested, labels.reviewed]
        why = np.select(cases, ["", "set aside", "suggested", "reviewed"], "voted")
        return marked(frame, column, before, pd.Series(after).infer_objects(), why)


def _model_cell(written: pd.Series, classes: list[str]) -> object:
    """A cell that shows how the column lists several classes."""
    known, texts = set(classes), cells.as_text(written).str.strip()
    several = ~texts.isin(known) & texts.str.contains(rf"[{SEPARATORS}\[]")
    return written[several].iloc[0] if several.any() else JOIN


def _written(names: list[str], like: object, classes: list[str]) -> object:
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
