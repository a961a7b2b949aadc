"""Work through batches, in this process or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from labelkin.errors import InputError
from labelkin.models.pretrained import require

CONNECT_SECONDS = 20

_Batch = TypeVar("_Batch")
_Result = TypeVar("_Result")


def as_finished(
    work: Callable[[_Batch], _Result], batches: Sequence[_Batch], scheduler: str | None
) -> Iterator[tuple[int, _Result | None]]:
    """Each batch's place and result.

    Dask hands the batches of a worker that dies to the others. One that kills several gives None.
    """
    if not scheduler:
        yield from enumerate(map(work, batches))
        return
    require("dask")
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler: {error}") from None
    with client:
        places = {client.submit(work, batch, pure=False): at for at, batch in enumerate(batches)}
        for future in as_completed(places):
            place = places.pop(future)
            try:
                yield place, future.result()
            except KilledWorker:
                yield place, None
