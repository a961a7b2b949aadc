"""Numbers as programs write them, and as spreadsheets show them: 1.237,16 €, (5.00), 41%.

Arrow turns the digits into numbers. The separators and units are taken off here, a column at a
time, because no library did that both rightly and quickly. pandas' `thousands=` reads 1,5 as 15
(the tests show it). Babel's strict `parse_decimal` is right, but trying both styles takes it 50
seconds a million cells, against 2 here and 21 for a whole audit of a million items.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from labelkin.arrays import Floats, Ints
from labelkin.io import cells

_MONEY = r"[a-z]{0,2}\p{Sc}|\b(?:usd|eur|gbp|chf|jpy|inr)\b"
_BLANK = pa.scalar("", pa.large_string())
_UNIT = rf"(?P<unit>{_MONEY}|%| [\pL°][\pL/]*\.?$)"  # a word only after a space: 4G is no number


@dataclass(frozen=True)
class Readings:
    """Cells as read with a decimal point and with a decimal comma; NaN where they do not fit."""

    point: Floats
    comma: Floats
    is_money: bool


def plain(column: pd.Series) -> Floats | None:
    """The cells as numbers, if each is blank or as a program would write it. This is quick."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    text = pa.array((column if column.dtype == cells.TEXT else cells.as_text(column)).array)
    if pc.any(blank := pc.equal(text, _BLANK)).as_py():
        text = pc.if_else(blank, None, text)
    try:
        return np.array(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def thousandths(values: Floats) -> bool:
    """Whether these could be whole numbers, such as 2.677, with a point after the thousands."""
    values = values[np.isfinite(values)]
    return bool((np.abs(values) < 1000).all() and (values.round(3) == values).all())


def readings(text: pd.Series, sizes: Ints) -> Readings:
    """Read distinct, trimmed cells, each of which occurs `sizes` times.

    A column has one unit, its commonest: 5 g is no number among kilograms. 41% is 0.41.
    """
    numeral = text.str.fullmatch(r"(?:[^0-9]{0,8}\d.{0,40}|.{0,24})").to_numpy(bool)  # not prose
    text = text.where(numeral, "").str.normalize("NFKC").str.lower().str.replace("\u2212", "-")
    units = _text(pc.extract_regex(pa.array(text), _UNIT).flatten()[0], text).str.strip()
    units = units.str.replace(r"(\w{3})s$", r"\1", regex=True)  # 1 day, 2 days
    text = _text(
        pc.replace_substring_regex(pa.array(text), f" ?{_UNIT} *", "", max_replacements=1), text
    )
    text = text.str.replace(r"^\((.+)\)$|^(.+)-$", r"-\1\2", regex=True)  # as accountants write
    text = text.str.replace("(\\d)[ '\u2019](\\d{3})", r"\1\2", regex=True)
    point, comma = _read(text, ".", ","), _read(text, ",", ".")

    marked = (units != "").to_numpy(bool) & ~(np.isnan(point) & np.isnan(comma))
    uses = pd.Series(sizes[marked]).groupby(units[marked].to_numpy()).sum()
    unit = str(uses.idxmax()) if len(uses) else ""
    scale = np.where(units.isin(["", unit]), np.where(units == "%", 100, 1), np.nan)
    is_money = pc.match_substring_regex(unit, _MONEY).as_py()
    return Readings(point / scale, comma / scale, is_money)


def _text(array: pa.Array, like: pd.Series) -> pd.Series:
    return pd.Series(pd.array(array, cells.TEXT), like.index).fillna("")


def _read(text: pd.Series, decimal: str, group: str) -> Floats:
    """Thousands must be grouped properly, or 1,5 would pass for 15. India groups as 1,23,456."""
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+" + r"|[1-9]\d?(?:,\d\d)+,\d{3}" * (
        group == ","
    )
    fraction = rf"(?:{whole})(?:[{decimal}]\d+)?" + r"|\d+\.|\.\d+" * (decimal == ".")
    fits = text.str.fullmatch(rf"[-+]?(?:(?:{fraction})(?:e[-+]?\d+)?|inf(?:inity)?)")
    written = text.where(fits).str.replace(group, "").str.replace(decimal, ".")
    return written.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
