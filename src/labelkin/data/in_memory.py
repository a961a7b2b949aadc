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
from labelkin.io.decoding import is_path
from labelkin.wording import count, quote, some


@dataclass(frozen=True)
class Unpacked:
    """Input that was held in memory, as a table and what it implies for `Dataset`'s keywords.

    Attributes:
        index: The labels of the user's own rows, if they came as a pandas object.
        splits: The number of rows of each split of a `DatasetDict`, in order.
        repack: Turns a cleaned table, given its label column, into the type that came in.
    """

    items: Any
    label: Any
    text: str | None = None
    features: Any = None
    index: pd.Index | None = None
    splits: dict[str, int] | None = None
    repack: Callable[[pd.DataFrame, str], Any] | None = None


def unpack(items: Any, y: Any, label: Any) -> Unpacked:
    """Make a table of `Dataset`'s arguments `items`, `y` and `label`, if they are not one yet."""
    if _is_array(label) and not _names_columns(label, items):
        if y is not None:
            raise InputError("Give the labels once: as the second argument, or as label=.")
        y, label = label, None
    if y is not None:
        return _from_pair(items, y, label or "label")
    if hasattr(items, "with_format"):
        return _from_hugging_face(items, label)
    if _is_array(items):
        if sp.issparse(items) or np.ndim(items) != 1:
            raise InputError("An array of features needs its labels: Dataset(X, y).")
        name = label or "label"
        table = _labels(items).to_frame(name)
        return Unpacked(table, name, index=_index(items), repack=partial(_like, items))
    return Unpacked(items, label, index=_index(items))


def _index(*held: Any) -> pd.Index | None:
    return next((one.index for one in held if isinstance(one, pd.Series | pd.DataFrame)), None)


def _names_columns(label: Any, items: Any) -> bool:
    """Whether a list given as `label` names columns of a table, and is not the labels."""
    if not isinstance(label, list | tuple) or not all(isinstance(one, str) for one in label):
        return False
    if is_path(items) or isinstance(items, dict):
        return True
    return not _is_array(items) and len(label) != len(items)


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
    return Unpacked(table, name, text, features, _index(X, y), repack=partial(_pair_like, X, y))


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


def _from_hugging_face(dataset: Any, label: Any) -> Unpacked:
    splits = dataset if isinstance(dataset, dict) else {"": dataset}
    if not splits or not all(hasattr(split, "num_rows") for split in splits.values()):
        raise InputError("A streamed data set has no rows to audit: load it without streaming.")
    first, *others = splits.values()
    if any(other.features != first.features for other in others):
        raise InputError(f"The splits {some(splits)} have different columns. Give one of them.")
    # This gives the rows undecoded, and in the order that any shuffle or filter left them.
    stored = pa.concat_tables(split.with_format("arrow")[:] for split in splits.values())
    stored = stored.replace_schema_metadata(first.features.arrow_schema.metadata)
    if not isinstance(dataset, dict):
        return Unpacked(stored, label, repack=partial(_hugging_face_like, dataset))
    sizes = {name: split.num_rows for name, split in splits.items()}
    return Unpacked(stored, label, splits=sizes, repack=partial(_splits_like, dataset))


def _splits_like(splits: Any, table: pd.DataFrame, column: str) -> Any:
    cleaned, start = {}, 0
    for name, split in splits.items():
        rows = slice(start, start := start + split.num_rows)
        cleaned[name] = _hugging_face_like(split, table, column, rows)
    return type(splits)(cleaned)


def _hugging_face_like(
    dataset: Any, table: pd.DataFrame, column: str, rows: slice = slice(None)
) -> Any:
    """The data set with the labels in these `rows`, and the two columns that mark the changes."""
    feature, (before, change) = dataset.features.get(column), table.columns[-2:]
    names = getattr(feature, "names", None)
    if names is not None:  # a review may name a new class
        names = list(dict.fromkeys([*names, *table[column].dropna()]))
        feature = type(feature)(names=names)
    table = table[rows]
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
