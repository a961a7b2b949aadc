"""The commands of a labelling campaign."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labelkin.cli.options import AsJson, DataOptions, Seed, flag, takes_data, takes_more_data
from labelkin.cli.receipt import show_receipt, summarise, tally
from labelkin.cli.summary import show_annotators, show_confusions, show_next_step, show_patterns
from labelkin.cli.terminal import say, show_commands, show_json, show_table
from labelkin.errors import InputError
from labelkin.wording import count

if TYPE_CHECKING:
    from labelkin.campaign.project import Project

STRATEGIES = "value, teach, random, entropy, margin, batch-rank or caal."

ProjectPath = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's file.")]
Classes = Annotated[
    list[str] | None,
    typer.Option("--class", metavar="NAME", help="A class to accept as it is spelt. Repeatable."),
]


@takes_data
def init(
    project: ProjectPath,
    data: DataOptions,
    strategy: Annotated[str, typer.Option(metavar="NAME", help=STRATEGIES)] = "value",
    policy: Annotated[
        str, typer.Option(metavar="NAME", help="repair, keep, probabilistic, iwmlr or cnld.")
    ] = "repair",
    pseudo: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Learn from predictions: all, or those that cnld or jury accept."
        ),
    ] = None,
    beta: Annotated[float, typer.Option(metavar="B", help="CNLD's threshold.")] = 0.85,
    classes: Classes = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Start a labelling campaign, from trusted labels, noisy labels or none."""
    from labelkin.campaign.project import Project
    from labelkin.views.usage import usage

    dataset = data.read()
    made = Project.create(
        project,
        dataset,
        strategy=strategy,
        policy=policy,
        pseudo=pseudo,
        beta=beta,
        classes=classes,
        seed=seed,
    )
    fates = made.history()["fate"].value_counts().to_dict()
    used = usage(dataset._sources, made._state().encoding, made._state().choices)
    if as_json:
        show_json({"items": len(dataset), "answers": fates, "used": used})
        return
    say(
        f"Started {project} with {count(len(dataset), 'item')} and {tally(fates, 'label')}.",
        "bold",
    )
    show_table("Used", ((role, "; ".join(parts)) for role, parts in used.items()))
    show_commands(
        "Next, choose what to label:",
        ["labelkin", "ask", project, "-n", 100, "--out", "batch.xlsx"],
    )


@takes_more_data
def add(
    project: ProjectPath, data: DataOptions, classes: Classes = None, as_json: AsJson = False
) -> None:
    """Bring a new batch of items, or just --links and --attributes.

    Columns keep the roles that the project started with. Links may lead to older items.
    """
    opened = _open(project)
    if data.items is None:
        if others := set(data.given) - {"links", "attributes"}:
            raise InputError(f"{flag(min(others))} describes ITEMS, and none are given.")
        items, receipt = 0, opened.add(**data.given, classes=classes)
    else:
        if (setup := opened._state().setup).multi_label:
            data = replace(data, given=data.given | {"multi_label": True})
        dataset = data.read(usual_id=setup.roles.id)
        items, receipt = len(dataset), opened.add(dataset, classes=classes)
    if as_json:
        show_json({"items": items} | summarise(receipt))
    else:
        say(f"Added {count(items, 'item') if items else 'the context'}.", "bold")
        if len(receipt.answers):
            show_receipt(receipt)


def ask(
    project: ProjectPath,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help=".csv, .xlsx, or .json for Label Studio.")
    ] = Path("batch.csv"),
    number: Annotated[int, typer.Option("-n", metavar="N", help="How many items.")] = 100,
    strategy: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"For this round: {STRATEGIES}")
    ] = None,
    review: Annotated[
        bool, typer.Option("--review", help="For an expert: spot checks, then suspects.")
    ] = False,
    waiting: Annotated[
        bool, typer.Option("--waiting", help="Write again what awaits an answer.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Choose what to label or re-check, and write it as a batch."""
    opened = _open(project)
    batch = (
        opened.waiting(out=out)
        if waiting
        else opened.ask(number, strategy=strategy, out=out, review=review)
    )
    rechecks = int(batch["id"].isin(opened._state().answers["id"]).sum())
    if as_json:
        rounds = sorted(set(batch["round"].tolist()))
        show_json({"items": len(batch), "rechecks": rechecks, "rounds": rounds})
        return
    again = f"; {rechecks:,} to re-check" if rechecks else ""
    say(f"Wrote {count(len(batch), 'item')} to {out}{again}.", "bold")
    trusted, column = (["--trusted"], "verdict") if review and not waiting else ([], "label")
    if len(batch) and out.suffix.lower() == ".json":
        show_commands(
            f"Next, import it into Label Studio with {out.with_suffix('.xml')} as the labelling "
            "configuration, export the answers as JSON, and run:",
            ["labelkin", "answer", project, "export.json", *trusted],
        )
    elif len(batch):
        show_commands(
            f"Next, fill in its {column} column, and run:",
            ["labelkin", "answer", project, out, *trusted],
        )


def answer(
    project: ProjectPath,
    answers: Annotated[
        Path, typer.Argument(metavar="FILE", help="A filled batch, or any table of id,label.")
    ],
    annotator: Annotated[str | None, typer.Option(metavar="NAME", help="Who answered.")] = None,
    trusted: Annotated[
        bool, typer.Option("--trusted", help="The answers are known to be right.")
    ] = False,
    classes: Classes = None,
    as_json: AsJson = False,
) -> None:
    """Record answers, and screen them against their context."""
    receipt = _open(project).answer(answers, annotator=annotator, trusted=trusted, classes=classes)
    if as_json:
        show_json(summarise(receipt))
    else:
        show_receipt(receipt)


def status(project: ProjectPath, as_json: AsJson = False) -> None:
    """Show progress, error rates, annotators, and whether more labels still help."""
    found = _open(project).status()
    if as_json:
        show_json(found)
        return
    say(
        f"{found['labelled']:,} of {count(found['items'], 'item')} labelled: {found['trusted']:,} "
        f"trusted. {found['set_aside']:,} set aside; {found['waiting']:,} awaiting an answer.",
        "bold",
    )
    for sentence in (*found["headline"], found["outlook"]):
        say(sentence)
    columns = ["round", "asked", "answers", "trusted", "doubted"]
    show_table(
        "Rounds", ([f"{row[name]:,}" for name in columns] for row in found["rounds"]), columns
    )
    columns = ["answers", "trusted", "no_class_fits"]
    show_table(
        "Answers by annotator",
        (
            [row["annotator"], *(f"{row[name]:,}" for name in columns)]
            for row in found["answers_by_annotator"]
        ),
        ["annotator", "answers", "trusted", "no class fits"],
    )
    show_confusions(found)
    show_annotators("Annotators, the least reliable first", found["annotators"])
    show_patterns(found)
    if (step := found["next_step"]) is not None:
        from labelkin.campaign.status import next_command

        show_next_step(step, next_command(project, step))


def undo(project: ProjectPath) -> None:
    """Take back the last change. Its answers stay in the history."""
    say(f"Took back {_open(project).undo()}.")


def export(
    project: ProjectPath,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the table.")] = Path(
        "labels.csv"
    ),
    history: Annotated[
        bool, typer.Option("--history", help="Every answer ever given, instead.")
    ] = False,
) -> None:
    """Write every item's label, status and prediction."""
    from labelkin.campaign.questions import check_nothing_lost
    from labelkin.io.writing import TABLE_SUFFIXES, check_outputs, write_table

    check_outputs([(out, TABLE_SUFFIXES)], [project])
    opened = _open(project)
    check_nothing_lost(out, opened._state())
    table = opened.history() if history else opened.export()
    write_table(table, out)
    say(f"Wrote {count(len(table), 'answer' if history else 'item')} to {out}.")


def _open(path: Path) -> "Project":
    from labelkin.campaign.project import Project

    return Project.open(path)
