"""Pretrained models come with the optional extras, and are loaded only when asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from labelkin.errors import InputError
from labelkin.wording import quote

EXTRAS = {
    "media": ("torch", "transformers", "av"),
    "embed": ("onnxruntime", "onnx", "tokenizers", "safetensors", "huggingface_hub"),
    "embed-torch": ("torch", "sentence_transformers"),
    "dask": ("distributed",),
    "label-studio": ("label_studio_sdk",),
}


def missing(extra: str) -> list[str]:
    return [name for name in EXTRAS[extra] if find_spec(name) is None]


def require(extra: str) -> None:
    if absent := missing(extra):
        raise InputError(
            f"This needs labelkin's {extra!r} extra, and {absent[0]} is not installed. In "
            f'labelkin\'s folder, run: pip install ".[{extra}]"'
        )


@contextmanager
def reporting(model: str) -> Iterator[None]:
    """Report a model that cannot be had as the user's to mend."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, ImportError) as error:
        raise InputError(
            f"Cannot load the model {quote(model)}. Give a Hugging Face name or a local folder. "
            f"({str(error).strip().splitlines()[0]})"
        ) from None


@contextmanager
def loading(model: str) -> Iterator[None]:
    """The same for a model of transformers, which is loaded quietly."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with reporting(model):
        yield
