"""Answers given one at a time in the browser. Each is stored at once, and screened later."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from labelkin.errors import InputError
from labelkin.project import screening, store
from labelkin.project.answers import COLUMNS
from labelkin.project.state import State

ROUND_SIZE = 100
FEWEST_TO_SCREEN = 20  # CNLD always rejects the worst of a batch, however small
RECENT_EVENTS = 1_000


@dataclass(frozen=True)
class PageAnswer:
    """`key` tells a retry from a new answer.

    `drawn` are items that the spot check drew before this one and that were already ruled on.
    They count towards it too, or it would not be a fair sample.
    """

    key: str
    id: str
    label: str
    annotator: str
    trusted: bool
    random: bool = False
    drawn: list[str] = field(default_factory=list)


def record(path: Path, given: PageAnswer) -> int:
    """Store an answer, and give its event."""
    with store.transaction(path, write=True) as opened:
        found = "SELECT event FROM events WHERE event > ? AND json_extract(detail, '$.key') = ?"
        if earlier := opened.rows(found, opened.last_event() - RECENT_EVENTS, given.key):
            return int(earlier[0][0])
        number = _round(opened)
        event = opened.add_event(
            "keystroke", {"answers": 1, "key": given.key, "drawn": given.drawn}
        )
        fate = "set aside" if not given.label else "trusted" if given.trusted else None
        row = asdict(given) | {"event": event, "round": number, "fate": fate, "weight": fate and 1}
        row["score"] = 0 if given.trusted else None
        columns = ["event", *COLUMNS, *screening.RULING]
        opened.insert("asks", ["event", "id", "round"], [(event, given.id, number)])
        opened.insert("answers", columns, [[row[name] for name in columns]])
        return event


def _round(opened: store.Store) -> int:
    """Answers from the pages fill rounds of their own."""
    last = opened.last_round()
    kinds = opened.rows(
        "SELECT kind FROM asks JOIN events USING (event) WHERE round = ? LIMIT ?", last, ROUND_SIZE
    )
    return int(
        last if kinds and kinds[0][0] == "keystroke" and len(kinds) < ROUND_SIZE else last + 1
    )


def take_back(path: Path, event: int) -> None:
    with store.transaction(path, write=True) as opened:
        if not opened.rows("SELECT 1 FROM events WHERE event = ? AND kind = 'keystroke'", event):
            raise InputError("There is no such answer to take back.")
        if opened.rows("SELECT 1 FROM live WHERE event = ?", event):
            opened.add_event("undo", {}, undoes=event)


def touched_since(path: Path, event: int) -> set[str]:
    """The ids that have been asked or answered after `event`, by anyone."""
    since = "WHERE event IN (SELECT event FROM live WHERE event > ?)"
    with store.transaction(path) as opened:
        rows = opened.rows(
            f"SELECT id FROM asks {since} UNION SELECT id FROM answers {since}", event, event
        )
    return {name for (name,) in rows}


def screen_waiting(path: Path, state: State) -> None:
    """Give a fate to the answers that have none, in the file and in `state`."""
    least = FEWEST_TO_SCREEN if state.setup.policy in ("cnld", "probabilistic") else 1
    if state.answers["weight"].isna().sum() < least:
        return
    screened = screening.screen(state)
    with store.transaction(path, write=True) as opened:
        screening.save(opened, 0, screened)
    state.answers.loc[screened.index, screening.RULING] = screened[screening.RULING]
