"""The report: one page that needs no other file."""

import html
import json
from collections import Counter
from itertools import islice
from pathlib import Path

from labelkin.errors import log
from labelkin.findings.kinds import account
from labelkin.tasks.results import Results
from labelkin.views.health import examples
from labelkin.views.pages import confusions, templates
from labelkin.views.summary import summarise

SUFFIXES = (".html", ".htm")
MOST_BYTES = 20_000_000  # of listed items, so that the report can still be sent by e-mail
NOTEBOOK_BYTES = 2_000_000  # a notebook stores what it displays
MOST_LISTED = 5_000  # days of reviewing, and seconds of writing


def render(results: Results, room: int = MOST_BYTES, command: str | None = None) -> str:
    """The flagged labels are listed until their `room` is used up, and the rest are counted.

    `command` takes the next step; without one, the page gives the call in Python.
    """
    log.info("Writing the report")
    listed = []
    for case in islice(results.cases, MOST_LISTED):
        listed.append(case)
        if (room := room - len(json.dumps(case))) < 0:
            break
    rest = results.cases.items[len(listed) :]
    unlisted = Counter(zip(results.kinds[rest], results.cases.groups[len(listed) :], strict=True))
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
            are_chances=results.detection.chances is not None,
            cases=listed,
            health=examples(results),
            unlisted=[[*key, number] for key, number in unlisted.items()],
            unreadable=sum("no_image" in case for case in listed),
        )
    )


def framed(results: Results) -> str:
    """The report inside a frame, so that it and a notebook leave each other's styles alone."""
    return (
        f'<iframe title="labelkin audit" sandbox="allow-scripts" '
        f'srcdoc="{html.escape(render(results, NOTEBOOK_BYTES))}" '
        'style="width:100%;height:720px;border:0"></iframe>'
    )
