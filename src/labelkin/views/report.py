"""The report: one page that needs no other file."""

import html
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from labelkin.arrays import Ints
from labelkin.errors import log
from labelkin.findings.kinds import account
from labelkin.io import cells
from labelkin.views.cases import cases
from labelkin.views.content import as_address, picture
from labelkin.views.health import examples
from labelkin.views.kin import Kin
from labelkin.views.pages import confusions, templates
from labelkin.views.results import Results
from labelkin.views.structured import passages
from labelkin.views.structured.entities import EntityResults
from labelkin.views.summary import summarise

SUFFIXES = (".html", ".htm")
MOST_BYTES = 20_000_000  # of listed items, so that the report can still be sent by e-mail
NOTEBOOK_BYTES = 2_000_000  # a notebook stores what it displays
MOST_LISTED = 5_000  # days of reviewing, and seconds of writing
PICTURE = 512
_AT_ONCE = 500


def render(results: Results, room: int = MOST_BYTES, command: str | None = None) -> str:
    """The flagged labels are listed until their `room` is used up, and the rest are counted.

    `command` takes the next step; without one, the page gives the call in Python.
    """
    log.info("Writing the report")
    order, labels = results.findings.order, results.data.labels
    flagged = order[results.findings.flagged[order]]
    flagged = flagged[labels.overruled[flagged].argsort(kind="stable")]  # settled ones last
    found, groups = (
        _cases(results, flagged[:MOST_LISTED]),
        list(results.names(labels.given[flagged])),
    )
    if isinstance(results, EntityResults):  # which lists whole entities, by their mistake
        flagged = np.array([one.word for one in results.suspects], int)
        found = (passages.case(results, one) for one in results.suspects[:MOST_LISTED])
        groups = [one.mistake for one in results.suspects]
    listed = []
    for case in found:
        listed.append(case)
        if (room := room - len(json.dumps(case))) < 0:
            break
    rest = flagged[len(listed) :]
    unlisted = Counter(zip(results.kinds[rest], groups[len(listed) :], strict=True))
    summary = summarise(results)
    call = (
        "audit.cleaned()" if results.next_step.action == "stop" else 'audit.to_sheet("review.xlsx")'
    )
    return (
        templates()
        .get_template("report.html")
        .render(
            title=Path(results.sources.items.name).name,
            summary=summary,
            confused=confusions(results),
            account=account(results.kinds, results.findings),
            command=command or call,
            are_chances=results.detection.least is not None,
            cases=listed,
            health=examples(results),
            unlisted=[[*key, number] for key, number in unlisted.items()],
            unreadable=sum("no_image" in case for case in listed),
        )
    )


def _cases(results: Results, items: Ints) -> Iterator[dict[str, Any]]:
    kin, sources = Kin(results), results.sources
    for start in range(0, len(items), _AT_ONCE):
        some = items[start : start + _AT_ONCE]
        for item, case in zip(some, cases(results, kin, some), strict=True):
            if sources.roles.image is not None:
                case["image"] = as_address(picture(sources, results.folder, item, PICTURE))
                if case["image"] is None:
                    path = sources.items.frame[sources.roles.image].iloc[[item]]
                    case["no_image"] = cells.as_text(path).iloc[0]
            yield case


def framed(results: Results) -> str:
    """The report inside a frame, so that it and a notebook leave each other's styles alone."""
    return (
        f'<iframe title="labelkin audit" sandbox="allow-scripts" '
        f'srcdoc="{html.escape(render(results, NOTEBOOK_BYTES))}" '
        'style="width:100%;height:720px;border:0"></iframe>'
    )
