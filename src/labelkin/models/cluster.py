"""The one way onto Dask: run a function over many jobs, here or on a cluster.

Only bytes pass through the scheduler, so it needs Dask alone. The workers need labelkin.
"""

import pickle
import queue
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from labelkin.errors import InputError, log
from labelkin.models.pretrained import require

PATIENCE = 20.0  # seconds to wait for the scheduler, and for a worker when there is none

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


class KilledWorkers(InputError):
    """A job was tried on several workers, and each of them died."""


@dataclass(frozen=True)
class Cluster:
    """Where jobs run: on Dask if there is a `client`, and otherwise here, one after the other."""

    client: Any = None

    def map(
        self, work: Callable[[_Job], _Result], jobs: Sequence[_Job], title: str
    ) -> list[_Result]:
        """The results in the order of the jobs. `title` is what the progress bar says."""
        results: dict[int, _Result] = {}
        log.info("%s: 0 of %d", title, len(jobs))
        for place, result in self.as_finished(work, jobs):
            if isinstance(result, KilledWorkers):
                raise result
            results[place] = result
            log.info("%s: %d of %d", title, len(results), len(jobs))
        return [results[place] for place in range(len(jobs))]

    def as_finished(
        self, work: Callable[[_Job], _Result], jobs: Sequence[_Job]
    ) -> Iterator[tuple[int, _Result | KilledWorkers]]:
        """Each job's place and result. Dask runs a lost worker's jobs again, so they may repeat."""
        if self.client is None:
            yield from enumerate(map(work, jobs))
            return
        import cloudpickle
        from distributed import KilledWorker

        finished: queue.Queue[Any] = queue.Queue()
        with warnings.catch_warnings():
            # Scattered data would be lost with its worker, so a large model travels as a task.
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = self.client.submit(bytes, cloudpickle.dumps(work), pure=False)
            packed = [cloudpickle.dumps(job) for job in jobs]
            futures = self.client.map(_runner(), [shared] * len(jobs), packed, pure=False)
        places = {future: place for place, future in enumerate(futures)}
        while futures:
            futures.pop().add_done_callback(finished.put)
        while places:
            try:
                future = self._next(finished)
                place = places.pop(future)
                failed, answer = future.result()
            except KilledWorker:
                message = "One job killed several Dask workers. They may have too little memory."
                yield place, KilledWorkers(message)
                continue
            except (CancelledError, OSError) as error:
                raise InputError("The Dask scheduler was lost. Run the command again.") from error
            future.release()
            if failed:
                raise InputError(answer) if isinstance(answer, str) else pickle.loads(answer)
            yield place, pickle.loads(answer)

    def _next(self, finished: "queue.Queue[Any]") -> Any:
        """The next job to finish. Dask itself would wait for a worker for ever."""
        last_seen = time.monotonic()
        while True:
            try:
                return finished.get(timeout=PATIENCE / 10)
            except queue.Empty:
                if self.client.status != "running":
                    raise CancelledError from None
                if self.client.nthreads():
                    last_seen = time.monotonic()
            if time.monotonic() - last_seen > PATIENCE:
                address = self.client.scheduler.address
                raise InputError(
                    f"The Dask scheduler has had no workers for {PATIENCE:g} seconds. Start some, "
                    f"with: dask worker {address}"
                )


@contextmanager
def connect(scheduler: str | None) -> Iterator[Cluster]:
    """The cluster at this address; without one, this process."""
    if not scheduler:
        yield Cluster()
        return
    require("dask")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler: {error}") from None
    try:
        yield Cluster(client)
    finally:
        client.close()


def _runner() -> Callable[[bytes, bytes], tuple[bool, bytes | str]]:
    """The function that Dask is given. Being local, it is sent as code and imports no labelkin."""

    def run(work: bytes, job: bytes) -> tuple[bool, bytes | str]:
        import cloudpickle

        try:
            function, argument = cloudpickle.loads(work), cloudpickle.loads(job)
            return False, cloudpickle.dumps(function(argument))
        except ImportError as error:
            return True, (
                f"A Dask worker lacks a package ({error}). Install on every worker the same "
                "labelkin, with the same extras, as here."
            )
        except Exception as error:  # it is raised again in the user's process
            return True, cloudpickle.dumps(error)

    return run
