"""Keep a project and Label Studio in step.

Webhooks call `annotated` and `deleted`, which only store. All that is slow is in `sync` and
`refit`, which one thread calls.
"""

import threading
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime

from labelkin.campaign import page_answers
from labelkin.campaign.project import Project
from labelkin.campaign.store import store
from labelkin.errors import Notes
from labelkin.web.studio import items, ledger
from labelkin.web.studio.client import TITLE, Studio
from labelkin.web.studio.control import Control
from labelkin.web.studio.forecast import Forecast
from labelkin.web.studio.marks import Marks
from labelkin.web.studio.order import Order
from labelkin.web.studio.records import Annotation, ListedTask


class Backend:
    """The `project` need not exist: its file is made when there is a task to put in it."""

    def __init__(self, project: Project, studio: Studio, control_name: str | None) -> None:
        self.project, self.studio, self.control_name = project, studio, control_name
        self.remote = studio.project()
        self.control = Control.read(self.remote.label_config, control_name)
        if not project.path.exists():
            items.check_start(self.control)  # before anything is changed in Label Studio
        self.forecast = Forecast()
        self.sync_due = threading.Event()
        self.items: dict[int, str] = {}  # by task
        self._order, self._marks = Order(studio, self.remote, []), Marks(studio, [])
        self._notes = Notes()
        self._refit_due = self._marks_due = False

        self._lock = threading.Lock()  # over all below, and over storing what was read from them
        self._tasks: set[int] = set()  # with those that were left out
        self._users: dict[int, str] = {}
        self._classes: dict[str, str] = {}  # by choice
        self._annotations: dict[int, Annotation] = {}
        self._deleted: set[int] = set()

    def annotated(self, annotations: list[Annotation]) -> None:
        """Store these now. One with a task, user or choice that is new to us waits for a sync."""
        with self._lock:
            known = [one for one in annotations if self._is_known(one)]
            if len(known) < len(annotations):
                self.sync_due.set()
            if known:
                self._store(known)

    def deleted(self, annotations: Collection[int]) -> None:
        with self._lock:
            self._deleted.update(annotations)
            if self.project.path.exists():
                self._withdraw(annotations)

    def sync(self) -> int:
        """Read all of Label Studio's project. Gives the number of annotations that were news."""
        self.sync_due.clear()
        try:
            return self._sync()
        except BaseException:
            self.sync_due.set()
            raise

    def _sync(self) -> int:
        self.remote = self.studio.project()
        self.control = Control.read(self.remote.label_config, self.control_name)
        with self._lock:  # before the listing, which may lack what arrives during it
            earlier, seen = self._held(), set(self._annotations)
        tasks = self.studio.tasks()
        users = self.studio.users()
        self._order, self._marks = Order(self.studio, self.remote, tasks), Marks(self.studio, tasks)
        self._refit_due = True
        if self.remote.model_version not in (TITLE, ""):
            self._notes.add(
                "Label Studio shows, and orders tasks by, other predictions than labelkin's. "
                f"Choose {TITLE!r} under Settings, Annotation."
            )
        if not self.project.path.exists():
            if not tasks:
                return 0
            items.start(self.project, self.control, tasks)
        items.declare(self.project, self.control)
        matched = items.match(self.project, tasks, {one.task for one in earlier}, self._notes)
        classes = self.control.classes(self.project._state().classes)
        with self._lock:
            self.items, self._users, self._classes = matched, users, classes
            self._tasks = {task.id for task in tasks}
            return self._catch_up(tasks, earlier, seen)

    def _catch_up(self, tasks: list[ListedTask], earlier: list[ledger.Held], seen: set[int]) -> int:
        """The answers about a deleted task stay: teams clear away finished tasks."""
        listed = {one.id: one for task in tasks for one in task.annotations}
        gone = {one.annotation for one in earlier if one.task in self._tasks} - listed.keys()
        self._withdraw(gone)
        for number in seen - listed.keys():
            self._annotations.pop(number, None)
        return len(gone) + self._store(listed.values())

    def is_behind(self) -> bool:
        if not self.project.path.exists():
            return False
        return self._refit_due or self._marks_due or self._last_event() != self.forecast.event

    def refit(self, reorder: bool = True) -> None:
        """Screen the new answers, and tell Label Studio what follows."""
        with self._lock:
            annotations, event = list(self._annotations.values()), self._last_event()
        done = {one.task for one in annotations if not one.was_cancelled}
        if self._refit_due or event != self.forecast.event:
            state = self.project._state()
            page_answers.screen_waiting(self.project.path, state)
            # Any annotation that came in between is in `state` alone, so another refit follows.
            forecast = Forecast.of(state, self.control, self.items, self._shown(annotations), done)
            self.forecast = replace(forecast, event=event)
        self._refit_due, self._marks_due = False, True
        if reorder:
            self._order.set(self.forecast, self._tasks - done)
        self._marks_due = not self._marks.set(self.forecast.doubts)

    def _last_event(self) -> int:
        with store.transaction(self.project.path) as opened:
            return opened.last_event()

    def _shown(self, annotations: list[Annotation]) -> list[ledger.Said]:
        """Each under the name of whoever gave it the class that it has now."""
        who = {one.annotation: one.annotator for one in self._held()}
        said = [self._said(one) for one in annotations if one.task in self.items]
        return [replace(one, author=who.get(one.annotation, one.author)) for one in said]

    def _held(self) -> list[ledger.Held]:
        if not self.project.path.exists():
            return []
        with store.transaction(self.project.path) as opened:
            return ledger.held(opened, self.remote.uid)

    def _is_known(self, annotation: Annotation) -> bool:
        choice = self.control.choice(annotation)
        return (
            annotation.task in self._tasks
            and {annotation.completed_by, annotation.updated_by} <= {None, *self._users}
            and (choice is None or choice in self._classes)
        )

    def _store(self, annotations: Iterable[Annotation]) -> int:
        """Webhooks and listings overtake each other, so an older state never replaces a newer."""
        said = []
        for one in sorted(annotations, key=_when):
            one = self._annotations[one.id] = max(
                one, self._annotations.get(one.id, one), key=_when
            )
            if one.id in self._deleted:
                del self._annotations[one.id]
            elif one.task in self.items:
                said.append(self._said(one))
        with store.transaction(self.project.path, write=True) as opened:
            return ledger.record(opened, self.remote.uid, said)

    def _withdraw(self, annotations: Collection[int]) -> None:
        for number in annotations:
            self._annotations.pop(number, None)
        with store.transaction(self.project.path, write=True) as opened:
            ledger.withdraw(opened, ledger.held(opened, self.remote.uid, annotations))

    def _said(self, annotation: Annotation) -> ledger.Said:
        choice, number = self.control.choice(annotation), annotation.completed_by
        author = self._name(number)
        return ledger.Said(
            annotation.id,
            annotation.task,
            self.items[annotation.task],
            None if choice is None else self._classes.get(choice, choice),
            author,
            self._name(annotation.updated_by) or author,
            (author, str(number)) if author else (),
        )

    def _name(self, user: int | None) -> str:
        return "" if user is None else self._users.get(user) or str(user)


def _when(annotation: Annotation) -> tuple[datetime, int]:
    return annotation.updated_at, annotation.id
