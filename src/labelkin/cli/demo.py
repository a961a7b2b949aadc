"""`labelkin demo`."""

from pathlib import Path
from typing import Annotated

import typer

from labelkin.cli.options import Seed
from labelkin.cli.terminal import say, show_commands, show_summary
from labelkin.wording import count, percent


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to leave the files.")] = Path(
        "labelkin-demo"
    ),
    seed: Seed = 0,
) -> None:
    """See real labels audited, reviewed and certified, offline."""
    from labelkin.experiments import demo as experiment

    say(
        "The items are SciPy's public functions, labelled with their subpackage, and judged by "
        "their docstrings, 'See Also' links and parameter names. The demo spoils "
        f"{experiment.SPOILED:.0%} of the labels on purpose."
    )
    result = experiment.run(out, seed)
    say()
    say("1. The audit", "bold underline")
    show_summary(result.first.summary())
    say()
    say(
        f"The top {result.spoiled} suspects hold {result.caught} of the {result.spoiled} spoiled "
        f"labels. By the text alone, they would hold {result.caught_without_context}."
    )

    last = result.last.summary()
    say()
    say("2. The review", "bold underline")
    say(
        "The reviewer is simulated: the demo knows the true labels, and copied them into "
        f"{count(len(result.sheets), 'review sheet')}. With your own data, that is an expert's job."
    )
    say(last["certificate"]["text"], "bold")
    share = percent(result.left / last["labels"])
    say(f"The demo can check that: in fact {share} are wrong ({count(result.left, 'label')}).")

    say()
    say(
        f"Open {out / experiment.FIRST_REPORT} for the suspects and their evidence, and "
        f"{out / experiment.REPORT} for the certificate."
    )
    data = [out / "items.csv", "--text", "text", "--links", out / "links.csv"]
    data += ["--attributes", out / "attributes.csv"]
    show_commands(
        f"To be the reviewer yourself ({out / experiment.TRUTH} has the answers):",
        ["labelkin", "audit", *data, "--target", experiment.TARGET, "--sheet", out / "mine.xlsx"],
    )
    show_commands(
        "Or in your browser:",
        ["labelkin", "init", out / "demo.labelkin", *data],
        ["labelkin", "serve", out / "demo.labelkin"],
    )
