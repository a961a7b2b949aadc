"""Read a table from one sheet of a workbook."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook

from labelkin.errors import InputError, Notes
from labelkin.io import cells, limits
from labelkin.io.header import SEARCH_ROWS, header_row, named_in
from labelkin.io.table import Table, fold, numbered
from labelkin.wording import did_you_mean, quote, some

SUFFIXES = (".xlsx", ".xlsm")


def read_worksheet(path: Path, names: Sequence[str], title: str | None, notes: Notes) -> Table:
    """The sheet of that title. Without one, the first of those whose header has most of `names`."""
    limits.check_unpacked_size(path, limits.XLSX_BYTES)
    found = []
    with CalamineWorkbook.from_path(path) as workbook:
        every = workbook.sheet_names
        titles = [one for one in every if title is None or fold(one) == fold(title)]
        if title is not None and not titles:
            raise InputError(
                f"{path} has no sheet {quote(title)}; its sheets are {some(every, 12)}."
                + did_you_mean(title, every)
            )
        for one in titles:
            rows = workbook.get_sheet_by_name(one).to_python(skip_empty_area=False)
            if (top := header_row(rows[:SEARCH_ROWS], names)) is not None:
                found.append((named_in(rows[top], names), one, rows[top:], top))
    if not found:
        raise InputError(f"{path}{f': the sheet {quote(title)}' if title else ''} is empty.")
    most, chosen, rows, top = max(found, key=lambda sheet: sheet[0])
    if others := [one for named, one, *_ in found if one != chosen and (named or not most)]:
        notes.add(
            f"Of {path}, the sheet {quote(chosen)} was read, and not {some(others)}. For the "
            "items, --worksheet chooses another."
        )
    header = cells.as_text(pd.Series(rows[0], dtype=object))
    table = numbered(str(path), pd.DataFrame(rows[1:], columns=header, dtype=object), top + 2)
    return replace(table, is_worksheet=True)
