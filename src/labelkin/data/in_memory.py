"""Items as Python users hold them, in arrays or a Hugging Face `Dataset`; and the way back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from labelkin.errors import InputError
from labelkin.io.reading import is_path
from labelkin.wording import count, quote, some


@dataclass(frozen=True)
class Unpacked:
    """`items` is a table, and the next four are what the input says of `Dataset`'s keywords.

    `pictures` are the encoded files of the `image` column. `repack` turns a cleaned table, given
    the name of its label column, into the type that came in.
    """

    items: Any
    label: str | None
    text: str | None = None
    features: Any = None
    image: str | None = None
    pictures: pd.Series | None = None
    repack: Callable[[pd.DataFrame, str], Any] | None = None


def unpack(items: Any, y: Any, label: Any, image: str | None) -> Unpacked:
    if _is_array(label):
        if y is not None:
            raise InputError("Give the labels once: as the second argument, or as label=.")
        y, label = label, None
    if y is not None:
        return _from_pair(items, y, label or "label")
    if hasattr(items, "with_format"):
        return _from_hugging_face(items, label, image)
    if _is_array(items):
        if sp.issparse(items) or np.ndim(items) != 1:
            raise InputError("An array of features needs its labels: Dataset(X, y).")
        name = label or "label"
        return Unpacked(_labels(items).to_frame(name), name, repack=partial(_like, items))
    return Unpacked(items, label)


def _is_array(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return not any(isinstance(entry, dict) for entry in value[:1])
    return sp.issparse(value) or (hasattr(value, "__array__") and not hasattr(value, "columns"))


def _labels(y: Any) -> pd.Series:
    if not _is_array(y) or sp.issparse(y) or np.ndim(y) != 1:
        shape = f" of shape {np.shape(y)}" if hasattr(y, "shape") else ""
        raise InputError(
            f"The labels must be an array with one label an item, not {type(y).__name__}{shape}. "
            "To name a column of labels, use label=."
        )
    return y.reset_index(drop=True) if isinstance(y, pd.Series) else pd.Series(y)


def _from_pair(X: Any, y: Any, name: str) -> Unpacked:
    labels, text, features = _labels(y), None, None
    if is_path(X) or not (_is_array(X) or hasattr(X, "columns")):
        raise InputError(
            f"Beside an array of labels, the items must be an array or a frame, not "
            f"{type(X).__name__}."
        )
    if isinstance(X, pd.DataFrame):
        frame = X
    elif hasattr(X, "columns"):
        frame = pa.table(X).to_pandas()
    elif sp.issparse(X):
        frame, features = pd.DataFrame(index=range(X.shape[0])), X
    else:
        is_text = len(X) and isinstance(next(iter(X)), str)
        values = np.asarray(X, object if is_text else None)  # or each text is padded to the longest
        if values.dtype.kind in "biuf" or values.ndim not in (1, 2):
            frame, features = pd.DataFrame(index=range(len(values))), values
        elif values.ndim == 1:
            frame, text = pd.DataFrame({"text": values}), "text"
        else:
            frame = pd.DataFrame(values).infer_objects()
    if len(frame) != len(labels):
        raise InputError(f"X has {count(len(frame), 'row')}, but y has {len(labels):,}.")
    if name in frame:
        raise InputError(
            f"X has a column {quote(name)}, and y gives labels too. Leave out one of the two."
        )
    table = frame.assign(**{name: labels.array})
    return Unpacked(table, name, text, features, repack=partial(_pair_like, X, y))


def _pair_like(X: Any, y: Any, table: pd.DataFrame, column: str) -> tuple[Any, Any]:
    return X, _like(y, table, column)


def _like(y: Any, table: pd.DataFrame, column: str) -> Any:
    """The cleaned labels in the container of `y`."""
    labels = table[column]
    if isinstance(y, pd.Series):
        labels = pd.Series(labels.array, y.index, name=y.name)
        kind = y.dtype
        if isinstance(kind, pd.CategoricalDtype) and labels.dropna().isin(kind.categories).all():
            return labels.astype(kind)
        return labels
    if isinstance(y, list | tuple):
        return type(y)(labels.tolist())
    kind = np.asarray(y).dtype
    if labels.hasnans or not (kind.kind == "U" or pd.api.types.is_numeric_dtype(labels)):
        return labels.to_numpy()
    return labels.to_numpy().astype(str if kind.kind == "U" else kind)


def _from_hugging_face(dataset: Any, label: str | None, image: str | None) -> Unpacked:
    if isinstance(dataset, dict):
        raise InputError(f"Give one split of the DatasetDict; it has {some(dataset)}.")
    if not hasattr(dataset, "num_rows"):
        raise InputError("A streamed data set has no rows to audit: load it without streaming.")
    kinds = {name: type(kind).__name__ for name, kind in dataset.features.items()}
    coded = [name for name, kind in kinds.items() if kind == "ClassLabel"]
    if label is None and "label" not in kinds and len(coded) == 1:
        label = coded[0]
    images = [name for name, kind in kinds.items() if kind == "Image"]
    image = image or next(iter(images), None)
    stored = dataset.with_format("arrow")[:]  # in the order of a shuffle or a filter, undecoded
    stored = stored.replace_schema_metadata(dataset.features.arrow_schema.metadata)
    table, pictures = stored.drop_columns(images), None
    if image in images:
        files, paths = (stored[image].combine_chunks().field(part) for part in ("bytes", "path"))
        table, pictures = table.append_column(image, paths), pd.Series(files.to_pylist())
    repack = partial(_hugging_face_like, dataset)
    return Unpacked(table, label, image=image, pictures=pictures, repack=repack)


def _hugging_face_like(dataset: Any, table: pd.DataFrame, column: str) -> Any:
    """With the label column replaced, and the two columns that mark the changes."""
    feature, (before, change) = dataset.features.get(column), table.columns[-2:]
    names = getattr(feature, "names", None)
    if names is not None:  # a review may name a new class
        names = list(dict.fromkeys([*names, *table[column].dropna()]))
        feature = type(feature)(names=names)
    order = list(dict.fromkeys([*dataset.column_names, column, before, change]))
    cleaned = dataset.add_column(change, table[change].tolist())
    cleaned = cleaned.remove_columns([column] if column in dataset.column_names else [])
    for name in (column, before):
        labels = table[name].astype(object)
        if names is None:
            values = labels.where(labels.notna(), None).tolist()
        else:
            values = pd.Index(names).get_indexer(pd.Index(labels)).tolist()
        cleaned = cleaned.add_column(name, values, feature=feature)
    return cleaned.select_columns(order)
