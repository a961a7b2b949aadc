"""The review sheet: items for an expert to rule on."""

import numpy as np

from labelkin.arrays import Ints, Mask
from labelkin.data import keys
from labelkin.sampling.draws import Draw
from labelkin.tasks import spot_checks
from labelkin.tasks.results import Results
from labelkin.views.sheet import FIELD_WIDTH, Sheet


def review_sheet(
    results: Results, chosen: Ints, random: Mask, draw: Draw | None = None, blind: bool = False
) -> Sheet:
    """A row for each of the `chosen` units.

    Args:
        results: The audit.
        chosen: The units, in the order in which to review them.
        random: Which of them are spot checks.
        draw: The draw of those. With it each row gets a key, so that the sheet is its own record.
        blind: Leave out which rows are spot checks, and all that the audit thinks of each.
    """
    units = results.units
    own, content = units.rows(chosen), units.content(chosen, FIELD_WIDTH)
    own.insert(4, "random", random)
    if draw is not None:
        pool = int(results.progress.sample.open.sum())
        drawn = spot_checks.as_keys(draw, pool, np.flatnonzero(random))
        own[keys.COLUMN] = keys.write(
            units.identities, chosen, units.fingerprint, draw.round, drawn
        )
    if blind:
        own = own[["id", "label", "verdict"]]
    return Sheet(own, content, "verdict", units.choices, units.free)
