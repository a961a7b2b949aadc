"""Read CSV and TSV as people save them, with every cell as text and no row dropped."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from labelkin.data import cells, limits
from labelkin.data.table import Table, column_names, fold
from labelkin.errors import InputError, Notes

HEADER_SEARCH_ROWS = 50
SEPARATORS = ",;\t|"


def read_text(path: Path, notes: Notes) -> str:
    """A file's text: in the encoding of its byte-order mark, else UTF-8, else Windows-1252."""
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    if text and not str(decoded.original_encoding).startswith("utf"):
        notes.add(
            f"{path} is not UTF-8, so it was read as {decoded.original_encoding}. "
            "If its letters look wrong, save it as UTF-8."
        )
    return text


def split_lines(path: Path, notes: Notes) -> dict[int, list[str]]:
    """The words of each line that has some, by line number."""
    try:
        lines = read_text(path, notes).splitlines()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return {number: words for number, line in enumerate(lines, 1) if (words := line.split())}


def header_row(rows: Sequence[Sequence[object]], names: Sequence[str]) -> int | None:
    """The first row that names one of `names`, else the first with two cells, else with one."""
    wanted = set(map(fold, names))
    filled = [[fold(str(cell)) for cell in row if str(cell).strip()] for row in rows]
    fits = [(bool(wanted.intersection(row)), len(row) > 1, len(row) > 0) for row in filled]
    return fits.index(max(fits)) if any(filled) else None


def read_delimited(path: Path, names: Sequence[str], notes: Notes) -> Table:
    """Read the table whose header is the first row that holds one of `names`."""
    text = read_text(path, notes)
    lines = [
        line[0] for line in islice(re.finditer(r"[^\r\n]*(?:\r\n?|\n|$)", text), HEADER_SEARCH_ROWS)
    ]
    skipped = header_row([re.split(f'[{SEPARATORS}"]', line) for line in lines], names)
    if skipped is None:
        raise InputError(f"{path} is empty.")
    body = text[sum(map(len, lines[:skipped])) :]
    del text
    try:
        separator = _separator(lines[skipped])
        header = next(csv.reader([lines[skipped]], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(
            f"{path}, row {skipped + 1}: the header is unreadable ({error})."
        ) from None

    frame = _parse(body, separator, len(header))
    if (
        frame is None
        or len(frame) < body.count("\n") - 1
        or re.search(f'[{separator}] +"', body[:9999])
    ):
        frame = _parse_strictly(body, separator, len(header), str(path), skipped)
    frame.columns = pd.Index(column_names(header, str(path)))
    frame.index = pd.RangeIndex(skipped + 2, skipped + 2 + len(frame))
    return Table(str(path), frame, separator)


def _separator(header: str) -> str:
    marks = "".join(
        re.findall(f"[{SEPARATORS}]", re.sub(r'"[^"]*"|(?<=\w), (?=.*[;\t])', "", header))
    )
    return csv.Sniffer().sniff(marks or ",", SEPARATORS).delimiter


def _parse(body: str, separator: str, width: int) -> pd.DataFrame | None:
    """The quick way. None if the rows are not all as wide as the header."""
    places = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(body.encode()),
            pyarrow.csv.ReadOptions(column_names=places, block_size=1 << 23),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values='"' in body, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    frame: pd.DataFrame = table.slice(1).to_pandas(types_mapper=lambda _: cells.TEXT)
    return frame


def _parse_strictly(body: str, separator: str, width: int, name: str, skipped: int) -> pd.DataFrame:
    """The careful way, for ragged rows and cells of several lines.

    Arrow cannot say which row is ragged, and lets a stray quote swallow the rows after it.
    """
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    stream = io.StringIO(body, newline="")
    rows: list[list[str]] = []
    try:
        for row in csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True):
            if len(row) != width and any(map(str.strip, row)):
                raise InputError(
                    f"{name}, row {skipped + len(rows) + 1}: {len(row)} cells where the header "
                    f"has {width}. Look for a stray or missing {separator!r}, and put a cell that "
                    "holds one in double quotes."
                )
            rows.append(row if len(row) == width else [""] * width)
    except csv.Error as error:
        raise InputError(
            f"{name}, row {skipped + len(rows) + 1}: a double quote is not closed, or a cell is "
            f"over the limit of {limits.CELL_CHARACTERS:,} characters ({error})."
        ) from None
    return pd.DataFrame(rows[1:], columns=range(width), dtype=cells.TEXT)
