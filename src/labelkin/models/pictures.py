"""The features of pictures, and the objects in them. Results are cached by a picture's content.

Two kinds of network look at pixels: a `Describer` gives features, and a `Detector` finds objects.
Each has two steps. `prepare` turns one picture or clip into arrays, and may run in many threads.
`run` takes a stream of those arrays through the network, in batches that suit the device.
"""

import hashlib
import io
import json
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from labelkin.arrays import Floats
from labelkin.errors import InputError, log
from labelkin.io.pictures import UNREADABLE, open_picture
from labelkin.models.batches import Cache, Fault, Result, compute, in_background, in_batches
from labelkin.models.pretrained import (
    Model,
    file_hash,
    loaded_once,
    loading,
    quiet_transformers,
    threads,
    uses_gpu,
)
from labelkin.wording import quote

if TYPE_CHECKING:
    from PIL.Image import Image

DEFAULT = "facebook/dinov2-small"
DEFAULT_AS_ONNX = "Xenova/dinov2-small"  # the same weights, for a machine without PyTorch
CHUNK = 64  # pictures in one write to the cache, and in one task for Dask
LARGEST = 1_400  # no model looks at more pixels a side

Picture = Path | bytes  # a picture's file, or that file's content

EXPORTS = ["onnx/vision_model.onnx", "onnx/model.onnx", "model.onnx"]
CPU_BATCH, GPU_BATCH = 16, 64  # pictures; a GPU needs more to be kept busy
DECODERS = 8  # the most threads that prepare pictures for a GPU
LEAST_CONFIDENCE = 0.5
# The limits of the shorter side for detection. Enlarging further costs more than it finds.
SHORTEST, LONGEST = 320, 800

Arrays = dict[str, Any]  # a network's arguments for one picture or clip, as a batch of one
Objects = list[tuple[str, float]]  # the name of each object found, and the confidence in it


def clip_frames(model: Model) -> int:
    """How many frames the model looks at together, or 0 unless it is a video model."""
    with loading(model.name):
        config = quiet_transformers().AutoConfig.from_pretrained(model.name, **model.pinned)
    return int(getattr(getattr(config, "vision_config", config), "num_frames", 0))


class Network:
    """What the two kinds share: the model's own preprocessing, the device and the batching."""

    def __init__(self, model: Model, on_gpu: bool) -> None:
        self.device = "cuda" if on_gpu else "cpu"
        self.batch = GPU_BATCH if on_gpu else CPU_BATCH
        # On the processor the network needs all the cores, and one thread keeps it supplied.
        self.decoders = min(threads(), DECODERS) if on_gpu else 1
        self._busy = threading.Lock()
        # Pillow resizes the pictures on every machine, so that cached results are comparable.
        self.processor = quiet_transformers().AutoImageProcessor.from_pretrained(
            model.name, backend="pil", **model.pinned
        )

    def run(self, prepared: Iterable[Arrays]) -> Iterator[Any]:
        """The network's result for each prepared picture or clip, in their order."""
        return in_batches(self._run_batch, prepared, self.batch)

    def _run_batch(self, batch: list[Arrays]) -> list[Any]:
        """Only inputs of one shape are run together, since padding would change the results."""
        alike, results = defaultdict(list), dict[int, Any]()
        for place, arrays in enumerate(batch):
            alike[arrays["pixel_values"].shape].append(place)
        for places in alike.values():
            joined = {name: np.concatenate([batch[at][name] for at in places]) for name in batch[0]}
            with self._busy:  # threads take turns, or each would need memory for a batch
                results |= dict(zip(places, self._forward(joined), strict=True))
        return [results[place] for place in range(len(batch))]

    def _forward(self, arrays: Arrays) -> Iterable[Any]:
        raise NotImplementedError

    def _on_torch(self, function: Callable[..., Any], arrays: Arrays) -> Any:
        import torch

        tensors = {name: torch.from_numpy(one).to(self.device) for name, one in arrays.items()}
        with torch.inference_mode():
            return function(**tensors)


class Describer(Network):
    """Gives a vector of features for a picture or, if the model is a video model, for a clip."""

    def __init__(self, model: Model, device: str) -> None:
        self.frames = clip_frames(model)
        # SigLIP has no class token, and SigLIP 2 pads its patches. Its own pooling allows for both.
        self.pools_itself = model.settings("config.json").get("model_type", "").startswith("siglip")
        self.output = "pooler_output" if self.pools_itself else "last_hidden_state"
        self.session, reason = model.onnx_session(EXPORTS, "media", device), "it has no ONNX file"
        if self.session is not None:
            names = [output.name for output in self.session.get_outputs()]
            if self.output not in names and "image_embeds" in names:  # as CLIP is exported
                self.output, self.pools_itself = "image_embeds", True
            if self.output not in names:
                self.session, reason = None, f"its ONNX file gives only {', '.join(names)}"
        if self.session is None:
            model.require_torch("media", reason)
        super().__init__(model, on_gpu=self.session is None and uses_gpu(device))
        self.batch = max(2 * self.batch // self.frames, 1) if self.frames else self.batch
        if self.session is None:
            network = _from_pretrained("AutoModel", model)
            if not hasattr(network, "get_video_features"):
                network = getattr(network, "vision_model", network)  # of a picture-and-text model
            self.network = network.to(self.device)

    def prepare(self, view: "Image | list[Image]") -> Arrays:
        return dict(self.processor([view], return_tensors="np"))

    def _forward(self, arrays: Arrays) -> Floats:
        if self.session is not None:
            inputs = {one.name: arrays[one.name] for one in self.session.get_inputs()}
            parts = self._pooled(self.session.run([self.output], inputs)[0])
        elif hasattr(self.network, "get_video_features"):  # X-CLIP
            parts = [self._on_torch(self.network.get_video_features, arrays).pooler_output.cpu()]
        else:
            output = self._on_torch(self.network, arrays)[self.output]
            parts = [part.cpu() for part in self._pooled(output)]
        return np.hstack(parts, dtype=np.float32)

    def _pooled(self, output: Any) -> list[Any]:
        """The mean of a feature map, or a transformer's first token beside the mean of all."""
        if self.pools_itself:
            return [output]
        return [output.mean((2, 3))] if output.ndim == 4 else [output[:, 0], output.mean(1)]


class Detector(Network):
    """Finds the objects in a picture. It always runs on PyTorch."""

    def __init__(self, model: Model, device: str) -> None:
        model.require_torch("media", "it is an object detector")
        super().__init__(model, uses_gpu(device))
        network = _from_pretrained("AutoModelForObjectDetection", model, **_without_timm(model))
        self.network = network.to(self.device)

    def prepare(self, picture: "Image") -> Arrays:
        size = detection_size(self.processor, picture.size)
        return dict(self.processor([picture], return_tensors="np", **size))

    def _forward(self, arrays: Arrays) -> Iterator[Objects]:
        outputs, names = self._on_torch(self.network, arrays), self.network.config.id2label
        for found in self.processor.post_process_object_detection(outputs, LEAST_CONFIDENCE):
            pairs = zip(found["labels"].tolist(), found["scores"].tolist(), strict=True)
            yield [(names[code], round(score, 3)) for code, score in pairs]


@loaded_once
def load_describer(model: Model, device: str) -> Describer:
    """The model's network for features, which each process loads only once."""
    log.info("Loading the model")
    with loading(model.name):
        return Describer(model, device)


@loaded_once
def load_detector(model: Model, device: str) -> Detector:
    """The model's network for objects, which each process loads only once."""
    log.info("Loading the object detector")
    with loading(model.name):
        return Detector(model, device)


def detection_size(processor: Any, size: tuple[int, int]) -> dict[str, Any]:
    """The keywords that have a detector's processor keep a picture near its own size."""
    if not processor.size.get("shortest_edge"):  # this detector takes one size only
        return {}
    side = int(np.clip(min(size), SHORTEST, LONGEST))
    return {"size": {"shortest_edge": side, "longest_edge": side * 5 // 3}}


def _from_pretrained(kind: str, model: Model, **options: Any) -> Any:
    auto_class = getattr(quiet_transformers(), kind)
    return auto_class.from_pretrained(model.name, dtype="float32", **model.pinned, **options).eval()


def _without_timm(model: Model) -> dict[str, Any]:
    """The keywords that load DETR into Transformers' own ResNet-50.

    DETR is published with timm's ResNet-50. Transformers has the same network under other names,
    which spares the user from installing timm and torchvision.
    """
    transformers = quiet_transformers()
    config = transformers.AutoConfig.from_pretrained(model.name, **model.pinned)
    backbone = getattr(getattr(config, "backbone_config", None), "backbone", "")
    if config.model_type != "detr" or backbone != "resnet50" or config.dilation:
        return {}
    config.backbone_config = transformers.ResNetConfig(out_features=["stage4"])
    names = {}
    for old, new, place in (("conv", "convolution", 0), ("bn", "normalization", 1)):
        names[rf"\.model\.{old}1\."] = f".model.embedder.embedder.{new}."
        for stage, block in np.ndindex(4, 6):
            before = rf"\.layer{stage + 1}\.{block}\."
            after = f".encoder.stages.{stage}.layers.{block}."
            names[rf"{before}downsample\.{place}\."] = f"{after}shortcut.{new}."
            names |= {rf"{before}{old}{at + 1}\.": f"{after}layer.{at}.{new}." for at in range(3)}
    return {"config": config, "key_mapping": names}


def describe(
    model: Model, pictures: Sequence[Picture], device: str = "auto", scheduler: str | None = None
) -> list[Floats | Fault]:
    """Each picture's vector of features, or the reason why it could not be read."""
    cache, work = Cache("pictures", model.revision), partial(_describe, model, device)
    results = _by_content(work, pictures, cache, "Embedding the pictures", scheduler)
    return [one if isinstance(one, Fault) else np.frombuffer(one, np.float32) for one in results]


def detect(
    model: Model, pictures: Sequence[Picture], device: str = "auto", scheduler: str | None = None
) -> list[Objects | Fault]:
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
    network = load_describer(model, device)
    if network.frames:
        raise InputError(f"{quote(model.name)} is a video model; photos need an image model.")
    return _through(network, pictures, lambda vector: vector.tobytes())


def _detect(model: Model, device: str, pictures: Sequence[Picture]) -> Iterator[Result]:
    network = load_detector(model, device)
    return _through(network, pictures, lambda objects: json.dumps(objects).encode())


def _through(
    network: Describer | Detector,
    pictures: Sequence[Picture],
    as_bytes: Callable[..., bytes],
) -> Iterator[Result]:
    """Each picture's result. Threads decode the next batches while the network runs this one."""

    def prepare(picture: Picture) -> Arrays | Fault:
        try:
            file = io.BytesIO(picture) if isinstance(picture, bytes) else picture
            opened = open_picture(file, LARGEST)
        except UNREADABLE as error:
            return as_fault(error)
        return network.prepare(opened)

    # The network sees only the readable pictures. This has an entry for each picture that was
    # decoded and is not yet reported: its fault, or None if its result is to come.
    decoded: deque[Fault | None] = deque()

    def readable() -> Iterator[Arrays]:
        for one in in_background(prepare, pictures, 2 * network.batch, network.decoders):
            decoded.append(one if isinstance(one, Fault) else None)
            if not isinstance(one, Fault):
                yield one

    for result in network.run(readable()):
        while fault := decoded.popleft():
            yield fault
        yield as_bytes(result)
    yield from filter(None, decoded)
