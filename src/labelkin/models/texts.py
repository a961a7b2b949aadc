"""Sentence embeddings: from a model's own ONNX file, or else from sentence-transformers."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from labelkin.arrays import Floats, chunks
from labelkin.errors import InputError, log
from labelkin.models.batches import Cache, Fault, compute, fingerprint, in_batches
from labelkin.models.pretrained import Model, loaded_once, loading, quiet_transformers, uses_gpu

# It covers 50 languages, is small enough for a laptop, and its makers publish an ONNX file.
DEFAULT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
EXPORTS = ["onnx/model.onnx", "model.onnx"]
CHUNK = 256  # texts in one write to the cache, and in one task for Dask
CPU_BATCH, GPU_BATCH = 32, 512
ONNX_TOKENS = 1024  # tokens in one run: enough to fill the matrix kernels, with little padding
E5_PREFIX = "query: "

# Each takes the tokens' states, as texts by tokens by width, and a mask that is false on padding.
_POOLINGS: dict[str, Callable[[Any, Any], Any]] = {
    "mean": lambda states, mask: (states * mask).sum(axis=1),  # the length is set afterwards
    "cls": lambda states, mask: states[:, 0],
    "max": lambda states, mask: np.where(mask, states, -np.inf).max(axis=1),
}
_OLD_POOLING_NAMES = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}
# The names that exporters give to the tokens' states, and to the finished vector.
_TOKEN_OUTPUTS, _POOLED_OUTPUT = ["last_hidden_state", "token_embeddings"], "sentence_embedding"

Encoder = Callable[[list[str]], Any]


def embed_texts(model: Model, texts: Sequence[str], scheduler: str | None = None) -> Floats:
    """A vector for each text, of no particular length. Each distinct text is embedded once."""
    keys = list(map(fingerprint, texts))
    # Texts of about the same length share a batch, so that little of it is padding.
    inputs = dict(sorted(zip(keys, texts, strict=True), key=lambda pair: len(pair[1])))
    cache = Cache("texts", model.revision)
    found = compute(partial(encode, model), inputs, cache, "Embedding the text", CHUNK, scheduler)
    vectors = []
    for key in keys:
        if isinstance(result := found[key], Fault):
            raise InputError(f"A text was not embedded: {result.reason}. Give them more memory.")
        vectors.append(np.frombuffer(result, np.float32))
    return np.array(vectors)


def undeclared_prefix(model: Model) -> str:
    """What must be put before each text, where the model's settings leave that to the user.

    The E5 models were trained with a prefix, and their authors ask for "query: " when the vectors
    are used as features. Most of them say so only in prose, so they are known by name.
    """
    own = model.settings("config_sentence_transformers.json")
    if own.get("default_prompt_name"):
        return ""
    prompts, name = set(own.get("prompts", {}).values()), Path(model.name).name.lower()
    by_name = re.search(r"\be5-(small|base|large)", name) and "instruct" not in name
    return E5_PREFIX if by_name or {E5_PREFIX, "passage: "} <= prompts else ""


def encode(model: Model, texts: Sequence[str]) -> Iterator[bytes]:
    """Each text's vector as bytes. This is the part that runs on a Dask worker."""
    encoder, batch = load(model)
    return (np.asarray(row, np.float32).tobytes() for row in in_batches(encoder, texts, batch))


@loaded_once
def load(model: Model) -> tuple[Encoder, int]:
    """A function from texts to their vectors, and how many texts to give it at a time."""
    log.info("Loading the model")
    with loading(model.name):
        encoder = OnnxEncoder.load(model)
    if isinstance(encoder, OnnxEncoder):
        return encoder, CHUNK
    model.require_torch("embed-torch", reason=encoder)
    quiet_transformers()
    from sentence_transformers import SentenceTransformer

    on_gpu = uses_gpu("auto")
    with loading(model.name):
        # Weights that are stored in 16 bits would run many times slower on most processors.
        precision = {"dtype": "float32"}
        network = SentenceTransformer(model.name, model_kwargs=precision, **model.pinned)
    batch = GPU_BATCH if on_gpu else CPU_BATCH
    return partial(network.encode, batch_size=batch, show_progress_bar=False), batch


@dataclass(frozen=True)
class OnnxEncoder:
    """Does with a model's ONNX file what sentence-transformers does with its weights."""

    tokenizer: Any
    session: Any
    output: str
    pooling: str
    prompt: str
    width: int | None

    @classmethod
    def load(cls, model: Model) -> "OnnxEncoder | str":
        """The encoder, or else the reason why this model is for PyTorch to run."""
        own = model.settings("config_sentence_transformers.json")
        prompt = own.get("prompts", {}).get(own.get("default_prompt_name"), "")
        if (pooling := _pooling(model, prompt)) not in _POOLINGS:
            return f"its vectors come from {pooling}"
        if not model.file("tokenizer.json"):
            return "it has no tokenizer.json"
        if (session := model.onnx_session(EXPORTS, "embed-torch", "auto")) is None:
            return "it has no ONNX file"
        names = [output.name for output in session.get_outputs()]
        if not (known := [name for name in [*_TOKEN_OUTPUTS, _POOLED_OUTPUT] if name in names]):
            return f"its ONNX file gives only {', '.join(names)}"
        return cls(_tokenizer(model), session, known[0], pooling, prompt, own.get("truncate_dim"))

    def __call__(self, texts: list[str]) -> Floats:
        encoded = [self.tokenizer.encode(self.prompt + text).ids for text in texts]
        lengths = np.array(list(map(len, encoded)))
        order = np.argsort(lengths, kind="stable")
        parts = [
            self._run([encoded[at] for at in order[rows]])
            for rows in chunks(len(texts), max(lengths.max(), 1), ONNX_TOKENS)
        ]
        return np.vstack(parts)[np.argsort(order), : self.width]

    def _run(self, encoded: list[list[int]]) -> Any:
        lengths = np.array(list(map(len, encoded)))
        places = np.tile(np.arange(lengths.max()), (len(encoded), 1))
        mask, ids = places < lengths[:, None], np.zeros_like(places)
        ids[mask] = np.concatenate(encoded)
        given = {"input_ids": ids, "attention_mask": mask.astype(np.int64)}
        given |= {"token_type_ids": np.zeros_like(ids), "position_ids": places}
        inputs = {one.name: given[one.name] for one in self.session.get_inputs()}
        output = self.session.run([self.output], inputs)[0].astype(np.float32, copy=False)
        if self.output == _POOLED_OUTPUT:
            return output
        return _POOLINGS[self.pooling](output, mask[..., None])


def _pooling(model: Model, prompt: str) -> str:
    """How the model makes one vector of its tokens' states: a key of _POOLINGS, or a phrase."""
    if not (modules := model.settings("modules.json")):
        architectures = model.settings("config.json").get("architectures") or []
        is_decoder = any(name.endswith("ForCausalLM") for name in architectures)
        return "a decoder" if is_decoder else "mean"  # as sentence-transformers treats such models
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    if kinds[:2] != ["Transformer", "Pooling"] or kinds[2:] not in ([], ["Normalize"]):
        return f"the modules {', '.join(kinds)}"
    if modules[0]["path"] or not (own := model.settings(f"{modules[1]['path']}/config.json")):
        return "modules in unusual folders"
    if prompt and not own.get("include_prompt", True):
        return "pooling without the prompt"
    old = (name.removeprefix("pooling_mode_") for name in own if "_mode_" in name and own[name])
    modes = own.get("pooling_mode") or [_OLD_POOLING_NAMES.get(one, one) for one in old] or "mean"
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    return mode if mode in _POOLINGS else f"{mode} pooling"


def _tokenizer(model: Model) -> Any:
    """The model's tokenizer, set to cut a long text where the model's settings say."""
    from tokenizers import Tokenizer, normalizers

    tokenizer = Tokenizer.from_file(str(model.file("tokenizer.json")))
    own, general = map(model.settings, ["sentence_bert_config.json", "tokenizer_config.json"])
    if own.get("do_lower_case"):
        steps = [normalizers.Lowercase(), tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([one for one in steps if one is not None])
    limits = [
        general.get("model_max_length"),
        model.settings("config.json").get("max_position_embeddings"),
        2**31,  # a tokenizer without a limit states one of 10**30, which is too large to pass on
    ]
    side = general.get("truncation_side") or (tokenizer.truncation or {}).get("direction", "right")
    tokenizer.no_padding()
    limit = own.get("max_seq_length") or min(filter(None, limits))
    tokenizer.enable_truncation(limit, direction=side)
    return tokenizer
