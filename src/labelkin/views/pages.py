"""The templates, styles and scripts that the report and the browser pages share."""

from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from labelkin.views.results import Results
from labelkin.wording import percent

if TYPE_CHECKING:
    import jinja2

MOST_HEATED = 20


@cache
def templates(*packages: str) -> "jinja2.Environment":
    """Templates from the `assets` of these packages and of this one. All values are escaped."""
    import jinja2

    loaders = [jinja2.PackageLoader(name, "assets") for name in (*packages, "labelkin.views")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "number": "{:,}".format}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment


def heat_map(results: Results) -> dict[str, Any]:
    """Expected wrong labels by label (rows) and true class, for the most confused classes."""
    wrong = results.joint.T.copy()
    np.fill_diagonal(wrong, 0)
    involved = wrong.sum(axis=0) + wrong.sum(axis=1)
    shown = np.argsort(-involved, kind="stable")[:MOST_HEATED]
    shown = np.array(sorted(shown, key=results.data.classes.__getitem__))
    counts = wrong[np.ix_(shown, shown)].round().astype(int)
    return {
        "classes": [results.data.classes[code] for code in shown],
        "counts": counts.tolist(),
        "most": int(counts.max()),
        "hidden": len(wrong) - len(shown),
    }
