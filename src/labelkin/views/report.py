"""The report: one page that needs no other file."""

import html
from pathlib import Path

import numpy as np

from labelkin.errors import log
from labelkin.views.cases import cases, hard_to_label, likely_wrong
from labelkin.views.content import as_address, picture
from labelkin.views.kin import Kin
from labelkin.views.pages import heat_map, templates
from labelkin.views.results import Results
from labelkin.views.summary import summarise

SUFFIXES = (".html", ".htm")
MOST_FLAGGED = 600
MOST_OTHERS = 100  # of the overruled labels, and of the unflagged hard ones
FIELD_WIDTH = 700
THUMBNAIL = 200


def render(results: Results) -> str:
    log.info("Writing the report")
    order, labels = results.findings.order, results.data.labels
    flagged, hard = results.findings.flagged[order], hard_to_label(results)[order]
    overruled = labels.overruled[order]
    groups = [
        order[flagged & ~overruled][:MOST_FLAGGED],
        order[hard & ~flagged][:MOST_OTHERS],
        order[overruled][:MOST_OTHERS],
    ]
    items = np.concatenate(groups)
    listed = cases(results, Kin(results), items, FIELD_WIDTH)
    for item, case in zip(items, listed, strict=True):
        case["image"] = as_address(picture(results.sources, results.folder, item, THUMBNAIL))
    return (
        templates()
        .get_template("report.html")
        .render(
            title=Path(results.sources.items.name).name,
            summary=summarise(results),
            heat=heat_map(results),
            cases=listed,
            unlisted=int(flagged.sum()) - len(groups[0]) - len(groups[2]),
            wrong=int(likely_wrong(results).sum()),
            hard=int(hard.sum()) if results.detection.least is not None else None,
        )
    )


def framed(results: Results) -> str:
    """The report inside a frame, so that it and a notebook leave each other's styles alone."""
    return (
        f'<iframe title="labelkin audit" sandbox="allow-scripts" '
        f'srcdoc="{html.escape(render(results))}" '
        'style="width:100%;height:720px;border:0"></iframe>'
    )
