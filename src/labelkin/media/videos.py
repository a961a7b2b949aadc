"""Features and objects of clips and segments.

As in the paper, a segment is cut into clips of 16 frames at a stride of 8, whose features are
max-pooled. A clip's features are pooled frame features: the mean and the standard deviation of the
image model's, over every fourth frame.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from PIL.Image import Image

from labelkin.arrays import Floats
from labelkin.data.files.pictures import as_jpeg, check_size
from labelkin.media.images import BATCH, LARGEST
from labelkin.media.jobs import Extracted, Job
from labelkin.media.models import Models

SUFFIXES = {".mp4", ".avi", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".m4v"}
CLIP, STRIDE, STEP = 16, 8, 4
MOST_FRAMES = 100_000
DETECTED_FRAMES = 3
SIDE, STILL = 256, 480


class _Unreadable(Exception):
    pass


def extract(models: Models, jobs: list[Job]) -> list[Extracted]:
    results = []
    for job in jobs:
        try:
            results.append(_extract(models, job))
        except _Unreadable as error:
            results.append(Extracted(fault=str(error)))
    return results


def _extract(models: Models, job: Job) -> Extracted:
    stream, described, kept, seen, spacing = frames(job), [], list[Image](), 0, 1
    while batch := list(islice(stream, BATCH)):
        # Squared, or the model's centre crop would cut off whatever happens at the sides.
        described.append(models.describe([frame.resize((SIDE, SIDE)) for frame in batch]))
        kept += batch[-seen % spacing :: spacing]
        seen += len(batch)
        while len(kept) > BATCH:  # an even sample, in bounded memory
            kept, spacing = kept[::2], 2 * spacing
    if not kept:
        raise _Unreadable("the segment has no frames")
    places = np.unique(
        ((np.arange(DETECTED_FRAMES) + 0.5) * len(kept) / DETECTED_FRAMES).astype(int)
    )
    found = [pair for objects in models.detect([kept[at] for at in places]) for pair in objects]
    still = kept[len(kept) // 2]
    still.thumbnail((STILL, STILL))
    return Extracted(pool(np.vstack(described)), list(dict(sorted(found)).items()), as_jpeg(still))


def pool(described: Floats) -> Floats:
    """From the features of every `STEP`th frame. A segment shorter than a clip is one clip."""
    length, stride = CLIP // STEP, STRIDE // STEP
    clips = (
        described[at : at + length] for at in range(0, max(len(described) - length, 0) + 1, stride)
    )
    return np.asarray(
        np.max([np.append(clip.mean(axis=0), clip.std(axis=0)) for clip in clips], axis=0)
    )


def frames(job: Job) -> Iterator[Image]:
    """Every `STEP`th frame of the segment, upright."""
    import av

    try:
        # Through a file object, and with no protocol allowed, a playlist cannot name other places.
        with (
            job.path.open("rb") as file,
            av.open(file, "r", options={"protocol_whitelist": "none"}) as container,
        ):
            if not container.streams.video:
                raise ValueError("it has no video stream")
            video = container.streams.video[0]
            check_size(video.width, video.height)
            rate = float(video.guessed_rate or 25)
            origin = float((video.start_time or 0) * (video.time_base or 0))
            first, last = (bound * (rate if job.seconds else 1) for bound in (job.start, job.end))
            if first > CLIP and video.time_base:
                container.seek(
                    int((origin + (first - CLIP) / rate) / video.time_base), stream=video
                )
            taken = 0
            for count, frame in enumerate(container.decode(video)):
                number = count if frame.time is None else round((frame.time - origin) * rate)
                if number > last + 1e-6:
                    return
                if taken >= MOST_FRAMES:
                    raise ValueError(f"it is over the limit of {MOST_FRAMES:,} frames")
                if number >= first - 1e-6:
                    if taken % STEP == 0:
                        picture = frame.to_image().rotate(frame.rotation, expand=True)
                        picture.thumbnail((LARGEST, LARGEST))
                        yield picture
                    taken += 1
    except (av.FFmpegError, OSError, ValueError) as error:
        raise _Unreadable(getattr(error, "strerror", None) or str(error)) from None
