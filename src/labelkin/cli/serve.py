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
    from labelkin.campaign.project import Project
    from labelkin.web.server import Server

    with suppress(KeyboardInterrupt):
        server = Server(Project.open(project), port)
        log.setLevel(logging.WARNING)  # refits go on in the background
        say("Open this address. Every answer is saved at once; Ctrl+C stops the server.", "bold")
        show_line(server.address)
        server.run()
