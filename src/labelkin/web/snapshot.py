"""What to show next, worked out in advance so that no answer waits for a model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from labelkin.arrays import Ints
from labelkin.campaign import questions
from labelkin.campaign.state import State
from labelkin.campaign.status import progress, why_unjudged
from labelkin.data.encoded import NONE
from labelkin.data.structured.lists import JOIN
from labelkin.findings import selection
from labelkin.views.cases import cases
from labelkin.views.content import whole_items
from labelkin.views.kin import Kin
from labelkin.views.pages import confusions
from labelkin.views.summary import patterns

Mode = Literal["review", "label"]
Entry = dict[str, Any]  # an item as a page shows it; `seen` is the last event that it knows of
MEMBERS_SHOWN = 50
# The routes have their own words for the kinds of finding.
_KINDS = {
    "overruled": "overruled",
    "likely wrong": "wrong",
    "hard to label": "hard",
    "worth a look": "maybe",
    "": "fine",
}


@dataclass(frozen=True)
class Snapshot:
    """A project as the pages see it. Each list of entries stops after `ahead`."""

    state: State
    ahead: int
    classes: list[str]
    to_label: list[Entry]
    suspects: list[Entry]
    spot_checks: list[Entry]
    overview: dict[str, Any]

    @classmethod
    def of(cls, state: State, ahead: int) -> "Snapshot":
        suspects, spot_checks = [], []
        overview: dict[str, Any] = {"status": progress(state), "confused": None}
        if (audit := state.audit) is not None:
            kin, judged = Kin(audit), (audit.data.labels, audit.detection, audit.findings)
            number = min(selection.number_worth_reviewing(*judged), ahead)
            suspects = _to_review(state, kin, selection.suspects(*judged)[:number])
            spot_checks = _spot_checks(state, kin, ahead)
            overview["confused"] = confusions(audit)
        to_label = _to_label(state, questions.choose(state, None, state.free, ahead))
        classes = sorted(state.choices, key=str.casefold)
        return cls(state, ahead, classes, to_label, suspects, spot_checks, overview)

    @cached_property
    def rate_is_known(self) -> bool:
        return not selection.spot_checks_due(self.state.campaign.data.labels)

    def named_in(self, label: str) -> list[str]:
        """The one class of an answer or, with several labels an item, each of its classes."""
        return label.split(JOIN) if self.state.setup.multi_label else [label]

    def patterns(self) -> list[Entry]:
        """The families of suspects, each with as many members as a person will read."""
        state, audit = self.state, self.state.audit
        if audit is None:
            return []
        found = []
        for pattern, described in zip(audit.patterns, patterns(audit), strict=True):
            items = pattern.members[:MEMBERS_SHOWN]
            shown = whole_items(audit.sources, state.setup.columns, items, audit.telling_columns)
            members = [
                {"id": name} | one for name, one in zip(state.ids.take(items), shown, strict=True)
            ]
            found.append(described | {"members": members, "seen": state.event})
        return found

    def is_cut_short(self, mode: Mode) -> bool:
        lists = [self.to_label] if mode == "label" else [self.suspects, self.spot_checks]
        return self.ahead in map(len, lists)

    def obstacle(self, mode: Mode) -> str:
        """Why this page can have no items at all; blank if it can."""
        return why_unjudged(self.state) if mode == "review" and self.state.audit is None else ""

    def entries(self, mode: Mode, names: list[str]) -> list[Entry]:
        """Of any items, whether or not they are in a list."""
        state = self.state
        items = state.items.index.get_indexer(names)  # type: ignore[arg-type]
        items = items[items != NONE]
        if mode == "label":
            return _to_label(state, items)
        if (audit := state.audit) is None:
            return []
        return _to_review(state, Kin(audit), items[audit.data.labels.unverified[items]])


def _to_review(state: State, kin: Kin, items: Ints) -> list[Entry]:
    return [
        case | {"seen": state.event, "finding": case["kind"], "kind": _KINDS[case["kind"]]}
        for case in cases(kin.results, kin, items)
    ]


def _spot_checks(state: State, kin: Kin, ahead: int) -> list[Entry]:
    """Each comes with the items drawn just before it that need no second ruling."""
    audit = kin.results
    drawn = selection.spot_check_order(audit.data.labels, audit.seed)
    places = np.flatnonzero(audit.data.labels.unverified[drawn])[:ahead]
    entries = _to_review(state, kin, drawn[places])
    for entry, first, place in zip(entries, [0, *places + 1], places, strict=False):
        entry |= {"random": True, "drawn": audit.ids.take(drawn[first:place]).tolist()}
    return entries


def _to_label(state: State, items: Ints) -> list[Entry]:
    ids, answers, verdict = state.ids.take(items), state.answers, state.campaign.detection
    first = [] if state.audit is None else state.audit.telling_columns
    contents = whole_items(state.items.sources, state.setup.columns, items, first)
    said = answers[answers["id"].isin(ids)].groupby("id")["annotator"].agg(list).to_dict()
    codes = np.full(len(items), NONE) if verdict is None else verdict.candidates[items, 0]
    guesses = np.array([*state.campaign.names, ""], object)[codes]
    return [
        {"id": name, "guess": guess, "answered_by": said.get(name, []), "seen": state.event} | shown
        for name, shown, guess in zip(ids, contents, guesses, strict=True)
    ]
