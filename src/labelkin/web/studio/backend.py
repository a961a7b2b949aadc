"""Keep a project and Label Studio in step.

Webhooks call `annotated` and `deleted`, which only store. All that is slow is in `sync` and
`refit`, which one thread calls.
"""

import threading
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime
from time import monotonic
from typing import Any

import pandas as pd

from labelkin.campaign import store
from labelkin.campaign.answers import screen_stored
from labelkin.campaign.project import Project
from labelkin.errors import Notes
from labelkin.web.studio import ledger
from labelkin.web.studio.client import TITLE, Annotation, ListedTask, Studio
from labelkin.web.studio.feedback import Doubt, Forecast, Marks, Order, find_doubts
from labelkin.web.studio.tasks import (
    Control,
    check_start,
    declare_classes,
    match_items,
    start_project,
)

# Some changes send no webhook that can be used: a deleted prediction, or an annotation that is
# turned back into a draft. So a sync runs this often, but for at most a tenth of the time.
SYNC_SECONDS = 300


class Backend:
    """One project and its counterpart in Label Studio.

    The `project` need not exist yet: its file is made when there is a task to put in it.
    """

    def __init__(self, project: Project, studio: Studio, control_name: str | None) -> None:
        self.project, self.studio, self.control_name = project, studio, control_name
        self.remote = studio.project()
        self.control = Control.read(self.remote.label_config, control_name)
        if not project.path.exists():
            check_start(self.control)  # before anything is changed in Label Studio
        self.forecast = Forecast()
        self.doubts: dict[int, Doubt] = {}  # by task
        self.sync_due, self._next_sync = threading.Event(), 0.0
        self.items: dict[int, str] = {}  # by task
        self._order, self._marks = Order(studio, self.remote, []), Marks(studio, [])
        self._notes = Notes()
        self._refit_due = self._marks_due = False

        self._lock = threading.Lock()  # guards the fields below, and storing what they say
        self._tasks: set[int] = set()  # every task, also those without an item
        self._users: dict[int, str] = {}
        self._classes: dict[str, str] = {}  # by choice
        self._annotations: dict[int, Annotation] = {}
        self._deleted: set[int] = set()
        self._predicted: dict[int, set[str]] = {}  # by task, the choices that we have predicted

    def predict(self, task: int) -> list[dict[str, Any]]:
        """The task's prediction in Label Studio's form, or none."""
        forecast, control = self.forecast, self.control
        choice, score = forecast.guesses.get(task, ("", 0))
        if choice not in control.choices:
            return []
        self._predicted.setdefault(task, set()).add(choice)
        result = [control.result(choice)]
        return [{"score": score, "model_version": forecast.version, "result": result}]

    def annotated(self, annotations: list[Annotation]) -> None:
        """Store these now. One with a task, user or choice that is new to us waits for a sync."""
        with self._lock:
            known = [one for one in annotations if self._is_known(one)]
            if len(known) < len(annotations):
                self.sync_due.set()
            if known:
                self._refit_due |= any(one.was_cancelled for one in known)  # a skip stores nothing
                self._store(known)

    def deleted(self, annotations: Collection[int]) -> None:
        """Undo the answers of the annotations with these ids."""
        with self._lock:
            self._deleted.update(annotations)
            if self.project.path.exists():
                self._withdraw(annotations)

    def needs_sync(self) -> bool:
        return self.sync_due.is_set() or monotonic() >= self._next_sync

    def sync(self) -> int:
        """Read all of Label Studio's project, and count the annotations that changed ours."""
        self.sync_due.clear()
        began = monotonic()
        try:
            changed = self._sync()
        except BaseException:
            self.sync_due.set()
            raise
        self._next_sync = began + max(SYNC_SECONDS, 10 * (monotonic() - began))
        return changed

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
            start_project(self.project, self.control, tasks)
        declare_classes(self.project, self.control)
        matched = match_items(self.project, tasks, {one.task for one in earlier}, self._notes)
        classes = self.control.classes(self.project.state().classes)
        with self._lock:
            self.items, self._users, self._classes = matched, users, classes
            self._tasks = {task.id for task in tasks}
            for task in tasks:
                for one in task.predictions:
                    ours = (one.model_version or "").startswith(f"{TITLE}-")
                    if ours and (choice := self.control.choice_in(one.result)):
                        self._predicted.setdefault(task.id, set()).add(choice)
            return self._catch_up(tasks, earlier, seen)

    def _catch_up(self, tasks: list[ListedTask], earlier: list[ledger.Held], seen: set[int]) -> int:
        """Store the listed annotations, and undo the answers of those that have gone.

        The answers about a deleted task stay, since teams clear away finished tasks.
        """
        listed = {one.id: one for task in tasks for one in task.annotations}
        gone = {one.annotation for one in earlier if one.task in self._tasks} - listed.keys()
        self._withdraw(gone)
        for number in seen - listed.keys():
            self._annotations.pop(number, None)
        return len(gone) + self._store(listed.values())

    def is_behind(self) -> bool:
        """Whether `refit` has work to do."""
        if not self.project.path.exists():
            return False
        return self._refit_due or self._marks_due or self._last_event() != self.forecast.event

    def refit(self, reorder: bool = True) -> None:
        """Screen the new answers, and tell Label Studio what follows."""
        with self._lock:
            annotations, event = list(self._annotations.values()), self._last_event()
            due, self._refit_due = self._refit_due, False
        done = {one.task for one in annotations if not one.was_cancelled}
        if due or event != self.forecast.event:
            state = self.project.state()
            screen_stored(self.project.path, state)
            found = state.places(pd.Series(list(self.items.values()), dtype=object))
            places = {task: int(at) for task, at in zip(self.items, found, strict=True) if at >= 0}
            # A skipped task is not wanted again. Label Studio hides it from whoever skipped it, so
            # it would stay at the head of the order and take the place of one that they can get.
            closed = {one.task for one in annotations}
            forecast = Forecast.of(state, self.control, places, closed)
            self.doubts = find_doubts(state, places, self._shown(annotations))
            # An annotation that came in meanwhile is in `state` alone. Giving the forecast the
            # earlier event makes another refit follow.
            self.forecast = replace(forecast, event=event)
        self._marks_due = True
        if reorder:
            self._order.set(self.forecast, self._tasks - done)
        self._marks_due = not self._marks.set(self.doubts)

    def _last_event(self) -> int:
        with store.transaction(self.project.path) as opened:
            return opened.last_event()

    def _shown(self, annotations: list[Annotation]) -> list[ledger.Answer]:
        """The annotations, each under the name of whoever gave it its present class."""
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
        """Store annotations, and count those that changed the project.

        Webhooks and listings overtake each other, so an older state never replaces a newer one.
        """
        said = []
        for one in sorted(annotations, key=_when):
            one = self._annotations[one.id] = max(
                one, self._annotations.get(one.id, one), key=_when
            )
            if one.id in self._deleted:
                del self._annotations[one.id]
            elif one.task in self.items:
                said.append(self._said(one))
        if any(one.unseen for one in said):
            self._notes.add(
                "Annotations that were created from labelkin's predictions, and that nobody has "
                "opened, are not counted as answers."
            )
        with store.transaction(self.project.path, write=True) as opened:
            return ledger.record(opened, self.remote.uid, said)

    def _withdraw(self, annotations: Collection[int]) -> None:
        for number in annotations:
            self._annotations.pop(number, None)
        with store.transaction(self.project.path, write=True) as opened:
            ledger.withdraw(opened, ledger.held(opened, self.remote.uid, annotations))

    def _said(self, annotation: Annotation) -> ledger.Answer:
        choice, number = self.control.choice(annotation), annotation.completed_by
        author = self._name(number)
        editor = self._name(annotation.updated_by) or author
        predicted = self._predicted.get(annotation.task) if annotation.parent_prediction else None
        accepted, mark = choice in (predicted or ()), ledger.ASSISTED if predicted else ""
        return ledger.Answer(
            annotation.id,
            annotation.task,
            self.items[annotation.task],
            None if choice is None else self._classes.get(choice, choice),
            author + mark,
            editor + mark if editor == author else editor,
            (author, str(number)) if author else (),
            accepted,
            unseen=accepted and annotation.lead_time is None,
        )

    def _name(self, user: int | None) -> str:
        return "" if user is None else self._users.get(user) or str(user)


def _when(annotation: Annotation) -> tuple[datetime, int]:
    return annotation.updated_at, annotation.id
