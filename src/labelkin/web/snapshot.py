"""What the pages show, worked out in the background so that no answer waits for a model."""

import hashlib
import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from labelkin.arrays import Ints
from labelkin.campaign import questions, store
from labelkin.campaign.answers import screen_stored
from labelkin.campaign.project import Project
from labelkin.campaign.state import State
from labelkin.campaign.status import progress
from labelkin.data.encoded import NONE
from labelkin.tasks.content import whole_items
from labelkin.views.pages import confusions
from labelkin.views.summary import patterns
from labelkin.wording import count

Mode = Literal["review", "label"]
# An item as a page shows it. `seen` is the last event that was known when the entry was made, and
# `hidden` holds what the page is told only after the verdict.
Entry = dict[str, Any]

AHEAD = 150  # items a list: enough for a team to work through while a large project refits
MEMBERS_SHOWN = 50  # of a pattern: about as many as a person reads before one verdict


@dataclass(frozen=True)
class Snapshot:
    """A project as the pages see it. Each list of entries stops after `ahead`."""

    state: State
    ahead: int
    due: questions.Due

    @classmethod
    def of(cls, state: State, ahead: int, due: questions.Due | None = None) -> "Snapshot":
        """`due` is that of a round of reviews that was drawn after `state` was read."""
        snapshot = cls(state, ahead, due or questions.due_reviews(state))
        _ = snapshot.to_label, snapshot.to_review, snapshot.overview  # now, and not in a request
        return snapshot

    @cached_property
    def to_label(self) -> list[Entry]:
        return self._to_label(questions.choose(self.state, None, self.state.free, self.ahead))

    @cached_property
    def to_review(self) -> list[Entry]:
        items = self.due.items[~self.state.under_review[self.due.items]]
        return self._to_review(items[: self.ahead])

    @cached_property
    def overview(self) -> dict[str, Any]:
        audit = self.state.audit
        return {"status": progress(self.state), "confused": audit and confusions(audit)}

    @property
    def goal(self) -> str:
        """How far the reviews have come, for the top of the review page."""
        status = self.overview["status"]
        if (certificate := status["certificate"]) is None or certificate["met"]:
            return ""
        target = f"Target: at most {100 * certificate['target']:g}% wrong."
        if not status["spot_checks"]:
            return target
        return f"{target} About {count(certificate['reviews_left'], 'review')} to go."

    @cached_property
    def patterns(self) -> list[Entry]:
        """The patterns. Spot checks are left out of them, since each must be judged by itself."""
        if (audit := self.state.audit) is None:
            return []
        found = []
        for pattern, described in zip(audit.patterns, patterns(audit), strict=True):
            items = pattern.members[~np.isin(pattern.members, self.due.spot_checks)]
            if len(items):
                found.append(described | {"members": self._contents(items[:MEMBERS_SHOWN])})
        return found

    def why_none(self, mode: Mode) -> dict[str, str] | None:
        """What a review page without an item says, and the page that it leads on to."""
        if mode == "label" or len(self.due.items):
            return None
        if self.state.audit is None:
            title, text = "No label can be reviewed yet.", self.state.why_unjudged
            return {"title": title, "text": text, "page": "label", "link": "Label some items"}
        if questions.may_draw(self.state):
            return None
        status = self.overview["status"]
        text = (status["certificate"] or status["next_step"])["text"]
        title = "Nothing more to review."
        return {"title": title, "text": text, "page": "overview", "link": "See the overview"}

    def entries(self, mode: Mode, ids: list[str]) -> list[Entry]:
        """Entries for any items, whether or not they are in a list."""
        items = self._places(ids)
        if mode == "label":
            return self._to_label(items)
        return self._to_review(items[self.state.campaign.data.labels.unverified[items]])

    def contents(self, ids: list[str]) -> dict[str, Entry]:
        return {entry["id"]: entry for entry in self._contents(self._places(ids))}

    def _places(self, ids: list[str]) -> Ints:
        items = self.state.items.index.get_indexer(ids)  # type: ignore[arg-type]
        return np.asarray(items[items != NONE])

    def _contents(self, items: Ints) -> list[Entry]:
        state = self.state
        first = [] if state.audit is None else state.audit.telling_columns
        shown = whole_items(state.items.sources, state.setup.columns, items, first)
        ids = state.ids.take(items)
        return [{"id": id, "seen": state.event} | one for id, one in zip(ids, shown, strict=True)]

    def _to_label(self, items: Ints) -> list[Entry]:
        state, detection = self.state, self.state.campaign.detection
        answers = state.answers[state.answers["id"].isin(state.ids.take(items))]
        said = answers.groupby("id")["annotator"].agg(list).to_dict()
        codes = np.full(len(items), NONE) if detection is None else detection.candidates[items, 0]
        guesses = np.array([*state.campaign.names, ""], object)[codes]
        return [
            entry | {"guess": guess, "answered_by": said.get(entry["id"], [])}
            for entry, guess in zip(self._contents(items), guesses, strict=True)
        ]

    def _to_review(self, items: Ints) -> list[Entry]:
        if (audit := self.state.audit) is None:
            return []
        by_model = self.state.model_labelled[items].tolist()
        entries = [
            case | {"seen": self.state.event, "blind": self.due.blind, "model_labelled": own}
            for case, own in zip(audit.cases.of(items), by_model, strict=True)
        ]
        if not self.due.blind:
            return entries
        shown = "id", "label", "content", "folded", "seen", "blind", "model_labelled"
        return [
            {key: entry[key] for key in shown}
            | {"hidden": {key: entry[key] for key in ("suggested", "reason")}}
            for entry in entries
        ]


class Follower:
    """Keeps a `snapshot` up to date with every change, from a page or from the command line.

    Attributes:
        identity: Tells this project from any other that is later served at the same address.
        fault: Why the last refit failed; blank if it did not.
    """

    def __init__(self, project: Project) -> None:
        self.project, self.fault = project, ""
        self.snapshot = Snapshot.of(project.state(), AHEAD)
        with store.transaction(project.path) as opened:
            start = opened.rows("SELECT time, detail FROM events WHERE kind = 'init'")
        self.identity = hashlib.sha256(ascii((project.path.resolve(), start)).encode()).hexdigest()
        self._ahead, self._round_wanted, self._lock = AHEAD, False, threading.Lock()

    def is_behind(self, last_event: int | None = None) -> bool:
        if last_event is None:
            with store.transaction(self.project.path) as opened:
                last_event = opened.last_event()
        current = (last_event, self._ahead) == (self.snapshot.state.event, self.snapshot.ahead)
        return self._round_wanted or not current

    def ask_for_more(self, mode: Mode) -> None:
        """A page has run out of items: lengthen its list, or have a new round of reviews drawn."""
        snapshot = self.snapshot
        if len(snapshot.to_label if mode == "label" else snapshot.to_review) == self._ahead:
            self._ahead *= 2
        elif mode == "review":
            self._round_wanted = questions.may_draw(snapshot.state)

    def caught_up(self) -> Snapshot:
        """The snapshot, after a refit if one is due."""
        with self._lock:
            if self.is_behind():
                state, due = self.project.state(), None
                screen_stored(self.project.path, state)
                if self._round_wanted and questions.may_draw(state):
                    new = questions.NewRound.plan(state)
                    with store.transaction(self.project.path, write=True) as opened:
                        due = new.due if new.save(opened, state) else None
                self.snapshot = Snapshot.of(state, self._ahead, due)
                self._round_wanted = False
            return self.snapshot

    def report(self, fault: str) -> None:
        self.fault = fault
