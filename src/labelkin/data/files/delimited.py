"""Read CSV and TSV as people save them, with every cell as text and no row dropped."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from labelkin.data import cells, limits
from labelkin.data.files.decoding import read_text
from labelkin.data.files.header import SEARCH_ROWS, header_row, named_in
from labelkin.data.table import Table, numbered
from labelkin.errors import InputError, Notes

SEPARATORS = ",\t;|"
CHUNK_CELLS = 200_000  # held as Python strings at one time, on their way into Arrow


def read_delimited(path: Path, names: Sequence[str], notes: Notes) -> Table:
    """Read the table whose header is the first row that holds one of `names`."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    text = read_text(path, notes)
    lines = list(islice(_lines(text), SEARCH_ROWS))
    splits = [_split(line[: limits.CELL_CHARACTERS], names) for line in lines]
    top = header_row([row for _, row in splits], names)
    if top is None:
        raise InputError(f"{path} is empty.")
    separator, text = splits[top][0], text[sum(map(len, lines[:top])) :]

    quoted = separator != "\t" or _is_quoted_tsv(text)
    space_beside_quote = rf'"(?:(?<= ")| +(?![^{separator}\r\n]))'
    if quoted and re.search(space_beside_quote, text):
        text = _quoted_cell(separator).sub(r"\1", text)
    reader = csv.reader(
        _lines(text),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )
    table = numbered(str(path), _parse(reader, separator, str(path), top + 1), top + 2)
    if reader.line_num > len(table) + 1 and _lines_are_rows(text, separator):
        broken = table.frame.apply(lambda column: column.str.contains("[\r\n]")).any(axis=1)
        notes.add(
            f"{path}, row {min(broken.index[broken], default=top + 1)}: a cell in double quotes "
            "takes in the next lines, which look like rows. If they are, remove its opening quote."
        )
    return replace(table, separator=separator)


def _lines(text: str) -> Iterator[str]:
    """With their ends. `StringIO` would take four bytes a character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def _split(line: str, names: Sequence[str]) -> tuple[str, list[str]]:
    """The separator that sets most of `names` apart, or else gives most cells; and those cells.

    No sniffer can be told the names. Without them `csv.Sniffer` cuts `id;label;Price, EUR` at the
    comma, and CleverCSV cuts `label;a|b` at the bar.
    """
    rows = {
        mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for mark in SEPARATORS
    }
    return max(rows.items(), key=lambda split: (named_in(split[1], names), len(split[1])))


def _quoted_cell(separator: str) -> re.Pattern[str]:
    """A whole cell in double quotes, less any spaces around them."""
    inside = rf"[^{separator}\r\n]"
    return re.compile(rf'(?<!{inside}) *("[^"]*(?:""[^"]*)*") *(?!{inside})')


def _lines_are_rows(text: str, separator: str) -> bool:
    return len({line.count(separator) for line in _lines(text) if line.strip()}) == 1


def _is_quoted_tsv(text: str) -> bool:
    """Whether a CSV writer put the quotes there. In most TSV they are part of the text.

    Such a writer leaves no quote outside a quoted cell, and quotes either a cell in every row
    or only the cells that need it.
    """
    quoted = _quoted_cell("\t").findall(text) if '"' in text else []
    if any(re.search("[\t\r\n]", cell) for cell in quoted):
        return not _lines_are_rows(text, "\t")
    if sum(cell.count('"') for cell in quoted) < text.count('"'):
        return False
    rows = sum(bool(line.strip()) for line in _lines(text)) - 1 if quoted else 0
    return len(quoted) >= rows or all(re.search('^$|[",;]', cell[1:-1]) for cell in quoted)


def _parse(reader: Iterator[list[str]], separator: str, name: str, first: int) -> pd.DataFrame:
    """The cells under their header, which is row `first`."""
    chunks: list[pa.Array] = []
    held: list[str] = []
    last = first - 1
    try:
        width = len(header := next(reader))
        last = first
        for last, row in enumerate(reader, first + 1):
            if len(row) != width and any(map(str.strip, row)):
                raise InputError(
                    f"{name}, row {last}: {len(row)} cells where the header has {width}. Look for "
                    f"a stray or missing {separator!r}, and put a cell that holds one in double "
                    "quotes."
                )
            held += row if len(row) == width else [""] * width
            if len(held) >= CHUNK_CELLS:
                chunks.append(pa.array(held, pa.large_string()))
                held.clear()
    except csv.Error as error:
        raise InputError(
            f"{name}, row {last + 1}: a double quote is not closed at the end of its cell, or a "
            f"cell is over the limit of {limits.CELL_CHARACTERS:,} characters ({error})."
        ) from None
    flat = pa.concat_arrays([*chunks, pa.array(held, pa.large_string())])
    chunks.clear()
    columns = [flat.take(np.arange(place, len(flat), width)) for place in range(width)]
    frame = pd.DataFrame({place: pd.array(one, cells.TEXT) for place, one in enumerate(columns)})
    return frame.set_axis(header, axis="columns")
