"""Reviews of several labels an item: a verdict gives the whole set."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from labelkin.arrays import Sparse
from labelkin.data.encoded import NONE
from labelkin.io import cells
from labelkin.io.lists import JOIN, SEPARATORS, literal
from labelkin.tasks.units import Units, label_column, with_changes

if TYPE_CHECKING:
    from labelkin.tasks.label_sets.task import SetResults


class SetUnits(Units):
    """A unit is an item, and it is wrong if any class is missing from its set, or extra."""

    results: "SetResults"
    free = True

    @cached_property
    def members(self) -> tuple[list[str], Sparse]:
        sets = self.results.edits.data
        return sets.classes, sets.members[:-1]

    def cleaned(self, apply_suggestions: bool) -> pd.DataFrame:
        """Changed cells are written as the others are: as lists, or with the same separator."""
        results, labels, codes = self.results, self.labels, self.cleaned_codes(apply_suggestions)
        frame, column, before = label_column(results)
        voted = (labels.given != NONE) & (cells.as_text(before).str.strip() == "").to_numpy(bool)
        changed, after = (codes != labels.given) | voted, before.to_numpy(object, copy=True)
        like = _model_cell(before[labels.given != NONE], self.choices)
        for row, name in zip(np.flatnonzero(changed), results.names(codes[changed]), strict=True):
            after[row] = _written(name.split(JOIN) if name else [], like, self.choices)
        cases = [~changed, labels.set_aside, self.repaired & apply_suggestions, labels.reviewed]
        why = np.select(cases, ["", "set aside", "suggested", "reviewed"], "voted")
        return with_changes(frame, column, before, pd.Series(after).infer_objects(), why)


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
