"""The report: one page that needs no other file, and that can be handed to someone else."""

import base64
import html
import io
import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from labelkin.errors import log
from labelkin.findings.ranking import account
from labelkin.io.outputs import PathLike, check_outputs, replacing
from labelkin.io.writing import write_delimited
from labelkin.tasks.content import picture_paths
from labelkin.tasks.results import Results
from labelkin.views.health import examples
from labelkin.views.pages import confusions, templates
from labelkin.views.summary import patterns, summarise

SUFFIXES = (".html", ".htm")
MOST_BYTES = 20_000_000  # of listed items, so that the report can still be sent by e-mail
NOTEBOOK_BYTES = 2_000_000  # a notebook stores what it displays
MOST_LISTED = 5_000  # days of reviewing, and seconds of writing
MOST_VERDICTS = 2_000  # on the page; the file to download has them all


def write(
    results: Results,
    path: PathLike,
    inputs: Sequence[Path],
    command: str | None = None,
) -> None:
    """Write the report, no more readable than the `inputs` and the pictures that it shows."""
    check_outputs([(path, SUFFIXES)], inputs)
    page = render(results, inputs=inputs, command=command)
    with replacing(path, [*inputs, *picture_paths(results.sources, results.folder)]) as draft:
        draft.write_text(page, encoding="utf-8")


def framed(results: Results, inputs: Sequence[Path] = ()) -> str:
    """The report inside a frame, so that it and a notebook leave each other's styles alone."""
    return (
        f'<iframe title="labelkin audit" sandbox="allow-scripts" '
        f'srcdoc="{html.escape(render(results, NOTEBOOK_BYTES, inputs=inputs))}" '
        'style="width:100%;height:720px;border:0"></iframe>'
    )


def render(
    results: Results,
    room: int = MOST_BYTES,
    command: str | None = None,
    inputs: Sequence[Path] = (),
) -> str:
    """The page. Flagged labels are listed until they fill `room` bytes, and the rest are counted.

    `command` is the shell command for the next step; without one, the page gives the call in
    Python. The `inputs` are named without their folders, which may hold someone's name.
    """
    log.info("Writing the report")
    summary, inputs = summarise(results), [*inputs, Path(results.sources.items.name)]
    summary["notes"] = [_without_folders(note, inputs) for note in summary["notes"]]
    finished = summary["next_step"]["action"] in ("stop", "label")
    call = "audit.cleaned()" if finished else 'audit.to_sheet("review.xlsx")'
    shown = _command_without_folders(command or "")
    listing = _listing(results, room)
    page = templates().get_template("report.html")
    return page.render(
        title=Path(results.sources.items.name).name,
        summary=summary,
        confused=confusions(results),
        account=account(results.kinds, results.findings, results.wrong),
        classes=len(results.choices),
        command=call if command is None else shown,
        moved=command not in (None, shown),
        record=_record(results),
        are_chances=results.detection.is_calibrated,
        listing=listing,
        health=examples(results),
    )


def _listing(results: Results, room: int) -> dict[str, Any]:
    """The list of suspects, as the page's script reads it.

    Each suspect has its `facets`: for each of the `filters`, the values under which it is found.
    `unlisted` counts the suspects that did not fit, by their facets. Many reasons count the same
    items, so a count holds only their positions in `excerpts`.
    """
    cases, described = results.cases, zip(results.patterns, patterns(results), strict=True)
    pattern_of = {item: [said["text"]] for one, said in described for item in one.members.tolist()}
    filters = {"Kind": [[kind] for kind in results.kinds[cases.items]], **cases.facets()}
    if pattern_of:
        filters["Pattern"] = [pattern_of.get(item, []) for item in cases.items.tolist()]
    facets = [tuple(map(tuple, values)) for values in zip(*filters.values(), strict=True)]
    listed: list[dict[str, Any]] = []
    excerpts: dict[tuple[str, ...], int] = {}
    for case, own in zip(islice(cases, MOST_LISTED), facets, strict=False):
        for count in case["counts"]:
            fresh = [row for side in count["rows"] for row in side if row not in excerpts]
            room -= len(json.dumps(fresh))
            count["rows"] = [
                [excerpts.setdefault(row, len(excerpts)) for row in side] for side in count["rows"]
            ]
        listed.append(case | {"facets": own})
        if (room := room - len(json.dumps(listed[-1]))) < 0:
            break
    return {
        "filters": list(filters),
        "suspects": listed,
        "unlisted": list(Counter(facets[len(listed) :]).items()),
        "excerpts": list(excerpts),
    }


def _record(results: Results) -> dict[str, Any] | None:
    """The draws and verdicts: counted by round, as rows to read, and as a CSV file to download."""
    if not results.progress.sample.spot_checks and results.target is None:
        return None
    if not len(table := results.record()):
        return None
    random, wrong = table["random"].astype(bool), table["wrong"].astype(bool)
    counts = pd.DataFrame(dict(enumerate([random, random & wrong, ~random, ~random & wrong])))
    file = io.BytesIO()
    write_delimited(table, file)
    shown = table.head(MOST_VERDICTS).astype({"draw": "string"}).fillna({"draw": ""})
    return {
        "fingerprint": results.units.fingerprint,
        "version": version("labelkin"),
        "rounds": counts.groupby(table["round"]).sum().reset_index().to_numpy(int).tolist(),
        "passed_over": int((table["verdict"] == "").sum()),
        "size": len(table),
        "rows": shown[["round", "draw", "id", "label", "verdict", "wrong"]].to_numpy().tolist(),
        "file": f"data:text/csv;base64,{base64.b64encode(file.getvalue()).decode()}",
    }


def _without_folders(text: str, files: Sequence[Path]) -> str:
    """A message without the folders of these files, whether as typed or in full."""
    folders = {one.parent for file in files for one in (file, file.absolute(), file.resolve())}
    named = sorted((str(folder) for folder in folders if folder.name), key=len, reverse=True)
    for folder in named:
        text = re.sub(rf"(?<![\w./\\-]){re.escape(folder + os.sep)}", "", text)
    return text


def _command_without_folders(command: str) -> str:
    """Each quoted or plain word that is a path on this machine becomes its last part."""

    def name(word: re.Match[str]) -> str:
        path = Path(shlex.split(word[0])[0])
        is_path = path.is_absolute() or word[0].lstrip("'").startswith("~/")
        with suppress(OSError):  # a word may be too long for a path
            is_path = is_path or (path.parent.name != "" and path.parent.is_dir())
        return shlex.quote(path.name) if is_path else word[0]

    return re.sub(r"""(?:'[^']*'|"[^"]*"|[^\s'"])+""", name, command)
