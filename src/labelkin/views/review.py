"""The review sheet: items for an expert to rule on."""

from collections.abc import Iterable

import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.errors import InputError
from labelkin.io.reading import PathLike
from labelkin.views import sheet
from labelkin.views.content import fields
from labelkin.views.results import Results
from labelkin.views.sheet import FIELD_WIDTH, Sheet
from labelkin.views.structured.label_sets import SetResults


def check_target(target: PathLike, inputs: Iterable[PathLike]) -> None:
    """A review sheet may replace only an earlier one that holds no verdicts."""
    sheet.check_target(target, inputs)
    if (earlier := sheet.existing(target)) is not None:
        column = earlier.find("verdict")
        if column is None or (earlier.text(column) != "").any():
            raise InputError(f"{target} exists, and is no empty review sheet. Choose another name.")


def review_sheet(results: Results, items: Ints, random: Mask) -> Sheet:
    """A spot check that already has a ruling comes with its verdict filled in."""
    labels = results.data.labels
    columns = {
        "id": results.ids.take(items).array,
        "label": results.names(labels.given[items]),
        "suggested": results.names(results.findings.suggested[items]),
        "verdict": results.names(labels.verified[items]).mask(
            labels.set_aside[items], NO_CLASS_FITS
        ),
        "random": random,
        "score": results.findings.score[items].round(3),
        "reason": results.reasons(items),
    }
    used, telling = results.encoding.content.columns, results.telling_columns
    content = fields(results.sources, used, items, FIELD_WIDTH, paths=True, first=telling)
    if isinstance(results, SetResults):
        return Sheet(pd.DataFrame(columns), content, "verdict", results.edits.data.classes, True)
    return Sheet(pd.DataFrame(columns), content, "verdict", results.data.classes)
