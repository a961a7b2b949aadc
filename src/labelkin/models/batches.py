"""Run a model over many inputs, in batches that fit the device, and on Dask if asked.

Every result goes into one cache on disk, so that no work is done or paid for twice.
"""

import hashlib
import os
import re
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self, TypeVar

from labelkin.errors import InputError, log
from labelkin.models.cluster import KilledWorkers, connect

_OUT_OF_MEMORY = re.compile("out of memory|ALLOC_FAILED")  # PyTorch's wording, and cuBLAS's

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")

VERSION = 2  # raise it whenever the same input and model would give a different result


@dataclass(frozen=True)
class Fault:
    """Why an input has no result. Faults are not cached, since the next run may do better."""

    reason: str


Result = bytes | Fault
Work = Callable[[Sequence[_Input]], Iterable[Result]]


def fingerprint(*parts: object) -> bytes:
    """A short hash of plain values, to use as a key. It is the same in every process."""
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).digest()


def cache_folder() -> Path:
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
        self.path = cache_folder() / f"{kind}-{fingerprint(VERSION, model).hex()}.sqlite"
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


def compute(
    work: Work[_Input],
    inputs: Mapping[bytes, _Input],
    cache: Cache,
    title: str,
    chunk: int,
    scheduler: str | None,
) -> dict[bytes, Result]:
    """The result for each input, from the cache if it is there and otherwise from `work`.

    Args:
        work: Yields one result for each input that it is given, in their order.
        inputs: The inputs under their cache keys.
        cache: Where results are kept as they arrive, so that a stopped run resumes.
        title: What the progress bar says.
        chunk: How many results make one write to the cache, and one task for Dask.
        scheduler: The address of a Dask cluster on which to run `work`, if any.
    """
    with cache:
        results: dict[bytes, Result] = {**cache.get(inputs)}
        left = [key for key in inputs if key not in results]
        if not left:
            return results
        keys, todo = list(chunked(left, chunk)), [inputs[key] for key in left]
        if scheduler:
            finished = _on_dask(work, list(chunked(todo, chunk)), scheduler)
        else:
            finished = enumerate(chunked(work(todo), chunk))
        for place, found in finished:
            fresh = dict(zip(keys[place], found, strict=True))
            cache.put({key: one for key, one in fresh.items() if isinstance(one, bytes)})
            results |= fresh
            log.info("%s: %d of %d", title, len(results), len(inputs))
    return results


def _on_dask(
    work: Work[_Input], chunks: list[list[_Input]], scheduler: str
) -> Iterator[tuple[int, list[Result]]]:
    """Each chunk's place and results, as they finish. Dask reassigns a dead worker's chunks."""
    with connect(scheduler) as cluster:
        for place, found in cluster.as_finished(partial(_listed, work), chunks):
            killed: list[Result] = [Fault("its batch killed several Dask workers")]
            yield place, killed * len(chunks[place]) if isinstance(found, KilledWorkers) else found


def _listed(work: Work[_Input], chunk: list[_Input]) -> list[Result]:
    return list(work(chunk))


def in_batches(
    network: Callable[[list[_Input]], Iterable[_Output]], inputs: Iterable[_Input], size: int
) -> Iterator[_Output]:
    """The output of `network` for each input, given `size` at a time.

    When the GPU runs out of memory, the batch is halved and tried again, and later batches stay
    at the smaller size.
    """
    waiting: list[_Input] = []
    rest = iter(inputs)
    while waiting := waiting + list(islice(rest, max(size - len(waiting), 0))):
        batch = waiting[:size]
        try:
            outputs = list(network(batch))
        except RuntimeError as error:
            if not _OUT_OF_MEMORY.search(str(error)):
                raise
            if len(batch) == 1:
                raise InputError(
                    "The GPU has too little free memory for this model, even with one item at a "
                    "time. Free some, or set CUDA_VISIBLE_DEVICES= to use the processor."
                ) from None
            size = len(batch) // 2
        else:
            waiting = waiting[size:]
            yield from outputs


def in_background(
    function: Callable[[_Input], _Output], inputs: Iterable[_Input], ahead: int, threads: int
) -> Iterator[_Output]:
    """Like `map`, but threads work up to `ahead` inputs in advance of the reader."""
    running: deque[Future[_Output]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for one in inputs:
            running.append(pool.submit(function, one))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def chunked(things: Iterable[_Input], size: int) -> Iterator[list[_Input]]:
    """Consecutive lists of `size` things. The last may be shorter."""
    rest = iter(things)
    return iter(lambda: list(islice(rest, size)), [])
