"""Copies, strays and overlapping classes: as tables, and as examples side by side."""

from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Ints
from labelkin.data.encoded import NONE
from labelkin.findings.health.issues import MEANINGS, Issue, Issues
from labelkin.io import cells
from labelkin.tasks.content import as_address, fields, picture
from labelkin.tasks.results import Results

EXAMPLES = 10
WIDTH = 400
PICTURE = 160


def issue_table(results: Results, issues: Issues) -> pd.DataFrame:
    def rows(name: str, issue: Issue) -> pd.DataFrame:
        columns = {
            "id": results.ids_of(issue.item).array,
            "issue": pd.array([name] * len(issue.item), cells.TEXT),
            "score": issue.score.astype(float).round(6),
            "other": results.ids_of(issue.other).array,
        }
        return pd.DataFrame(columns)

    return pd.concat([rows(*entry) for entry in issues.found.items()], ignore_index=True)


def examples(results: Results) -> list[dict[str, Any]]:
    """The report's section: for each issue that was looked for, its count and first examples."""
    parts = []
    for name, issue in results.issues.found.items() if results.issues else ():
        ends = np.array([issue.item, issue.other])
        once = np.sort(np.unique(np.sort(ends, axis=0), axis=1, return_index=True)[1])
        parts.append(_part(results, name, MEANINGS[name], len(issue.item), ends[:, once]))
    found = results.overlapping
    for name, meaning, chosen in (
        ("inseparable classes", "merge them, or give evidence that tells them apart", True),
        ("overlapping classes", "define the border between them better", False),
    ):
        if (ends := found.examples[:, found.inseparable == chosen]).size:
            parts.append(_part(results, name, meaning, ends.shape[1], ends, "pair"))
    return parts


def _part(
    results: Results, name: str, meaning: str, size: int, ends: Ints, unit: str = "item"
) -> dict[str, Any]:
    pairs = [_side_by_side(results, pair[pair != NONE]) for pair in ends.T[:EXAMPLES]]
    return {
        "name": name,
        "meaning": meaning,
        "size": size,
        "unit": unit,
        "examples": pairs,
        "more": ends.shape[1] > EXAMPLES,
    }


def _side_by_side(results: Results, items: Ints) -> list[dict[str, Any]]:
    """Each field is a name, a value, and whether the other side's value differs."""
    shown = fields(results.sources, results.encoding.content.columns, items, WIDTH)
    marked = (shown.nunique() > 1) & (shown.shape[1] > 1)
    labels = results.names(results.data.labels.standing[items])
    return [
        {
            "id": results.ids.iat[item],
            "label": labels.iat[place],
            "image": as_address(picture(results.sources, results.folder, item, PICTURE)),
            "fields": list(zip(shown.columns, shown.iloc[place], marked, strict=True)),
        }
        for place, item in enumerate(items.tolist())
    ]
