"""The files that `audit` and `check` write, and the command that they suggest for the next step."""

import itertools
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelkin.cli import terminal
from labelkin.cli.options import DataOptions
from labelkin.cli.terminal import show_summary
from labelkin.errors import InputError

if TYPE_CHECKING:
    from labelkin.auditing import Audit
    from labelkin.tasks.dataset import Dataset

EXITS = {"under": 0, "over": 1, "unknown": 3}  # of the gate; 2 is a mistake in the input

Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report, as .html.")]
Sheet = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="Write a review sheet: .xlsx, .csv, or .json for Label Studio."
    ),
]
Target = Annotated[
    float | None,
    typer.Option(
        metavar="RATE", help="Review until at most this share of the cleaned labels is wrong."
    ),
]
SpotChecks = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, help="Mix in random items, up to N in all. Default: 100."),
]
Cleaned = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write your table with the reviews applied.")
]
ApplySuggestions = Annotated[
    bool,
    typer.Option(
        "--apply-suggestions",
        help="In --cleaned, also replace labels where another class is much likelier.",
    ),
]
Show = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="Your columns to add to --out, by name or glob."),
]
FailAbove = Annotated[
    float | None,
    typer.Option(
        metavar="RATE",
        help="Exit with 0 if at most this share of the given labels is shown to be wrong, 1 if "
        "more is, and 3 if that is not known yet.",
    ),
]


@dataclass(frozen=True)
class Outputs:
    """The files that a command was asked to write about one audit, and the options for them."""

    out: Path | None
    report: Path | None
    sheet: Path | None
    cleaned: Path | None
    issues: Path | None
    show: list[str] | None
    spot_checks: int | None
    apply_suggestions: bool

    def check(self, inputs: list[Path]) -> None:
        """Refuse what cannot be written, before anything is read."""
        from labelkin.io.outputs import check_outputs
        from labelkin.views.sheet import check_target

        if self.show and self.out is None:
            raise InputError("--show needs --out FILE.")
        if self.apply_suggestions and self.cleaned is None:
            raise InputError("--apply-suggestions needs --cleaned FILE.")
        check_outputs(self._tables(), inputs)
        if self.sheet is not None:
            check_target(self.sheet, inputs + self._always_written())

    def check_fit(self, dataset: "Dataset", inputs: list[Path]) -> None:
        """Refuse kinds of file that cannot hold this data set, before it is judged."""
        from labelkin.io.outputs import check_outputs
        from labelkin.io.writing import check_items_fit

        task, roles = dataset.task, dataset.sources.roles
        task.require(task.is_tabular or not self.issues, "The search for issues (--issues)")
        own = [
            (self.cleaned, task.cleaned_suffixes(dataset.sources)),
            (self.sheet, task.sheet_suffixes),
        ]
        check_outputs([*self._tables(), *own], inputs)
        check_items_fit(
            dataset.sources.items,
            [roles.id, roles.label],
            whole=self.cleaned,
            ids_and_labels=[self.out, self.sheet, self.issues],
        )
        dataset.columns(self.show or [])

    def write(
        self,
        result: "Audit",
        dataset: "Dataset",
        data: DataOptions,
        options: dict[str, Any],
        quiet: bool,
    ) -> dict[str, Any]:
        """Write the files, and show the outcome unless `quiet`. Gives the summary for `--json`.

        `options` are the command's other options, which the next command is to keep.
        """
        from labelkin.io.writing import write_table

        summary = result.summary(brief=not quiet)
        written, target = self._always_written(), options["--target"]
        if self.out is not None:
            shown = dataset.columns(self.show or [])
            findings = result.findings_with(*shown) if shown else result.findings
            write_table(findings.reset_index(drop=True), self.out, sources=dataset.paths)
        if self.issues is not None:
            write_table(result.issues, self.issues, sources=dataset.paths)
        if self.cleaned is not None:
            applied = self.apply_suggestions
            summary["changed"] = result.to_cleaned(self.cleaned, apply_suggestions=applied)
        finished = summary["next_step"]["action"] in ("stop", "label")
        # Once the reviews are done, no sheet is due unless more spot checks were asked for.
        due = (self.spot_checks or 0) > summary["spot_checks"]
        settled = finished and (target is not None or "reviewed" in data.given)
        if self.sheet is not None and (due or not settled):
            suspects = options.get("--top") if target is None else None
            result.to_sheet(self.sheet, suspects=suspects, spot_checks=self.spot_checks)
            written.append(self.sheet)

        options = options | {"--out": options.get("--out", self.out)} | self.options()
        del options["--sheet"]  # the next command names another
        waiting = self.sheet in written and (due or not finished)
        suffix = dataset.task.cleaned_suffixes(dataset.sources)[0]
        title, command = next_command(summary, data, options, self.sheet, waiting, suffix)
        if self.report is not None:
            result.to_html(self.report, command=shlex.join(map(str, command)))
        if not quiet:
            show_summary(summary)
            show_outcome(summary, written, self.cleaned)
            terminal.show_commands(title, *filter(None, [command]))
        return summary | {"next_command": list(map(str, command)) or None}

    def options(self) -> dict[str, Any]:
        """As a command line has them, but for --out. None stands for one that was not given."""
        return {
            "--spot-checks": self.spot_checks,
            "--show": self.show,
            "--issues": self.issues,
            "--report": self.report,
            "--cleaned": self.cleaned,
            "--apply-suggestions": self.apply_suggestions or None,
            "--sheet": self.sheet,
        }

    def _tables(self) -> list[tuple[Path | None, tuple[str, ...]]]:
        from labelkin.io.writing import TABLE_SUFFIXES
        from labelkin.views.report import SUFFIXES

        return [(self.out, TABLE_SUFFIXES), (self.report, SUFFIXES), (self.issues, TABLE_SUFFIXES)]

    def _always_written(self) -> list[Path]:
        return [path for path in (self.out, self.report, self.cleaned, self.issues) if path]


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


def unused_path(path: Path) -> Path:
    """The path itself or, if that exists, the first of review-2, review-3, ... that does not."""
    stem = re.sub(r"-\d{1,2}$", "", path.stem)
    later = (path.with_stem(f"{stem}-{number}") for number in itertools.count(2))
    return next(one for one in later if not one.exists()) if path.exists() else path


def next_command(
    summary: dict[str, Any],
    data: DataOptions,
    options: dict[str, Any],
    sheet: Path | None,
    waiting: bool,
    cleaned_suffix: str,
) -> tuple[str, list[object]]:
    """What to do next, and the command for it, which keeps every option. It is empty at the end.

    `waiting` says that the `sheet` was just written, and needs its verdicts. The command's new
    files get names that hide none that exists.
    """
    from labelkin.findings.progress import round_target

    step = summary["next_step"]
    title, cleaned = terminal.next_step_text(step), unused_path(Path(f"cleaned{cleaned_suffix}"))
    earlier = [path for path in data.given.get("reviewed", []) if path.stem.startswith("review")]
    next_sheet = unused_path(sheet or (earlier or [Path("review.xlsx")])[-1])
    more: dict[str, Any] = {"--cleaned": options["--cleaned"] or cleaned}
    if waiting and sheet is not None:
        filled = sheet
        title = f"Next, fill in the verdict column of {filled}, from the top, and run:"
        if filled.suffix.lower() == ".json":
            filled = unused_path(filled.with_stem(f"{filled.stem}-answers"))
            title = (
                f"Next, import {sheet} into Label Studio with "
                f"{sheet.with_suffix('.xml')} as the labelling configuration, export the "
                f"answers as JSON to {filled}, and run:"
            )
        more |= {"--reviewed": filled, "--sheet": next_sheet}
    elif step["action"] in ("spot check", "review"):
        more = {"--report": options["--report"] or unused_path(Path("report.html"))}
        more |= {"--sheet": next_sheet}
    elif step["action"] == "stop" and options["--target"] is None:
        more |= {"--target": round_target(summary["cleaned_interval"][1])}
        more |= {"--sheet": next_sheet}
        title = f"{step['text']} For a certificate, set a target:"
    elif options["--cleaned"] is not None:
        return step["text"], []

    command = ["labelkin", data.command, *data.words()]
    for option, values in (options | more).items():
        for value in values if isinstance(values, list) else [values]:
            command += [] if value is None else [option] if value is True else [option, value]
    return title, command
