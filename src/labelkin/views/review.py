"""Choose what an expert should review: the top suspects, with a random spot check mixed in."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.data.encoded import NONE
from labelkin.data.files.reading import PathLike
from labelkin.errors import InputError
from labelkin.views import sheet
from labelkin.views.content import fields
from labelkin.views.results import Results
from labelkin.views.sheet import FIELD_WIDTH, Sheet

SUSPECTS = 200
SPOT_CHECKS = 100


def check_target(target: PathLike, inputs: Iterable[PathLike]) -> None:
    """A review sheet may replace only an earlier one that holds no verdicts."""
    sheet.check_target(target, inputs)
    if (earlier := sheet.existing(target)) is not None:
        column = earlier.find("verdict")
        if column is None or (earlier.text(column) != "").any():
            raise InputError(f"{target} exists, and is no empty review sheet. Choose another name.")


def spot_check_order(results: Results) -> Ints:
    """The labels that no spot check has drawn yet, in a random order that depends on no label."""
    labels = results.data.labels
    shuffled: Ints = np.argsort(
        np.random.default_rng([results.seed, 1729]).random(len(results.data))
    )
    undrawn: Mask = (labels.given != NONE) & ~labels.random
    return shuffled[np.flatnonzero(undrawn[shuffled])]


def to_review(results: Results, suspects: int | None, spot_checks: int) -> tuple[Ints, Mask]:
    """Items in the order to review them, and which of them are spot checks.

    Spot checks are drawn from all labels, suspects and reviewed ones too, or they would not be a
    fair sample. They are spread evenly, so that a review that stops early still has one.
    """
    labels, findings = results.data.labels, results.findings
    spot = spot_check_order(results)[:spot_checks]
    if suspects is None:
        suspects = min(int((findings.flagged & labels.unverified).sum()), SUSPECTS)
    top = findings.order[labels.unverified[findings.order]][:suspects]
    top = top[~np.isin(top, spot)]
    places = [
        np.arange(len(top)) / max(len(top), 1),
        (np.arange(len(spot)) + 1) / max(len(spot), 1),
    ]
    order = np.argsort(np.concatenate(places), kind="stable")
    return np.concatenate([top, spot])[order], order >= len(top)


def review_sheet(results: Results, suspects: int | None, spot_checks: int) -> Sheet:
    """A spot check that already has a ruling comes with its verdict filled in."""
    items, random = to_review(results, suspects, spot_checks)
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
    return Sheet(pd.DataFrame(columns), content, "verdict", results.data.classes)
