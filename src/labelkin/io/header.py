"""Find a table's header below whatever title stands above it."""

from collections.abc import Sequence

from labelkin.io.table import fold

SEARCH_ROWS = 50  # titles and export details take a few rows at most


def named_in(row: Sequence[object], names: Sequence[str]) -> int:
    """How many of `names` are cells of `row`."""
    return len({fold(str(cell)) for cell in row}.intersection(map(fold, names)))


def header_row(rows: Sequence[Sequence[object]], names: Sequence[str]) -> int | None:
    """The first row that names one of `names`, else the first with two cells, else with one."""
    filled = [[cell for cell in row if str(cell).strip()] for row in rows]
    fits = [(named_in(row, names) > 0, len(row) > 1, len(row) > 0) for row in filled]
    return fits.index(max(fits)) if any(filled) else None
