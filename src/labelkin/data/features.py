"""Content that the user computed: a matrix of features, or their own model's probabilities."""

from typing import Any, cast

import numpy as np
import pandas as pd
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Mask, Matrix, Sparse
from labelkin.data.classes import Classes
from labelkin.data.encoded import NONE
from labelkin.data.ids import check_unique, positions, why_unknown
from labelkin.errors import InputError, Notes
from labelkin.io import limits
from labelkin.io.decoding import is_path, opening
from labelkin.io.reading import read_table
from labelkin.io.table import Table
from labelkin.wording import count, quote, some

SUM_TOLERANCE = 0.02
SWAP_ITEMS = 5  # fewer items of a class could favour one wrong column by chance


def read_features(source: Any, items: Table) -> Matrix:
    """A float32 matrix with a row per item. Nothing is ever unpickled."""
    name = str(source) if is_path(source) else "The features matrix"
    if is_path(source):
        source = _load(source)
    matrix = source if sp.issparse(source) else np.asarray(source)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or not matrix.shape[1]:
        raise InputError(
            f"{name} must be numbers in two dimensions, not {matrix.dtype} of shape {matrix.shape}."
        )
    if matrix.shape[0] != len(items):
        raise InputError(
            f"{name} has {count(matrix.shape[0], 'row')}, but {items.name} has "
            f"{count(len(items), 'item')}. Give one row per item, in the same order."
        )
    with np.errstate(over="ignore"):
        if sp.issparse(matrix):
            matrix = sp.csr_array(matrix, dtype=np.float32, copy=True)
            matrix.sum_duplicates()
            return cast(Sparse, matrix)
        return np.asarray(matrix, np.float32)


def _load(source: Any) -> Any:
    with opening(source) as path:
        try:
            if path.suffix.lower() != ".npz":
                return np.lib.format.open_memmap(path, mode="r")
            limits.check_unpacked_size(path, limits.NPZ_BYTES)
            with np.load(path, allow_pickle=False) as archive:
                if len(archive.files) == 1:
                    return archive[archive.files[0]]
            matrix = sp.load_npz(path)
            if hasattr(matrix, "check_format"):
                matrix.check_format()
            return matrix
        except InputError:
            raise
        except (ValueError, KeyError, EOFError):
            raise InputError(
                f"{path} is not a plain .npy array or a SciPy .npz matrix. Pickled objects are "
                "never loaded: save numbers with numpy.save or scipy.sparse.save_npz."
            ) from None


def named_probs(source: Any, items: Table, label: str | None) -> Any:
    """An array of probabilities as a frame, with the classes in scikit-learn's order: sorted.

    Labels that are codes, 0 to K - 1, name their own columns, even if some do not occur.
    """
    if not isinstance(source, np.ndarray | list):
        return source
    chances = np.asarray(source)
    if chances.ndim != 2 or len(chances) != len(items):
        raise InputError(
            f"probs must have a row for each of the {len(items):,} items and a column for each "
            f"class, not the shape {chances.shape}."
        )
    column, width = items.require(label or "label"), chances.shape[1]
    written = items.text(column)
    distinct = ((written != "") & ~written.duplicated()).to_numpy(bool)
    names, codes = list(written[distinct]), list(map(str, range(width)))
    if column in items.class_names and len(items.class_names[column]) == width:
        names = items.class_names[column]
    elif column in items.class_names:
        names.sort(key=items.class_names[column].index)
    elif len(names) < width and set(names) <= set(codes):
        names = codes
    else:
        values = items.frame[column][distinct].tolist()
        values = names if len({isinstance(value, str) for value in values}) > 1 else values
        names = [name for _, name in sorted(zip(values, names, strict=True))]
    if len(names) != width:
        raise InputError(
            f"probs has {count(width, 'column')}, but the labels have {len(names):,} classes. "
            "Name the columns: pandas.DataFrame(probs, columns=model.classes_)."
        )
    return pd.DataFrame(chances, columns=names)


def read_probs(
    source: Any, ids: pd.Series, id_column: str | None, notes: Notes, exclusive: bool = True
) -> Table:
    """A table of `id` and a column per class. If those are `exclusive`, each row sums to 1."""
    if isinstance(source, np.ndarray):
        raise InputError(
            "probs needs class names: pass pandas.DataFrame(probs, columns=model.classes_)."
        )
    table = read_table(source, "probs", [id_column or "id", "id"], notes)
    key = table.find(id_column or "id") or table.find("id")
    if key is None and (is_path(source) or len(table) != len(ids)):
        table.require("id", "Probabilities have the columns id and one per class.")
    owners = ids.set_axis(table.frame.index) if key is None else table.text(key)
    check_unique(table, owners)
    values = {column: table.numbers(column) for column in table.columns if column != key}
    for column, chances in values.items():
        table.check(~((chances >= 0) & (chances <= 1 + 1e-6)), column, "is not a probability.")
    sums = sum(values.values(), np.zeros(len(table)))
    if exclusive and (off := np.abs(sums - 1) > SUM_TOLERANCE).any():
        raise InputError(
            f"{table.name}, row {table.frame.index[off][0]}: the probabilities sum to "
            f"{sums[off][0]:.3f}, not 1. Give a column for every class."
        )
    frame = pd.DataFrame({"id": owners} | values, index=table.frame.index)
    return Table(table.name, frame, by_row=key is None)


def check_classes(probs: Table, classes: Classes, given: Ints) -> None:
    """Every class that some item is labelled with needs a column."""
    codes = classes.codes(pd.Series(probs.columns[1:]))
    if missing := [classes.names[code] for code in np.setdiff1d(given[given != NONE], codes)]:
        raise InputError(f"{probs.name} has no column for the class {some(missing)}.")


def note_spare_classes(probs: Table, classes: Classes, notes: Notes) -> None:
    """Name the columns that are no item's class, and say how often the model prefers them."""
    names = pd.Series(probs.columns[1:])
    if (spare := classes.codes(names) == NONE).any():
        preferred = spare[probs.frame[names].to_numpy().argmax(axis=1)].sum()
        notes.add(
            f"{probs.name} has probabilities for {some(names[spare])}, which no item is labelled "
            f"with, so they are not used. They are the highest in {count(preferred, 'row')}."
        )


def note_in_sample(agree: Mask, notes: Notes) -> None:
    """Warn if the model predicts every label. `agree` says for each label whether it does."""
    if len(agree) and agree.all():
        notes.add(
            "The probabilities agree with every label, so they look in-sample. They can only "
            "expose wrong labels if each comes from a model that never saw that item."
        )


def note_swapped_classes(
    probs: Table, ids: pd.Series, classes: Classes, given: Ints, notes: Notes
) -> None:
    """Warn of columns that look swapped: each class's items are likeliest under another's name."""
    rows, names = positions(ids, probs.frame["id"]), probs.columns[1:]
    both = (rows != NONE) & (given != NONE)
    codes = classes.codes(pd.Series(names))
    peaks = codes[probs.frame[names].to_numpy().argmax(axis=1)][rows[both]]
    pairs = pd.DataFrame({"label": given[both], "peak": peaks}).value_counts()
    sizes = np.bincount(given[both], minlength=len(classes.names))
    moves = {
        label: peak
        for (label, peak), size in cast(dict[tuple[int, int], int], pairs.to_dict()).items()
        if label != peak and size >= SWAP_ITEMS and 2 * size > sizes[label]
    }
    # Keep only cycles, such as a to b and b to a. One way alone is just a weak model.
    while set(moves) - (ring := set(moves.values())):
        moves = {label: peak for label, peak in moves.items() if label in ring}
    if moves:
        label = min(moves)
        notes.add(
            f"The columns {some(classes.names[code] for code in sorted(moves))} of {probs.name} "
            f"look swapped: most items labelled {quote(classes.names[label])} are likeliest under "
            f"{quote(classes.names[moves[label]])}. Name them in the order of the model's classes."
        )


def encode_probs(table: Table, ids: pd.Series, classes: Classes) -> Floats:
    """Items by classes, matched by id and by name. A class without a column gets an even share."""
    rows = positions(ids, table.frame["id"])
    if (rows == NONE).any():
        lost = ids.iloc[rows.argmin()]
        why = why_unknown(lost, table.frame["id"], "It has")
        raise InputError(f"{table.name} has no row for the item {quote(lost)}.{why}")
    codes = classes.codes(pd.Series(table.columns[1:]))
    chances = np.zeros((len(ids), len(classes.names)), np.float32)
    chances[:, np.setdiff1d(np.arange(len(classes.names)), codes)] = 1 / len(codes)
    for column, code in zip(table.columns[1:], codes, strict=True):
        if code != NONE:
            chances[:, code] += (
                table.frame[column].fillna(1 / len(codes)).to_numpy(np.float32)[rows]
            )
    return chances
