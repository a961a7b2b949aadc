"""Serve a project on this machine alone."""

import socket
from collections.abc import Callable

import uvicorn

from labelkin.errors import InputError
from labelkin.project.project import Project
from labelkin.web.guard import Guard
from labelkin.web.queue import Queue
from labelkin.web.routes import create_app


def serve(project: Project, port: int, announce: Callable[[str], None]) -> None:
    """Run until interrupted. `announce` is given the address once it can be opened."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Cannot use port {port}: {error.strerror}. Give another --port."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        guard = Guard(listener.getsockname()[1])
        app = create_app(Queue(project), guard)
        announce(guard.address)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run(
            [listener]
        )
