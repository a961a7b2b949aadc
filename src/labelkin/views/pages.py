"""The templates, styles and scripts that the report and the browser pages share."""

import re
from functools import cache
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from labelkin.findings.confusions import mistaken_pairs
from labelkin.findings.kinds import apportion
from labelkin.tasks.results import Results
from labelkin.wording import percent

MOST_HEATED = 12  # classes that fit across a card; with more, the pairs are listed
MOST_PAIRS = MOST_HEATED**2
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
    """Where the audit's estimate of wrong labels lies, for the cards on classes and confusions.

    `wrong` has each label's part of it. Those parts are divided among the true classes: `pairs` has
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
        "wrong": dict(zip(names, wrong.tolist(), strict=True)),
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
