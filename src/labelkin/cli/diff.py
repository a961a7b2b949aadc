"""`labelkin diff`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from labelkin.cli import terminal
from labelkin.cli.options import AsJson, DataOptions, Seed, takes_data
from labelkin.cli.outputs import unused_path
from labelkin.wording import count

MOST_ROWS = 8  # of a table in the terminal; --json has them all


@partial(takes_data, metavar="NEW", about="The new version, which the data options describe.")
def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The old version of the table.")],
    data: DataOptions,
    old_label: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The labels in OLD, if their column has another name."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every change.")] = None,
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a blind sheet of random changes: .xlsx or .csv."),
    ] = None,
    spot_checks: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Draw changes up to N in all. Default: 50 at first."),
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two versions of the labels, and whether for the better.

    Rows are matched by id or, without ids, by content.
    """
    from labelkin.auditing import versions
    from labelkin.io.outputs import check_outputs
    from labelkin.io.writing import TABLE_SUFFIXES, write_table

    inputs = [old, *data.paths()]
    check_outputs([(out, TABLE_SUFFIXES), (sheet, versions.SHEET_SUFFIXES)], inputs)
    result = versions.diff(old, data.items, old_label=old_label, seed=seed, **data.given)
    summary, written = result.summary(), []
    if out is not None:
        write_table(result.changes, out, sources=inputs)
        written.append(out)

    is_open = summary["better"] == "unknown"
    title, command = "", ["labelkin", "diff", old, *data.words()]
    for option, value in {"--old-label": old_label, "--out": out, "--seed": seed or None}.items():
        command += [] if value is None else [option, value]
    # Once the matter is settled there is nothing to review, unless more was asked for.
    if sheet and (is_open or spot_checks) and result.to_sheet(sheet, spot_checks=spot_checks):
        written.append(sheet)
        title = f"Next, write each item's true class in the verdict column of {sheet}, and run:"
        command += ["--reviewed", sheet, "--sheet", unused_path(sheet)]
    elif is_open:
        title = "Next, draw changes to review:"
        command += ["--sheet", unused_path(Path("changes.xlsx"))]

    if as_json:
        terminal.show_json(summary | {"next_command": list(map(str, command)) if title else None})
        return
    _show(summary)
    if written:
        terminal.say(f"Wrote {', '.join(map(str, written))}.")
    if title:
        terminal.show_commands(title, command)


def _show(summary: dict[str, Any]) -> None:
    terminal.say(
        f"{count(summary['old_items'], 'item')} before and {summary['new_items']:,} now, matched "
        f"by {summary['matched_by']}: {summary['added']:,} added, {summary['removed']:,} removed, "
        f"{summary['relabelled']:,} relabelled.",
        "bold",
    )
    if summary["labelled"] or summary["unlabelled"]:
        terminal.say(
            f"Besides, {count(summary['labelled'], 'item')} got a first label, and "
            f"{summary['unlabelled']:,} now have none."
        )
    parts = ["added", "removed", "gained", "lost"]
    changed = [row for row in summary["classes"] if any(row[part] for part in parts)]
    _show_top("By class", changed, ["label", "old", "new", *parts])
    weighed = summary["evidence"]["undecided"] < summary["relabelled"]
    columns = ["old", "new", "items", *["for_old", "for_new"] * weighed]
    _show_top("Relabelled", summary["moves"], columns)

    terminal.say()
    if summary["relabelled"]:
        terminal.say(summary["evidence"]["text"])
    if any((verdicts := summary["verdicts"]).values()):
        terminal.say(
            f"Verdicts so far: {verdicts['new']:,} for the new label, {verdicts['old']:,} for the "
            f"old, {verdicts['neither']:,} for neither."
        )
    terminal.say(summary["text"], "bold")


def _show_top(title: str, rows: list[dict[str, Any]], columns: list[str]) -> None:
    cells = [
        [f"{row[name]:,}" if isinstance(row[name], int) else row[name] for name in columns]
        for row in rows[:MOST_ROWS]
    ]
    title += f" (the first {MOST_ROWS})" * (len(rows) > MOST_ROWS)
    terminal.show_table(title, cells, [name.replace("for_", "evidence for ") for name in columns])
