"""The user's own table of several labels an item, with the corrections."""

from typing import Any, cast

import numpy as np
import pandas as pd

from labelkin.data.encoded import NONE
from labelkin.data.structured.lists import JOIN, SEPARATORS, literal
from labelkin.io import cells
from labelkin.views.cleaned import marked
from labelkin.views.structured.label_sets import SetResults


def cleaned(results: SetResults, apply_suggestions: bool) -> pd.DataFrame:
    """Changed cells are written as the others are: as lists, or with the same separator."""
    labels, column = results.data.labels, results.sources.roles.label or "label"
    frame = results.sources.items.frame.reset_index(drop=True)
    before = frame[column] if column in frame else pd.Series("", frame.index, cells.TEXT)
    voted = (labels.given != NONE) & (cells.as_text(before).str.strip() == "").to_numpy(bool)
    suggested = results.findings.flagged & labels.unverified & apply_suggestions
    codes = np.where(suggested, results.findings.suggested, labels.standing)
    changed, after = (codes != labels.given) | voted, before.to_numpy(object, copy=True)
    like = _model_cell(before[labels.given != NONE], results.edits.data.classes)
    for row, name in zip(np.flatnonzero(changed), results.names(codes[changed]), strict=True):
        after[row] = _written(name.split(JOIN) if name else [], like, results.edits.data.classes)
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
