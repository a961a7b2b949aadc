"""The project file: one SQLite database, in which each change is one transaction.

Every change is an event, and its rows carry that event's number. An undo is an event too: it hides
the event that it names, and the view `live` lists those that are still in force. Rows are only ever
added, except that an answer's score may be filled in later, and that the cached fit is replaced.
"""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

import pandas as pd

from labelkin.campaign.store import migrations
from labelkin.errors import InputError, log
from labelkin.io.outputs import creating

APPLICATION = 0x4C4B494E  # "LKIN"
WAIT_SECONDS = 600
TRY_SECONDS = 0.25
PIECE_BYTES = 1 << 26  # SQLite holds no blob over 1 GB, so files are stored in pieces

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION};
CREATE TABLE events (
    event INTEGER PRIMARY KEY,
    -- init, add, target, ask, answer or undo; and in a browser, keystroke for one change of
    -- answers and draw for a new round of reviews
    kind TEXT NOT NULL,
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
    checksum INTEGER,  -- CRC-32 of the content, which SQLite does not check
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
    score REAL,
    weight REAL,
    fate TEXT,  -- trusted, accepted, doubted or set aside; NULL until screened
    model INTEGER NOT NULL  -- whether the annotator is a model
);
CREATE INDEX answers_by_event ON answers (event);
CREATE INDEX asks_by_event ON asks (event);
CREATE INDEX asks_by_round ON asks (round);
"""


class DamagedError(InputError):
    """The project's file holds something that labelkin did not write."""

    def __init__(self, path: Path, sign: object) -> None:
        super().__init__(
            f"The project {path} is damaged: {sign}. Restore it from a copy. Without one, "
            "labelkin export --history may still save its answers."
        )


class Store:
    """One open transaction on the project at `path`."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self.connection, self.path = connection, path

    def check(self) -> None:
        """Have SQLite read the whole file, since a damaged index would silently hide rows."""
        if self.rows("PRAGMA integrity_check(1)") != [("ok",)]:
            raise DamagedError(self.path, "SQLite's integrity check fails")

    @contextmanager
    def decoding(self, what: str) -> Iterator[None]:
        """Report a failure to make sense of stored values as damage to `what`."""
        try:
            yield
        except InputError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise DamagedError(self.path, f"its {what} cannot be read") from error

    def details(self, *kinds: str) -> dict[int, dict[str, Any]]:
        """The details of the live events of these kinds, by event, oldest first."""
        marks = ", ".join("?" * len(kinds))
        query = f"SELECT event, detail FROM live WHERE kind IN ({marks}) ORDER BY event"
        with self.decoding("history"):
            return {event: json.loads(detail) for event, detail in self.rows(query, *kinds)}

    def rows(self, query: str, *values: object) -> list[Any]:
        return self.connection.execute(query, values).fetchall()

    def table(self, query: str, *values: object) -> pd.DataFrame:
        cursor = self.connection.execute(query, values)
        return pd.DataFrame(cursor.fetchall(), columns=[name for name, *_ in cursor.description])

    def last_event(self) -> int:
        return int(self.rows("SELECT coalesce(max(event), 0) FROM events")[0][0])

    def last_round(self) -> int:
        """The highest round number. Undone rounds count, so that no number is used twice."""
        return int(self.rows("SELECT coalesce(max(round), 0) FROM asks")[0][0])

    def add_event(self, kind: str, detail: dict[str, Any], undoes: int | None = None) -> int:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        values = kind, time, json.dumps(detail), undoes
        self.rows("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", *values)
        return self.last_event()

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
        pieces = (content[at : at + PIECE_BYTES] for at in range(0, len(content), PIECE_BYTES))
        rows = ((event, name, at, piece, zlib.crc32(piece)) for at, piece in enumerate(pieces))
        self.insert("files", ["event", "name", "piece", "content", "checksum"], rows)

    def files(self, event: int, pattern: str = "*") -> dict[str, bytes]:
        """The contents of an event's files whose names match the glob `pattern`, by name."""
        found: dict[str, list[bytes]] = {}
        query = (
            "SELECT name, CAST(content AS BLOB), checksum FROM files"
            " WHERE event = ? AND name GLOB ? ORDER BY name, piece"
        )
        for name, content, checksum in self.rows(query, event, pattern):
            if zlib.crc32(content) != checksum:
                raise DamagedError(self.path, f"its part {name} has changed")
            found.setdefault(name, []).append(content)
        return {name: b"".join(pieces) for name, pieces in found.items()}


_Result = TypeVar("_Result")
# A change is first planned from a `State`, which may take long and needs no lock. Planning gives
# a function of this type, which stores the change quickly and returns what the user gets.
Write = Callable[[Store], _Result]


def create(path: Path) -> None:
    """Lay out an empty project in an empty file."""
    with _connected(path) as connection:
        connection.executescript(f"{_SCHEMA}PRAGMA user_version = {migrations.latest_format()};")


@contextmanager
def transaction(path: Path, write: bool = False) -> Iterator[Store]:
    """Read or change a project in one transaction, upgrading an earlier format first.

    A writer waits for other writers. Its changes are on disk when the block ends, and none is made
    if the block raises.
    """
    if not path.is_file():
        raise InputError(f"There is no project at {path}. Start one with: labelkin init")
    with _connected(path) as connection:
        while _begin(connection, path, write) < migrations.latest_format():
            connection.execute("ROLLBACK")
            _upgrade(connection, path)
        yield Store(connection, path)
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
        with Store(connection, path).decoding("history"):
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
    """Copy the project to a free name beside it, and give that name.

    SQLite makes the copy, because closing any other handle on the file would drop our lock on it.
    """
    marks = (f".format-{version}" + f"-{number}" * (number > 1) for number in count(1))
    names = (path.with_stem(path.stem + mark) for mark in marks)
    backup = next(name for name in names if not name.exists())
    with (
        creating(backup, [path]) as draft,
        _connected(path) as source,
        closing(sqlite3.connect(draft)) as copy,
    ):
        source.backup(copy)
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
    """Open a connection that rolls back whatever is not committed when it closes.

    The journal is SQLite's default one and not a write-ahead log, so a project is a single file.
    """
    try:
        # By its path: SQLite refuses the URI of a file on a Windows share.
        with closing(sqlite3.connect(path, TRY_SECONDS, isolation_level=None)) as connection:
            _when_free(connection, "PRAGMA synchronous = EXTRA")
            connection.execute("PRAGMA fullfsync = ON")  # on macOS, fsync skips the disk's cache
            yield connection
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorname", "")
        if code == "SQLITE_NOTADB":
            raise InputError(f"{path} is not a labelkin project, or is damaged.") from None
        if code.startswith("SQLITE_CORRUPT"):
            raise DamagedError(path, error) from None
        raise InputError(f"Cannot use the project {path}: {error}. Nothing was changed.") from None
