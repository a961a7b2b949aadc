"""`labelkin audit`."""

import itertools
import re
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from labelkin.cli import terminal
from labelkin.cli.options import AsJson, DataOptions, Seed, Split, takes_data
from labelkin.cli.summary import show_summary
from labelkin.errors import InputError
from labelkin.wording import count

EXITS = {"under": 0, "over": 1, "unknown": 3}  # of the gate; 2 is a mistake in the input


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
    target: Annotated[
        float | None,
        typer.Option(
            metavar="RATE", help="Review until at most this share of the cleaned labels is wrong."
        ),
    ] = None,
    spot_checks: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Mix in random items, up to N in all. Default: 100."),
    ] = None,
    cleaned: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write your table with the reviews applied.")
    ] = None,
    apply_suggestions: Annotated[
        bool,
        typer.Option(
            "--apply-suggestions",
            help="In --cleaned, also replace labels where another class is much likelier.",
        ),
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
        typer.Option(
            metavar="RATE",
            help="Exit with 0 if at most this share of the given labels is shown to be wrong, 1 if "
            "more is, and 3 if that is not known yet.",
        ),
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
    from labelkin.io.outputs import check_outputs
    from labelkin.io.writing import TABLE_SUFFIXES, check_items_fit, write_table
    from labelkin.tasks import TASKS
    from labelkin.tasks.task import Options
    from labelkin.views.report import SUFFIXES
    from labelkin.views.sheet import check_target

    check_options(method, top, precision, beta, target, fail_above)
    data = data.with_split(split)
    if show and out is None:
        raise InputError("--show needs --out FILE.")
    if apply_suggestions and cleaned is None:
        raise InputError("--apply-suggestions needs --cleaned FILE.")
    outputs = [(out, TABLE_SUFFIXES), (report, SUFFIXES), (issues, TABLE_SUFFIXES)]
    check_outputs(outputs, data.paths())
    written = [path for path in (out, report, cleaned, issues) if path is not None]
    if sheet is not None:
        check_target(sheet, data.paths() + written)

    dataset = data.read()
    task, roles = TASKS[dataset.task](dataset, Options()), dataset.sources.roles
    outputs += [(cleaned, task.cleaned_suffixes), (sheet, task.sheet_suffixes)]
    check_outputs(outputs, data.paths())
    check_items_fit(
        dataset.sources.items,
        [roles.id, roles.label],
        whole=cleaned,
        ids_and_labels=[out, sheet, issues],
    )
    shown = dataset.columns(show) if show else []
    result = auditing.audit(
        dataset,
        target=target,
        method=method,
        top=top,
        precision=precision,
        beta=beta,
        seed=seed,
        issues=issues is not None or split is not None,
    ).aimed(apply_suggestions=apply_suggestions, fail_above=fail_above)
    summary = result.summary()

    if out is not None:
        findings = result.findings_with(*shown) if shown else result.findings
        write_table(findings.reset_index(drop=True), out, sources=dataset.paths)
    if issues is not None:
        write_table(result.issues, issues, sources=dataset.paths)
    if cleaned is not None:
        summary["changed"] = result.to_cleaned(cleaned, apply_suggestions=apply_suggestions)
    step = summary["next_step"]
    finished = step["action"] in ("stop", "label")
    # Once the target is met there is nothing to review, unless more spot checks were asked for.
    due = (spot_checks or 0) > summary["spot_checks"]
    if sheet is not None and (due or not (finished and target is not None)):
        result.to_sheet(sheet, suspects=top if target is None else None, spot_checks=spot_checks)
        written.append(sheet)

    options = {
        "--target": target,
        "--fail-above": fail_above,
        "--method": None if method == "jury" else method,
        "--top": top,
        "--precision": precision,
        "--beta": beta,
        "--seed": seed or None,
        "--spot-checks": spot_checks,
        "--out": out,
        "--show": show,
        "--issues": issues,
        "--report": report,
        "--cleaned": cleaned,
        "--apply-suggestions": apply_suggestions or None,
    }
    waiting = sheet in written and (due or not finished)
    names = Names(data, sheet, task.cleaned_suffixes[0])
    title, command = next_command(summary, data, options, names, waiting)
    if report is not None:
        result.to_html(report, command=shlex.join(map(str, command)))

    if as_json:
        terminal.show_json(summary | {"next_command": list(map(str, command)) or None})
    else:
        show_summary(summary)
        show_outcome(summary, written, cleaned)
        terminal.show_commands(title, *filter(None, [command]))
    if fail_above is not None:
        raise typer.Exit(EXITS[summary["gate"]["outcome"]])


def show_outcome(summary: dict[str, Any], written: list[Path], cleaned: Path | None) -> None:
    """Say what was written, and what the reviews prove."""
    terminal.say()
    if written:
        changed = f" Labels changed in {cleaned}: {summary['changed']:,}." if cleaned else ""
        terminal.say(f"Wrote {', '.join(map(str, written))}.{changed}")
    if summary["comparison"] is not None:
        terminal.say(summary["comparison"]["text"])
    if summary["certificate"] is not None:
        terminal.say(summary["certificate"]["text"], "bold")
    if "gate" in summary:
        terminal.say(summary["gate"]["message"], "bold")


class Names:
    """Names for the next command's files, which hide none that exists."""

    def __init__(self, data: DataOptions, sheet: Path | None, cleaned_suffix: str) -> None:
        self.sheet, self.cleaned = sheet, unused_path(Path(f"cleaned{cleaned_suffix}"))
        earlier = [
            path for path in data.given.get("reviewed", []) if path.stem.startswith("review")
        ]
        self.next_sheet = unused_path(sheet or (earlier or [Path("review.xlsx")])[-1])


def unused_path(path: Path) -> Path:
    """The path itself or, if that exists, the first of review-2, review-3, ... that does not."""
    stem = re.sub(r"-\d{1,2}$", "", path.stem)
    later = (path.with_stem(f"{stem}-{number}") for number in itertools.count(2))
    return next(one for one in later if not one.exists()) if path.exists() else path


def next_command(
    summary: dict[str, Any],
    data: DataOptions,
    options: dict[str, Any],
    names: Names,
    waiting: bool,
) -> tuple[str, list[object]]:
    """What to do next, and the command for it, which keeps every option. It is empty at the end.

    `waiting` says that a sheet was just written, and needs its verdicts.
    """
    from labelkin.findings.progress import round_target

    step = summary["next_step"]
    so_far = f"{count(step['reviews'], 'review')} found {count(step['found'], 'error')}. "
    title = f"{so_far * (step['reviews'] > 0)}Next: {step['text']}"
    more: dict[str, Any] = {"--cleaned": options["--cleaned"] or names.cleaned}
    if waiting and names.sheet is not None:
        filled = names.sheet
        title = f"Next, fill in the verdict column of {filled}, from the top, and run:"
        if filled.suffix.lower() == ".json":
            filled = unused_path(filled.with_stem(f"{filled.stem}-answers"))
            title = (
                f"Next, import {names.sheet} into Label Studio with "
                f"{names.sheet.with_suffix('.xml')} as the labelling configuration, export the "
                f"answers as JSON to {filled}, and run:"
            )
        more |= {"--reviewed": filled, "--sheet": names.next_sheet}
    elif step["action"] in ("spot check", "review"):
        more = {"--report": options["--report"] or unused_path(Path("report.html"))}
        more |= {"--sheet": names.next_sheet}
    elif step["action"] == "stop" and options["--target"] is None:
        more |= {"--target": round_target(summary["cleaned_interval"][1])}
        more |= {"--sheet": names.next_sheet}
        title = f"{step['text']} For a certificate, set a target:"
    elif options["--cleaned"] is not None:
        return step["text"], []

    command = ["labelkin", "audit", *data.words()]
    for option, values in (options | more).items():
        for value in values if isinstance(values, list) else [values]:
            command += [] if value is None else [option] if value is True else [option, value]
    return title, command
