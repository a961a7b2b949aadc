"""`labelkin label`: a language model's classes, for a table or in a project."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelkin.cli.options import AsJson
from labelkin.cli.terminal import say, show_commands, show_json, show_table
from labelkin.errors import InputError
from labelkin.wording import count, quote

if TYPE_CHECKING:
    from labelkin.labelling import Labelled

REASONS = 5  # the most reasons for abstaining or failing that are listed
_SQLITE = b"SQLite format 3\0"  # how a project's file begins


def _option(metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text)


def label(
    items: Annotated[Path, typer.Argument(metavar="ITEMS", help="A table, or a project.")],
    model: Annotated[str, _option("NAME", "The model's name on the server.")],
    endpoint: Annotated[str, _option("URL", "The server, such as http://localhost:11434/v1.")],
    out: Annotated[Path | None, _option("FILE", "Write the table with the new column.")] = None,
    column: Annotated[str, _option("NAME", "The new column's name.")] = "model_label",
    text: Annotated[list[str] | None, _option("COL", "Text to send. Repeatable.")] = None,
    use: Annotated[
        list[str] | None, _option("COL", "Other columns to send, by name or glob. Repeatable.")
    ] = None,
    names: Annotated[list[str] | None, _option("NAME", "A class. Repeatable.", "--class")] = None,
    classes: Annotated[Path | None, _option("FILE", "A table of class,definition.")] = None,
    instructions: Annotated[str, _option("TEXT", "What to judge the items by.")] = "",
    examples: Annotated[int, _option("N", "Show this many reviewed items as examples.")] = 0,
    reviewed: Annotated[
        list[Path] | None, _option("FILE", "Verified labels, or a filled sheet. Repeatable.")
    ] = None,
    top: Annotated[
        int | None,
        _option("N", "Only the top N suspects, or a project's next N items (100).", "--top", "-n"),
    ] = None,
    findings: Annotated[
        Path | None, _option("FILE", "An audit's --out file, to take the suspects from.")
    ] = None,
    worksheet: Annotated[str | None, _option("NAME", "The sheet that holds the items.")] = None,
    id: Annotated[str | None, _option("COL", "Ids. Default: 'id'.")] = None,
    label: Annotated[str | None, _option("COL", "Labels, never sent. Default: 'label'.")] = None,
    max_requests: Annotated[
        int | None, _option("N", "Send at most this many requests. 0 only shows the cost.")
    ] = None,
    parallel: Annotated[int, _option("N", "How many requests run side by side.")] = 8,
    timeout: Annotated[float, _option("SECONDS", "How long to wait for a reply.")] = 120,
    parameters: Annotated[str, _option("JSON", "More fields for each request.")] = "{}",
    as_json: AsJson = False,
) -> None:
    """Have a language model label the items, or give a second opinion on them.

    It sends only the columns that you name, to a server that speaks OpenAI's chat protocol, with
    the key in $OPENAI_API_KEY. A stopped run goes on where it was.
    """
    from labelkin import labelling
    from labelkin.campaign.project import Project
    from labelkin.io.outputs import check_outputs
    from labelkin.io.writing import TABLE_SUFFIXES, write_table

    if names and classes:
        raise InputError("Give --class or --classes, not both.")
    project = Project.open(items) if _is_project(items) else None
    if project and out:
        raise InputError("A project keeps the answers itself. Leave out --out.")
    if not project and not out and max_requests != 0:
        raise InputError("Name the file for the labelled table with --out.")
    inputs = [items, *filter(None, [classes, findings]), *(reviewed or [])]
    check_outputs([(out, TABLE_SUFFIXES)], inputs)
    run = labelling.label(
        project or items,
        model=model,
        endpoint=endpoint,
        text=text,
        use=use,
        classes=classes or names,
        instructions=instructions,
        examples=examples,
        top=top,
        column=column,
        worksheet=worksheet,
        id=id,
        label=label,
        reviewed=reviewed,
        findings=findings,
        max_requests=max_requests,
        parallel=parallel,
        timeout=timeout,
        parameters=_as_object(parameters),
    )
    if out:
        write_table(run.table, out, sources=[items], original=run.original)
    if as_json:
        show_json(run.summary())
        return
    _show(run)
    if project and run.receipt:
        doubted = int((run.receipt.answers["fate"] == "doubted").sum())
        say(f"The project has recorded them, and doubts {doubted:,}.")
        show_commands("Next, see how its answers fare:", ["labelkin", "status", items])
    if project and run.abstained:
        show_commands(
            "The items on which it abstained wait for a person:",
            ["labelkin", "ask", items, "--waiting"],
        )
    if out and run.labelled and run.original:
        given = run.original.find(label or "label")
        role = "--opinion" if given and (run.original.text(given) != "").any() else "--label"
        kept = {"--id": [id], "--label": [label if role == "--opinion" else None]}
        kept |= {"--text": list(text or []), "--use": list(use or []), role: [run.column]}
        words = [word for flag in kept for one in kept[flag] if one for word in (flag, one)]
        show_commands(f"Wrote {out}. Next, audit it:", ["labelkin", "audit", out, *words])


def _is_project(path: Path) -> bool:
    from labelkin.io.decoding import opening

    if not path.is_file():
        return False
    with opening(path), path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def _as_object(parameters: str) -> dict[str, Any]:
    try:
        found = json.loads(parameters)
    except ValueError:
        found = None
    if not isinstance(found, dict):
        example = json.dumps({"temperature": 1})
        raise InputError(f"--parameters takes JSON such as '{example}', not {quote(parameters)}.")
    return found


def _show(run: "Labelled") -> None:
    say(f"{count(run.labelled, 'item is', 'items are')} model-labelled.", "bold")
    reused = f", and {count(run.reused, 'answer')} from an earlier run" if run.reused else ""
    say(f"That took {count(run.requests, 'request')} and {count(run.tokens, 'token')}{reused}.")
    for title, reasons in (("Abstained", run.abstained), ("Failed", run.failed)):
        commonest = Counter(reasons).most_common(REASONS)
        show_table(title, ((f"{number:,}", reason) for reason, number in commonest))
    if run.left:
        say()
        say(f"{count(run.left, 'item is', 'items are')} left. Run the command again to go on.")
