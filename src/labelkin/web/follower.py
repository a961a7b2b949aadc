"""Keep a snapshot up to date with every change to a project, from a page or the command line."""

import hashlib
import threading

from labelkin.campaign import page_answers
from labelkin.campaign.project import Project
from labelkin.campaign.store import store
from labelkin.errors import log
from labelkin.web.snapshot import Snapshot

AHEAD = 150  # enough for a team to work through while a large project refits
POLL_SECONDS = 0.3


class Follower:
    """`identity` tells this project from any other that is served at the same address."""

    def __init__(self, project: Project) -> None:
        self.project, self.ahead, self.fault = project, AHEAD, ""
        self.snapshot = Snapshot.of(project._state(), self.ahead)
        with store.transaction(project.path) as opened:
            start = opened.rows("SELECT time, detail FROM events WHERE kind = 'init'")
        self.identity = hashlib.sha256(ascii((project.path.resolve(), start)).encode()).hexdigest()
        self._lock, self.stopped = threading.Lock(), threading.Event()

    def is_behind(self, last_event: int | None = None) -> bool:
        if last_event is None:
            with store.transaction(self.project.path) as opened:
                last_event = opened.last_event()
        return (last_event, self.ahead) != (self.snapshot.state.event, self.snapshot.ahead)

    def caught_up(self) -> Snapshot:
        """Wait for a refit, if one is due."""
        with self._lock:
            if self.is_behind():
                state = self.project._state()
                page_answers.screen_waiting(self.project.path, state)
                self.snapshot = Snapshot.of(state, self.ahead)
            return self.snapshot

    def follow(self) -> None:
        """Run until `stopped` is set."""
        while not self.stopped.wait(POLL_SECONDS):
            try:
                self.caught_up()
                self.fault = ""
            except Exception as error:  # answers can still be taken, so the thread must live on
                if str(error) != self.fault:
                    log.warning(f"The queue could not be updated: {error}")
                self.fault = str(error) or type(error).__name__
                self.stopped.wait(10 * POLL_SECONDS)
