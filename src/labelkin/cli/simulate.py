"""`labelkin simulate`: the paper's experiments, on any data."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from labelkin.cli.options import AsJson, DataOptions, Seed, takes_data
from labelkin.cli.terminal import say, show_json, show_table

EXPERIMENTS = {
    "detect": "How well each detector finds wrong labels (the paper's tables I and II).",
    "loop": "What screening and active selection gain in a campaign (figures 3 and 4).",
    "pseudo": "What pseudo-labels gain, unfiltered or screened (figure 5).",
    "beta": "How CNLD's gain depends on its threshold (table III).",
}


def _command(name: str) -> Callable[..., None]:
    @takes_data
    def simulate(
        data: DataOptions,
        out: Annotated[Path, typer.Option(metavar="DIR", help="For the tables and figures.")],
        split: Annotated[
            str | None, typer.Option(metavar="COL", help="Test on the rows where this says 'test'.")
        ] = None,
        noise: Annotated[
            list[str] | None,
            typer.Option(
                metavar="KIND",
                help="ncar:0.4, pair:0.3, nar, or a matrix's file. Default: the paper's.",
            ),
        ] = None,
        runs: Annotated[int, typer.Option(metavar="N", min=1, help="Folds, or repeats.")] = 10,
        batches: Annotated[
            int, typer.Option(metavar="N", min=2, help="The first is trusted.")
        ] = 10,
        share: Annotated[
            float, typer.Option(metavar="S", min=0, max=1, help="How much of a batch is asked.")
        ] = 0.5,
        seed: Seed = 0,
        as_json: AsJson = False,
    ) -> None:
        from labelkin.experiments import paper
        from labelkin.experiments.protocol import Noise, prepare
        from labelkin.io.outputs import prepare_folder
        from labelkin.views.summary import records

        if split is not None:
            data = replace(
                data, given=data.given | {"ignore": [*data.given.get("ignore", []), split]}
            )
        dataset = data.read()
        prepared = prepare(dataset, split, runs, batches, seed)
        noises = [Noise.parse(text, dataset.encoding.classes) for text in noise or []]
        prepare_folder(out, paper.OUTPUTS[name], data.paths())
        outcome = getattr(paper, name)(
            paper.Experiment(*prepared, noises, share, out, data.paths())
        )
        tables = {
            title: table.rename(columns=str).reset_index()
            for title, table in outcome.tables.items()
        }
        if as_json:
            show_json(
                {title: records(table) for title, table in tables.items()}
                | {"conclusion": outcome.conclusion}
            )
            return
        say(f"Wrote {', '.join(str(out / file) for file in paper.OUTPUTS[name])}.")
        for title, table in tables.items():
            rows = (map(_cell, row) for row in table.itertuples(index=False))
            show_table(
                title, map(list, rows), [column.replace("_", " ") for column in table.columns]
            )
        say()
        say(outcome.conclusion, "bold")

    return simulate


def _cell(value: object) -> object:
    return value if not isinstance(value, float) else "" if value != value else f"{value:.3f}"


app = typer.Typer(
    no_args_is_help=True,
    help="Run the paper's experiments, taking your labels as true and adding noise.",
)
for _name, _summary in EXPERIMENTS.items():
    app.command(_name, help=_summary)(_command(_name))
