"""The project file: one SQLite database, in which each change is one transaction.

Rows are only ever added, except that an answer's screening may be filled in later, and that one
`kept` fit replaces another.
An undo is an event too, and hides the rows of the event that it names.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any

import pandas as pd

from labelkin.campaign.store import migrations
from labelkin.errors import InputError, log
from labelkin.io.writing import copy_access, draft_beside

APPLICATION = 0x4C4B494E  # "LKIN"
WAIT_SECONDS = 600
TRY_SECONDS = 0.25
PIECE_BYTES = 1 << 26

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION};
CREATE TABLE events (
    event INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,  -- init, add, ask, answer, keystroke or undo
    time TEXT NOT NULL,
    detail TEXT NOT NULL,  -- JSON
    undoes INTEGER UNIQUE REFERENCES events
);
CREATE VIEW live AS SELECT * FROM events
    WHERE kind != 'undo'
    AND NOT EXISTS (SELECT 1 FROM events later WHERE later.undoes = events.event);
CREATE TABLE files (  -- Parquet, npy or npz, in pieces
    event INTEGER NOT NULL REFERENCES events,
    name TEXT NOT NULL,
    piece INTEGER NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (event, name, piece)
);
CREATE TABLE pictures (
    event INTEGER NOT NULL REFERENCES events,
    id TEXT NOT NULL,
    jpeg BLOB NOT NULL,
    PRIMARY KEY (id, event)
);
CREATE TABLE asks (
    event INTEGER NOT NULL REFERENCES events,
    id TEXT NOT NULL,
    round INTEGER NOT NULL
);
CREATE TABLE answers (
    answer INTEGER PRIMARY KEY,
    event INTEGER NOT NULL REFERENCES events,
    id TEXT NOT NULL,
    label TEXT NOT NULL,  -- empty if no class fits
    annotator TEXT NOT NULL,
    round INTEGER NOT NULL,
    trusted INTEGER NOT NULL,
    random INTEGER NOT NULL,
    score REAL,
    weight REAL,
    fate TEXT  -- trusted, accepted, doubted or set aside; NULL until screened
);
CREATE INDEX answers_by_event ON answers (event);
CREATE INDEX asks_by_event ON asks (event);
CREATE INDEX asks_by_round ON asks (round);
"""


class Store:
    """One open transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def rows(self, query: str, *values: object) -> list[Any]:
        return self.connection.execute(query, values).fetchall()

    def table(self, query: str, *values: object) -> pd.DataFrame:
        cursor = self.connection.execute(query, values)
        return pd.DataFrame(cursor.fetchall(), columns=[name for name, *_ in cursor.description])

    def last_event(self) -> int:
        return int(self.rows("SELECT coalesce(max(event), 0) FROM events")[0][0])

    def last_round(self) -> int:
        """Of undone rounds too, so that no number is used twice."""
        return int(self.rows("SELECT coalesce(max(round), 0) FROM asks")[0][0])

    def add_event(self, kind: str, detail: dict[str, Any], undoes: int | None = None) -> int:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        values = kind, time, json.dumps(detail), undoes
        return int(
            self.rows("INSERT INTO events VALUES (NULL, ?, ?, ?, ?) RETURNING event", *values)[0][0]
        )

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """`table` and `columns` are names from the schema, never a user's."""
        marks = ", ".join("?" * len(columns))
        self.connection.executemany(
            f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows
        )

    def insert_frame(self, table: str, frame: pd.DataFrame) -> None:
        columns = (frame[name].tolist() for name in frame.columns)
        self.insert(table, list(frame.columns), zip(*columns, strict=True))

    def put_file(self, event: int, name: str, content: bytes | memoryview) -> None:
        starts = enumerate(range(0, len(content), PIECE_BYTES))
        pieces = ((event, name, piece, content[at : at + PIECE_BYTES]) for piece, at in starts)
        self.insert("files", ["event", "name", "piece", "content"], pieces)

    def files(self, event: int, pattern: str = "*") -> dict[str, bytes]:
        found: dict[str, list[bytes]] = {}
        query = "SELECT name, content FROM files WHERE event = ? AND name GLOB ? ORDER BY 1, piece"
        for name, content in self.rows(query, event, pattern):
            found.setdefault(name, []).append(content)
        return {name: b"".join(pieces) for name, pieces in found.items()}


def create(path: Path) -> None:
    """Lay out an empty project in an empty file."""
    with _connected(path) as connection:
        connection.executescript(f"{_SCHEMA}PRAGMA user_version = {migrations.latest_format()};")


@contextmanager
def transaction(path: Path, write: bool = False) -> Iterator[Store]:
    """All or nothing. A writer waits for another, and is on disk when the block ends.

    A project of an earlier format is upgraded first.
    """
    if not path.is_file():
        raise InputError(f"There is no project at {path}. Start one with: labelkin init")
    with _connected(path) as connection:
        while _begin(connection, path, write) < migrations.latest_format():
            connection.execute("ROLLBACK")
            _upgrade(connection, path)
        yield Store(connection)
        _when_free(connection, "COMMIT")


def _begin(connection: sqlite3.Connection, path: Path, write: bool) -> int:
    """Start a transaction, and give the project's format."""
    _when_free(connection, "BEGIN IMMEDIATE" if write else "BEGIN")
    application = _when_free(connection, "PRAGMA application_id")[0][0]
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if application != APPLICATION or version < 1:
        raise InputError(f"{path} is not a labelkin project.")
    if version > (latest := migrations.latest_format()):
        raise InputError(
            f"{path} is in format {version}, and this labelkin reads up to format {latest}. "
            "Upgrade labelkin."
        )
    return version


def _upgrade(connection: sqlite3.Connection, path: Path) -> None:
    """Back up and migrate under one lock, so that the backup lacks nobody's answer."""
    version, latest = _begin(connection, path, write=True), migrations.latest_format()
    if version == latest:  # another program got the lock first
        connection.execute("ROLLBACK")
        return
    log.info("Upgrading the project")
    backup = _back_up(path, version)
    try:
        migrations.migrate(connection, version)
    except BaseException:
        backup.unlink()  # the project is rolled back, and each new try would leave another
        raise
    _when_free(connection, "COMMIT")
    log.warning(
        f"{path} was upgraded from format {version} to {latest}, which earlier releases cannot "
        f"open. {backup.name} is a copy from before."
    )


def _back_up(path: Path, version: int) -> Path:
    """Through SQLite: closing a plain handle on the file would drop this process's lock on it."""
    marks = (f".format-{version}" + f"-{number}" * (number > 1) for number in count(1))
    names = (path.with_stem(path.stem + mark) for mark in marks)
    backup = next(name for name in names if not name.exists())
    with draft_beside(backup) as draft:
        draft.touch(0o600)
        with _connected(path) as source, closing(sqlite3.connect(draft)) as copy:
            source.backup(copy)
        copy_access(path, draft)
        draft.replace(backup)
    return backup


def _when_free(connection: sqlite3.Connection, statement: str) -> list[Any]:
    """Run a statement that takes a lock. Ctrl-C cannot end SQLite's own wait, so that is short."""
    deadline = monotonic() + WAIT_SECONDS
    while True:
        try:
            return connection.execute(statement).fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or monotonic() > deadline:
                raise
            log.info("Waiting for another program that is using the project")


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    """Closing without a commit rolls back. A rollback journal keeps the project a single file."""
    try:
        # By its path: SQLite refuses the URI of a file on a Windows share.
        with closing(sqlite3.connect(path, TRY_SECONDS, isolation_level=None)) as connection:
            _when_free(connection, "PRAGMA synchronous = EXTRA")
            yield connection
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
            raise InputError(f"{path} is not a labelkin project.") from None
        raise InputError(f"Cannot use the project {path}: {error}. Nothing was changed.") from None
