"""What has been extracted so far, so that a stopped run resumes."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from labelkin.errors import InputError
from labelkin.models.media.jobs import Extracted, Job

NAME = ".extracted.sqlite"
METHOD = 1  # raise it whenever the same file and models would give something else


class Cache:
    """An entry is known by its models, its segment, and its file's path, size and times."""

    def __init__(self, connection: sqlite3.Connection, models: object) -> None:
        self.connection, self.models = connection, models
        connection.execute(
            "CREATE TABLE IF NOT EXISTS done (key TEXT PRIMARY KEY, features, objects, still)"
        )

    def key(self, job: Job) -> str:
        state = None
        with suppress(OSError, ValueError):
            found = job.path.stat()
            state = found.st_size, found.st_mtime_ns, found.st_ctime_ns
        return hashlib.sha256(ascii((METHOD, self.models, job, state)).encode()).hexdigest()

    def get(self, key: str) -> Extracted | None:
        row = self.connection.execute(
            "SELECT features, objects, still FROM done WHERE key = ?", [key]
        ).fetchone()
        return row and Extracted(np.frombuffer(row[0], np.float32), json.loads(row[1]), row[2])

    def put(self, results: dict[str, Extracted]) -> None:
        """Faults are not kept, since the next run may fare better."""
        rows = (
            (key, one.features.astype(np.float32).tobytes(), json.dumps(one.objects), one.still)
            for key, one in results.items()
            if not one.fault
        )
        with self.connection:
            self.connection.executemany("INSERT OR REPLACE INTO done VALUES (?, ?, ?, ?)", rows)


@contextmanager
def opened(folder: Path, models: object) -> Iterator[Cache]:
    try:
        with closing(sqlite3.connect(folder / NAME)) as connection:
            yield Cache(connection, models)
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot use the cache {folder / NAME}: {error}.") from None
