"""Hand out items to the people at work, and take their answers."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from labelkin.campaign import history, page_answers, store
from labelkin.campaign.answers import known_name
from labelkin.campaign.page_answers import Change, PageAnswer
from labelkin.campaign.state import State
from labelkin.campaign.store import Store
from labelkin.campaign.store.batches import Items
from labelkin.data.classes import UnknownClassError, known_class
from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.table import Table
from labelkin.web.snapshot import Entry, Follower, Mode
from labelkin.wording import quote

LISTED = 200  # how many of a person's own changes they can see and take back

Turn = dict[str, Any]  # a reply: all that a page needs to draw itself


class Refusal(Exception):
    """Nothing was stored, and the same request would be refused again.

    `facts` let the page offer a way on: the unknown class that was `typed` and the one that may
    have been `meant`, or who answered the item `meanwhile`.
    """

    def __init__(self, message: str, **facts: object) -> None:
        super().__init__(message)
        self.facts = facts


@dataclass(frozen=True)
class Visitor:
    """A person on a page. `tab` is a name that the page makes up each time that it is loaded."""

    tab: str
    mode: Mode
    annotator: str

    @property
    def page(self) -> str:
        return f"{self.mode} {self.tab}"


@dataclass
class _Person:
    """What the queue remembers of a person from tab to tab: entries by id, the latest last.

    Attributes:
        returned: Items that they took back or left, which come before any other.
        answered: Their latest items, so that an undo can show one again without a refit.
        skipped: Each with the last event before the skip, to tell whether an answer came after it.
    """

    returned: dict[str, Entry] = field(default_factory=dict)
    answered: dict[str, Entry] = field(default_factory=dict)
    skipped: dict[str, tuple[int, Entry]] = field(default_factory=dict)


class Queue:
    """Each method is one transaction, and can safely be repeated when its reply is lost."""

    def __init__(self, follower: Follower) -> None:
        self.follower = follower
        self._shown: dict[str, Entry] = {}  # by page
        self._people: dict[tuple[str, Mode], _Person] = defaultdict(_Person)
        self._names: dict[str, None] = {}  # of those who have signed in, in order
        self._lock = threading.Lock()

    def visitor(self, tab: str, mode: Mode, typed: str) -> Visitor:
        """The person who `typed` their name, under the spelling that the project knows."""
        is_model = self.follower.snapshot.state.annotators
        name = known_name(typed, [*is_model, *self._names])
        if is_model.get(name):
            raise Refusal(f"{quote(name)} is the name of a model in this project.", rename=True)
        self._names[name] = None
        return Visitor(tab, mode, name)

    def next(self, who: Visitor, skip: str | None = None, unskip: bool = False) -> Turn:
        """The item that this page holds, or else the first that is free."""
        with self._transaction() as opened:
            person, shown = self._person(who), self._shown.get(who.page)
            if skip is not None and skip not in person.skipped:
                own = [shown] if shown and shown["id"] == skip else []
                for entry in own or self.follower.snapshot.entries(who.mode, [skip]):
                    person.skipped[skip] = opened.last_event(), entry
            if unskip:
                self._put_back(who, [entry for _, entry in person.skipped.values()])
            return self._deal(opened, who)

    def answer(self, who: Visitor, change: Change) -> Turn:
        """Store a change, and deal the next item. `left_out` lists what others answered first."""
        snapshot = self.follower.snapshot
        with self._transaction() as opened:
            left_out: list[dict[str, str]] = []
            if (event := page_answers.stored_as(opened, change)) is None:
                change, left_out = _checked(opened, snapshot.state, change)
                event = page_answers.record(opened, change)
            shown, answered = self._shown.get(who.page), self._person(who).answered
            hindsight = None
            if shown and any(answer.id == shown["id"] for answer in change.answers):
                hindsight = shown.get("hidden")
                answered[shown["id"]] = self._shown.pop(who.page)
                if len(answered) > LISTED:
                    del answered[next(iter(answered))]
            stored = {"event": event, "left_out": left_out, "hindsight": hindsight}
            return self._deal(opened, who) | stored

    def undo(self, who: Visitor, event: int | None, skipped: str) -> Turn:
        """Take back one of the visitor's changes, or with no `event` a skip, and deal its item."""
        with self._transaction() as opened:
            person = self._person(who)
            if event is None:
                if skipped in person.skipped:
                    self._put_back(who, [person.skipped[skipped][1]])
                return self._deal(opened, who)
            names = history.take_back(opened, event, who.annotator, who.mode == "review")
            kept = [person.answered[name] for name in names if name in person.answered]
            touched = page_answers.touched_since(opened, event)
            entries = [one for one in kept if one["id"] not in touched]
        if len(entries) < len(names):
            entries = self.follower.caught_up().entries(who.mode, names)
        with self._transaction() as opened:
            self._put_back(who, entries)
            return self._deal(opened, who)

    def watch(self, who: Visitor, name: str, seen: int) -> Turn:
        """Renew the hold on an item, or say in `lost` what became of it. It deals no other."""
        with self._transaction() as opened:
            lost: dict[str, str] | None = None
            if said := page_answers.answered_since(opened, seen).get(name):
                lost = said
            elif name in page_answers.held(opened, who.page).union(
                page_answers.touched_since(opened, seen)
            ):
                lost = {}
            elif self._shown.get(who.page, {"id": name})["id"] == name:  # else this poll is late
                page_answers.hold(opened, who.page, name)
            return self._surroundings(opened, who) | {"lost": lost}

    def latest(self, who: Visitor) -> list[Entry]:
        """The visitor's latest changes, each with the content of its first item."""
        with self._transaction() as opened:
            own = page_answers.changes_by(opened, who.annotator, who.mode == "review", LISTED)
        contents = self.follower.snapshot.contents([one["id"] for one in own["latest"]])
        return [one | contents.get(one["id"], {"content": []}) for one in own["latest"]]

    def patterns(self, who: Visitor, seen: int) -> Turn:
        """The patterns as they are now, and the ids that were `answered` after the event `seen`."""
        snapshot = self.follower.caught_up()
        with self._transaction() as opened:
            answered = list(page_answers.answered_since(opened, seen)) if seen else []
        return {"patterns": snapshot.patterns, "seen": snapshot.state.event, "answered": answered}

    def leave(self, who: Visitor) -> None:
        """Give up the page's item. It comes first when the same person is back."""
        with self._transaction() as opened:
            self._put_back(who, [])
            page_answers.hold(opened, who.page, None)

    def release_all(self) -> None:
        with self._transaction() as opened:
            page_answers.release_all(opened)

    @contextmanager
    def _transaction(self) -> Iterator[Store]:
        with self._lock, store.transaction(self.follower.project.path, write=True) as opened:
            yield opened

    def _person(self, who: Visitor) -> _Person:
        return self._people[who.annotator, who.mode]

    def _put_back(self, who: Visitor, entries: list[Entry]) -> None:
        """Let `entries` come next, in their order, and then the item that is on the screen."""
        person, shown = self._person(who), self._shown.pop(who.page, None)
        for entry in filter(None, [shown, *reversed(entries)]):
            person.skipped.pop(entry["id"], None)
            person.returned.pop(entry["id"], None)
            person.returned[entry["id"]] = entry

    def _deal(self, opened: Store, who: Visitor) -> Turn:
        """Give the page the first item that nobody has touched since it was listed, or holds."""
        follower, person, shown = self.follower, self._person(who), self._shown.pop(who.page, None)
        snapshot, held = follower.snapshot, page_answers.held(opened, who.page)
        ranked = snapshot.to_review
        if who.mode == "label":
            ranked = [one for one in snapshot.to_label if who.annotator not in one["answered_by"]]
        skipped = [entry for _, entry in person.skipped.values()]
        entries = [*filter(None, [shown]), *reversed(person.returned.values()), *ranked]
        oldest = min((one["seen"] for one in entries + skipped), default=snapshot.state.event)
        touched = page_answers.touched_since(opened, oldest)

        def is_open(entry: Entry) -> bool:
            name = entry["id"]
            return touched.get(name, 0) <= entry["seen"] and name in snapshot.state.items.index

        person.returned = {name: one for name, one in person.returned.items() if is_open(one)}
        person.skipped = {name: one for name, one in person.skipped.items() if is_open(one[1])}
        entries = [one for one in entries if is_open(one) and one["id"] not in person.skipped]
        item = next((one for one in entries if one["id"] not in held), None)
        page_answers.hold(opened, who.page, item["id"] if item else None)
        if item is not None:
            self._shown[who.page] = item
            person.returned.pop(item["id"], None)
        elif not follower.is_behind(opened.last_event()):
            follower.ask_for_more(who.mode)
        on_sheets = int(snapshot.state.under_review.sum())
        behind = not follower.fault and follower.is_behind(opened.last_event())
        return self._surroundings(opened, who) | {
            "item": item and {key: value for key, value in item.items() if key != "hidden"},
            "updating": item is None and (behind or snapshot is not follower.snapshot),
            "with_others": len(held & {one["id"] for one in entries}),
            "awaited": len(snapshot.state.waiting) if who.mode == "label" else on_sheets,
            "why_none": snapshot.why_none(who.mode),
        }

    def _surroundings(self, opened: Store, who: Visitor) -> Turn:
        """All that a page shows beside its item. `undo` is the person's last change or skip."""
        snapshot, skipped = self.follower.snapshot, self._person(who).skipped
        own = page_answers.changes_by(opened, who.annotator, who.mode == "review", 1)
        last = next(iter(own["latest"]), None)
        for name, (after, _) in list(skipped.items())[-1:]:
            if last is None or after >= last["event"]:
                last = {"event": None, "id": name}
        return {
            "annotator": who.annotator,
            "several": snapshot.state.task.several,
            "marks_words": snapshot.state.task.marks_words,
            "classes": sorted(_choices(opened, snapshot.state), key=str.casefold),
            "pictures": snapshot.state.setup.roles.image is not None,
            "fault": self.follower.fault,
            "version": opened.last_event(),
            "saved": own["answers"],
            "undo": last,
            "skipped": len(skipped),
            "goal": snapshot.goal if who.mode == "review" else "",
        }


def _choices(opened: Store, state: State) -> list[str]:
    """The project's classes, with any that were added since the last refit."""
    recent = [one["label"] for one in page_answers.answered_since(opened, state.event).values()]
    return list(dict.fromkeys([*state.choices, *state.task.choices(filter(None, recent))]))


def _checked(opened: Store, state: State, change: Change) -> tuple[Change, list[dict[str, str]]]:
    """The change as it is to be stored, and others' answers that its page had not seen.

    Those items are left out of the change. If that leaves nothing, the change is refused.
    """
    if state.items.events != Items.live_events(opened)[: len(state.items.events)]:
        raise InputError("Items were just taken out of the project. Try again in a moment.")
    choices = _choices(opened, state)
    unseen = {} if change.seen is None else page_answers.answered_since(opened, change.seen)
    for answer in change.answers:
        if answer.id not in state.items.index:
            raise Refusal(f"There is no item {quote(answer.id)}.")
    left_out = [unseen[answer.id] for answer in change.answers if answer.id in unseen]
    if len(left_out) == len(change.answers):
        raise Refusal("Someone else has answered meanwhile.", meanwhile=left_out[0])
    kept = [answer for answer in change.answers if answer.id not in unseen]
    answers = list(map(PageAnswer, (one.id for one in kept), _labels(state, kept, choices)))
    return replace(change, answers=answers), left_out


def _labels(state: State, answers: list[PageAnswer], choices: list[str]) -> list[str]:
    """The labels to store for what a person typed, by the same rule as for a file of answers."""
    typed = Table("Your answer", pd.DataFrame(list(map(vars, answers)), dtype=cells.TEXT))
    try:
        for name in state.task.split(typed, "label", choices).unique():
            known_class(name, choices)  # so that the page can offer the class that was meant
        stored = state.task.as_stored(typed, state.items.sources, choices, Notes(silent=True))
    except UnknownClassError as unknown:
        raise Refusal(str(unknown), typed=unknown.typed, meant=unknown.meant) from None
    except InputError as error:
        raise Refusal(str(error)) from None
    return stored.tolist()
