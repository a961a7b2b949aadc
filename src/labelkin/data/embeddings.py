"""Embeddings of the items' text or pictures, for `--embed`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Floats
from labelkin.data.roles import Roles
from labelkin.data.text import is_short
from labelkin.errors import InputError, Notes
from labelkin.io.table import Table
from labelkin.models import pictures, texts
from labelkin.models.batches import Fault
from labelkin.models.pretrained import Model, missing, require
from labelkin.wording import count, quote

DEFAULT = "default"  # what --embed stands for when it is given without a model's name
# A project embeds later items just as it did its first ones, and remembers only the revision. So
# these marks are added to a revision, to say how the model was applied. E5 models are now given a
# prefix before each text, but a project from 0.1.0 holds vectors made without it, and must
# go on without. A migration would have to run the model, which opening a project must not need.
_PREFIXED, _OF_PICTURES = "+prefix", "+pictures"
_NEW = ""  # in place of a revision: there are no earlier embeddings to match


@dataclass(frozen=True)
class Embedded:
    """A vector of length 1 for each item, and the revision of the model that made them.

    An item whose picture cannot be read has a vector of zeros.
    """

    vectors: Floats
    revision: str


def model_name(embed: str | bool | None, has_pictures: bool) -> str | None:
    """The model that `Dataset`'s keyword `embed` asks for, if any.

    Where there are both pictures and text, the default is a model for the pictures, since the
    text already counts through its words.
    """
    if embed is not True and embed != DEFAULT:
        return embed or None
    if not has_pictures:
        return texts.DEFAULT
    return pictures.DEFAULT_AS_ONNX if missing("media") else pictures.DEFAULT


def of_pictures(revision: str | None) -> bool:
    """Whether the embeddings that carry this revision are of pictures rather than of text."""
    return revision is not None and revision.endswith(_OF_PICTURES)


def embed(
    items: Table,
    roles: Roles,
    revision: str | None = _NEW,
    scheduler: str | None = None,
    *,
    folder: Path = Path(),
    held: pd.Series | None = None,
) -> Embedded | None:
    """Embed each item with the model that `roles.embed` names. Without a model, give None.

    Args:
        items: The table of items.
        roles: Which columns hold the text and the pictures' paths.
        revision: That of a project's earlier embeddings, which these must match. It is None if
            the project did not record one.
        scheduler: The address of a Dask cluster on which to run the model.
        folder: Where the pictures' relative paths start.
        held: Each picture file's content, where the table held that in place of a path.
    """
    if roles.embed is None:
        return None
    if missing("media"):
        require("embed", *([] if roles.text else ["transformers"]))
    try:
        model = Model.find(roles.embed, revision.partition("+")[0] if revision else None)
    except InputError as error:
        if (roles.embed, revision) != (pictures.DEFAULT_AS_ONNX, _NEW):
            raise
        raise InputError(  # the user did not name this model, and a mirror of the hub may lack it
            f'{error} Or use {pictures.DEFAULT} on PyTorch: pip install ".[media]"'
        ) from None
    if roles.image and (not roles.text or _is_for_pictures(model)):
        vectors, mark = (
            _of_pictures(model, items, roles.image, folder, held, scheduler),
            _OF_PICTURES,
        )
    else:
        columns = (items.text(items.require(name)) for name in roles.text)
        wants_prefix = revision == _NEW or (revision or "").endswith(_PREFIXED)
        prefix = texts.undeclared_prefix(model) if wants_prefix else ""
        joined = [prefix + "\n".join(cells) for cells in zip(*columns, strict=True)]
        vectors, mark = texts.embed_texts(model, joined, scheduler), _PREFIXED if prefix else ""
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return Embedded(vectors, model.revision + mark)


def _is_for_pictures(model: Model) -> bool:
    return bool(model.file("preprocessor_config.json")) and not model.file("modules.json")


def _of_pictures(
    model: Model,
    items: Table,
    column: str,
    folder: Path,
    held: pd.Series | None,
    scheduler: str | None,
) -> Floats:
    if not model.file("preprocessor_config.json"):
        raise InputError(
            f"{quote(model.name)} is no model for pictures. Name one that is, or give --text."
        )
    paths = items.text(items.require(column)).tolist()
    contents = [None] * len(paths) if held is None else held.tolist()
    files = [
        content if isinstance(content, bytes) else (folder / path).absolute()
        for path, content in zip(paths, contents, strict=True)
    ]
    found = pictures.describe(model, files, scheduler=scheduler)
    vectors = {at: one for at, one in enumerate(found) if not isinstance(one, Fault)}
    if faults := [(at, one.reason) for at, one in enumerate(found) if isinstance(one, Fault)]:
        at, reason = faults[0]
        example = f"such as {quote(paths[at])} in row {items.frame.index[at]} ({reason})"
        if not vectors:
            raise InputError(
                f"{items.name}: no picture can be read, {example}. Relative paths start at "
                f"{folder.absolute()}."
            )
        items.notes.add(
            f"{items.name}: {count(len(faults), 'picture')} cannot be read, {example}. Their "
            "labels are judged without them."
        )
    blank = np.zeros_like(next(iter(vectors.values())))
    return np.array([vectors.get(at, blank) for at in range(len(files))])


def suggest(items: Table, text_columns: Sequence[str], notes: Notes) -> None:
    """Tell a user without the `embed` extra about embeddings, if the texts are short.

    Short texts share few words, so that is where embeddings help most. A column of codes or names,
    whose cells mostly have no space, is passed over.
    """
    columns = {name: items.text(name) for name in text_columns} if missing("embed") else {}
    if columns and all(map(is_short, columns.values())):
        for name, text in columns.items():
            if text[text != ""].str.contains(" ").mean() > 0.5:
                notes.add(
                    f"The texts in {quote(name)} are short. Sentence embeddings would also match "
                    "those that say the same in other words. In labelkin's folder, run "
                    'pip install ".[embed]", and then give --text and --embed.'
                )
                return
