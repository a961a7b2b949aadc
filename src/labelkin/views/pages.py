"""The templates, styles and scripts that the report and the browser pages share."""

import math
import re
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup

from labelkin.findings.confusions import mistaken_pairs
from labelkin.findings.ranking import apportion
from labelkin.tasks.results import Results
from labelkin.wording import percent

if TYPE_CHECKING:
    import jinja2

MOST_HEATED = 12  # classes that fit across a card; with more, the pairs are listed
MOST_PAIRS = MOST_HEATED**2
_LETTERS = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+"
_RIGHT_TO_LEFT = re.compile(
    rf"((?<=(?<!\w)')(?=[^']*{_LETTERS})[^']*(?='(?!\w))|{_LETTERS}(?: {_LETTERS})*)"
)


@cache
def templates(*packages: str) -> "jinja2.Environment":
    """Templates from the `assets` of these packages and of this one. All values are escaped."""
    import jinja2  # slow to import, and most commands write no page

    loaders = [jinja2.PackageLoader(name, "assets") for name in (*packages, "labelkin.views")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "number": "{:,}".format, "sentence": sentence}
    environment.globals["axes"] = axes
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment


def axes(points: list[tuple[int, float]], target: float) -> dict[str, Any]:
    """Round ends and ticks for a plot of the share of errors that may be left against reviews.

    Before any spot check the bound is near 100%, which would flatten the rest of the curve. So the
    first point may lie above the `top`.
    """
    highest = max([share for _, share in points[1:]] or [points[0][1]])
    shares = _ticks(min(max(1.2 * highest, 2 * target, 0.01), 1))
    reviews = _ticks(max(points[-1][0], 4))
    ticks = {"shares": shares, "reviews": [round(one) for one in reviews]}
    return ticks | {"top": shares[-1], "right": reviews[-1]}


def _ticks(end: float) -> list[float]:
    """From 0 up to at least `end`, in at most five steps of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(end / 5))
    step = next(size * power for size in (1, 2, 5, 10) if 5 * size * power >= end)
    return [round(step * place, 9) for place in range(math.ceil(end / step - 1e-9) + 1)]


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
    """Where the audit's estimate of wrong labels lies, for the card on confusions.

    Each label's part of it is divided among the true classes: `pairs` has
    the commonest, and `rest` counts what they leave out. With few classes there is also a `grid` of
    labels by true classes. A task with a table of its own gives only that, as `mistakes`.
    """
    if results.mistakes is not None:
        return {"mistakes": results.mistakes}
    names, table = results.data.classes, results.classes.set_index("label")
    expected = (table["items"] * table["error_rate"].fillna(0)).reindex(names).to_numpy(float)
    wrong = apportion(results.wrong, expected)
    found = mistaken_pairs(results.joint, wrong).tocoo()
    largest = np.lexsort((found.col, found.row, -found.data))[:MOST_PAIRS]
    shown = {
        "pairs": [
            (names[found.row[at]], names[found.col[at]], int(found.data[at])) for at in largest
        ],
        "rest": results.wrong - int(found.data[largest].sum()),
        "grid": None,
    }
    if len(names) > MOST_HEATED:
        return shown
    order = sorted(range(len(names)), key=names.__getitem__)
    return shown | {
        "classes": sorted(names),
        "grid": found.toarray()[np.ix_(order, order)].tolist(),
    }
