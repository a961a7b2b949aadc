"""`labelkin connect`."""

import logging
import os
import secrets
import threading
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from labelkin.cli.project import ProjectPath
from labelkin.cli.terminal import say
from labelkin.errors import InputError, log
from labelkin.wording import count

if TYPE_CHECKING:
    from labelkin.web.studio.backend import Backend

TOKEN = "LABEL_STUDIO_API_KEY"


def connect(
    project: ProjectPath,
    url: Annotated[
        str, typer.Option("--url", metavar="URL", help="The project's address in Label Studio.")
    ],
    control: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Which of several <Choices> holds the labels."),
    ] = None,
    host: Annotated[str, typer.Option(metavar="IP", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")
    ] = 9090,
    address: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where Label Studio finds this server, if not at --host."),
    ] = None,
    keep_order: Annotated[
        bool, typer.Option("--keep-order", help="Leave the project's order of tasks as it is.")
    ] = False,
    once: Annotated[
        bool, typer.Option("--once", help="Sync, mark the doubted tasks, and stop.")
    ] = False,
) -> None:
    """Be a Label Studio ML backend: take its annotations, and give predictions and doubts.

    The token comes from LABEL_STUDIO_API_KEY. A PROJECT that does not exist is started from the
    tasks.
    """
    from labelkin.models.pretrained import require

    require("label-studio")
    from labelkin.campaign.project import Project
    from labelkin.web.studio.backend import Backend
    from labelkin.web.studio.client import UNCERTAINTY, Studio
    from labelkin.web.studio.server import follow, listening

    if not (token := os.environ.get(TOKEN, "").strip()):
        raise InputError(f"Set {TOKEN} to a token from Label Studio's Account & Settings.")
    opened = Project.open(project) if project.expanduser().exists() else Project(project)
    if opened.path.exists() and not opened.state().task.has_classifier:
        raise InputError("connect needs one label an item. Send out batches with: labelkin ask")
    with suppress(KeyboardInterrupt), closing(Studio(url, token)) as studio:
        backend, secret = Backend(opened, studio, control), secrets.token_urlsafe(24)
        if once:
            _sync(backend)
            while backend.is_behind():
                backend.refit(reorder=False)
            say(f"Marked {count(len(backend.doubts), 'task')} as doubted.")
            return
        with listening(backend, secret, host, port) as own:
            studio.register((address or own).rstrip("/"), secret)
            if not keep_order and backend.remote.sampling != UNCERTAINTY:
                studio.order_by_score()
                say("Label Studio now serves tasks in labelkin's order (uncertainty sampling).")
            _sync(backend)
            log.setLevel(logging.WARNING)  # refits go on in the background
            say(f"Listening at {own}. Ctrl+C stops; the next start catches up.", "bold")
            follow(backend, threading.Event())


def _sync(backend: "Backend") -> None:
    path = backend.project.path
    is_new, changed = not path.exists(), backend.sync()
    if not path.exists():
        say(f"Label Studio has no tasks yet. {path.name} will be started from the first.")
        return
    tasks, annotations = count(len(backend.items), "task"), count(changed, "annotation")
    if is_new:
        say(f"Started {path.name} from {tasks} and {annotations}.")
    else:
        say(f"Synced {tasks}: {annotations} new, changed or deleted.")
