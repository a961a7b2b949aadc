"""`labelkin serve`."""

import logging
from contextlib import suppress
from typing import Annotated

import typer

from labelkin.cli.project import ProjectPath
from labelkin.cli.terminal import say, show_line
from labelkin.errors import log


def serve(
    project: ProjectPath,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")
    ] = 8765,
) -> None:
    """Label and review in the browser."""
    from labelkin.project.project import Project
    from labelkin.web import server

    def announce(address: str) -> None:
        log.setLevel(logging.WARNING)  # refits go on in the background
        say("Open this address. Every answer is saved at once; Ctrl+C stops the server.", "bold")
        show_line(address)

    with suppress(KeyboardInterrupt):
        server.serve(Project.open(project), port, announce)
