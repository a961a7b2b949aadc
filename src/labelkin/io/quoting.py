"""Double quotes in CSV and TSV. A parser would let a stray one swallow the rows after it."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from labelkin.errors import InputError
from labelkin.io.decoding import lines_of

_QUOTED = r'"[^"]*(?:""[^"]*)*"'


def standard(text: str, separator: str, name: str, first: int) -> str:
    """The text, whose first row is number `first`, as a CSV writer would have quoted it."""
    inside = rf"[^{separator}\r\n]"
    cell = rf'(?:{_QUOTED}| *(?:[^ "{separator}\r\n]{inside}*)?)'
    whole = rf"\A(?:{cell}[{separator}\r\n])*{cell}\z"
    if '"' not in text or pc.match_substring_regex(pa.array([text]), whole)[0].as_py():
        return text

    def rewrite(found: re.Match[str]) -> str:
        if found["typed"]:  # such as: "Hello," she said
            return '"' + found["typed"].replace('"', '""') + '"'
        if found[1]:
            return found[1]
        before = _quoted_cell(separator).sub("x", text[: found.end()])
        raise InputError(
            f"{name}, row {first + sum(1 for _ in lines_of(before)) - 1}: a double quote is not "
            "closed at the end of its cell. Close it or remove it."
        )

    others = rf'(?<!{inside})(?:(?P<typed>"[^"\r\n]*"{inside}+)|")'
    return re.sub(f"{_quoted_cell(separator).pattern}|{others}", rewrite, text)


def is_quoted_tsv(text: str) -> bool:
    """Whether a CSV writer put the quotes there. In most TSV they are part of the text.

    Such a writer quotes the header. Or else it leaves no quote outside a quoted cell, and quotes
    either a cell in every row or only the cells that need it.
    """
    if re.match(rf"\t?{_QUOTED}\t{_QUOTED}[\t\r\n]", text):
        return True
    quoted = _quoted_cell("\t").findall(text) if '"' in text else []
    if re.search("[\t\r\n]", together := "".join(quoted)):
        return not lines_are_rows(text, "\t")
    if together.count('"') < text.count('"'):
        return False
    rows = sum(bool(line.strip()) for line in lines_of(text)) - 1 if quoted else 0
    return len(quoted) >= rows or all(re.search('^$|[",;]', cell[1:-1]) for cell in quoted)


def lines_are_rows(text: str, separator: str) -> bool:
    """Whether every line, quotes aside, has the same number of cells."""
    return len({line.count(separator) for line in lines_of(text) if line.strip()}) == 1


def first_row(text: str, separator: str) -> str:
    """To the first line end that is not in a quoted cell."""
    row = re.match(rf"(?:{_quoted_cell(separator).pattern}|[^\r\n])*", text)
    return row[0] if row else ""


def _quoted_cell(separator: str) -> re.Pattern[str]:
    """A whole cell in double quotes, less any spaces around them."""
    inside = rf"[^{separator}\r\n]"
    return re.compile(rf"(?<!{inside}) *({_QUOTED}) *(?!{inside})")
