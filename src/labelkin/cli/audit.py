"""`labelkin audit` and `labelkin gain`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from labelkin.cli import terminal
from labelkin.cli.options import AsJson, DataOptions, Seed, Split, flag, takes_data
from labelkin.cli.outputs import (
    EXITS,
    ApplySuggestions,
    Cleaned,
    FailAbove,
    Outputs,
    Report,
    Sheet,
    Show,
    SpotChecks,
    Target,
)
from labelkin.cli.terminal import show_summary
from labelkin.errors import InputError
from labelkin.wording import percent

LARGE = 2_000_000  # rows, which take about 4 GB in memory


@takes_data
def audit(
    data: DataOptions,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the findings; for Parquet parts, to a folder."),
    ] = None,
    report: Report = None,
    sheet: Sheet = None,
    target: Target = None,
    spot_checks: SpotChecks = None,
    cleaned: Cleaned = None,
    apply_suggestions: ApplySuggestions = False,
    issues: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the duplicates, conflicts, outliers and leaks."),
    ] = None,
    split: Split = None,
    show: Show = None,
    fail_above: FailAbove = None,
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
    from labelkin.auditing import check_options

    check_options(method, top, precision, beta, target, fail_above)
    data = data.with_split(split)
    options = {
        "--target": target,
        "--fail-above": fail_above,
        "--method": None if method == "jury" else method,
        "--top": top,
        "--precision": precision,
        "--beta": beta,
        "--seed": seed or None,
    }
    outputs = Outputs(out, report, sheet, cleaned, issues, show, spot_checks, apply_suggestions)
    assert data.items is not None
    folder = out is not None and (not out.suffix or out.is_dir())
    others = options | outputs.options() | {"--seed": None, "--out": None if folder else out}
    if in_parts([data.items], data, others, insist=folder):
        from labelkin.auditing.parts import Request, run

        request = Request(data.items, data.given.get("features"), out and out.expanduser())
        summary = run([request], data.given, seed)[0]
        if as_json:
            terminal.show_json(summary)
        else:
            show_parts(summary, out)
        return

    outputs.check(data.paths())
    dataset = data.read()
    outputs.check_fit(dataset, data.paths())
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

    summary = outputs.write(result, dataset, data, options, quiet=as_json)
    if as_json:
        terminal.show_json(summary)
    if fail_above is not None:
        raise typer.Exit(EXITS[summary["gate"]["outcome"]])


def in_parts(tables: list[Path], data: DataOptions, others: dict[str, Any], insist: bool) -> bool:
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


def show_parts(summary: dict[str, Any], out: Path | None) -> None:
    show_summary(summary)
    terminal.say()
    terminal.say(f"Wrote the findings as parts in {out}." if out else "--out keeps the findings.")


@takes_data
def gain(data: DataOptions, split: Split = None, seed: Seed = 0, as_json: AsJson = False) -> None:
    """Measure whether cleaning the labels would improve a model.

    Trains logistic regression on the labels as given, without the flagged ones, and with them
    repaired, and judges each on labels that the audit never saw.
    """
    from labelkin.auditing.gain import measure_gain, points
    from labelkin.detect.detection import Settings
    from labelkin.tasks.task import Options

    summary = measure_gain(data.with_split(split).read(), Options(Settings(seed=seed))).summary()
    if as_json:
        terminal.show_json(summary)
        return
    first, *rest = summary["headline"]
    terminal.say(first, "bold")
    terminal.say(" ".join(rest))
    given, *cleaned = summary["table"]
    rows = [[given["training"], percent(given["accuracy"]), "", ""]]
    for row in cleaned:
        interval = f"{points(row['low'])} to {points(row['high'])}"
        rows.append([row["training"], percent(row["accuracy"]), points(row["gain"]), interval])
    terminal.show_table("Training", rows, ["labels", "accuracy", "gain", "90% interval"])
