"""Keep text as text in a CSV file that a spreadsheet will open and save again.

An apostrophe goes before whatever a spreadsheet would run or rewrite, and comes off on the way
back. An xlsx file needs none of this, since its cells have types.
"""

import pandas as pd

_FORMULA = r"'*\s*[-=+@\t\r]"
_PLAIN_NUMBER = r"-\d+(?:\.\d+)?"
# Leading zeros, long numbers, trailing zeros, exponents, and what passes for a date or a time.
_REWRITTEN = r"'*(?:0\d+|\d{12,}|\d*\.\d*0|\d+[eE]-?\d+|\d{1,4}[-/:]\d{1,2}(?:[-/:]\d+)?)"


def _at_risk(text: pd.Series) -> pd.Series:
    formula = text.str.match(_FORMULA) & ~text.str.fullmatch(_PLAIN_NUMBER)
    return formula | text.str.fullmatch(_REWRITTEN)


def escape(text: pd.Series) -> pd.Series:
    return text.mask(_at_risk(text), "'" + text)


def unescape(text: pd.Series) -> pd.Series:
    rest = text.str[1:]
    return text.mask(text.str.startswith("'") & _at_risk(rest), rest)
