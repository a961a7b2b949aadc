"""The two models that look at pixels: one describes a picture or a clip, and one finds objects."""

import threading
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL.Image import Image

from labelkin.arrays import Floats
from labelkin.errors import InputError
from labelkin.models.pretrained import loading
from labelkin.wording import check_choice

LEAST_CONFIDENCE = 0.5
# The shorter side for detection. Enlarging a small picture further costs more than it finds.
SHORTEST, LONGEST = 320, 800

Objects = list[tuple[str, float]]
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Models:
    """Hugging Face names or local folders; None turns that half off."""

    features: str | None
    detector: str | None
    device: str = "auto"

    def __post_init__(self) -> None:
        check_choice("device", self.device, ["auto", "cpu", "cuda"])
        if self.features is None and self.detector is None:
            raise InputError("With both --model and --detector off, there is nothing to extract.")

    def clip_frames(self) -> int:
        """How many frames the model looks at together, or 0 unless it is a video model."""
        name = self.features
        return 0 if name is None else _clip_frames(name, repr(_folder_state(name)))

    def describe(self, views: list[Image] | list[list[Image]]) -> Floats:
        """A row per picture, or for a video model per clip of `clip_frames` pictures."""
        if self.features is None:
            return np.zeros((len(views), 0), np.float32)
        import torch

        processor, model = self._load(self.features, detector=False)
        with torch.inference_mode():
            pixels = processor(views, return_tensors="pt")["pixel_values"]
            return np.asarray(_pooled(model, pixels.to(model.device)).cpu(), np.float32)

    def detect(self, pictures: list[Image]) -> list[Objects]:
        """Only pictures of one size share a batch, since padding would change what is found."""
        found: list[Objects] = [[] for _ in pictures]
        if self.detector is None:
            return found
        import torch

        processor, model = self._load(self.detector, detector=True)
        alike = defaultdict(list)
        for place, picture in enumerate(pictures):
            alike[picture.size].append(place)
        for size, places in alike.items():
            batch = processor(
                images=[pictures[at] for at in places],
                return_tensors="pt",
                **detection_size(processor, size),
            )
            with torch.inference_mode():
                outputs = model(**batch.to(model.device))
            results = processor.post_process_object_detection(outputs, threshold=LEAST_CONFIDENCE)
            for place, result in zip(places, results, strict=True):
                pairs = zip(result["labels"].tolist(), result["scores"].tolist(), strict=True)
                found[place] = [
                    (model.config.id2label[code], round(score, 3)) for code, score in pairs
                ]
        return found

    def fingerprint(self) -> list[Any]:
        """Changes whenever a model does."""
        return [name and _version(name) for name in (self.features, self.detector)]

    def _load(self, name: str, detector: bool) -> tuple[Any, Any]:
        with _LOADING:  # a worker's threads share one copy
            return load(name, detector, self.device, repr(_folder_state(name)))


def _pooled(model: Any, pixels: Any) -> Any:
    """X-CLIP's embedding, a feature map's mean, or the first token beside the mean of all."""
    import torch

    if hasattr(model, "get_video_features"):
        return model.get_video_features(pixel_values=pixels).pooler_output
    states = model(pixel_values=pixels).last_hidden_state
    return states.mean((2, 3)) if states.ndim == 4 else torch.cat([states[:, 0], states.mean(1)], 1)


def detection_size(processor: Any, size: tuple[int, int]) -> dict[str, Any]:
    if not processor.size.get("shortest_edge"):  # this detector takes one size only
        return {}
    side = int(np.clip(min(size), SHORTEST, LONGEST))
    return {"size": {"shortest_edge": side, "longest_edge": side * 5 // 3}}


@lru_cache(maxsize=2)
def load(name: str, detector: bool, device: str, version: str = "") -> tuple[Any, Any]:
    """The processor and the model, once for each process and `version`."""
    import torch
    import transformers

    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: PyTorch sees no GPU here.")
    with loading(name):
        processor: Any = transformers.AutoImageProcessor.from_pretrained(name)
        kind = transformers.AutoModelForObjectDetection if detector else transformers.AutoModel
        model = kind.from_pretrained(name, dtype=torch.float32, **_without_timm(name))
    if not hasattr(model, "get_video_features"):
        model = getattr(model, "vision_model", model)  # of a model for pictures and text
    return processor, model.to(device).eval()


@lru_cache
def _clip_frames(name: str, version: str) -> int:
    """From the configuration alone, since a cluster's client does not load the weights."""
    import transformers

    with loading(name):
        config = transformers.AutoConfig.from_pretrained(name)
    return int(getattr(getattr(config, "vision_config", config), "num_frames", 0))


def _without_timm(name: str) -> dict[str, Any]:
    """DETR is published with timm's ResNet-50. Transformers has the same network under other
    names, which spares installing timm and torchvision."""
    import transformers

    config = transformers.AutoConfig.from_pretrained(name)
    backbone = getattr(config, "backbone_config", None)
    if (
        config.model_type != "detr"
        or getattr(backbone, "backbone", "") != "resnet50"
        or config.dilation
    ):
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


def _version(name: str) -> Any:
    if Path(name).is_dir():
        return _folder_state(name)
    from huggingface_hub import hf_hub_download

    with loading(name):
        return name, Path(hf_hub_download(name, "config.json")).parent.name  # the commit


def _folder_state(name: str) -> list[tuple[str, int, int]]:
    files = sorted(Path(name).glob("*"))
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
