"""Find a pretrained model at one revision, and choose what runs it: ONNX Runtime or PyTorch.

The libraries come with labelkin's optional extras, and are imported only when a model is used.
"""

import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache, wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from labelkin.errors import InputError, log
from labelkin.wording import quote

# The modules by which each extra is known to be installed.
EXTRAS = {
    "media": ("torch", "transformers"),
    "embed": ("onnxruntime", "tokenizers", "huggingface_hub"),
    "embed-torch": ("torch", "sentence_transformers"),
    "llm": ("openai",),
    "dask": ("distributed",),
    "label-studio": ("label_studio_sdk",),
}
ORGANISATION = "sentence-transformers"  # where that library looks for a name without an owner
MODEL_SUFFIXES = {".json", ".txt", ".model", ".safetensors", ".bin", ".onnx", ".onnx_data"}
SETTINGS = [
    "config.json",
    "modules.json",
    "*_Pooling/config.json",
    "preprocessor_config.json",
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
]

_Arguments = ParamSpec("_Arguments")
_Loaded = TypeVar("_Loaded")


def missing(extra: str, *also: str) -> list[str]:
    """Those of the extra's modules, and of the modules in `also`, that are not installed."""
    return [name for name in (*EXTRAS[extra], *also) if find_spec(name) is None]


def require(extra: str, *also: str) -> None:
    """Raise an InputError that says how to install the extra, unless it is installed."""
    if absent := missing(extra, *also):
        raise InputError(
            f"This needs labelkin's {extra!r} extra, and {absent[0]} is not installed. In "
            f'labelkin\'s folder, run: pip install ".[{extra}]"'
        )


def uses_gpu(device: str) -> bool:
    """Whether PyTorch is to run on a GPU. `device` is "auto", "cpu" or "cuda"."""
    if device == "cpu" or find_spec("torch") is None:
        return False
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: PyTorch sees no GPU here.")
    return bool(torch.cuda.is_available())


def threads() -> int:
    """How many cores to use: $OMP_NUM_THREADS, which Dask sets on its workers, or else all."""
    from joblib import cpu_count

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(asked if asked.isdecimal() else cpu_count()), 1)


@dataclass(frozen=True)
class Model:
    """A model on Hugging Face or in a folder.

    `revision` is a commit on the hub, or for a folder a hash of the model's files.
    """

    name: str
    revision: str
    is_folder: bool

    @classmethod
    def find(cls, name: str, revision: str | None = None) -> "Model":
        """`name` may end in @REVISION. A project passes the `revision` that it started with."""
        if Path(name).is_dir():
            with loading(name):
                if not any(Path(name, file).exists() for file in ("config.json", "modules.json")):
                    raise ValueError("It has no config.json.")
                model = cls(str(Path(name).resolve()), _folder_hash(Path(name)), True)
            if revision not in (None, model.revision):
                raise InputError(
                    f"The model in {quote(name)} has changed since the project started, so new "
                    "embeddings would not match the project's. Put the earlier model back."
                )
            return model
        repository, _, asked = name.partition("@")
        revision = revision or asked or "main"
        log.info("Looking up the model")
        with loading(name):
            if "/" not in repository:
                with suppress(OSError):
                    return cls._on_hub(f"{ORGANISATION}/{repository}", revision)
            return cls._on_hub(repository, revision)

    @classmethod
    def _on_hub(cls, name: str, revision: str) -> "Model":
        return cls(name, _download(name, revision, *SETTINGS).name, False)

    @property
    def pinned(self) -> dict[str, str]:
        """The keywords with which Hugging Face's libraries load this very revision."""
        return {} if self.is_folder else {"revision": self.revision}

    def file(self, name: str) -> Path | None:
        """One of the model's files, downloaded if need be; None if it has no such file."""
        is_setting = any(fnmatchcase(name, pattern) for pattern in SETTINGS)
        # A large ONNX model keeps its weights in a second file, named after the first.
        wanted = SETTINGS if is_setting else [*SETTINGS, name, f"{name}_data"]
        with loading(self.name):
            folder = self.name if self.is_folder else _at_commit(self.name, self.revision, *wanted)
        return path if (path := Path(folder, name)).is_file() else None

    def settings(self, name: str) -> Any:
        """The content of one of the model's JSON files, or {} if it has no such file."""
        with loading(self.name):
            return json.loads(path.read_bytes()) if (path := self.file(name)) else {}

    def onnx_session(self, exports: list[str], torch_extra: str, device: str) -> Any:
        """ONNX Runtime's session for the first of the files `exports` that the model has.

        It is None if PyTorch is to run the model: because there is no such file, because ONNX
        Runtime is not installed, or because PyTorch can run the model's weights on a GPU.
        """
        if missing("embed"):
            return None
        if not missing(torch_extra) and uses_gpu(device) and self.file("model.safetensors"):
            return None
        if not (export := next(filter(None, map(self.file, exports)), None)):
            return None
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads()
        with loading(self.name):
            return onnxruntime.InferenceSession(export, options, ["CPUExecutionProvider"])

    def require_torch(self, extra: str, reason: str) -> None:
        """Raise an InputError unless the extra that runs this model on PyTorch is installed."""
        if missing(extra):
            raise InputError(
                f"The model {quote(self.name)} needs PyTorch, since {reason}. Choose another, or "
                f'in labelkin\'s folder, run: pip install ".[{extra}]"'
            )


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn a failure to download or load a model into an InputError that names the model."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the libraries' errors about a damaged file share no other base
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(
            f"Cannot load the model {quote(name)}. Give a Hugging Face name or a local folder. "
            f"({cause})"
        ) from None


def quiet_transformers() -> Any:
    """Import Transformers, and keep its advice and progress bars off the terminal."""
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # "PyTorch was not found"
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def loaded_once(load: Callable[_Arguments, _Loaded]) -> Callable[_Arguments, _Loaded]:
    """Keep the last model that `load` gave, so that a process and its threads share one copy."""
    lock, cached = threading.Lock(), lru_cache(maxsize=1)(load)

    @wraps(load)
    def locked(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Loaded:
        with lock:
            return cached(*arguments, **keywords)  # type: ignore[arg-type]

    return locked


def _download(name: str, revision: str, *patterns: str) -> Path:
    """The folder that holds those of the model's files that match the patterns."""
    from huggingface_hub import snapshot_download, utils

    had_bars = not utils.are_progress_bars_disabled()
    if had_bars:
        utils.disable_progress_bars()
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(patterns)))
    finally:
        if had_bars:
            utils.enable_progress_bars()


_at_commit = lru_cache(_download)  # a commit never changes, so the hub is asked only once


def _folder_hash(folder: Path) -> str:
    """A hash of the model's file names and contents, the same wherever the folder is copied."""
    digest = hashlib.sha256()
    for file in sorted([*folder.glob("*"), *folder.glob("[0-9]*/*"), *folder.glob("onnx/*")]):
        if file.suffix in MODEL_SUFFIXES:
            digest.update(file.relative_to(folder).as_posix().encode())
            digest.update(_remembered_hash(file.resolve(), file.stat().st_ctime_ns))
    return digest.hexdigest()[:40]


@lru_cache
def _remembered_hash(path: Path, changed_at: int) -> bytes:
    """Weights are large, so they are read again only if the file has changed."""
    return file_hash(path)


def file_hash(path: Path) -> bytes:
    """A hash of the file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
