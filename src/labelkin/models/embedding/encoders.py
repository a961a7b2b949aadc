"""Run a model as sentence-transformers would: on ONNX Runtime if it can be, else on PyTorch."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from labelkin.arrays import Floats, chunks
from labelkin.errors import InputError, log
from labelkin.models.embedding import bert
from labelkin.models.embedding.model import Model, settings
from labelkin.models.pretrained import loading, missing, reporting, require
from labelkin.wording import quote

TOKENS_AT_ONCE = 1024  # enough to fill the matrix kernels, with little padding and memory
WEIGHTS, EXPORTS = "model.safetensors", ("onnx/model.onnx", "model.onnx")
_LOADING = threading.Lock()
# Each from the states of texts by tokens, and a mask of the tokens that are no padding.
_POOLINGS: dict[str, Callable[[Any, Any], Any]] = {
    "mean": lambda states, mask: (states * mask).sum(axis=1),  # the length is set afterwards
    "cls": lambda states, mask: states[:, 0],
    "max": lambda states, mask: np.where(mask, states, -np.inf).max(axis=1),
}
_OLD_SPELLINGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}


class _NeedsTorch(Exception):
    """Says what about the model does."""


def encode(model: Model, texts: list[str]) -> Floats:
    with _LOADING:  # a worker's threads share one copy
        encoder = _load(model)
    return np.asarray(encoder(texts), np.float32)


@lru_cache(maxsize=1)
def _load(model: Model) -> Callable[[list[str]], Any]:
    log.info("Loading the model")
    if missing("embed-torch"):
        require("embed")
    if not missing("embed"):
        try:
            with reporting(model.name):
                return OnnxEncoder.load(model)
        except _NeedsTorch as reason:
            if missing("embed-torch"):
                raise InputError(
                    f"The model {quote(model.name)} needs PyTorch, since {reason}. Choose another, "
                    'or in labelkin\'s folder, run: pip install ".[embed-torch]"'
                ) from None
    from sentence_transformers import SentenceTransformer

    with loading(model.name):
        encoder = SentenceTransformer(
            model.name, revision=None if model.is_folder else model.revision
        )
    return partial(encoder.encode, normalize_embeddings=True, show_progress_bar=False)


@dataclass(frozen=True)
class OnnxEncoder:
    tokenizer: Any
    session: Any
    pooling: str
    prompt: str
    width: int | None

    @classmethod
    def load(cls, model: Model) -> "OnnxEncoder":
        folder = model.folder()
        config = settings(folder / "config.json")
        if not config and not (folder / "modules.json").exists():
            raise ValueError("It has no config.json.")
        own = settings(folder / "config_sentence_transformers.json")
        prompt = own.get("prompts", {}).get(own.get("default_prompt_name"), "")
        pooling, tokenizer = _pooling(folder, config, prompt), _tokenizer(folder, config)
        return cls(tokenizer, _session(model, config), pooling, prompt, own.get("truncate_dim"))

    def __call__(self, texts: list[str]) -> Floats:
        encoded = [self.tokenizer.encode(self.prompt + text).ids for text in texts]
        lengths = np.array(list(map(len, encoded)))
        order = np.argsort(lengths, kind="stable")
        parts = [
            self._pooled([encoded[at] for at in order[rows]])
            for rows in chunks(len(texts), max(lengths.max(), 1), TOKENS_AT_ONCE)
        ]
        vectors: Floats = np.vstack(parts)[np.argsort(order), : self.width]
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return vectors

    def _pooled(self, encoded: list[list[int]]) -> Any:
        lengths = np.array(list(map(len, encoded)))
        places = np.tile(np.arange(lengths.max()), (len(encoded), 1))
        mask, ids = places < lengths[:, None], np.zeros_like(places)
        ids[mask] = np.concatenate(encoded)
        given = {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
        given |= {"token_type_ids": np.zeros_like(ids), "position_ids": places}
        inputs = {one.name: given[one.name] for one in self.session.get_inputs()}
        states = self.session.run(None, inputs)[0].astype(np.float32, copy=False)
        return _POOLINGS[self.pooling](states, mask[..., None])


def _pooling(folder: Path, config: dict[str, Any], prompt: str) -> str:
    """A model that names no modules is a plain encoder, whose states are averaged."""
    if not (modules := settings(folder / "modules.json")):
        if any(name.endswith("ForCausalLM") for name in config.get("architectures") or []):
            raise _NeedsTorch("it is a decoder")
        return "mean"
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    if kinds[:2] != ["Transformer", "Pooling"] or kinds[2:] not in ([], ["Normalize"]):
        raise _NeedsTorch(f"its modules are {', '.join(kinds)}")
    if modules[0]["path"] or not (own := settings(folder / modules[1]["path"] / "config.json")):
        raise _NeedsTorch("its modules are not in the usual folders")
    old = (name.removeprefix("pooling_mode_") for name in own if "_mode_" in name and own[name])
    modes = own.get("pooling_mode") or [_OLD_SPELLINGS.get(name, name) for name in old] or "mean"
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    if mode not in _POOLINGS:
        raise _NeedsTorch(f"it pools by {mode}")
    if prompt and not own.get("include_prompt", True):
        raise _NeedsTorch("it pools without its prompt")
    return mode


def _tokenizer(folder: Path, config: dict[str, Any]) -> Any:
    from tokenizers import Tokenizer, normalizers

    if not (folder / "tokenizer.json").exists():
        raise _NeedsTorch("it has no tokenizer.json")
    try:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    except Exception as error:  # the library raises nothing narrower
        raise ValueError(f"tokenizer.json: {error}") from None
    own = settings(folder / "sentence_bert_config.json")
    if own.get("do_lower_case"):
        steps = [normalizers.Lowercase(), tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([one for one in steps if one is not None])
    limits = [
        settings(folder / "tokenizer_config.json").get("model_max_length"),
        config.get("max_position_embeddings"),
        2**31,  # a tokenizer without a limit states one of 10**30
    ]
    tokenizer.no_padding()
    tokenizer.enable_truncation(own.get("max_seq_length") or min(filter(None, limits)))
    return tokenizer


def _session(model: Model, config: dict[str, Any]) -> Any:
    """The weights come before an export, which may be older than they are."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    threads = os.environ.get("OMP_NUM_THREADS", "")  # as the rest of labelkin and Dask obey it
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    try:
        return onnxruntime.InferenceSession(
            _graph(model, config), options, ["CPUExecutionProvider"]
        )
    except (_NeedsTorch, OSError):
        raise
    except Exception as error:  # the libraries' errors about a damaged file share no other base
        raise ValueError(f"{type(error).__name__}: {error}") from None


def _graph(model: Model, config: dict[str, Any]) -> bytes | str:
    if bert.is_bert(config) and (weights := model.folder(WEIGHTS) / WEIGHTS).exists():
        return bert.graph(config, weights)
    for name in EXPORTS:
        if (export := model.folder(name, f"{name}_data") / name).exists():
            return str(export)
    raise _NeedsTorch("it has no ONNX export and is no BERT in safetensors")
