"""Hand out items to the people at work, while a thread keeps the snapshot up to date."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from labelkin.errors import log
from labelkin.project import page_answers, store
from labelkin.project.page_answers import PageAnswer
from labelkin.project.project import Project
from labelkin.web.snapshot import Entry, Snapshot, take_snapshot

LEASE_SECONDS = 15 * 60
POLL_SECONDS = 0.3
SPOT_CHECK_EVERY = 3

Mode = Literal["review", "label"]


@dataclass
class _Tab:
    """One person's page. An item that it holds is handed to no other."""

    held: Entry | None = None
    since: float = 0
    dealt: int = 0
    skipped: set[str] = field(default_factory=set)


class Queue:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.snapshot: Snapshot = take_snapshot(project._state())
        self.fault = ""
        self._tabs: dict[tuple[str, Mode], _Tab] = defaultdict(_Tab)
        self._lock = threading.Lock()
        threading.Thread(target=self._refit, daemon=True).start()

    def next(self, tab: str, mode: Mode, annotator: str, skip: str | None = None) -> Entry | None:
        """The item that this tab holds, or else the first that is free."""
        with self._lock:
            snapshot, own, now = self.snapshot, self._tabs[tab, mode], time.monotonic()
            if skip is not None:
                own.skipped.add(skip)
            gone = page_answers.touched_since(self.project.path, snapshot.event) | own.skipped
            gone |= {
                other.held["id"]
                for other in self._tabs.values()
                if other is not own and other.held and now - other.since < LEASE_SECONDS
            }
            if own.held is None or own.held["id"] in gone:
                own.dealt += 1
                queue = [one for one in snapshot.to_label if annotator not in one["answered_by"]]
                if mode == "review":
                    queue = snapshot.spot_checks * (own.dealt % SPOT_CHECK_EVERY == 0)
                    queue = queue + snapshot.suspects + snapshot.spot_checks
                own.held = next((one for one in queue if one["id"] not in gone), None)
            own.since = now
            return own.held

    def record(self, tab: str, mode: Mode, given: PageAnswer) -> int:
        with self._lock:
            event = page_answers.record(self.project.path, given)
            self._tabs[tab, mode].held = None
            return event

    def take_back(self, tab: str, mode: Mode, event: int | None, entry: Entry) -> None:
        """Undo an answer, or with no `event` a skip, and hold that item again."""
        with self._lock:
            if event is not None:
                page_answers.take_back(self.project.path, event)
            own = self._tabs[tab, mode]
            own.skipped.discard(entry["id"])
            own.held, own.since = entry, time.monotonic()

    def picture(self, name: str) -> bytes | None:
        with store.transaction(self.project.path) as opened:
            found = opened.rows(
                "SELECT jpeg FROM pictures JOIN live USING (event) WHERE id = ?", name
            )
        return bytes(found[0][0]) if found else None

    def is_behind(self) -> bool:
        with store.transaction(self.project.path) as opened:
            return opened.last_event() != self.snapshot.event

    def _refit(self) -> None:
        """Follow every change to the project, be it from a page or from the command line."""
        while True:
            time.sleep(POLL_SECONDS)
            try:
                if self.is_behind():
                    state = self.project._state()
                    page_answers.screen_waiting(self.project.path, state)
                    self.snapshot = take_snapshot(state)
                self.fault = ""
            except Exception as error:  # answers can still be taken, so the thread must live on
                if str(error) != self.fault:
                    log.warning(f"The queue could not be updated: {error}")
                self.fault = str(error) or type(error).__name__
                time.sleep(10 * POLL_SECONDS)
