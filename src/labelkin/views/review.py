"""The review sheet: items for an expert to rule on."""

from collections.abc import Iterable

from labelkin.arrays import Ints, Mask
from labelkin.errors import InputError
from labelkin.io.reading import PathLike
from labelkin.tasks.results import Results
from labelkin.views import sheet
from labelkin.views.sheet import FIELD_WIDTH, Sheet


def check_target(target: PathLike, inputs: Iterable[PathLike]) -> None:
    """A review sheet may replace only an earlier one that holds no verdicts."""
    sheet.check_target(target, inputs)
    if (earlier := sheet.existing(target)) is not None:
        column = earlier.find("verdict")
        if column is None or (earlier.text(column) != "").any():
            raise InputError(f"{target} exists, and is no empty review sheet. Choose another name.")


def review_sheet(results: Results, chosen: Ints, random: Mask) -> Sheet:
    """A spot check that already has a ruling comes with its verdict filled in."""
    units = results.units
    own = units.rows(chosen)
    own.insert(4, "random", random)
    return Sheet(own, units.content(chosen, FIELD_WIDTH), "verdict", units.choices, units.free)
