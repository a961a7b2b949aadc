"""`labelkin convert`: the paper's data sets, as published, to plain files."""

from pathlib import Path
from typing import Annotated, Any

import typer

from labelkin.cli.terminal import say, show_commands
from labelkin.errors import Notes

Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="The data set, unpacked.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to write the plain files.")]

app = typer.Typer(no_args_is_help=True, help="Read the paper's data sets as they are published.")


@app.command()
def linqs(folder: Folder, out: Out) -> None:
    """Cora or CiteSeer: NAME.content and NAME.cites."""
    from labelkin.data.formats import linqs

    write_data(out, *linqs.read(folder, Notes()))


@app.command()
def virat(folder: Folder, out: Out) -> None:
    """VIRAT Ground 2.0: the events, objects and mapping of each clip."""
    from labelkin.data.formats import virat

    options = "--sequence sequence --start start --end end --ignore [xy]"
    write_data(out, virat.read(folder, Notes()), None, *options.split())


def write_data(out: Path, tables: dict[str, Any], features: Any, *options: str) -> None:
    """Write a data set's files, and show the command that audits them."""
    from labelkin.data.files.writing import write_folder

    paths = write_folder(out, tables, features)
    say(
        f"Wrote {', '.join(f'{len(table):,} {name}' for name, table in tables.items())} to {out}.",
        "bold",
    )
    files = [
        word for name, path in paths.items() if name != "items" for word in (f"--{name}", path)
    ]
    show_commands("Next:", ["labelkin", "audit", paths["items"], *files, *options])
