"""The steps that bring a project of an earlier format up to today's.

A setting that is added with a default needs no step: older projects get the default. Any other
change to what is stored, such as a renamed setting or a new table, adds one step to the end of
`STEPS`, and the same change to the schema in `store.py`. A released step never changes.
"""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from sqlite3 import Connection
from typing import Any

# A step runs inside the upgrade's one transaction, so it must not commit or use `executescript`.
Step = Callable[[Connection], None]


def _to_format_2(connection: Connection) -> None:
    """Add a checksum to each stored file, and the mark of a model's answer."""
    connection.create_function("crc32", 1, zlib.crc32)
    connection.execute("DELETE FROM files WHERE name GLOB 'fit-*'")
    connection.execute("ALTER TABLE files ADD COLUMN checksum INTEGER")
    connection.execute("UPDATE files SET checksum = crc32(content)")
    connection.execute("ALTER TABLE answers ADD COLUMN model INTEGER NOT NULL DEFAULT 0")


STEPS: list[Step] = [_to_format_2]


def latest_format() -> int:
    return 1 + len(STEPS)


def migrate(connection: Connection, version: int) -> None:
    """Upgrade from format `version` to the latest, within the caller's transaction."""
    for step in STEPS[version - 1 :]:
        step(connection)
    connection.execute(f"PRAGMA user_version = {latest_format()}")


@contextmanager
def stored_setup(connection: Connection) -> Iterator[dict[str, Any]]:
    """For a step: the project's settings as plain JSON, to be changed in place."""
    detail = json.loads(
        connection.execute("SELECT detail FROM events WHERE kind = 'init'").fetchone()[0]
    )
    yield detail["setup"]
    connection.execute("UPDATE events SET detail = ? WHERE kind = 'init'", [json.dumps(detail)])
