"""What the browser pages read and write in a project's file, without waiting for a model.

An answer is stored the moment that it is given, and is screened later. A page also holds the item
on its screen, so that neither another page nor `ask` hands it out. Holds are no part of a project's
format: their table is made when a page needs it, and dropped when a server starts or stops.
"""

import time
from dataclasses import asdict, dataclass
from typing import Any

from labelkin.campaign.answers import COLUMNS, RESULTS
from labelkin.campaign.store import Store

ROUND_SIZE = 100  # answers from pages are grouped into rounds as large as a usual batch
HOLD_SECONDS = 15 * 60  # from when a page was last heard of
RENEW_SECONDS = 60  # so that an open page writes once a minute, and not at every poll


@dataclass(frozen=True)
class PageAnswer:
    """An item's id and its class. An empty `label` says that no class fits."""

    id: str
    label: str


@dataclass(frozen=True)
class Change:
    """One person's answers, which are stored together and which one undo takes back.

    The page makes up a `key`, by which a change that is sent twice is stored once. `seen` is the
    last event that the page knew of.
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
    detail = {"answers": len(change.answers), "key": change.key}
    event = opened.add_event("keystroke", detail | (source or {}))
    shared = {"event": event, "round": number, "annotator": change.annotator, "trusted": trusted}
    columns = ["event", *COLUMNS, *RESULTS]
    for answer in change.answers:
        row = asdict(answer) | shared | {"model": False}
        if trusted:
            row |= {"score": 0, "weight": 1, "fate": "trusted" if answer.label else "set aside"}
        opened.insert("asks", ["event", "id", "round"], [(event, answer.id, number)])
        opened.insert("answers", columns, [[row.get(name) for name in columns]])
    return event


def _round(opened: Store) -> int:
    """The round for an answer from a page: the last one, if pages began it and it has room."""
    last = opened.last_round()
    kinds = opened.rows(
        "SELECT kind FROM asks JOIN events USING (event) WHERE round = ? LIMIT ?", last, ROUND_SIZE
    )
    return int(
        last if kinds and kinds[0][0] == "keystroke" and len(kinds) < ROUND_SIZE else last + 1
    )


def changes_by(opened: Store, annotator: str, trusted: bool, most: int) -> dict[str, Any]:
    """How many `answers` this person has given in a browser, and their `most` `latest` changes.

    Each change is described by its event, its size, and the id and label of its first answer.
    """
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


def answered_since(opened: Store, event: int) -> dict[str, dict[str, str]]:
    """By id, the last answer after `event` to each item: its `id`, `annotator` and `label`."""
    rows = opened.rows(
        "SELECT id, annotator || CASE WHEN model THEN ' (model-labelled)' ELSE '' END, label"
        " FROM answers JOIN live USING (event) WHERE event > ? ORDER BY event",
        event,
    )
    return {row[0]: dict(zip(("id", "annotator", "label"), row, strict=True)) for row in rows}


def held(opened: Store, except_by: str | None = None) -> set[str]:
    """The ids that are on someone's screen, leaving out the page named `except_by`."""
    if not opened.rows("SELECT 1 FROM sqlite_master WHERE name = 'holds'"):
        return set()
    found = "SELECT id FROM holds WHERE since > ? AND page IS NOT ?"
    return {name for (name,) in opened.rows(found, time.time() - HOLD_SECONDS, except_by)}


def hold(opened: Store, page: str, name: str | None) -> None:
    """Let a page hold the item with this id and no other; with None, nothing."""
    opened.rows("CREATE TABLE IF NOT EXISTS holds (page TEXT PRIMARY KEY, id TEXT, since REAL)")
    now, fresh = time.time(), "SELECT 1 FROM holds WHERE page = ? AND id = ? AND since > ?"
    if name is None:
        opened.rows("DELETE FROM holds WHERE page = ?", page)
    elif not opened.rows(fresh, page, name, now - RENEW_SECONDS):
        opened.rows("REPLACE INTO holds VALUES (?, ?, ?)", page, name, now)


def release_all(opened: Store) -> None:
    opened.rows("DROP TABLE IF EXISTS holds")
