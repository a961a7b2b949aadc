"""Find a sentence-embedding model, on Hugging Face or in a folder, at one revision."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from labelkin.errors import InputError, log
from labelkin.models.pretrained import missing, reporting, require
from labelkin.wording import quote

ORGANISATION = "sentence-transformers"  # where that library looks for a name without an owner
MODEL_FILES = {".json", ".txt", ".model", ".safetensors", ".bin", ".onnx", ".onnx_data"}
SETTINGS = [
    "config.json",
    "modules.json",
    "*_Pooling/config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
]


@dataclass(frozen=True)
class Model:
    """`revision` is a commit on the hub, or for a folder a hash of the model's files."""

    name: str
    revision: str
    is_folder: bool

    @classmethod
    def find(cls, name: str, revision: str | None = None) -> "Model":
        """`name` may end in @REVISION. A project passes the `revision` that it started with."""
        if missing("embed-torch"):
            require("embed")
        if Path(name).is_dir():
            with reporting(name):
                model = cls(str(Path(name).resolve()), _folder_hash(Path(name)), True)
            if revision not in (None, model.revision):
                raise InputError(
                    f"The model in {quote(name)} has changed since the project started, so new "
                    "embeddings would not match the project's. Put the earlier model back."
                )
            return model
        repository, _, asked = name.partition("@")
        revision = revision or asked or None
        log.info("Looking up the model")
        with reporting(name):
            if "/" not in repository:
                with suppress(OSError):
                    return cls._on_hub(f"{ORGANISATION}/{repository}", revision)
            return cls._on_hub(repository, revision)

    @classmethod
    def _on_hub(cls, name: str, revision: str | None) -> "Model":
        return cls(name, _download(name, revision, SETTINGS).name, False)

    def folder(self, *files: str) -> Path:
        """Where its settings are, with those of `files` that it has."""
        if self.is_folder:
            return Path(self.name)
        return _download(self.name, self.revision, [*SETTINGS, *files])


def settings(path: Path) -> Any:
    """A model need not have each file of settings."""
    return json.loads(path.read_bytes()) if path.exists() else {}


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import snapshot_download

    with _without_bars():
        return Path(snapshot_download(name, revision=revision, allow_patterns=patterns))


@contextmanager
def _without_bars() -> Iterator[None]:
    from huggingface_hub import utils

    were_off = utils.are_progress_bars_disabled()
    if not were_off:
        utils.disable_progress_bars()
    try:
        yield
    finally:
        if not were_off:
            utils.enable_progress_bars()


def _folder_hash(folder: Path) -> str:
    """Of names and contents, so that it is the same wherever the folder is copied."""
    digest = hashlib.sha256()
    for file in sorted([*folder.glob("*"), *folder.glob("[0-9]*/*"), *folder.glob("onnx/*")]):
        if file.suffix in MODEL_FILES:
            state = file.stat()
            digest.update(file.relative_to(folder).as_posix().encode())
            digest.update(_file_hash(file.resolve(), state.st_mtime_ns, state.st_ctime_ns))
    return digest.hexdigest()[:40]


@lru_cache
def _file_hash(path: Path, *times: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
