"""`labelkin audit` and `labelkin check` of a set that is judged a part at a time."""

from pathlib import Path
from typing import Any

from labelkin.cli import terminal
from labelkin.cli.options import DataOptions, flag
from labelkin.cli.summary import show_summary
from labelkin.errors import InputError

LARGE = 2_000_000  # rows, which take about 4 GB in memory


def is_chosen(tables: list[Path], data: DataOptions, others: dict[str, Any], insist: bool) -> bool:
    """Whether to work in parts. `others` are the options given that need the items in memory.

    It takes a folder of Parquet parts. Unless the user `insist`s, a set is read whole if it is
    small and no cluster is named, or if some option needs that.
    """
    from labelkin.io import parts

    if not (folders := [path for path in tables if parts.is_in_parts(path)]):
        return False
    from labelkin.auditing.parts import OPTIONS

    unfit = [flag(name) for name in data.given if name not in OPTIONS]
    unfit += [option for option, value in others.items() if value is not None]
    if insist and unfit:
        raise InputError(
            f"{unfit[0]} needs all the items in memory, and a folder as --out has them audited a "
            "part at a time. Leave it out, or give a file as --out."
        )
    if unfit:
        return False
    return insist or "scheduler" in data.given or sum(map(parts.rows_in, folders)) > LARGE


def show(summary: dict[str, Any], out: Path | None) -> None:
    show_summary(summary)
    terminal.say()
    terminal.say(f"Wrote the findings as parts in {out}." if out else "--out keeps the findings.")
