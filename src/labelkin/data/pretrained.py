"""Pretrained models come with the optional extras, and are loaded only when asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np

from labelkin.arrays import Floats, chunks
from labelkin.data.roles import Roles
from labelkin.data.table import Table
from labelkin.errors import InputError, log
from labelkin.wording import quote

EXTRAS = {
    "media": ("torch", "transformers", "av"),
    "embed": ("torch", "sentence_transformers"),
    "dask": ("distributed",),
    "label-studio": ("label_studio_sdk",),
}
TEXTS_AT_ONCE = 512


def require(extra: str) -> None:
    if missing := [name for name in EXTRAS[extra] if find_spec(name) is None]:
        raise InputError(
            f"This needs labelkin's {extra!r} extra, and {missing[0]} is not installed. In "
            f'labelkin\'s folder, run: pip install ".[{extra}]"'
        )


@contextmanager
def loading(model: str) -> Iterator[None]:
    """Load quietly, and report a model that cannot be had as the user's to mend."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, ImportError) as error:
        raise InputError(
            f"Cannot load the model {quote(model)}. Give a Hugging Face name or a local folder. "
            f"({str(error).strip().splitlines()[0]})"
        ) from None


def embeddings(items: Table, roles: Roles) -> Floats | None:
    """A sentence embedding of each item's text, with the columns joined, if one is asked for."""
    if (model := roles.embed) is None:
        return None
    require("embed")
    from sentence_transformers import SentenceTransformer

    with loading(model):
        encoder = SentenceTransformer(model)
    texts = [
        "\n".join(row)
        for row in zip(*(items.text(items.require(name)) for name in roles.text), strict=True)
    ]
    parts = []
    for rows in chunks(len(texts), 1, TEXTS_AT_ONCE):
        log.info("Embedding the text: %d of %d", rows.start, len(texts))
        parts.append(
            encoder.encode(texts[rows], normalize_embeddings=True, show_progress_bar=False)
        )
    return np.vstack(parts, dtype=np.float32)
