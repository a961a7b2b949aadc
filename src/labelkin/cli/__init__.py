"""The command line: parse a request, call the library, show the result.

The command modules import the library inside their functions, so that `--help` stays quick.
"""

import atexit
import gc
import sys
from typing import Annotated

import typer

import labelkin
from labelkin.cli import (
    audit,
    check,
    connect,
    convert,
    demo,
    diff,
    extract,
    label,
    project,
    serve,
    simulate,
)
from labelkin.cli.options import with_default_model
from labelkin.cli.terminal import fail, progress
from labelkin.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    demo.demo,
    audit.audit,
    check.check,
    diff.diff,
    label.label,
    audit.gain,
    project.init,
    project.add,
    project.ask,
    project.answer,
    project.status,
    project.undo,
    project.export,
    project.predict,
    serve.serve,
    connect.connect,
):
    app.command()(_command)
app.add_typer(simulate.app, name="simulate")
app.add_typer(extract.app, name="extract")
app.add_typer(convert.app, name="convert")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"labelkin {labelkin.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find wrong labels by checking each against its context. Start with: labelkin demo"""


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(100_000)  # importing the libraries makes many objects, and no garbage
    atexit.register(gc.freeze)  # the last collection, over every loaded module, is slow and useless
    try:
        with progress():
            app(
                with_default_model(sys.argv[1:] if arguments is None else arguments),
                prog_name="labelkin",
            )
    except InputError as error:
        fail(*error.args)
        sys.exit(2)
