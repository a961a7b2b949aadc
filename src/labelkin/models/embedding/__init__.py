"""Sentence embeddings of the items' text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, chunks
from labelkin.data.roles import Roles
from labelkin.data.text import is_short
from labelkin.errors import InputError, Notes, log
from labelkin.io.table import Table
from labelkin.models.cluster import as_finished
from labelkin.models.embedding.cache import Cache
from labelkin.models.embedding.encoders import encode
from labelkin.models.embedding.model import Model
from labelkin.models.pretrained import missing
from labelkin.wording import quote

TEXTS_AT_ONCE = 256  # a step of the progress bar, a write to the cache, and a task for Dask
SUGGESTED = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Embedded:
    """A vector of unit length for each item, and the revision of the model that made them."""

    vectors: Floats
    revision: str


def embed(
    items: Table, roles: Roles, revision: str | None = None, scheduler: str | None = None
) -> Embedded | None:
    """Of each item's text, with the columns joined, if `roles` names a model."""
    if roles.embed is None:
        return None
    model = Model.find(roles.embed, revision)
    columns = (items.text(items.require(name)) for name in roles.text)
    texts = np.array(list(map("\n".join, zip(*columns, strict=True))), object)
    places, distinct = pd.factorize(texts)
    return Embedded(_vectors(model, distinct.tolist(), scheduler)[places], model.revision)


def _vectors(model: Model, texts: list[str], scheduler: str | None) -> Floats:
    """Each batch is in the cache as soon as it is done, so a stopped run resumes."""
    with Cache(model.revision) as cache:
        found = cache.get(texts)
        # By length, so that little of a batch is padding.
        left = sorted((text for text in texts if text not in found), key=len)
        batches = [left[rows] for rows in chunks(len(left), 1, TEXTS_AT_ONCE)]
        work = partial(encode, model)
        for place, vectors in as_finished(work, batches, scheduler) if batches else ():
            if vectors is None:
                raise InputError("Embedding killed several Dask workers. Give them more memory.")
            cache.put(fresh := dict(zip(batches[place], vectors, strict=True)))
            found |= fresh
            log.info("Embedding the text: %d of %d", len(found), len(texts))
    return np.array([found[text] for text in texts], np.float32)


def suggest(items: Table, text_columns: Sequence[str], notes: Notes) -> None:
    """Short texts share few words, which is where embeddings help. Codes and names are no text."""
    texts = {name: items.text(name) for name in text_columns} if missing("embed") else {}
    if texts and all(map(is_short, texts.values())):
        for name, text in texts.items():
            if text[text != ""].str.contains(" ").mean() > 0.5:
                notes.add(
                    f"The texts in {quote(name)} are short. Sentence embeddings would also match "
                    "those that say the same in other words. In labelkin's folder, run "
                    f'pip install ".[embed]", and then give --text and --embed {SUGGESTED}.'
                )
                return
