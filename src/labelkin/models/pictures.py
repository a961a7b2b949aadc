"""The features of pictures, and the objects in them. Results are cached by a picture's content."""

import hashlib
import io
import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from labelkin.arrays import Floats
from labelkin.errors import InputError
from labelkin.io.pictures import UNREADABLE, open_picture
from labelkin.models import vision
from labelkin.models.batches import Fault, Result, compute, in_background
from labelkin.models.cache import Cache
from labelkin.models.pretrained import Model, file_hash
from labelkin.wording import quote

DEFAULT = "facebook/dinov2-small"
DEFAULT_AS_ONNX = "Xenova/dinov2-small"  # the same weights, for a machine without PyTorch
CHUNK = 64  # pictures in one write to the cache, and in one task for Dask
LARGEST = 1_400  # no model looks at more pixels a side

Picture = Path | bytes  # a picture's file, or that file's content


def describe(
    model: Model, pictures: Sequence[Picture], device: str = "auto", scheduler: str | None = None
) -> list[Floats | Fault]:
    """Each picture's vector of features, or the reason why it could not be read."""
    cache, work = Cache("pictures", model.revision), partial(_describe, model, device)
    results = _by_content(work, pictures, cache, "Embedding the pictures", scheduler)
    return [one if isinstance(one, Fault) else np.frombuffer(one, np.float32) for one in results]


def detect(
    model: Model, pictures: Sequence[Picture], device: str = "auto", scheduler: str | None = None
) -> list[vision.Objects | Fault]:
    """The objects in each picture, or the reason why it could not be read."""
    cache, work = Cache("objects", model.revision), partial(_detect, model, device)
    results = _by_content(work, pictures, cache, "Finding objects", scheduler)
    return [one if isinstance(one, Fault) else json.loads(one) for one in results]


def content_key(picture: Picture) -> Result:
    """A hash of a file's content, so that a file that is moved or renamed is not done again."""
    if isinstance(picture, bytes):
        return hashlib.sha256(picture).digest()
    try:
        return file_hash(picture) if picture.is_file() else Fault("no such file")
    except (OSError, ValueError) as error:
        return as_fault(error)


def as_fault(error: Exception) -> Fault:
    return Fault(getattr(error, "strerror", None) or str(error))


def _by_content(
    work: Callable[[Sequence[Picture]], Iterator[Result]],
    pictures: Sequence[Picture],
    cache: Cache,
    title: str,
    scheduler: str | None,
) -> list[Result]:
    keys = list(map(content_key, pictures))
    inputs = {key: one for key, one in zip(keys, pictures, strict=True) if isinstance(key, bytes)}
    results = compute(work, inputs, cache, title, CHUNK, scheduler)
    return [key if isinstance(key, Fault) else results[key] for key in keys]


def _describe(model: Model, device: str, pictures: Sequence[Picture]) -> Iterator[Result]:
    network = vision.describer(model, device)
    if network.frames:
        raise InputError(f"{quote(model.name)} is a video model; photos need an image model.")
    return _through(network, pictures, lambda vector: vector.tobytes())


def _detect(model: Model, device: str, pictures: Sequence[Picture]) -> Iterator[Result]:
    network = vision.detector(model, device)
    return _through(network, pictures, lambda objects: json.dumps(objects).encode())


def _through(
    network: vision.Describer | vision.Detector,
    pictures: Sequence[Picture],
    as_bytes: Callable[..., bytes],
) -> Iterator[Result]:
    """Each picture's result. Threads decode the next batches while the network runs this one."""

    def prepare(picture: Picture) -> vision.Arrays | Fault:
        try:
            file = io.BytesIO(picture) if isinstance(picture, bytes) else picture
            opened = open_picture(file, LARGEST)
        except UNREADABLE as error:
            return as_fault(error)
        return network.prepare(opened)

    # The network sees only the readable pictures. This has an entry for each picture that was
    # decoded and is not yet reported: its fault, or None if its result is to come.
    decoded: deque[Fault | None] = deque()

    def readable() -> Iterator[vision.Arrays]:
        for one in in_background(prepare, pictures, 2 * network.batch, network.decoders):
            decoded.append(one if isinstance(one, Fault) else None)
            if not isinstance(one, Fault):
                yield one

    for result in network.run(readable()):
        while fault := decoded.popleft():
            yield fault
        yield as_bytes(result)
    yield from filter(None, decoded)
