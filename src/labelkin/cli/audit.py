"""`labelkin audit`."""

from pathlib import Path
from typing import Annotated

import typer

from labelkin.cli import terminal
from labelkin.cli.options import AsJson, DataOptions, Seed, takes_data
from labelkin.cli.summary import show_summary


@takes_data
def audit(
    data: DataOptions,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the findings.")] = None,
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
    from labelkin.data.writing import TABLE_SUFFIXES, check_outputs, write_table

    auditing.check_options(method, top, precision, beta, seed)
    check_outputs([(out, TABLE_SUFFIXES)], data.paths())
    result = auditing.audit(
        data.read(), method=method, top=top, precision=precision, beta=beta, seed=seed
    )
    if out is not None:
        write_table(result.findings, out)
    if as_json:
        terminal.show_json(result.summary())
        return
    show_summary(result.summary())
    if out is None:
        again = ["labelkin", "audit", *data.words(), "--out", "findings.csv"]
        terminal.show_commands("Next, save the whole list:", again)
    else:
        terminal.say()
        terminal.say(f"Wrote {out}.")
