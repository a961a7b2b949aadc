"""Keep text as text in a CSV file that a spreadsheet may open.

An apostrophe goes before a cell that a spreadsheet would run as a formula, in every CSV file that
labelkin writes, and `Table.text` takes it off again. A sheet, which a person saves and gives back,
also has one before text that a spreadsheet would turn into a number or a date. Other files do
not, since scripts read their ids. An xlsx file needs none of this, since its cells have types.
"""

import pandas as pd

# Apostrophes that are already there get one more, so that taking one off restores the cell.
_FORMULA = r"'*\s*[-=+@\t\r]"
_SIGNED = r"[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_HARMLESS = rf"'*{_SIGNED}|[-=+@/]+"  # a number, or signs alone
# Leading zeros, long numbers, trailing zeros, exponents, plus signs, dates and times.
_REWRITTEN = (
    r"'*(?:-?(?:0\d+|\d{12,}|\d*\.\d*0|\d+[eE]-?\d+)|\+\d*\.?\d+"
    r"|\d{1,4}[-/:]\d{1,2}(?:[-/:]\d+)?)"
)


def needs_apostrophe(text: pd.Series) -> pd.Series:
    return text.str.match(_FORMULA) & ~text.str.fullmatch(f"(?:{_HARMLESS})")


def escape_formulas(text: pd.Series) -> pd.Series:
    return text.mask(needs_apostrophe(text), "'" + text)


def unescape_formulas(text: pd.Series) -> pd.Series:
    if not text.str.startswith("'").any():
        return text
    return text.mask(text.str.startswith("'") & needs_apostrophe(text), text.str[1:])


def escape(text: pd.Series) -> pd.Series:
    """Protect a sheet's cells, such as 007, +1 and 1-2, from being rewritten.

    Formulas are left to `write_delimited`.
    """
    return text.mask(text.str.fullmatch(_REWRITTEN), "'" + text)


def unescape(text: pd.Series) -> pd.Series:
    """Undo `escape`, in text that `Table.text` has read from a sheet."""
    return text.mask(text.str.fullmatch("'" + _REWRITTEN), text.str[1:])
