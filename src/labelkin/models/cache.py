"""The results that models have given before, so that no work is done or paid for twice."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from labelkin.errors import InputError, log

VERSION = 2  # raise it whenever the same input and model would give a different result


def fingerprint(*parts: object) -> bytes:
    """A short hash of plain values, to use as a key. It is the same in every process."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).digest()


def folder() -> Path:
    """labelkin's folder among Hugging Face's assets, found without importing that library."""
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or Path(caches, "huggingface")
    return Path(os.environ.get("HF_ASSETS_CACHE") or Path(home, "assets"), "labelkin").expanduser()


class Cache:
    """One SQLite file of results, for one kind of work by one model. Use it in a `with` block.

    A result is stored under a hash of its input, and the input itself is not stored. If the file
    cannot be read or written, work goes on without it, unless the cache is `required`.
    """

    def __init__(self, kind: str, model: object, required: bool = False) -> None:
        self.path = folder() / f"{kind}-{fingerprint(VERSION, model).hex()}.sqlite"
        self._required = required
        self._file: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        with self._guarded():
            # Only the user may read the folder, since much of a text can be told from its vector.
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.path.touch(0o600)
            self._file = sqlite3.connect(self.path, timeout=60)
            self._file.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, result)")
        return self

    def __exit__(self, *error: object) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def get(self, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """The results of those keys that have one."""
        found = {}
        if self._file is not None:
            with self._guarded():
                for key in keys:
                    query = "SELECT result FROM results WHERE key = ?"
                    if row := self._file.execute(query, [key]).fetchone():
                        found[key] = row[0]
        return found

    def put(self, results: Mapping[bytes, bytes]) -> None:
        """Store results. They are on disk when this returns."""
        if self._file is not None:
            with self._guarded(), self._file:
                query = "INSERT OR IGNORE INTO results VALUES (?, ?)"
                self._file.executemany(query, results.items())

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            self.__exit__()
            problem = f"{self.path} cannot be used: {error}."
            if self._required:
                raise InputError(
                    f"{problem} Set HF_ASSETS_CACHE to a folder where the answers can be kept."
                ) from None
            log.warning(f"The results are not cached, since {problem}")
