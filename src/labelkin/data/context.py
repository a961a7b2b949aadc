"""The context of items: links, order and nearness, and attributes.

Links come from a table, a SciPy matrix, a NetworkX graph or an `edge_index`, or follow from when
and where items happened. Attributes come from a file, or from a column of tags or of groups.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from labelkin.arrays import Floats, Ints, Sparse
from labelkin.data.encoded import NONE, Attributes, Relation
from labelkin.data.ids import id_text, locate, positions
from labelkin.data.roles import Roles
from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.decoding import format_suffix, is_path, opening
from labelkin.io.formats import coco
from labelkin.io.outputs import PathLike
from labelkin.io.reading import TableLike, read_table
from labelkin.io.records import read_document
from labelkin.io.table import Table
from labelkin.wording import count

MOST_TYPES = 12

MOST_NEAR = 50  # links from one item, so that many items at one moment do not make a dense graph
MOST_STEPS_AHEAD = 2_000  # later items that are tried for each, which bounds the time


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


def kept_types(sizes: pd.Series, notes: Notes) -> list[str]:
    """The types of link that are told apart, the commonest first. `sizes` counts each type's links.

    If there are too many, the last is "other", which stands for all that are not listed.
    """
    types = sizes.sort_index().sort_values(ascending=False, kind="stable").index.tolist()
    if len(types) <= MOST_TYPES:
        return types
    notes.add(f"The {len(types) - MOST_TYPES + 1} rarest types of link count as one, 'other'.")
    return [*(name for name in types[: MOST_TYPES - 1] if name != "other"), "other"]


def _types(links: pd.DataFrame, notes: Notes) -> tuple[Ints, list[str]]:
    if "type" not in links:
        return np.zeros(len(links), np.int8), [""]
    types = links["type"].fillna("")
    types = types.where(types.isin(kept_types(types.value_counts(), notes)), "other")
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


def encode_nearness(items: Table, roles: Roles) -> list[Relation]:
    """Each item's link to the next in its sequence, and its links to those near it.

    An item with a blank sequence, time or position gets no links from it.
    """
    sequence = np.zeros(len(items), np.int64)
    if roles.sequence:
        names = items.text(roles.sequence)
        sequence = pd.factorize(names.where(names != ""))[0]
    places = np.column_stack([items.numbers(axis) for axis in roles.position] or [sequence * 0.0])
    pairs = {}
    if roles.start:
        start = items.times(roles.start)
        end = start
        if roles.end:
            end = items.times(roles.end)
            items.check(end < start, roles.end, "is before the start.")
            end = np.where(np.isnan(end), start, end)
        order = np.lexsort((end, start, sequence))
        order = order[(sequence[order] >= 0) & np.isfinite(start[order])]
        follows = sequence[order[1:]] == sequence[order[:-1]]
        pairs["order"] = order[:-1][follows], order[1:][follows]
        if roles.within is not None:
            radius = roles.radius if roles.position else None
            pairs["nearness"] = _near_in_time(
                order, sequence, start, end + roles.within, places, radius
            )
    if roles.radius is not None and roles.within is None:
        pairs["nearness"] = _near_in_space(sequence, places, roles.radius)

    relations = []
    for name, (source, target) in pairs.items():
        relation = relate(name, source, target, np.ones(len(source)), len(items), name == "order")
        relations.append(replace(relation, kind="order" if name == "order" else "nearness"))
    return [relation for relation in relations if len(relation)]


def _near_in_time(
    order: Ints, sequence: Ints, start: Floats, reach: Floats, places: Floats, radius: float | None
) -> tuple[Ints, Ints]:
    """Link each item to the later ones of its sequence that start before its time in `reach`."""
    walking = np.arange(len(order))
    found = np.zeros(len(order), int)
    sources, targets = [order[:0]], [order[:0]]
    for step in range(1, MOST_STEPS_AHEAD + 1):
        walking = walking[(walking + step < len(order)) & (found[walking] < MOST_NEAR)]
        here, ahead = order[walking], order[walking + step]
        reached = (sequence[here] == sequence[ahead]) & (start[ahead] <= reach[here])
        walking, here, ahead = walking[reached], here[reached], ahead[reached]
        if not len(walking):
            break
        distance = np.linalg.norm(places[here] - places[ahead], axis=1)
        near = np.ones(len(here), bool) if radius is None else distance <= radius
        found[walking[near]] += 1
        sources.append(here[near])
        targets.append(ahead[near])
    return np.concatenate(sources), np.concatenate(targets)


def _near_in_space(sequence: Ints, places: Floats, radius: float) -> tuple[Ints, Ints]:
    from scipy.spatial import KDTree

    placed = np.flatnonzero((sequence >= 0) & np.isfinite(places).all(axis=1))
    # An extra coordinate puts different sequences more than the radius apart.
    points = np.column_stack([places[placed], sequence[placed] * (2 * radius + 1)])
    bound = radius * (1 + 1e-9) + 1e-12
    _, nearest = KDTree(points).query(points, MOST_NEAR + 1, distance_upper_bound=bound)
    source, column = np.nonzero(nearest < len(placed))
    return placed[source], placed[nearest[source, column]]


def read_attributes(
    source: TableLike,
    coco_names: PathLike | None,
    ids: pd.Series,
    images: pd.Series | None,
    notes: Notes,
    id_column: str | None = None,
) -> Table:
    """A table of `id, attribute, confidence`."""
    table = None
    if is_path(source) and format_suffix(Path(source)) == ".json":
        companion = None
        if coco_names is not None:
            with opening(coco_names) as path:
                companion = read_document(path, notes)
        with opening(source) as path:
            if coco.is_coco(document := read_document(path, notes)):
                table = coco.detections(document, companion, str(path), ids, images, notes)
    if table is None:
        table = read_table(source, "attributes", ["attribute"], notes)
    fix = "Attributes have the columns id,attribute[,confidence]."
    owners = id_text(table, "id" if table.find("id") else id_column, fix)
    values = table.text(table.require("attribute", fix))
    confidence: Floats = np.ones(len(table))
    if (column := table.find("confidence")) is not None:
        confidence = table.numbers(column)
        table.check((confidence < 0) | (confidence > 1), column, "is not a confidence from 0 to 1.")
    standard = table.holding(
        id=owners, attribute=values, confidence=np.nan_to_num(confidence, nan=1.0)
    )
    return replace(standard, wider=table.wider).only((values != "").to_numpy(bool))


def encode_attributes(
    tables: list[Table], items: Table, roles: Roles, ids: pd.Series, notes: Notes
) -> list[Attributes]:
    """One set of attributes for all the files, and one for each column of tags or groups."""
    found = []
    if tables:
        parts = []
        for table in tables:
            (item,), known = locate(table, ["id"], ids, notes)
            parts.append(table.frame[known].assign(id=item))
        rows = pd.concat(parts)
        item, confidence = rows["id"].to_numpy(), rows["confidence"].to_numpy()
        found.append(_coded("attributes", item, rows["attribute"], confidence))
    for column in roles.tags:
        tags = cells.as_lists(items.text(column))
        found.append(_coded(column, tags.index.to_numpy(), tags, np.ones(len(tags))))
    for column in roles.group:
        groups = items.text(column)
        item = np.flatnonzero(groups != "")
        found.append(_coded(column, item, groups.iloc[item], np.ones(len(item)), is_group=True))
    return [attributes for attributes in found if len(attributes.item)]


def _coded(
    name: str, item: Ints, values: pd.Series, confidence: Floats, is_group: bool = False
) -> Attributes:
    real = confidence > 0
    codes, names = pd.factorize(values[real], sort=True)
    order = np.lexsort((confidence[real], codes, item[real]))
    return Attributes(
        name, list(names), item[real][order], codes[order], confidence[real][order], is_group
    )
