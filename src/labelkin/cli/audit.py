"""`labelkin audit`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from labelkin.cli import gate, terminal
from labelkin.cli.options import AsJson, DataOptions, Seed, Split, takes_data
from labelkin.cli.summary import show_next_step, show_summary
from labelkin.errors import InputError
from labelkin.wording import quote


@takes_data
def audit(
    data: DataOptions,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the findings.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the report, as .html.")
    ] = None,
    sheet: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write a review sheet: .xlsx, .csv, or .json for Label Studio."
        ),
    ] = None,
    spot_checks: Annotated[
        int,
        typer.Option(metavar="N", min=0, help="Mix random items into the sheet, up to N in all."),
    ] = 100,
    cleaned: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write your table with the reviews applied.")
    ] = None,
    apply_suggestions: Annotated[
        bool, typer.Option("--apply-suggestions", help="In --cleaned, apply unreviewed flags too.")
    ] = False,
    issues: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the duplicates, conflicts, outliers and leaks."),
    ] = None,
    split: Split = None,
    show: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Your columns to add to --out, by name or glob."),
    ] = None,
    fail_above: Annotated[
        float | None,
        typer.Option(metavar="RATE", help="Exit with 1 if a larger share of the labels is wrong."),
    ] = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="jury, cnld, probabilistic, majority or consensus.")
    ] = "jury",
    top: Annotated[int | None, typer.Option(metavar="N", help="Flag this many labels.")] = None,
    precision: Annotated[
        float | None,
        typer.Option(metavar="P", help="Flag the longest list with this expected precision."),
    ] = None,
    beta: Annotated[
        float | None, typer.Option(metavar="B", help="CNLD's threshold. Default: 0.85.")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Rank labels by how likely they are wrong, with reasons.

    With none of --text, --use, --features and --probs, every column without a role is content.
    """
    from labelkin import auditing
    from labelkin.auditing.run import check_options
    from labelkin.io.writing import TABLE_SUFFIXES, check_items_fit, check_outputs, write_table
    from labelkin.tasks import TASKS
    from labelkin.tasks.task import Options
    from labelkin.views.report import SUFFIXES
    from labelkin.views.review import check_target

    check_options(method, top, precision, beta)
    gate.check_limit(fail_above)
    data = data.with_split(split)
    if show and out is None:
        raise InputError("--show needs --out FILE.")
    if apply_suggestions and cleaned is None:
        raise InputError("--apply-suggestions needs --cleaned FILE.")
    outputs = [
        (out, TABLE_SUFFIXES),
        (report, SUFFIXES),
        (issues, TABLE_SUFFIXES),
    ]
    check_outputs(outputs, data.paths())
    written = [path for path in (out, report, cleaned, issues) if path is not None]
    if sheet is not None:
        check_target(sheet, data.paths() + written)
        written.append(sheet)

    dataset = data.read()
    task = TASKS[dataset.task](dataset, Options())
    outputs += [(cleaned, task.cleaned_suffixes), (sheet, task.sheet_suffixes)]
    check_outputs(outputs, data.paths())
    check_items_fit(dataset.sources, whole=cleaned, ids_and_labels=[out, sheet, issues])
    shown = dataset.columns(show) if show else []
    result = auditing.audit(
        dataset,
        method=method,
        top=top,
        precision=precision,
        beta=beta,
        seed=seed,
        issues=issues is not None or split is not None,
    )
    summary = result.summary()
    same = {
        "--method": None if method == "jury" else method,
        "--beta": beta,
        "--issues": issues,
        "--seed": seed or None,
    }
    command = _next_command(data, same, summary["next_step"], sheet, task.cleaned_suffixes[0])
    if out is not None:
        write_table(result.findings_with(*shown) if shown else result.findings, out)
    if issues is not None:
        write_table(result.issues, issues)
    if report is not None:
        first = f"# Fill in the verdicts of {quote(sheet)}, and then:\n" if sheet else ""
        result._write_report(report, first + shlex.join(map(str, command)))
    if sheet is not None:
        result.to_sheet(sheet, suspects=top, spot_checks=spot_checks)
    if cleaned is not None:
        summary["changed"] = result.to_cleaned(cleaned, apply_suggestions=apply_suggestions)

    if fail_above is not None:
        summary["gate"] = gate.judge(summary, fail_above)

    if as_json:
        terminal.show_json(summary)
    else:
        show_summary(summary)
        if written:
            terminal.say()
            terminal.say(f"Wrote {', '.join(map(str, written))}.")
        if cleaned is not None:
            terminal.say(f"Labels changed in {cleaned}: {summary['changed']:,}.")
        _show_next(summary, command, sheet, cleaned)
        if fail_above is not None:
            terminal.say()
            terminal.say(summary["gate"]["message"], "bold")
    if fail_above is not None and not summary["gate"]["passed"]:
        raise typer.Exit(1)


def _show_next(
    summary: dict[str, Any], command: list[object], sheet: Path | None, cleaned: Path | None
) -> None:
    if sheet is not None and sheet.suffix.lower() == ".json":
        terminal.show_commands(
            f"Next, import {sheet} into Label Studio with {sheet.with_suffix('.xml')} as the "
            "labelling configuration, export the answers as JSON, and run:",
            command,
        )
    elif sheet is not None:
        title = f"Next, fill in the verdict column of {sheet}, from the top, and run:"
        terminal.show_commands(title, command)
    elif cleaned is not None and summary["next_step"]["action"] == "stop":
        terminal.say(summary["next_step"]["text"], "bold")
    else:
        show_next_step(summary["next_step"], command)


def _next_command(
    data: DataOptions, same: dict[str, Any], step: dict[str, Any], sheet: Path | None, suffix: str
) -> list[object]:
    """`same` are the options that decide the scores, with None for a default."""
    again = ["labelkin", "audit", *data.words()]
    again += [word for option in same.items() if option[1] is not None for word in option]
    cleaned = f"cleaned{suffix}"
    if sheet is not None:
        filled = "export.json" if sheet.suffix.lower() == ".json" else sheet
        return [*again, "--reviewed", filled, "--cleaned", cleaned]
    if step["action"] == "stop":
        return [*again, "--cleaned", cleaned]
    rounds = len(data.given.get("reviewed", []))
    name = f"review-{rounds + 1}.xlsx" if rounds else "review.xlsx"
    return [*again, "--report", "report.html", "--sheet", name]
