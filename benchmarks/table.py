"""A table of figures, and its Markdown."""

import sys
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from benchmarks.run import Run


@dataclass(frozen=True)
class Figures:
    """The numbers of one cell, often one for each side."""

    values: tuple[float, ...]
    style: str

    def __str__(self) -> str:
        return " / ".join(map(self.style.format, self.values))


def plain(*values: float) -> Figures:
    return Figures(values, "{:.2f}")


def percent(*values: float) -> Figures:
    return Figures(values, "{:.1%}")


def whole(*values: float) -> Figures:
    return Figures(values, "{:,.0f}")


Row = dict[str, str | Figures]
Rows = Iterable[Callable[[], Row]]


@dataclass(frozen=True)
class Table:
    """How to make one table.

    Attributes:
        rows: Computes the peers' results, and yields a function that finishes each row.
        timed: The table holds timings, so it is never kept for another run.
        means: End with the mean of each column.
        group: Rows with the same value in this column stand together, and have their own mean.
        remark: A sentence about the rows of a group.
    """

    title: str
    caption: str
    rows: Callable[[Run], Rows]
    timed: bool = False
    means: bool = True
    group: str = ""
    remark: Callable[[list[Row]], str] | None = None

    def markdown(self, run: Run) -> str:
        run.skipped.clear()
        groups: dict[str, list[Row]] = {}
        for finish in self.rows(run):
            row = finish()
            print(line(row.values()), file=sys.stderr)
            groups.setdefault(str(row.get(self.group, "")), []).append(row)

        shown, notes = [], []
        for name, rows in groups.items():
            shown += [*rows, mean(rows)] if self.means and len(rows) > 1 else rows
            if self.remark:
                notes.append(f"{self.group} {name}: " * bool(name) + self.remark(rows))
        if run.skipped:
            notes.append(f"Skipped: {'; '.join(dict.fromkeys(run.skipped))}.")
            print(notes[-1], file=sys.stderr)
        parts = [f"## {self.title}", wrapped(self.caption), grid(shown), *map(wrapped, notes)]
        return "\n\n".join(filter(None, parts)) + "\n"


def mean(rows: list[Row]) -> Row:
    means: Row = {
        column: Figures(tuple(np.mean([row[column].values for row in rows], axis=0)), cell.style)
        for column, cell in rows[0].items()
        if isinstance(cell, Figures)
    }
    return means | {next(iter(rows[0])): "**Mean**"}


def grid(rows: list[Row]) -> str:
    if not rows:
        return ""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    body = (line(row.get(column, "") for column in columns) for row in rows)
    return "\n".join([line(columns), "|" + "---|" * len(columns), *body])


def line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def wrapped(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)
