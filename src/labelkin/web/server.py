"""Serve a project on this machine alone."""

import socket
import threading

import uvicorn

from labelkin.errors import InputError
from labelkin.project.project import Project
from labelkin.web.follower import Follower
from labelkin.web.guard import Guard
from labelkin.web.queue import Queue
from labelkin.web.routes import create_app


class Server:
    """Its `address` can be opened as soon as it is made, and is answered once it runs."""

    def __init__(self, project: Project, port: int) -> None:
        try:
            self._listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(
                f"Cannot use port {port}: {error.strerror}. Give another --port."
            ) from None
        try:
            self._queue = Queue(Follower(project))
            self._queue.release_all()  # pages that are still open take their items again at once
        except BaseException:
            self._listener.close()
            raise
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        guard = Guard(self._listener.getsockname()[1])
        app, self.address = create_app(self._queue, guard), guard.address
        self._uvicorn = uvicorn.Server(
            uvicorn.Config(app, log_level="warning", proxy_headers=False, ws="none")
        )

    def run(self) -> None:
        """Until it is interrupted or stopped."""
        threading.Thread(target=self._queue.follower.follow, daemon=True).start()
        try:
            with self._listener:
                self._uvicorn.run([self._listener])
        finally:
            self._queue.follower.stopped.set()
            self._queue.release_all()

    def stop(self) -> None:
        self._uvicorn.should_exit = True
