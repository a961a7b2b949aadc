"""The features of videos or of segments of them, and the objects in them.

As in the paper, a segment is cut into clips of 16 frames at a stride of 8, whose features are
max-pooled. A video model describes a whole clip. With an image model, a clip's features are the
mean and the standard deviation of those of every fourth frame.
"""

import io
import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL.Image import Image

from labelkin.arrays import Floats, Ints
from labelkin.io.pictures import as_jpeg, check_size
from labelkin.models.batches import Cache, Fault, Result, compute, fingerprint, in_background
from labelkin.models.pictures import (
    LARGEST,
    Describer,
    Detector,
    Objects,
    as_fault,
    content_key,
    load_describer,
    load_detector,
)
from labelkin.models.pretrained import Model

CLIP, STRIDE = 16, 8
STEP = 4  # an image model sees every fourth frame
MOST_FRAMES = 100_000
KEPT_FRAMES, DETECTED_FRAMES = 16, 3  # how many are held in memory, and searched for objects
SIDE, STILL = 256, 480  # the pixels a side of a frame for the model, and of the thumbnail

_T = TypeVar("_T")


@dataclass(frozen=True)
class Segment:
    """The part of a video from `start` to `end` inclusive, in frames or in seconds."""

    path: Path
    start: float = 0
    end: float = np.inf
    seconds: bool = False


@dataclass(frozen=True)
class Extracted:
    """What was found in a picture or a segment. `still` is a JPEG of a segment's middle frame."""

    features: Floats
    objects: Objects
    still: bytes = b""

    def to_bytes(self) -> bytes:
        packed, still = io.BytesIO(), np.frombuffer(self.still, np.uint8)
        np.savez(packed, features=self.features, objects=json.dumps(self.objects), still=still)
        return packed.getvalue()

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Extracted":
        with np.load(io.BytesIO(packed)) as parts:
            objects = json.loads(parts["objects"].item())
            return cls(parts["features"], objects, parts["still"].tobytes())


class _Unreadable(Exception):
    pass


def extract(
    model: Model | None,
    detector: Model | None,
    segments: Sequence[Segment],
    device: str = "auto",
    scheduler: str | None = None,
) -> list[Extracted | Fault]:
    """What each segment holds, or why it could not be read. Either model may be left out."""
    contents = {path: content_key(path) for path in {segment.path for segment in segments}}
    keys: list[Result] = []
    for one in segments:
        content = contents[one.path]
        part = (content, float(one.start), float(one.end), one.seconds)
        keys.append(content if isinstance(content, Fault) else fingerprint(*part))
    inputs = {key: one for key, one in zip(keys, segments, strict=True) if isinstance(key, bytes)}
    cache = Cache("videos", [one and one.revision for one in (model, detector)])
    work = partial(_extract_all, model, detector, device)
    found = compute(work, inputs, cache, "Extracting", 1, scheduler)
    results = (key if isinstance(key, Fault) else found[key] for key in keys)
    return [one if isinstance(one, Fault) else Extracted.from_bytes(one) for one in results]


def _extract_all(
    model: Model | None, detector: Model | None, device: str, segments: Sequence[Segment]
) -> Iterator[Result]:
    """On a GPU, threads decode several segments at once and take turns at the networks."""
    describing = load_describer(model, device) if model else None
    detecting = load_detector(detector, device) if detector else None
    decoders = max(network.decoders for network in (describing, detecting) if network)
    return in_background(partial(_extract, describing, detecting), segments, decoders, decoders)


def _extract(describer: Describer | None, detector: Detector | None, segment: Segment) -> Result:
    wanted, kept = describer.frames if describer else 0, list[Image]()
    step = STEP if not wanted else 2 if wanted <= CLIP // 2 else 1
    # Frames are made square, or the model's centre crop would cut off what happens at the sides.
    squares = (frame.resize((SIDE, SIDE)) for frame in _sampling(frames(segment, step), kept))
    try:
        described = list(_describe_clips(describer, squares, step))
    except _Unreadable as error:
        return Fault(str(error))
    if not described:
        return Fault("the segment has no frames")
    found: Objects = []
    if detector:
        places = np.unique(_spread(DETECTED_FRAMES, len(kept)))
        for objects in detector.run(detector.prepare(kept[at]) for at in places):
            found += objects
    surest = list(dict(sorted(found)).items())  # each kind of object once, at its best confidence
    still = kept[len(kept) // 2]
    still.thumbnail((STILL, STILL))
    return Extracted(np.max(described, axis=0), surest, as_jpeg(still)).to_bytes()


def _describe_clips(
    network: Describer | None, pictures: Iterator[Image], step: int
) -> Iterator[Floats]:
    """The features of each clip. Without a network they are empty."""
    if network is None:
        return (np.zeros(0, np.float32) for _ in clips(pictures, step))
    if wanted := network.frames:
        views = ([clip[at] for at in _spread(wanted, len(clip))] for clip in clips(pictures, step))
        return network.run(map(network.prepare, views))
    rows = network.run(map(network.prepare, pictures))
    return (np.append(np.mean(clip, axis=0), np.std(clip, axis=0)) for clip in clips(rows, step))


def clips(taken: Iterable[_T], step: int) -> Iterator[list[_T]]:
    """Group frames into overlapping clips, given every `step`th frame of a segment.

    A segment that is shorter than a clip is one clip.
    """
    length, stride = CLIP // step, STRIDE // step
    window = deque[_T](maxlen=length)
    for seen, frame in enumerate(taken, 1):
        window.append(frame)
        if seen >= length and (seen - length) % stride == 0:
            yield list(window)
    if 0 < len(window) < length:
        yield list(window)


def _sampling(pictures: Iterator[Image], kept: list[Image]) -> Iterator[Image]:
    """Pass the pictures on, and leave an even sample of at most KEPT_FRAMES in `kept`."""
    spacing = 1
    for seen, picture in enumerate(pictures):
        if seen % spacing == 0:
            kept.append(picture)
        if len(kept) > KEPT_FRAMES:
            del kept[1::2]
            spacing *= 2
        yield picture


def _spread(number: int, among: int) -> Ints:
    """The middles of `number` equal parts of `range(among)`."""
    return (2 * np.arange(number) + 1) * among // (2 * number)


def frames(segment: Segment, step: int) -> Iterator[Image]:
    """Every `step`th frame of the segment, upright."""
    import av

    try:
        # Through a file object, and with no protocol allowed, a playlist cannot name other places.
        with (
            segment.path.open("rb") as file,
            av.open(file, "r", options={"protocol_whitelist": "none"}) as container,
        ):
            if not container.streams.video:
                raise ValueError("it has no video stream")
            video = container.streams.video[0]
            check_size(video.width, video.height)
            rate = float(video.guessed_rate or 25)
            origin = float((video.start_time or 0) * (video.time_base or 0))
            unit = rate if segment.seconds else 1
            first, last = segment.start * unit, segment.end * unit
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
        raise _Unreadable(as_fault(error).reason) from None
