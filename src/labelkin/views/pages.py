"""The templates, styles and scripts that the report and the browser pages share."""

import re
from functools import cache
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from labelkin.arrays import TINY
from labelkin.tasks.results import Results
from labelkin.wording import percent

MOST_HEATED = 12  # classes that fit across a card; with more, the pairs are listed
MOST_PAIRS = 100
_LETTERS = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+"
_RIGHT_TO_LEFT = re.compile(
    rf"((?<=(?<!\w)')(?=[^']*{_LETTERS})[^']*(?='(?!\w))|{_LETTERS}(?: {_LETTERS})*)"
)


@cache
def templates(*packages: str) -> jinja2.Environment:
    """Templates from the `assets` of these packages and of this one. All values are escaped."""
    loaders = [jinja2.PackageLoader(name, "assets") for name in (*packages, "labelkin.views")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "number": "{:,}".format, "sentence": sentence}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment


def sentence(text: str) -> Markup:
    """A sentence of ours as HTML, with each right-to-left name or quotation in it set apart.

    Left to itself, such text takes the figures and names beside it along, and turns them round.
    """
    parts = _RIGHT_TO_LEFT.split(text)
    return Markup().join(
        Markup("<bdi>{}</bdi>").format(part) if place % 2 else part
        for place, part in enumerate(parts)
    )


def confusions(results: Results) -> dict[str, Any]:
    """Expected wrong labels: a grid of label (rows) by true class, or else the commonest pairs."""
    if results.mistakes is not None:
        return {"mistakes": results.mistakes}
    names, joint = results.data.classes, results.joint.tocoo()
    off = joint.row != joint.col
    true, given, wrong = joint.row[off], joint.col[off], joint.data[off]
    counts = wrong.round().astype(int)
    most = int(counts.max(initial=0))
    if len(names) <= MOST_HEATED:
        order = sorted(range(len(names)), key=names.__getitem__)
        grid = np.zeros(joint.shape, int)
        grid[given, true] = counts
        return {"most": most, "classes": sorted(names), "grid": grid[np.ix_(order, order)].tolist()}
    largest = np.lexsort((true, given, -wrong))[: min(MOST_PAIRS, np.count_nonzero(counts))]
    pairs = [(names[given[at]], names[true[at]], int(counts[at])) for at in largest]
    rest = 1 - wrong[largest].sum() / max(wrong.sum(), TINY)
    return {"most": most, "grid": None, "pairs": pairs, "rest": float(rest)}
