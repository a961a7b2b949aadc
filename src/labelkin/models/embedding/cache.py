"""The vectors that a model has given before, by a hash of their text."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np

from labelkin.arrays import Floats
from labelkin.errors import log

METHOD = 1  # raise it whenever the same text and model would give something else


class Cache:
    """A file for each revision. Work goes on without one that cannot be read or written."""

    def __init__(self, revision: str) -> None:
        from huggingface_hub import constants

        self.path = Path(constants.HF_ASSETS_CACHE, "labelkin", f"{revision}-{METHOD}.sqlite")
        self._file: sqlite3.Connection | None = None

    def __enter__(self) -> Self:
        with self._or_give_up():
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)  # vectors betray their text
            self._file = sqlite3.connect(self.path)
            self._file.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector)")
        return self

    def __exit__(self, *error: object) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def get(self, texts: list[str]) -> dict[str, Floats]:
        found = {}
        if self._file is not None:
            with self._or_give_up():
                for text in texts:
                    query = "SELECT vector FROM vectors WHERE key = ?"
                    if row := self._file.execute(query, [_key(text)]).fetchone():
                        found[text] = np.frombuffer(row[0], np.float32)
        return found

    def put(self, vectors: dict[str, Floats]) -> None:
        if self._file is not None:
            rows = ((_key(text), vector.tobytes()) for text, vector in vectors.items())
            with self._or_give_up(), self._file:
                self._file.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _or_give_up(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            log.warning(f"Embeddings are not cached, since {self.path} cannot be used: {error}.")
            self.__exit__()


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
