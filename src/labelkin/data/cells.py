"""What a column's cells mean: text, numbers, times, yes or no, lists.

These functions know nothing of files. Where a cell does not fit they return a gap, and `Table`
turns that into a message.
"""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from labelkin.arrays import Floats

TEXT = pd.StringDtype("pyarrow")
YES = ["true", "t", "yes", "y", "1", "1.0", "x", "wahr", "vrai", "verdadero"]
NO = ["false", "f", "no", "n", "0", "0.0", "", "falsch", "faux", "falso"]
NO_NUMBER = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"]

_EXPONENT = r"(?:e[-+]?\d+)?"
_GAP = "[ ']"
_POINT = (
    rf"[-+]?(?:(?:\d+\.?\d*|\.\d+){_EXPONENT}|[1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d+)?|inf(?:inity)?)"
)
_COMMA = rf"[-+]?(?:\d+(?:,\d+)?{_EXPONENT}|[1-9]\d{{0,2}}(?:\.\d{{3}})+(?:,\d+)?|inf(?:inity)?)"


def as_text(column: pd.Series) -> pd.Series:
    """Cells as text, with "" for a missing one. The number 7.0 is "7" in any kind of table."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind not in ("string", "integer"):
        column = column.astype(object).map(_spell, na_action="ignore")
    return column.astype(TEXT).fillna("")


def _spell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | set | dict):
        listed = sorted(value, key=str) if isinstance(value, set) else value
        return json.dumps(listed, ensure_ascii=False, default=str)
    return str(value)


def plain_numbers(column: pd.Series) -> Floats | None:
    """The cells as numbers, if each is blank or as a program would write it. This is quick."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    text = pa.array(as_text(column))
    try:
        return np.array(pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def readings(text: pd.Series) -> tuple[Floats, Floats]:
    """Trimmed text as numbers, read with a decimal point and with a decimal comma.

    A cell that is no number in that style is NaN.
    """
    text = text.str.normalize("NFKC").str.lower().str.replace("\u2212", "-")
    for negative in (r"^\((.+)\)$", r"^(.+)-$"):  # as accountants write them
        text = text.str.replace(negative, r"-\1", regex=True)
    text = text.str.replace(rf"(\d){_GAP}(\d{{3}})", r"\1\2", regex=True)
    point = text.where(text.str.fullmatch(_POINT)).str.replace(",", "")
    comma = text.where(text.str.fullmatch(_COMMA)).str.replace(".", "").str.replace(",", ".")
    return _floats(point), _floats(comma)


def _floats(text: pd.Series) -> Floats:
    return text.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)


def as_seconds(text: pd.Series) -> Floats:
    """ISO 8601 dates and times, or clock times such as 01:30:15.5, in seconds; else NaN."""
    clock = text.str.fullmatch(r"\d+:\d\d(?::\d\d(?:\.\d+)?)?")
    if clock.any():
        whole = text.where(text.str.count(":") == 2, text + ":00").where(clock)
        spans = pd.to_timedelta(whole.astype(object), errors="coerce")
    else:
        dates = text.where(text.str.match(r"\d{4}[-/]\d\d?[-/]\d")).str.replace("/", "-")
        moments = pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce")
        spans = moments - pd.Timestamp(0, tz="UTC")
    return spans.dt.total_seconds().to_numpy(float, na_value=np.nan)


def as_lists(text: pd.Series) -> pd.Series:
    """One row per entry of cells such as `a, b`, `a|b` or `["a", "b"]`, indexed by position."""
    inner = text.reset_index(drop=True).str.replace(r"^\[(.*)\]$", r"\1", regex=True)
    entries = inner.str.split(r"[,;|\n]", regex=True).explode().astype(TEXT).str.strip(" \t\r'\"")
    return entries[entries != ""]
