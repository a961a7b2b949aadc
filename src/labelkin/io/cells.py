"""A column's cells as text or as lists, and the apostrophes that keep text as text in a CSV file.

An apostrophe goes before a cell that a spreadsheet would run as a formula, in every CSV file that
labelkin writes, and `Table.text` takes it off again. A sheet, which a person saves and gives back,
also has one before text that a spreadsheet would turn into a number or a date. Other files do
not, since scripts read their ids. An xlsx file needs none of this, since its cells have types.
"""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.StringDtype("pyarrow")
YES = ["true", "t", "yes", "y", "1", "1.0", "x", "wahr", "vrai", "verdadero"]
NO = ["false", "f", "no", "n", "0", "0.0", "", "falsch", "faux", "falso"]
NO_NUMBER = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"]

# Apostrophes that are already there get one more, so that taking one off restores the cell.
_FORMULA = r"'*[\pZ\p{Cc}]*[-=+@\t\r](?s:.*)"
_SIGNED = r"[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_HARMLESS = rf"'*{_SIGNED}|[-=+@/]+"  # a number, or signs alone
# Leading zeros, long numbers, trailing zeros, exponents, plus signs, dates and times.
_REWRITTEN = (
    r"'*(?:-?(?:0\d+|\d{12,}|\d*\.\d*0|\d+[eE]-?\d+)|\+\d*\.?\d+"
    r"|\d{1,4}[-/:]\d{1,2}(?:[-/:]\d+)?)"
)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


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
    if isinstance(value, bytes):  # Hive and Impala store text so; a UUID or a hash is no text
        try:
            return value.decode()
        except UnicodeDecodeError:
            return value.hex()
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | set | dict):
        listed = sorted(value, key=str) if isinstance(value, set) else value
        return json.dumps(listed, ensure_ascii=False, default=_spell)
    return str(value)


def matches(text: pd.Series, pattern: str) -> pd.Series:
    """Which cells fit a regular expression from start to end, in the syntax of Arrow's RE2.

    `Series.str.fullmatch` takes many patterns through Python a cell at a time, several times
    slower, and what a digit is then depends on the version of pandas.
    """
    found = pc.match_substring_regex(pa.array(text, pa.large_string()), f"^(?:{pattern})$")
    return pd.Series(np.array(found.fill_null(False)), text.index)


def substituted(
    text: pd.Series, pattern: str, replacement: str, most: int | None = None
) -> pd.Series:
    """The cells with each match of an RE2 pattern replaced, or only the first `most` matches."""
    array = pa.array(text, pa.large_string())
    changed = pc.replace_substring_regex(array, pattern, replacement, max_replacements=most)
    return pd.Series(pd.array(changed, TEXT), text.index)


def extracted(text: pd.Series, pattern: str) -> list[pd.Series]:
    """A column for each named group of an RE2 pattern, which is blank where a cell has no match."""
    groups = pc.extract_regex(pa.array(text, pa.large_string()), pattern).flatten()
    return [pd.Series(pd.array(group, TEXT), text.index).fillna("") for group in groups]


def is_blank(cell: Any) -> bool:
    """Whether one cell is missing, or holds nothing but spaces."""
    return (
        not cell.strip()
        if isinstance(cell, str)
        else pd.api.types.is_scalar(cell) and pd.isna(cell)
    )


def decoded(text: str) -> Any:
    """The value that `text` spells in JSON, or as Python prints it. None if it spells none."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None


def parsed(cell: Any) -> list[Any] | None:
    """A cell that is a list, or spells one as JSON, Python or NumPy do. None for any other cell."""
    value = cell
    if isinstance(cell, str) and (text := cell.strip())[:1] in ("[", "("):
        # NumPy prints no commas, so Python would read ['a' 'b'] as ['ab'].
        if re.fullmatch(r"\[[\d\s]+\]", text):
            return text[1:-1].split()
        if re.fullmatch(rf"\[(?:{_QUOTED})(?:\s+(?:{_QUOTED}))+\]", text):
            text = f"[{', '.join(re.findall(_QUOTED, text))}]"
        value = decoded(text)
    if isinstance(value, np.ndarray):
        return list(value.tolist())
    return list(value) if isinstance(value, list | tuple) else None


def like(cell: Any, entries: list[Any]) -> Any:
    """A list to take the place of `cell`: as text if that was text."""
    return _spell(entries) if isinstance(cell, str) else entries


def joined(texts: Sequence[pd.Series]) -> pd.Series:
    """Columns of text as one, with a line for each."""
    return reduce(lambda above, below: above + "\n" + below, texts)


def as_lists(text: pd.Series) -> pd.Series:
    """One row per entry of cells such as `a, b`, `a|b` or `["a", "b"]`, indexed by position.

    This reads tags. Unlike `parsed`, it splits a whole column at once and at every separator: tags
    may fill millions of distinct cells, and one that is cut in two is still evidence.
    """
    brackets = r"""(?s)^\[(.*)\]$|^\((['"].*)\)$"""
    inner = text.reset_index(drop=True).str.replace(brackets, r"\1\2", regex=True)
    entries = inner.str.split(r"[,;|\n]|' +'", regex=True).explode().astype(TEXT)
    entries = entries.str.strip(" \t\r'\"")
    return entries[entries != ""]


def needs_apostrophe(text: pd.Series) -> pd.Series:
    """Which cells a spreadsheet would run as a formula, but for any apostrophes before them."""
    risky = matches(text, _FORMULA)
    return risky & ~matches(text, _HARMLESS) if risky.any() else risky


def escape_formulas(text: pd.Series) -> pd.Series:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula."""
    risky = needs_apostrophe(text)
    return text.mask(risky, "'" + text) if risky.any() else text


def unescape_formulas(text: pd.Series) -> pd.Series:
    """Undo `escape_formulas`."""
    if not text.str.startswith("'").any():
        return text
    return text.mask(text.str.startswith("'") & needs_apostrophe(text), text.str[1:])


def escape(text: pd.Series) -> pd.Series:
    """Protect a sheet's cells, such as 007, +1 and 1-2, from being rewritten.

    Formulas are left to `write_delimited`.
    """
    return text.mask(matches(text, _REWRITTEN), "'" + text)


def unescape(text: pd.Series) -> pd.Series:
    """Undo `escape`, in text that `Table.text` has read from a sheet."""
    return text.mask(matches(text, "'" + _REWRITTEN), text.str[1:])
