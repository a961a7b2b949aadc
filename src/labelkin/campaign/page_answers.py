"""Answers given in the browser. Each change is stored at once, and screened later."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from labelkin.campaign import screening
from labelkin.campaign.answer_files import COLUMNS
from labelkin.campaign.state import State
from labelkin.campaign.store import store
from labelkin.campaign.store.store import Store
from labelkin.errors import InputError

ROUND_SIZE = 100
FEWEST_TO_SCREEN = 20  # CNLD always rejects the worst of a batch, however small


@dataclass(frozen=True)
class PageAnswer:
    """An empty `label` says that no class fits. `random` marks a spot check.

    `drawn` are items that the spot check drew before this one and that were already ruled on.
    They count towards it too, or it would not be a fair sample.
    """

    id: str
    label: str
    random: bool = False
    drawn: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Change:
    """One person's answers, which are stored together and which one undo takes back.

    `key` tells a retry from a new change. `seen` is the last event that the page knew of.
    """

    key: str
    annotator: str
    trusted: bool
    answers: list[PageAnswer]
    seen: int | None = None


def stored_as(opened: Store, change: Change) -> int | None:
    """The event of a change that has arrived before, even if it was undone since."""
    found = opened.rows(
        "SELECT event FROM events WHERE event > ? AND json_extract(detail, '$.key') = ?",
        change.seen or 0,
        change.key,
    )
    return int(found[0][0]) if found else None


def record(opened: Store, change: Change, source: dict[str, Any] | None = None) -> int:
    """Store a change, and give its event. `source` says where it came from, if not from a page."""
    number, trusted = _round(opened), change.trusted
    drawn = [name for answer in change.answers for name in answer.drawn]
    detail = {"answers": len(change.answers), "key": change.key, "drawn": drawn}
    event = opened.add_event("keystroke", detail | (source or {}))
    shared = {"event": event, "round": number, "annotator": change.annotator, "trusted": trusted}
    columns = ["event", *COLUMNS, *screening.RULING]
    for answer in change.answers:
        row = asdict(answer) | shared
        if trusted:
            row |= {"score": 0, "weight": 1, "fate": "trusted" if answer.label else "set aside"}
        opened.insert("asks", ["event", "id", "round"], [(event, answer.id, number)])
        opened.insert("answers", columns, [[row.get(name) for name in columns]])
    return event


def _round(opened: Store) -> int:
    """Answers from the pages fill rounds of their own."""
    last = opened.last_round()
    kinds = opened.rows(
        "SELECT kind FROM asks JOIN events USING (event) WHERE round = ? LIMIT ?", last, ROUND_SIZE
    )
    return int(
        last if kinds and kinds[0][0] == "keystroke" and len(kinds) < ROUND_SIZE else last + 1
    )


def take_back(opened: Store, event: int, annotator: str | None) -> list[str]:
    """Undo a change of this person's (with None, anyone's), unless that is done; give its ids."""
    rows = opened.rows(
        "SELECT id, annotator FROM answers JOIN events USING (event)"
        " WHERE event = ? AND kind = 'keystroke' ORDER BY answer",
        event,
    )
    if not rows:
        raise InputError("There is no such answer to take back.")
    if annotator not in (None, rows[0][1]):
        raise InputError("That answer is someone else's, and only they can take it back.")
    if opened.rows("SELECT 1 FROM live WHERE event = ?", event):
        opened.add_event("undo", {}, undoes=event)
    return [name for name, _ in rows]


def changes_by(opened: Store, annotator: str, trusted: bool, most: int) -> dict[str, Any]:
    """How many answers this person's changes hold, and the `most` latest, by their first answer."""
    own = (
        "FROM live CROSS JOIN answers USING (event)"
        " WHERE kind = 'keystroke' AND annotator = ? AND trusted = ?"
    )
    latest = opened.rows(
        f"SELECT event, id, label, count(*), min(answer) {own}"
        " GROUP BY event ORDER BY event DESC LIMIT ?",
        annotator,
        trusted,
        most,
    )
    return {
        "answers": opened.rows(f"SELECT count(*) {own}", annotator, trusted)[0][0],
        "latest": [dict(zip(("event", "id", "label", "size"), r, strict=False)) for r in latest],
    }


def touched_since(opened: Store, event: int) -> dict[str, int]:
    """The ids that have been asked or answered after `event`, each with its last event."""
    since = "WHERE event IN (SELECT event FROM live WHERE event > ?)"
    both = f"SELECT id, event FROM asks {since} UNION ALL SELECT id, event FROM answers {since}"
    return dict(opened.rows(f"SELECT id, max(event) FROM ({both}) GROUP BY id", event, event))


def answered_since(opened: Store, event: int) -> dict[str, tuple[str, str]]:
    """The ids that have been answered after `event`, each with its last annotator and label."""
    rows = opened.rows(
        "SELECT id, annotator, label FROM answers JOIN live USING (event)"
        " WHERE event > ? ORDER BY event",
        event,
    )
    return {name: (annotator, label) for name, annotator, label in rows}


def screen_waiting(path: Path, state: State) -> None:
    """Give a fate to the answers that have none, in the file and in `state`."""
    least = FEWEST_TO_SCREEN if state.setup.policy in ("cnld", "probabilistic") else 1
    if state.answers["weight"].isna().sum() < least:
        return
    screened = screening.screen(state)
    with store.transaction(path, write=True) as opened:
        screening.save(opened, 0, screened)
    state.answers.loc[screened.index, screening.RULING] = screened[screening.RULING]
