"""Run the models over a listing of files, here or on a cluster, and remember what is done."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from labelkin.arrays import chunks
from labelkin.errors import InputError, Notes, log
from labelkin.io.writing import prepare_folder
from labelkin.models.cluster import as_finished
from labelkin.models.media import cache, images, output, videos
from labelkin.models.media.jobs import Extracted, Job, Listing, from_folders, from_table
from labelkin.models.media.models import Models
from labelkin.models.pretrained import require

Work = Callable[[Models, list[Job]], list[Extracted]]
LOST = Extracted(fault="its batch killed several workers")


def extract_all(
    kind: str,
    source: Path,
    folder: Path,
    models: Models,
    column: str | None,
    seconds: bool,
    scheduler: str | None,
) -> tuple[Listing, list[Extracted]]:
    """Each "image" or "video" in class folders or a table of paths, and what was found in it."""
    require("media")
    is_video = kind == "video"
    if source.is_dir():
        listing = from_folders(source, kind, (videos if is_video else images).SUFFIXES)
    else:
        listing = from_table(source, kind, column, is_video, seconds, Notes())
    if not is_video and models.clip_frames():
        raise InputError(f"--model {models.features} is a video model; photos need an image model.")
    prepare_folder(folder, output.FILES, [source])
    work = (videos.extract, 1) if is_video else (images.extract, images.BATCH)
    return listing, Extraction(*work, models, scheduler).run(listing.jobs, folder)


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
            work = partial(self.work, self.models)
            for place, finished in as_finished(work, batches, self.scheduler):
                found_in_batch = finished or [LOST] * len(batches[place])
                fresh = dict(zip(names[parts[place]], found_in_batch, strict=True))
                done.put(fresh)
                results |= fresh
                log.info("Extracting: %d of %d", len(results), len(set(keys)))
        return [results[key] for key in keys]
