"""From a listing of files to the tables and features that an audit reads."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, chunks
from labelkin.data.pretrained import require
from labelkin.data.writing import prepare_folder, replacing
from labelkin.errors import InputError, Notes, log
from labelkin.media import cache
from labelkin.media.jobs import Extracted, Job, Listing
from labelkin.media.models import Models
from labelkin.wording import count

Work = Callable[[Models, list[Job]], list[Extracted]]
CONNECT_SECONDS = 20
STILLS = ".stills"  # hidden, so that a later listing of class folders passes over it


@dataclass(frozen=True)
class Extraction:
    """How to run: `work` is given `batch` jobs at a time, here or on a Dask `scheduler`."""

    work: Work
    batch: int
    models: Models
    scheduler: str | None = None

    def run(self, jobs: list[Job], folder: Path) -> list[Extracted]:
        """Each batch is in the cache in `folder` as soon as it is done."""
        with cache.opened(folder, self.models.fingerprint()) as done:
            keys = [done.key(job) for job in jobs]
            results = {key: found for key in keys if (found := done.get(key))}
            left = {key: job for key, job in zip(keys, jobs, strict=True) if key not in results}
            names, todo = list(left), list(left.values())
            parts = list(chunks(len(todo), 1, self.batch))
            batches = [todo[part] for part in parts]
            finished = self._on_cluster(batches) if self.scheduler else self._here(batches)
            for place, found_in_batch in finished:
                fresh = dict(zip(names[parts[place]], found_in_batch, strict=True))
                done.put(fresh)
                results |= fresh
                log.info("Extracting: %d of %d", len(results), len(set(keys)))
        return [results[key] for key in keys]

    def _here(self, batches: list[list[Job]]) -> Iterator[tuple[int, list[Extracted]]]:
        return enumerate(self.work(self.models, batch) for batch in batches)

    def _on_cluster(self, batches: list[list[Job]]) -> Iterator[tuple[int, list[Extracted]]]:
        """Dask hands the batches of a worker that dies to the others."""
        require("dask")
        from distributed import Client, KilledWorker, as_completed

        try:
            client = Client(self.scheduler, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach the Dask scheduler: {error}") from None
        with client:
            places = {
                client.submit(self.work, self.models, batch, pure=False): at
                for at, batch in enumerate(batches)
            }
            for future in as_completed(places):
                place = places.pop(future)
                try:
                    yield place, future.result()
                except KilledWorker:
                    yield (
                        place,
                        [Extracted(fault="its batch killed several workers")] * len(batches[place]),
                    )


def tables(
    listing: Listing, results: list[Extracted], models: Models, folder: Path, notes: Notes
) -> tuple[dict[str, pd.DataFrame], Floats | None]:
    """The rows that could be read, with paths that start at `folder`, and their features."""
    good = [place for place, result in enumerate(results) if not result.fault]
    faults = [
        (job.path, one.fault) for job, one in zip(listing.jobs, results, strict=True) if one.fault
    ]
    for path, fault in faults[:20]:
        notes.add(f"Skipped {path}: {fault}.")
    if not good:
        raise InputError(f"None of the {count(len(results), 'file')} could be read.")
    paths = [
        os.path.relpath(listing.jobs[place].path.resolve(), folder.resolve()) for place in good
    ]
    items = listing.items.iloc[good].assign(
        **{listing.column: [path.encode(errors="replace").decode() for path in paths]}
    )
    if results[good[0]].still and "image" not in items:
        items["image"] = [_save_still(results[place].still, folder, place) for place in good]
    found = {"items": items}
    if models.detector:
        rows = [
            (name, *pair)
            for name, place in zip(items["id"], good, strict=True)
            for pair in results[place].objects
        ]
        found["attributes"] = pd.DataFrame(rows, columns=["id", "attribute", "confidence"])
    return found, np.array([results[place].features for place in good]) if models.features else None


def skipped(listing: Listing, results: list[Extracted]) -> pd.DataFrame:
    """The rows that were left out, whole, each with its `fault`."""
    rows = listing.items.assign(fault=[result.fault for result in results])
    return rows[rows["fault"] != ""]


def _save_still(jpeg: bytes, folder: Path, place: int) -> str:
    prepare_folder(folder / STILLS, [], [])
    with replacing(folder / STILLS / f"{place}.jpg") as draft:
        draft.write_bytes(jpeg)
    return f"{STILLS}/{place}.jpg"
