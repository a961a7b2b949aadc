"""Which items are on someone's screen, so that neither a page nor `ask` hands them out again.

Holds are no part of a project's record or format: their table is made when a page needs it, and
dropped when a server starts or stops. It is in the file so that `ask` reads it under the same lock.
"""

import time

from labelkin.campaign.store.store import Store

HOLD_SECONDS = 15 * 60  # from when a page was last heard of
RENEW_SECONDS = 60  # so that an open page writes once a minute, and not at every poll


def clear(opened: Store) -> None:
    opened.rows("DROP TABLE IF EXISTS holds")


def held(opened: Store, but_for: str | None = None) -> set[str]:
    """The ids that pages hold, but for the page of that name."""
    if not opened.rows("SELECT 1 FROM sqlite_schema WHERE name = 'holds'"):
        return set()
    found = "SELECT id FROM holds WHERE since > ? AND page IS NOT ?"
    return {name for (name,) in opened.rows(found, time.time() - HOLD_SECONDS, but_for)}


def hold(opened: Store, page: str, name: str | None) -> None:
    """Let a page hold this item and no other; with None, nothing."""
    opened.rows("CREATE TABLE IF NOT EXISTS holds (page TEXT PRIMARY KEY, id TEXT, since REAL)")
    now, fresh = time.time(), "SELECT 1 FROM holds WHERE page = ? AND id = ? AND since > ?"
    if name is None:
        opened.rows("DELETE FROM holds WHERE page = ?", page)
    elif not opened.rows(fresh, page, name, now - RENEW_SECONDS):
        opened.rows("REPLACE INTO holds VALUES (?, ?, ?)", page, name, now)
