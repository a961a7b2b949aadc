"""Numbers and dates, as programs write them and as spreadsheets show them: 1.237,16 €, 31/01/2024.

Arrow turns the digits into numbers. The separators and units are taken off here, a column at a
time, because no library did that both rightly and quickly. pandas' `thousands=` reads 1,5 as 15
(the tests show it). Babel's strict `parse_decimal` is right, but trying both styles takes it 50
seconds a million cells, against 2 here and 21 for a whole audit of a million items.

dateutil parses each distinct day, and pandas each distinct clock time. One call of
`pandas.to_datetime` on the column would be shorter. But with one format it loses the cells in
another, such as a midnight that a spreadsheet saved without its time (the tests show it). With
`format="mixed"` it takes 50 seconds a million cells like 31/01/2024 14:05, against 2 here.
"""

from dataclasses import dataclass
from datetime import datetime

import dateutil.parser
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from labelkin.arrays import Floats, Ints, Mask
from labelkin.io import cells
from labelkin.io.cells import extracted, matches, substituted

_MONEY = r"[a-z]{0,2}\p{Sc}|\b(?:usd|eur|gbp|chf|jpy|inr)\b"
_BLANK = pa.scalar("", pa.large_string())
_UNIT = rf"(?P<unit>{_MONEY}|%| [\pL°][\pL/]*\.?$)"  # a word only after a space: 4G is no number
_SIGNS = str.maketrans("\u2212\u066b\u066c", "-.,")  # the minus sign, and Arabic's two separators

UNKNOWN_ORDER = (
    "the column does not show whether the day or the month comes first. Write dates as 2024-01-31."
)
# The parser makes a date of almost anything ("May", "1.2.3"), so it gets only these shapes. Left
# out is 24-01-31, whose year may stand at either end.
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?"
_YEAR_LAST = r"(?:\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d)"
_MONTH = r"(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*\.?"
_NTH = r"\d\d?(?:ST|ND|RD|TH|\.)?"
_IN_WORDS = rf"(?:[A-Z]+,? )?(?:{_NTH}[-/ ]{_MONTH}|{_MONTH}[- ]{_NTH}),?[-/ ]\d\d(?:\d\d)?"
_CLOCK = r"\d[\d:.]*(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT|[-+]\d[\d:]*))?"
_MOMENT = (
    rf"^(?P<day>{_YEAR_FIRST}|{_YEAR_LAST}|{_IN_WORDS})(?:(?:T|,? (?:AT )?)(?P<clock>{_CLOCK}))?$"
)
_DURATION = r"\d+:\d\d(?::\d\d(?:\.\d+)?)?"
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Readings:
    """Cells as read with a decimal point and with a decimal comma; NaN where they do not fit."""

    point: Floats
    comma: Floats
    is_money: bool


def has_digits(text: pd.Series) -> bool:
    """Whether any cell has a digit. A column without one need not be tried as numbers or dates."""
    return bool(matches(text, r"(?s:.*\pN.*)").any())


def plain_numbers(column: pd.Series) -> Floats | None:
    """The cells as numbers, if each is blank or as a program would write it. This is quick."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    text = pa.array((column if column.dtype == cells.TEXT else cells.as_text(column)).array)
    if pc.any(blank := pc.equal(text, _BLANK)).as_py():
        text = pc.if_else(blank, None, text)
    try:
        text[:100].cast(pa.float64())  # Arrow is slow to fail, since it goes on to the last cell
        return np.array(text.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def may_be_thousands(values: Floats) -> bool:
    """Whether these could be whole numbers, such as 2.677, with a point after the thousands."""
    values = values[np.isfinite(values)]
    return bool((np.abs(values) < 1000).all() and (values.round(3) == values).all())


def read_numbers(text: pd.Series, sizes: Ints) -> Readings:
    """Read distinct, trimmed cells, each of which occurs `sizes` times.

    A column has one unit, its commonest: 5 g is no number among kilograms. 41% is 0.41.
    """
    is_short = matches(text, r"[^0-9]{0,8}\d.{0,40}|.{0,24}")  # and so no prose
    text = _in_ascii_digits(text.where(is_short, "")).str.lower()
    units = substituted(extracted(text, _UNIT)[0].str.strip(), r"(\pL{3})s$", r"\1")  # day, days
    text = substituted(text, f" ?{_UNIT} *", "", most=1)
    text = substituted(text, r"^\((.+)\)$|^(.+)-$", r"-\1\2")  # as accountants write a loss
    text = substituted(text, "(\\d)[ '\u2019](\\d{3})", r"\1\2")
    point, comma = _read(text, ".", ","), _read(text, ",", ".")

    marked = (units != "").to_numpy(bool) & ~(np.isnan(point) & np.isnan(comma))
    uses = pd.Series(sizes[marked]).groupby(units[marked].to_numpy()).sum()
    unit = str(uses.idxmax()) if len(uses) else ""
    scale = np.where(units.isin(["", unit]), np.where(units == "%", 100, 1), np.nan)
    is_money = pc.match_substring_regex(unit, _MONEY).as_py()
    return Readings(point / scale, comma / scale, is_money)


def _in_ascii_digits(text: pd.Series) -> pd.Series:
    """The same text, with the digits and signs of other scripts as ASCII."""
    if not (foreign := ~matches(text, "[[:ascii:]]*")).any():
        return text
    own = text[foreign].str.normalize("NFKC").astype(object).str.translate(_SIGNS)
    return text.mask(foreign, own.str.replace(r"\d", lambda digit: str(int(digit[0])), regex=True))


def _read(text: pd.Series, decimal: str, group: str) -> Floats:
    """Thousands must be grouped properly, or 1,5 would pass for 15. India groups as 1,23,456."""
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+"
    if decimal == ".":
        number = rf"(?:{whole}|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:\.\d+)?|\d+\.|\.\d+"
    else:
        number = rf"(?:{whole})(?:,\d+)?"
    fits = matches(text, rf"[-+]?(?:(?:{number})(?:e[-+]?\d+)?|inf(?:inity)?)")
    written = text.where(fits).str.replace(group, "").str.replace(decimal, ".")
    return written.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)


def as_seconds(text: pd.Series) -> Floats:
    """Dates, with or without a time, or else clock times such as 01:30:15.5, in seconds.

    Other cells are NaN, and so are dates such as 03/04/2024 if their order is unknown.
    """
    days, clocks = _split(text)
    timed = matches(text, _DURATION)
    if timed.sum() > (days != "").sum():
        whole = text.where(text.str.count(":") == 2, text + ":00").where(timed)
        return _seconds(pd.to_timedelta(whole.astype(object), errors="coerce"))
    codes, distinct = pd.factorize(days)
    written = pd.Series(distinct, dtype=cells.TEXT)
    year_last, day_first = matches(written, _YEAR_LAST), _day_first(written)
    midnights = [
        np.nan if last and day_first is None else _midnight(day, bool(last and day_first))
        for day, last in zip(written, year_last, strict=True)
    ]
    which, distinct = pd.factorize(clocks.mask(clocks == "", "00:00"))
    times = pd.to_datetime("1970-01-01T" + distinct, format="mixed", utc=True, errors="coerce")
    since = _seconds(pd.Series(times.tz_localize(None) - _EPOCH))
    seconds: Floats = np.array(midnights, float)[codes] + since[which]
    return seconds


def of_unknown_order(text: pd.Series) -> Mask:
    """The cells that are not read because the day and the month cannot be told apart."""
    if not has_digits(text):
        return np.zeros(len(text), bool)
    days = _split(text)[0]
    return np.asarray(matches(days, _YEAR_LAST) & (_day_first(days) is None))


def _split(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each cell's day and clock time; blank where it has none."""
    text = substituted(text.where(text.str.len() < 60, "").str.upper(), "[ \u00a0\u202f]+", " ")
    # C's ctime and Twitter put the year after the time. Move it back beside the day.
    text = substituted(text, r"^(\w+ \w+ \d+) (\d+:.*) (\d{4})$", r"\1 \3 \2")
    days, clocks = extracted(text, _MOMENT)
    return days, clocks


def _day_first(days: pd.Series) -> bool | None:
    """Whether the day comes first, as numbers above 12 show. None if that cannot be told."""
    pairs = days[matches(days, _YEAR_LAST)].drop_duplicates().str.extract(r"(\d+).(\d+)")
    first, second = pairs.to_numpy(int).T
    day, month = ((first > 12) & (second <= 12)).any(), ((second > 12) & (first <= 12)).any()
    return bool(day) if day != month or (first == second).all() else None


def _midnight(day: str, day_first: bool) -> float:
    """Seconds since 1970. dateutil reaches the year 9999, where pandas 2 stops at 2262."""
    try:
        return float((dateutil.parser.parse(day, dayfirst=day_first) - _EPOCH).total_seconds())
    except ValueError:
        return np.nan


def _seconds(spans: pd.Series) -> Floats:
    return np.asarray(spans.dt.total_seconds(), float)
