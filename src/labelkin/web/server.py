"""Serve a project on this machine alone."""

import socket
from collections.abc import Callable

import uvicorn

from labelkin.errors import InputError
from labelkin.project.project import Project
from labelkin.web.follower import Follower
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
        queue = Queue(Follower(project))
        config = uvicorn.Config(create_app(queue, guard), log_level="warning", proxy_headers=False)
        queue.release_all()  # pages that are still open take their items again at once
        announce(guard.address)
        try:
            uvicorn.Server(config).run([listener])
        finally:
            queue.release_all()
