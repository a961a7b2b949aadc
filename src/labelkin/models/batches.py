"""Run a model over many inputs: through the cache, on Dask if asked, in batches that fit."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeVar

from labelkin.errors import InputError, log
from labelkin.models.cache import Cache
from labelkin.models.cluster import KilledWorkers, connect

_OUT_OF_MEMORY = re.compile("out of memory|ALLOC_FAILED")  # PyTorch's wording, and cuBLAS's

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")


@dataclass(frozen=True)
class Fault:
    """Why an input has no result. Faults are not cached, since the next run may do better."""

    reason: str


Result = bytes | Fault
Work = Callable[[Sequence[_Input]], Iterable[Result]]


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
