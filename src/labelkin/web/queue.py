"""Hand out items to the people at work, and take their answers."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from labelkin.campaign import history, page_answers
from labelkin.campaign.page_answers import Change
from labelkin.campaign.store import store
from labelkin.campaign.store.store import Store
from labelkin.data.structured.lists import members
from labelkin.web.checks import checked
from labelkin.web.follower import Follower
from labelkin.web.snapshot import Entry, Mode

SPOT_CHECK_EVERY = 3
LISTED = 200  # of a person's own changes

Turn = dict[str, Any]  # all that a page needs to draw itself


@dataclass(frozen=True)
class Visitor:
    """`tab` names one loading of a page."""

    tab: str
    mode: Mode
    annotator: str

    @property
    def page(self) -> str:
        return f"{self.mode} {self.tab}"


@dataclass
class _Person:
    """What follows a person from page to page. In each dictionary the latest comes last.

    `returned` come before any other item. `answered` are kept so that an undo need not wait for
    a refit. A skip is kept with the last event before it, which orders it among the answers.
    """

    dealt: int = 0
    returned: dict[str, Entry] = field(default_factory=dict)
    answered: dict[str, Entry] = field(default_factory=dict)
    skipped: dict[str, tuple[int, Entry]] = field(default_factory=dict)


class Queue:
    """Each method is one transaction, and can be repeated when its reply is lost."""

    def __init__(self, follower: Follower) -> None:
        self.follower = follower
        self._shown: dict[str, Entry] = {}  # by page
        self._people: dict[tuple[str, Mode], _Person] = defaultdict(_Person)
        self._lock = threading.Lock()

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

    def answer(self, who: Visitor, change: Change, confirmed: bool) -> Turn:
        """`confirmed` accepts a new class even if it looks like a slip."""
        with self._transaction() as opened:
            if (event := page_answers.stored_as(opened, change)) is None:
                change = checked(opened, self.follower.snapshot, change, confirmed)
                event = page_answers.record(opened, change)
            shown, answered = self._shown.get(who.page), self._person(who).answered
            if shown and any(answer.id == shown["id"] for answer in change.answers):
                answered[shown["id"]] = self._shown.pop(who.page)
                if len(answered) > LISTED:
                    del answered[next(iter(answered))]
            return self._deal(opened, who) | {"event": event}

    def undo(self, who: Visitor, event: int | None, skipped: str, anyones: bool = False) -> Turn:
        """Take back a change, or with no `event` a skip. Its items come next.

        With `anyones`, the change need not be the visitor's own.
        """
        with self._transaction() as opened:
            person = self._person(who)
            if event is None:
                if skipped in person.skipped:
                    self._put_back(who, [person.skipped[skipped][1]])
                return self._deal(opened, who)
            names = history.take_back(opened, event, who.annotator)
            kept = [person.answered[name] for name in names if name in person.answered]
            touched = page_answers.touched_since(opened, event)
            entries = [one for one in kept if one["id"] not in touched]
        if len(entries) < len(names):
            entries = self.follower.caught_up().entries(who.mode, names)
        with self._transaction() as opened:
            self._put_back(who, entries)
            return self._deal(opened, who)

    def watch(self, who: Visitor, name: str, seen: int) -> Turn:
        """Renew a hold, or say in `lost` what became of the item. It never deals another."""
        with self._transaction() as opened:
            lost: dict[str, str] | None = None
            if said := page_answers.answered_since(opened, seen).get(name):
                lost = {"annotator": said[0], "label": said[1]}
            elif name in page_answers.held(opened, who.page).union(
                page_answers.touched_since(opened, seen)
            ):
                lost = {}
            elif self._shown.get(who.page, {"id": name})["id"] == name:  # else this poll is late
                page_answers.hold(opened, who.page, name)
            return self._surroundings(opened, who) | {"lost": lost}

    def leave(self, who: Visitor) -> None:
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
        return self._people[who.annotator or who.tab, who.mode]

    def _put_back(self, who: Visitor, entries: list[Entry]) -> None:
        """Let `entries` come next, in their order, and then the item that is on the screen."""
        person, shown = self._person(who), self._shown.pop(who.page, None)
        for entry in filter(None, [shown, *reversed(entries)]):
            person.skipped.pop(entry["id"], None)
            person.returned.pop(entry["id"], None)
            person.returned[entry["id"]] = entry

    def _deal(self, opened: Store, who: Visitor) -> Turn:
        follower, person, shown = self.follower, self._person(who), self._shown.pop(who.page, None)
        snapshot, held = follower.snapshot, page_answers.held(opened, who.page)
        if who.mode == "label":
            ranked = [one for one in snapshot.to_label if who.annotator not in one["answered_by"]]
        else:
            due = (person.dealt + 1) % SPOT_CHECK_EVERY == 0 and not snapshot.rate_is_known
            ranked = snapshot.spot_checks * due + snapshot.suspects + snapshot.spot_checks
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
            person.dealt += item is not shown and person.returned.pop(item["id"], None) is None
        elif not follower.is_behind(opened.last_event()) and snapshot.is_cut_short(who.mode):
            follower.ahead *= 2
        behind = not follower.fault and follower.is_behind(opened.last_event())
        return self._surroundings(opened, who) | {
            "item": item,
            "updating": item is None and (behind or snapshot is not follower.snapshot),
            "with_others": len(held & {one["id"] for one in entries}),
            "awaited": len(snapshot.state.waiting),
            "obstacle": snapshot.obstacle(who.mode),
        }

    def _surroundings(self, opened: Store, who: Visitor) -> Turn:
        """`undo` is the person's last act: a change, or with no `event` a skip."""
        snapshot, skipped = self.follower.snapshot, self._person(who).skipped
        own = page_answers.changes_by(opened, who.annotator, who.mode == "review", LISTED)
        last = next(iter(own["latest"]), None)
        for name, (after, _) in list(skipped.items())[-1:]:
            if last is None or after >= last["event"]:
                last = {"event": None, "id": name}
        # A new class is offered at once, and not only after the next refit.
        said, several = [one["label"] for one in own["latest"]], snapshot.state.setup.multi_label
        new = set(members(said) if several else said) - {"", *snapshot.classes}
        return {
            "multi_label": several,
            "classes": sorted([*snapshot.classes, *new], key=str.casefold),
            "pictures": snapshot.state.setup.roles.image is not None,
            "fault": self.follower.fault,
            "own": own,
            "undo": last,
            "skipped": len(skipped),
        }
