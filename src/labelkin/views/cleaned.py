"""The user's own table, with the corrections."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Ints
from labelkin.data.encoded import NONE
from labelkin.io import cells
from labelkin.views.results import Results
from labelkin.wording import unused_name


def cleaned(results: Results, apply_suggestions: bool) -> pd.DataFrame:
    labels, findings = results.data.labels, results.findings
    frame = results.sources.items.frame.reset_index(drop=True)
    column = results.sources.roles.label or "label"
    before = frame[column] if column in frame else pd.Series("", frame.index, cells.TEXT)

    if isinstance(before.dtype, pd.CategoricalDtype):
        before = before.astype(object)
    suggested = findings.flagged & labels.unverified & apply_suggestions
    suggested &= findings.suggested != NONE
    codes = np.where(suggested, findings.suggested, labels.standing)
    blank = (cells.as_text(before).str.strip() == "").to_numpy(bool)
    respelt = (results.sources.labels().array != results.names(codes).array) & (codes != NONE)
    changed = (codes != labels.given) | np.asarray(respelt, bool)
    why = np.select(
        [
            ~changed,
            labels.set_aside,
            labels.overruled | (blank & labels.reviewed),
            suggested,
            blank,
        ],
        ["", "set aside", "reviewed", "suggested", "voted"],
        "respelt",
    )
    after = _in_kind(results, before, codes).where(changed, before).infer_objects()
    return marked(frame, column, before, after, why)


def marked(
    frame: pd.DataFrame, column: str, before: pd.Series, after: pd.Series, why: NDArray[Any]
) -> pd.DataFrame:
    """With the new labels in `column`, and two more columns that mark each change."""
    added: dict[str, Any] = {
        unused_name(f"{column}_before", frame): before,
        unused_name(f"{column}_change", frame): why,
    }
    return frame.assign(**{column: after}, **added)


def findings_with(results: Results, columns: Sequence[str]) -> pd.DataFrame:
    """The findings, with these columns of the user's table after them."""
    own = results.sources.items.frame[list(columns)].iloc[results.findings.order]
    taken = {*results.table, *columns}
    names = [unused_name(name, taken) if name in results.table else name for name in columns]
    return results.table.join(own.set_axis(names, axis="columns").reset_index(drop=True))


def _in_kind(results: Results, written: pd.Series, codes: Ints) -> pd.Series:
    """Classes as the column holds them, so that a column of numbers stays one."""
    if written.dtype == cells.TEXT or pd.api.types.is_string_dtype(written):
        return results.names(codes).astype(written.dtype)
    values = np.array([*results.data.classes, None], object)
    if pd.api.types.is_numeric_dtype(written):  # a class that only a review names has no cell
        values[:-1] = [int(name) if name.isdecimal() else name for name in results.data.classes]
    own = np.flatnonzero(results.sources.labels() == results.names(results.data.labels.given).array)
    own = own[results.data.labels.given[own] != NONE]
    values[results.data.labels.given[own]] = written.to_numpy(object)[own]
    return pd.Series(values[codes], dtype=object)
