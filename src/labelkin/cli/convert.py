"""`labelkin convert`: the paper's data sets, as published, to plain files."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from labelkin.cli.terminal import say, show_commands
from labelkin.errors import Notes

Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="The data set, unpacked.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to write the plain files.")]

# By the module of `io/formats` whose `read(folder, notes)` gives the tables and any features:
# what it reads, and the options that an audit of its files needs.
FORMATS = {
    "linqs": ("Cora or CiteSeer: NAME.content and NAME.cites.", ""),
    "virat": (
        "VIRAT Ground 2.0: the events, objects and mapping of each clip.",
        "--sequence sequence --start start --end end --ignore [xy]",
    ),
}


def _command(name: str, options: str) -> Callable[..., None]:
    def convert(folder: Folder, out: Out) -> None:
        tables, features = import_module(f"labelkin.io.formats.{name}").read(folder, Notes())
        write_data(out, tables, features, *options.split(), sources=[folder])

    return convert


app = typer.Typer(no_args_is_help=True, help="Read the paper's data sets as they are published.")
for _name, (_summary, _options) in FORMATS.items():
    app.command(_name, help=_summary)(_command(_name, _options))


def write_data(
    out: Path, tables: dict[str, Any], features: Any, *options: str, sources: Sequence[Path]
) -> None:
    """Write a data set's files, and show the command that audits them."""
    from labelkin.io.writing import write_folder

    paths = write_folder(out, tables, features, sources)
    say(
        f"Wrote {', '.join(f'{len(table):,} {name}' for name, table in tables.items())} to {out}.",
        "bold",
    )
    files = [
        word for name, path in paths.items() if name != "items" for word in (f"--{name}", path)
    ]
    show_commands("Next:", ["labelkin", "audit", paths["items"], *files, *options])
