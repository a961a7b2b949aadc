"""Links between items, from a table, a SciPy matrix, a NetworkX graph or an `edge_index`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Sparse
from labelkin.data.encoded import NONE, Relation
from labelkin.data.ids import locate, positions
from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.decoding import is_path, opening
from labelkin.io.reading import read_table
from labelkin.io.table import Table
from labelkin.wording import count

MOST_TYPES = 12


def read_links(source: Any, ids: pd.Series, notes: Notes) -> Table:
    """A table of `source` and `target`, with `type` and `weight` if the links have them."""
    by_row = sp.issparse(source)
    if by_row:
        if source.shape != (len(ids), len(ids)):
            raise InputError(f"The links matrix is {source.shape} for {count(len(ids), 'item')}.")
        entries = sp.coo_array(source)
        source = _by_position(np.stack([entries.row, entries.col]), ids).assign(weight=entries.data)
    elif hasattr(source, "is_directed") and hasattr(source, "edges"):
        edges = [data | {"source": a, "target": b} for a, b, data in source.edges(data=True)]
        frame = pd.DataFrame(edges or {"source": [], "target": []}, dtype=object)
        if not source.is_directed():
            frame = pd.concat(
                [frame, frame.rename(columns={"source": "target", "target": "source"})]
            )
        source = frame
    elif is_path(source):
        with opening(source, folders=True) as path:
            if path.is_file() and path.stat().st_size <= 4 and not path.read_bytes().strip():
                source = pd.DataFrame({"source": [], "target": []})
    elif not isinstance(source, pd.DataFrame) and not hasattr(source, "__arrow_c_stream__"):
        source, by_row = _by_position(np.asarray(source), ids), True
    table = read_table(source, "links", ["source", "target"], notes)
    return replace(standard_links(table if table.columns else _no_links(table), ids), by_row=by_row)


def _no_links(table: Table) -> Table:
    return table.holding(source="", target="")


def _by_position(ends: Any, ids: pd.Series) -> pd.DataFrame:
    if ends.ndim != 2 or len(ends) != 2 or ends.dtype.kind not in "iu":
        raise InputError(
            f"An edge_index is 2 x links whole numbers, not {ends.shape} {ends.dtype}."
        )
    if ends.size and not 0 <= ends.min() <= ends.max() < len(ids):
        raise InputError(f"An edge_index holds row positions, from 0 to {len(ids) - 1}.")
    return pd.DataFrame({"source": ids.array[ends[0]], "target": ids.array[ends[1]]})


def standard_links(table: Table, ids: pd.Series) -> Table:
    """The table under the usual names. `ids` serve only to notice a missing header."""
    if len(table.columns) < 2:
        raise InputError(f"{table.name} needs two columns of ids, source and target.")
    source, target = table.find("source"), table.find("target")
    if source is None or target is None:
        source, target = table.columns[:2]
        if (positions(pd.Series([source, target], dtype=cells.TEXT), ids) != NONE).all():
            raise InputError(f"{table.name} has no header. Add a first row: source,target")
    columns: dict[str, object] = {"source": table.text(source), "target": table.text(target)}
    if (kind := table.find("type")) is not None:
        columns["type"] = table.text(kind)
    if (weight := table.find("weight")) is not None:
        weights = table.numbers(weight)
        table.check((weights < 0) | np.isinf(weights), weight, "is not a weight of 0 or more.")
        columns["weight"] = np.nan_to_num(weights, nan=1.0)
    return table.holding(**columns)


def encode_links(
    tables: list[Table], ids: pd.Series, directed: bool, notes: Notes
) -> list[Relation]:
    """A relation per type of link. Links without a type form one relation, named ""."""
    parts = []
    for table in tables:
        (source, target), known = locate(table, ["source", "target"], ids, notes)
        extras = table.frame.drop(columns=["source", "target"])[known]
        parts.append(extras.assign(source=source, target=target))
    if not sum(map(len, parts)):
        return []
    links = pd.concat(parts, ignore_index=True)
    weights = links["weight"].fillna(1).to_numpy() if "weight" in links else np.ones(len(links))
    kinds, names = _types(links, notes)
    relations = []
    for code, name in enumerate(names):
        rows = kinds == code
        ends = links["source"].to_numpy()[rows], links["target"].to_numpy()[rows]
        relations.append(relate(name, *ends, weights[rows], len(ids), directed or bool(name)))
    return [relation for relation in relations if len(relation)]


def _types(links: pd.DataFrame, notes: Notes) -> tuple[Ints, list[str]]:
    if "type" not in links:
        return np.zeros(len(links), np.int8), [""]
    types = links["type"].fillna("")
    sizes = types.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    if len(sizes) > MOST_TYPES:
        notes.add(f"The {len(sizes) - MOST_TYPES + 1} rarest types of link count as one, 'other'.")
        types = types.where(types.isin(sizes.index[: MOST_TYPES - 1]), "other")
    codes, names = pd.factorize(types, sort=True)
    return codes, list(names)


def relate(
    name: str, source: Ints, target: Ints, weights: Floats, items: int, directed: bool
) -> Relation:
    """Links as a relation: no self-links, and a repeated link once, at its largest weight."""
    real = (source != target) & (weights > 0)
    source, target, weights = source[real], target[real], weights[real]
    if not directed:
        source, target = np.minimum(source, target), np.maximum(source, target)
    matrix = _largest(source, target, weights, items)
    if not directed:
        return Relation(name, matrix + matrix.T.tocsr(), directed=False)
    return Relation(name, matrix, directed=bool((matrix != matrix.T.tocsr()).nnz))


def _largest(source: Ints, target: Ints, weights: Floats, items: int) -> Sparse:
    """The matrix of each pair's largest weight, scaled so that the mean weight is 1."""
    if len(weights) and weights.min() < weights.max():
        heaviest = np.argsort(-weights, kind="stable")
        _, first = np.unique(
            (source.astype(np.int64) * items + target)[heaviest], return_index=True
        )
        kept = heaviest[first]
        source, target, weights = source[kept], target[kept], weights[kept] / weights.max()
        entries = (weights / weights.mean()).astype(np.float32)
    else:
        entries = np.ones(len(source), bool)  # adding booleans merges repeats
    ends = source.astype(np.int32), target.astype(np.int32)
    return sp.csr_array((entries, ends), shape=(items, items)).astype(np.float32)
