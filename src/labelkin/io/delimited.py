"""Read CSV and TSV as people save them, with every cell as text and no row dropped.

Arrow parses the text. Two things are settled here first, because the tests show libraries
misreading real files: which separator the header has, and which double quotes are part of the
text. A parser lets a stray quote swallow the rows after it, without a word.
"""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from labelkin.errors import InputError, Notes
from labelkin.io import cells, limits
from labelkin.io.decoding import has_utf8_mark, lines_of, read_text
from labelkin.io.formats import mturk
from labelkin.io.table import HEADER_ROWS, Table, header_row, named_in, with_header
from labelkin.wording import count

SEPARATORS = ",\t;|"
_QUOTED = r'"[^"]*(?:""[^"]*)*"'


def read_delimited(path: Path, names: Sequence[str], notes: Notes) -> Table:
    """Read the table whose header is the first row that holds one of `names`."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    text = read_text(path, notes)
    lines = list(islice(lines_of(text), HEADER_ROWS))
    splits = [_split(line[: limits.CELL_CHARACTERS], names) for line in lines]
    top = header_row([row for _, row in splits], names)
    if top is None:
        raise InputError(f"{path} is empty.")
    separator, text = splits[top][0], text[sum(map(len, lines[:top])) :]

    quoted = separator != "\t" or _is_quoted_tsv(text)
    if quoted:
        text = _with_standard_quotes(text, separator, str(path), top + 1)
        text = _with_full_rows(text, splits[top][1], separator)
    frame = _parse(text, separator, quoted, str(path), top + 1)
    table = with_header(str(path), frame, separator=separator, notes=notes)
    table = table.with_origin(has_byte_order_mark=has_utf8_mark(path))
    if text.count("\n") > len(frame) + 1 and _lines_are_rows(text, separator):
        _check_no_rows_swallowed(table, text, names)
    return table


def _check_no_rows_swallowed(table: Table, text: str, names: Sequence[str]) -> None:
    """Two stray quotes make one cell of the rows between them, in what is still valid CSV.

    Every line has as many cells as the header here. If each also has a known class where the
    labels are, then the lines are rows. Otherwise that is only possible, and gets a note.
    """
    broken = table.frame.apply(lambda column: column.str.contains("[\r\n]")).any(axis=1)
    if not broken.any():
        return
    problem = (
        f"{table.name}, row {broken.idxmax()}: a cell in double quotes takes in the next lines, "
        "which look like rows. If they are, remove its opening quote."
    )
    if label := table.find(next(iter(names), "label")):
        place, lines = table.columns.index(label), filter(str.strip, lines_of(text))
        found = {
            line.split(table.separator)[place].strip(' "\r\n') for line in islice(lines, 1, None)
        }
        if found <= set(table.text(label)):
            raise InputError(problem)
    table.notes.add(problem)


def _split(line: str, names: Sequence[str]) -> tuple[str, list[str]]:
    """The separator that sets most of `names` apart, or else gives most cells; and those cells.

    No sniffer can be told the names. Without them `csv.Sniffer` cuts `id;label;Price, EUR` at the
    comma, and CleverCSV cuts `label;a|b` at the bar.
    """
    rows = {
        mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for mark in SEPARATORS
    }
    return max(rows.items(), key=lambda split: (named_in(split[1], names), len(split[1])))


def _with_full_rows(text: str, header: list[str], separator: str) -> str:
    """Mechanical Turk leaves off each row's last two cells. Any other short row is an error."""
    if not (optional := mturk.optional_cells(header)):
        return text
    rows, padded = (
        csv.reader(lines_of(text), delimiter=separator, skipinitialspace=True),
        io.StringIO(),
    )
    csv.writer(padded, delimiter=separator).writerows(
        row + [""] * min(len(header) - len(row), optional) for row in rows
    )
    return padded.getvalue()


def _parse(text: str, separator: str, quoted: bool, name: str, first: int) -> pd.DataFrame:
    """The cells under their header, which is row `first`, indexed by their row numbers."""
    blank, ragged = [], []

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.replace(separator, "").replace('""', "").strip():
            ragged.append(row)
            return "error"
        blank.append(row.number - 1)
        return "skip"

    # Every column must be declared as text, or Arrow guesses its type. There are at most so many.
    most = _first_row(text, separator).count(separator) + 1
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer((text if text.endswith(("\r", "\n")) else text + "\n").encode()),
            # Only on one thread does it number the rows.
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=limits.ROW_BYTES, autogenerate_column_names=True
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=on_other_width,
            ),
            pyarrow.csv.ConvertOptions(
                column_types={f"f{place}": pa.large_string() for place in range(most)}
            ),
        )
    except pa.ArrowInvalid:
        if not ragged:
            limit = limits.ROW_BYTES >> 20
            raise InputError(f"{name} has a row over the limit of {limit} MiB.") from None
        row = ragged[0]
        raise InputError(
            f"{name}, row {first + row.number - 1}: {count(row.actual_columns, 'cell')} where the "
            f"header has {row.expected_columns}. Look for a stray or missing {separator!r}, and "
            "put a cell that holds one in double quotes."
        ) from None
    frame: pd.DataFrame = table.slice(1).to_pandas(types_mapper=lambda _: cells.TEXT)
    frame.columns = pd.Index([column[0].as_py() for column in table.columns])
    frame.index = pd.Index(first + np.delete(np.arange(len(table) + len(blank)), [0, *blank]))
    return frame


def _with_standard_quotes(text: str, separator: str, name: str, first: int) -> str:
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


def _is_quoted_tsv(text: str) -> bool:
    """Whether a CSV writer put the quotes there. In most TSV they are part of the text.

    Such a writer quotes the header. Or else it leaves no quote outside a quoted cell, and quotes
    either a cell in every row or only the cells that need it.
    """
    if re.match(rf"\t?{_QUOTED}\t{_QUOTED}[\t\r\n]", text):
        return True
    quoted = _quoted_cell("\t").findall(text) if '"' in text else []
    if re.search("[\t\r\n]", together := "".join(quoted)):
        return not _lines_are_rows(text, "\t")
    if together.count('"') < text.count('"'):
        return False
    rows = sum(bool(line.strip()) for line in lines_of(text)) - 1 if quoted else 0
    return len(quoted) >= rows or all(re.search('^$|[",;]', cell[1:-1]) for cell in quoted)


def _lines_are_rows(text: str, separator: str) -> bool:
    """Whether every line, quotes aside, has the same number of cells."""
    return len({line.count(separator) for line in lines_of(text) if line.strip()}) == 1


def _first_row(text: str, separator: str) -> str:
    """The text up to the first line end that is not inside a quoted cell."""
    row = re.match(rf"(?:{_quoted_cell(separator).pattern}|[^\r\n])*", text)
    return row[0] if row else ""


def _quoted_cell(separator: str) -> re.Pattern[str]:
    """A whole cell in double quotes, less any spaces around them."""
    inside = rf"[^{separator}\r\n]"
    return re.compile(rf"(?<!{inside}) *({_QUOTED}) *(?!{inside})")
