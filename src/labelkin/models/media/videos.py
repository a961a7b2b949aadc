"""Features and objects of clips and segments.

As in the paper, a segment is cut into clips of 16 frames at a stride of 8, whose features are
max-pooled. A video model describes a whole clip. With an image model, a clip's features are the
mean and the standard deviation of those of every fourth frame.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

import numpy as np
from PIL.Image import Image

from labelkin.arrays import Floats, Ints
from labelkin.io.pictures import as_jpeg, check_size
from labelkin.models.media.images import BATCH, LARGEST
from labelkin.models.media.jobs import Extracted, Job
from labelkin.models.media.models import Models

SUFFIXES = {".mp4", ".avi", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".m4v"}
CLIP, STRIDE, STEP = 16, 8, 4
MOST_FRAMES = 100_000
DETECTED_FRAMES = 3
SIDE, STILL = 256, 480

_T = TypeVar("_T")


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
    wanted, kept = models.clip_frames(), list[Image]()
    step = STEP if not wanted else 2 if wanted <= CLIP // 2 else 1
    # Squared, or the model's centre crop would cut off whatever happens at the sides.
    squares = (frame.resize((SIDE, SIDE)) for frame in _sampling(frames(job, step), kept))
    described = list(_by_clip(models, squares, step) if wanted else _by_frame(models, squares))
    if not described:
        raise _Unreadable("the segment has no frames")
    places = np.unique(_spread(DETECTED_FRAMES, len(kept)))
    found = [pair for objects in models.detect([kept[at] for at in places]) for pair in objects]
    still = kept[len(kept) // 2]
    still.thumbnail((STILL, STILL))
    return Extracted(np.max(described, axis=0), list(dict(sorted(found)).items()), as_jpeg(still))


def _by_clip(models: Models, pictures: Iterator[Image], step: int) -> Iterator[Floats]:
    wanted = models.clip_frames()
    views = ([clip[at] for at in _spread(wanted, len(clip))] for clip in clips(pictures, step))
    for batch in _batches(views, max(2 * BATCH // wanted, 1)):
        yield from models.describe(batch)


def _by_frame(models: Models, pictures: Iterator[Image]) -> Iterator[Floats]:
    rows = (row for batch in _batches(pictures, BATCH) for row in models.describe(batch))
    for clip in clips(rows, STEP):
        yield np.append(np.mean(clip, axis=0), np.std(clip, axis=0))


def clips(taken: Iterable[_T], step: int) -> Iterator[list[_T]]:
    """Cut up a segment of which every `step`th frame was taken. A short segment is one clip."""
    length, stride = CLIP // step, STRIDE // step
    window = deque[_T](maxlen=length)
    for seen, frame in enumerate(taken, 1):
        window.append(frame)
        if seen >= length and (seen - length) % stride == 0:
            yield list(window)
    if 0 < len(window) < length:
        yield list(window)


def _sampling(pictures: Iterator[Image], kept: list[Image]) -> Iterator[Image]:
    """Pass the pictures on, and leave an even sample of at most a batch of them in `kept`."""
    spacing = 1
    for seen, picture in enumerate(pictures):
        if seen % spacing == 0:
            kept.append(picture)
        if len(kept) > BATCH:
            del kept[1::2]
            spacing *= 2
        yield picture


def _spread(number: int, among: int) -> Ints:
    """The middles of `number` equal parts of `range(among)`."""
    return (2 * np.arange(number) + 1) * among // (2 * number)


def _batches(things: Iterator[_T], size: int) -> Iterator[list[_T]]:
    return iter(lambda: list(islice(things, size)), [])


def frames(job: Job, step: int) -> Iterator[Image]:
    """Every `step`th frame of the segment, upright."""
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
                    if taken % step == 0:
                        picture = frame.to_image().rotate(frame.rotation, expand=True)
                        picture.thumbnail((LARGEST, LARGEST))
                        yield picture
                    taken += 1
    except (av.FFmpegError, OSError, ValueError) as error:
        raise _Unreadable(getattr(error, "strerror", None) or str(error)) from None
