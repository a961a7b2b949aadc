"""`labelkin serve`."""

import logging
from contextlib import suppress
from typing import Annotated

import typer

from labelkin.cli.project import ProjectPath, Target
from labelkin.cli.terminal import say, show_line
from labelkin.errors import log


def serve(
    project: ProjectPath,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")
    ] = 8765,
    target: Target = None,
) -> None:
    """Label and review in the browser."""
    from labelkin.campaign.project import Project
    from labelkin.web.server import Server

    with suppress(KeyboardInterrupt):
        opened = Project.open(project)
        if target is not None:
            opened.set_target(target)
        server = Server(opened, port)
        log.setLevel(logging.WARNING)  # refits go on in the background
        say("For annotators. Their answers are checked like any other label:", "bold")
        show_line(server.addresses["annotator"])
        say("For reviewers only. Their verdicts are trusted, and overrule all answers:", "bold")
        show_line(server.addresses["reviewer"])
        say("Every answer is saved at once. Ctrl+C stops the server.")
        server.run()
