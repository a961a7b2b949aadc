"""Copies, outliers and overlapping classes: as a table, and as examples side by side."""

import re
from difflib import SequenceMatcher
from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Ints
from labelkin.data.encoded import NONE
from labelkin.findings.issues import MEANINGS, Issue, Issues
from labelkin.io import cells
from labelkin.tasks.content import as_address, fields, picture
from labelkin.tasks.results import Results
from labelkin.wording import shorten

EXAMPLES = 10
WIDTH = 400  # characters shown of a field that is not compared
COMPARED = 50_000  # characters of a field, in which its differences from a copy are looked for
AROUND = 80  # characters of unchanged text kept on each side of a difference
MOST_PIECES = 24  # of marked and unmarked text in one field
PICTURE = 160

Pieces = list[tuple[str, bool]]  # a text in runs, each with whether it differs from the other side


def issue_table(results: Results, issues: Issues) -> pd.DataFrame:
    """A row for each item and issue: `id, issue, score, other`."""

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
    parts, issues = [], results.issues
    for name, issue in issues.found.items() if issues else ():
        if issues and name == "outlier":
            groups = np.column_stack([issue.item, issues.nearest])
            shown = [_outlier(results, group) for group in groups[:EXAMPLES]]
        else:
            pairs = np.column_stack([issue.item, issue.other])
            once = np.sort(np.unique(np.sort(pairs, axis=1), axis=0, return_index=True)[1])
            groups = pairs[once]
            # The first pairs are exact copies, and it is the later ones that need a judgement.
            spread = np.linspace(0, len(once) - 1, min(EXAMPLES, len(once))).round().astype(int)
            shown = [_copies(results, pairs[at], issue.score[at]) for at in once[spread]]
        about = {"name": name, "meaning": MEANINGS[name], "size": len(issue.item), "unit": "item"}
        parts.append(about | {"examples": shown, "more": len(groups) > EXAMPLES})
    found = results.overlapping
    for name, meaning, chosen in (
        ("inseparable classes", "merge them, or give evidence that tells them apart", True),
        ("overlapping classes", "define the border between them better", False),
    ):
        if len(groups := found.examples.T[found.inseparable == chosen]):
            shown = [{"caption": "", "sides": _sides(results, pair)} for pair in groups[:EXAMPLES]]
            about = {"name": name, "meaning": meaning, "size": len(groups), "unit": "pair"}
            parts.append(about | {"examples": shown, "more": len(groups) > EXAMPLES})
    return parts


def _outlier(results: Results, items: Ints) -> dict[str, Any]:
    return {"caption": "The outlier, and the items nearest to it", "sides": _sides(results, items)}


def _copies(results: Results, pair: Ints, similarity: float) -> dict[str, Any]:
    """Two copies with every difference marked: in their labels, and word by word in each field."""
    sides = _sides(results, pair)
    used, first = results.encoding.content.columns, results.telling_columns
    table = fields(results.sources, used, pair, COMPARED, first=first)
    marked = {name: differences(*table[name]) for name in table}
    for place, side in enumerate(sides):
        side["fields"] = [(name, both[place]) for name, both in marked.items()]
        side["other_label"] = sides[0]["label"] != sides[1]["label"]
    if (table.nunique() > 1).any():
        caption = "The differences are marked"
    else:
        caption = "The same content" if similarity >= 1 else "Nearly the same content"
    return {"caption": caption, "sides": sides}


def _sides(results: Results, items: Ints) -> list[dict[str, Any]]:
    items = items[items != NONE]
    used, first = results.encoding.content.columns, results.telling_columns
    shown = fields(results.sources, used, items, WIDTH, first=first)
    labels = results.names(results.data.labels.standing[items])
    return [
        {
            "id": results.ids.iat[item],
            "label": labels.iat[place],
            "other_label": False,
            "image": as_address(picture(results.sources, results.folder, item, PICTURE)),
            "fields": [(name, [(text, False)]) for name, text in shown.iloc[place].items()],
        }
        for place, item in enumerate(items.tolist())
    ]


def differences(one: str, other: str) -> tuple[Pieces, Pieces]:
    """Two texts with the words marked that the other lacks. Long equal runs are shortened.

    >>> differences("a red car", "a blue car")[1]
    [('a ', False), ('blue', True), (' car', False)]
    """
    if one == other:
        return [(shorten(one, WIDTH), False)], [(shorten(other, WIDTH), False)]
    # A number is one word. Chinese and Japanese have no spaces, so there each character is one.
    words = [re.findall(r"\d[\d.,]*\d|[^\W\u3040-\u9fff]+|\s+|.", text) for text in (one, other)]
    sides: tuple[Pieces, Pieces] = [], []
    steps = SequenceMatcher(None, words[0], words[1]).get_opcodes()
    for step, *ends in steps[:MOST_PIECES]:
        for side, own, start, end in zip(sides, words, ends[::2], ends[1::2], strict=True):
            text = "".join(own[start:end])
            if step == "equal" and len(text) > 3 * AROUND:
                text = f"{text[:AROUND]} … {text[-AROUND:]}"
            side.append((shorten(text, WIDTH), step != "equal"))
    rest = [(" …", False)] * (len(steps) > MOST_PIECES)
    return sides[0] + rest, sides[1] + rest
