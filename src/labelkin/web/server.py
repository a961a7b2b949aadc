"""Serve a project on this machine alone."""

import threading

from labelkin.campaign.project import Project
from labelkin.web.follower import Follower
from labelkin.web.guard import Guard
from labelkin.web.queue import Queue
from labelkin.web.routes import create_app
from labelkin.web.serving import listen, server_for


class Server:
    """Its `address` can be opened as soon as it is made, and is answered once it runs."""

    def __init__(self, project: Project, port: int) -> None:
        self._listener = listen("127.0.0.1", port)
        try:
            self._queue = Queue(Follower(project))
            self._queue.release_all()  # pages that are still open take their items again at once
        except BaseException:
            self._listener.close()
            raise
        guard = Guard(self._listener.getsockname()[1])
        self.address, self._uvicorn = guard.address, server_for(create_app(self._queue, guard))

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
