"""Attributes: from a file of their own, from a column of tags, or from a column of groups."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints
from labelkin.data.encoded import Attributes
from labelkin.data.ids import id_text, locate
from labelkin.data.roles import Roles
from labelkin.errors import Notes
from labelkin.io import cells
from labelkin.io.decoding import format_suffix, is_path, opening
from labelkin.io.formats import coco
from labelkin.io.outputs import PathLike
from labelkin.io.reading import TableLike, read_table
from labelkin.io.records import read_document
from labelkin.io.table import Table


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
