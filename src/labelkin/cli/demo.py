"""`labelkin demo`."""

from pathlib import Path
from typing import Annotated

import typer

from labelkin.cli.options import Seed
from labelkin.cli.summary import show_summary
from labelkin.cli.terminal import say, show_commands, show_table


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to leave the files.")] = Path(
        "labelkin-demo"
    ),
    seed: Seed = 0,
) -> None:
    """See an audit at work on real data, offline."""
    from labelkin.experiments import demo as experiment

    say(
        "The items are SciPy's public functions, labelled with their subpackage. The content is "
        "the first paragraph of each docstring; the context is the 'See Also' links and the "
        f"parameter names. The demo spoils {experiment.SPOILED:.0%} of the labels on purpose, "
        "then audits them."
    )
    say()
    result = experiment.run(out, seed)
    show_summary(result.audit.summary())
    tallies = {"text alone": result.caught_without_context, "text and context": result.caught}
    show_table(
        f"Of the {result.spoiled} spoiled labels, the top {result.spoiled} suspects hold",
        ((name, number, f"{number / result.spoiled:.0%}") for name, number in tallies.items()),
    )
    say()
    say(f"Open {out / 'report.html'} in a browser to see the report.", "bold")
    files = ["--links", out / "links.csv", "--attributes", out / "attributes.csv"]
    show_commands(
        f"The files in {out} show the formats; {experiment.MARK} has the true labels. Try:",
        ["labelkin", "audit", out / "items.csv", "--text", "text", *files],
    )
    show_commands(
        "To review the suspects in your browser:",
        ["labelkin", "init", out / "demo.labelkin", out / "items.csv", "--text", "text", *files],
        ["labelkin", "serve", out / "demo.labelkin"],
    )
