"""The commands of a labelling campaign."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from labelkin.cli.options import AsJson, DataOptions, Seed, flag, takes_data, takes_more_data
from labelkin.cli.terminal import (
    NAME_WIDTH,
    say,
    show_annotators,
    show_commands,
    show_confusions,
    show_json,
    show_next_step,
    show_patterns,
    show_table,
)
from labelkin.errors import InputError
from labelkin.wording import count, shorten

if TYPE_CHECKING:
    from labelkin.campaign.answers import Receipt
    from labelkin.campaign.project import Project
    from labelkin.tasks.dataset import Dataset

DOUBTS_SHOWN = 10
STRATEGIES = "value, teach, random, entropy, margin, batch-rank or caal."

ProjectPath = Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's file.")]
Target = Annotated[
    float | None,
    typer.Option(metavar="RATE", help="Review until at most this share of the labels is wrong."),
]
Classes = Annotated[
    list[str] | None,
    typer.Option("--class", metavar="NAME", help="Declare a class. Repeatable."),
]


@takes_data
def init(
    project: ProjectPath,
    data: DataOptions,
    target: Target = None,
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
    from labelkin.views.summary import usage

    dataset = data.read()
    made = Project.create(
        project,
        dataset,
        target=target,
        strategy=strategy,
        policy=policy,
        pseudo=pseudo,
        beta=beta,
        classes=classes,
        seed=seed,
    )
    fates = made.history()["fate"].value_counts().to_dict()
    state = made.state()
    used = state.audit.used if state.audit else {}
    used = used or usage(state.task.as_items(dataset.sources), state.encoding, state.choices)
    if as_json:
        show_json({"items": len(state.ids), "answers": fates, "used": used})
        return
    say(
        f"Started {project} with {count(len(state.ids), 'item')} and {_tally(fates, 'label')}.",
        "bold",
    )
    show_table("Used", ((role, "; ".join(parts)) for role, parts in used.items()))
    _show_next(project, made)


@takes_more_data
def add(
    project: ProjectPath, data: DataOptions, classes: Classes = None, as_json: AsJson = False
) -> None:
    """Bring a new batch of items, or just --links and --attributes.

    Columns keep the roles that the project started with. Links may lead to older items.
    """
    opened = _open(project)
    before = len(opened.state().ids)
    if data.items is None:
        if others := set(data.given) - {"links", "attributes"}:
            raise InputError(f"{flag(min(others))} describes ITEMS, and none are given.")
        receipt = opened.add(**data.given, classes=classes)
    else:
        receipt = opened.add(_read_for(opened, data), classes=classes)
    items = len(opened.state().ids) - before
    if as_json:
        show_json({"items": items} | _summary(receipt))
    else:
        say(f"Added {count(items, 'item') if items else 'the context'}.", "bold")
        if len(receipt.answers):
            _show_receipt(receipt)
        _show_next(project, opened)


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
        bool, typer.Option("--review", help="For an expert: suspects and spot checks.")
    ] = False,
    waiting: Annotated[
        bool, typer.Option("--waiting", help="Write again what awaits an answer.")
    ] = False,
    target: Target = None,
    as_json: AsJson = False,
) -> None:
    """Choose what to label or re-check, and write it as a batch."""
    opened = _open(project)
    if target is not None:
        opened.set_target(target)
    batch = (
        opened.waiting(out=out, review=review)
        if waiting
        else opened.ask(number, strategy=strategy, out=out, review=review)
    )
    rechecks = int(batch["id"].isin(opened.state().answers["id"]).sum())
    if as_json:
        rounds = sorted(set(batch["round"].tolist()))
        show_json({"items": len(batch), "rechecks": rechecks, "rounds": rounds})
        return
    again = f"; {rechecks:,} to re-check" if rechecks and not review else ""
    say(f"Wrote {count(len(batch), 'item')} to {out}{again}.", "bold")
    trusted, column = (["--trusted"], "verdict") if review else ([], "label")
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
    else:
        _show_next(project, opened)


def answer(
    project: ProjectPath,
    answers: Annotated[
        Path, typer.Argument(metavar="FILE", help="A filled batch, or any table of id,label.")
    ],
    annotator: Annotated[str | None, typer.Option(metavar="NAME", help="Who answered.")] = None,
    trusted: Annotated[
        bool, typer.Option("--trusted", help="The answers are known to be right.")
    ] = False,
    model: Annotated[
        bool, typer.Option("--model", help="The annotator is a model, and not a person.")
    ] = False,
    classes: Classes = None,
    as_json: AsJson = False,
) -> None:
    """Record answers, and screen them against their context."""
    opened = _open(project)
    receipt = opened.answer(
        answers, annotator=annotator, trusted=trusted, model=model, classes=classes
    )
    if as_json:
        show_json(_summary(receipt))
    else:
        _show_receipt(receipt)
        _show_next(project, opened)


def status(project: ProjectPath, as_json: AsJson = False) -> None:
    """Show progress, error rates, annotators, the way to the target, and what to do next."""
    opened = _open(project)
    found = opened.status()
    if as_json:
        show_json(found)
        return
    by_model = f", {found['model_labelled']:,} model-labelled" * bool(found["model_labelled"])
    say(
        f"{found['labelled']:,} of {count(found['items'], 'item')} labelled: {found['trusted']:,} "
        f"trusted{by_model}. {found['set_aside']:,} set aside; {found['waiting']:,} awaited.",
        "bold",
    )
    for sentence in (*found["headline"], *found["notes"], found["outlook"]):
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
    show_annotators("Annotators", found["annotators"])
    show_patterns(found)
    if found["next_step"]:
        _show_next(project, opened)


def undo(
    project: ProjectPath,
    annotator: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Take back this person's last answers instead."),
    ] = None,
) -> None:
    """Take back the last change. Its answers stay in the history."""
    say(f"Took back {_open(project).undo(annotator)}.")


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
    from labelkin.io.outputs import check_outputs
    from labelkin.io.writing import TABLE_SUFFIXES, write_table

    check_outputs([(out, TABLE_SUFFIXES)], [project])
    opened = _open(project)
    table = opened.history() if history else opened.export()
    write_table(table, out, sources=[project])
    say(f"Wrote {count(len(table), 'answer' if history else 'item')} to {out}.")
    if not history and (by_model := int(table["model_labelled"].sum())):
        say(f"{by_model:,} of the labels are model-labelled: no person has given or checked them.")


@takes_data
def predict(
    project: ProjectPath,
    data: DataOptions,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the table.")] = Path(
        "predictions.csv"
    ),
) -> None:
    """Predict the classes of new items, from their content and context.

    The items are described as for add, and are not stored. Links may lead to the project's items.
    """
    from labelkin.io.outputs import check_outputs
    from labelkin.io.writing import TABLE_SUFFIXES, write_table

    sources = [project, *data.paths()]
    check_outputs([(out, TABLE_SUFFIXES)], sources)
    opened = _open(project)
    table = opened.predict(_read_for(opened, data))
    write_table(table, out, sources=sources)
    say(f"Wrote the predictions for {count(len(table), 'item')} to {out}.")


def _open(path: Path) -> "Project":
    from labelkin.campaign.project import Project

    return Project.open(path)


def _show_next(path: Path, project: "Project") -> None:
    """Say how near the target is, if there is one, and give the next command."""
    from labelkin.campaign.status import next_command, next_step
    from labelkin.views.certificate import certificate

    state = project.state()
    step = next_step(state)
    if step is None:
        say(state.why_unjudged)
        return
    reviewing = step["action"] != "label" or state.rounds
    if reviewing and state.audit and (found := certificate(state.audit)):
        say()
        say(found["text"], "bold" if found["met"] else "")
    show_next_step(step, next_command(path, step, state))


def _read_for(project: "Project", data: DataOptions) -> "Dataset":
    """Read new items in the way that the project's first ones were read."""
    state = project.state()
    usual = {"multi_label": state.task.several, "embed": False}  # the project embeds them itself
    return replace(data, given=usual | data.given).read(usual_id=state.setup.roles.id)


def _tally(fates: dict[Any, int], noun: str) -> str:
    """'50 answers (45 accepted, 5 doubted)'."""
    parts = ", ".join(f"{number:,} {fate}" for fate, number in fates.items())
    return count(sum(fates.values()), noun) + (f" ({parts})" if parts else "")


def _summary(receipt: "Receipt") -> dict[str, Any]:
    from labelkin.views.summary import records

    return {
        "answers": receipt.answers["fate"].value_counts().to_dict(),
        "repeated": receipt.repeated,
        "blank": receipt.blank,
        "model_labelled": receipt.model_labelled,
        "doubted": records(receipt.answers[receipt.answers["fate"] == "doubted"]),
    }


def _show_receipt(receipt: "Receipt") -> None:
    found = _summary(receipt)
    by_model = 0 < receipt.model_labelled == len(receipt.answers)
    say(f"Recorded {_tally(found['answers'], 'model-labelled ' * by_model + 'answer')}.", "bold")
    if receipt.repeated or receipt.blank:
        say(f"Skipped {receipt.repeated:,} already recorded and {receipt.blank:,} blank.")
    rows = (
        [*(shorten(row[name], NAME_WIDTH) for name in ("id", "label", "suggested")), row["reason"]]
        for row in found["doubted"][:DOUBTS_SHOWN]
    )
    show_table("The most doubted", rows, ["id", "answered", "suggested", "reason"])
