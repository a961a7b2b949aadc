"""doccano's exports, known by a list `Comments`, or by labels that join other labels as `a#b`.

Its entities are offsets like any other tool's, so `offsets` reads them.
"""

import re
from collections.abc import Sequence

import pandas as pd

from labelkin.io import cells
from labelkin.io.table import Table

_BETWEEN = re.compile(r"(?<=.)#(?=[^#])")  # so that C##Java is C# and Java


def read(table: Table, wanted: Sequence[str], are_items: bool) -> Table | None:
    """The table with `a#b` as a list of classes, or None if it is no export of doccano."""
    label = table.find("label") if "label" in map(str.lower, wanted) else None
    if label is None:
        return None
    has_comments = "Comments" in table.columns
    if has_comments and all(isinstance(cell, list) for cell in table.frame["Comments"]):
        return table.with_origin(bookkeeping=["Comments"])
    if pd.api.types.infer_dtype(table.frame[label]) != "string":
        return None
    labels = table.text(label)
    parts = {cell: _BETWEEN.split(cell) for cell in labels[labels.str.contains("#")].unique()}
    joined = {cell: names for cell, names in parts.items() if len(names) > 1}
    # A class such as "Issue #4" has a # too, but its halves are no labels of their own.
    alone = set(labels.unique()) if joined else set()
    if not any(set(names) <= alone for names in joined.values()):
        return None

    def join_again(cleaned: pd.DataFrame) -> pd.DataFrame:
        text = cells.as_text(cleaned[label])
        again = text.map(lambda cell: "#".join(cells.parsed(cell) or cell.split("|")))
        return cleaned.assign(**{label: again})

    written = cells.as_text(labels.astype(object).map(lambda cell: joined.get(cell, cell)))
    table = table.with_origin(bookkeeping=["Comments"] if has_comments else [])
    return table.rewritten({label: written}, join_again)
