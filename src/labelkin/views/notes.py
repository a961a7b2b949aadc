"""What an audit warns of, beyond the faults that reading its input showed."""

from collections.abc import Iterator

import numpy as np

from labelkin.data.encoded import NONE, Encoded
from labelkin.findings.rates import FEWEST_SPOT_CHECKS, is_fair_sample
from labelkin.views.results import Results
from labelkin.wording import count, quote


def conflicts(results: Results) -> list[str]:
    torn = np.flatnonzero(results.rivals != NONE)
    if not len(torn):
        return []
    pair = [torn[0], results.rivals[torn[0]]]
    names = results.names(results.data.labels.standing[pair])
    one, other = (
        f"{quote(results.ids[at])} ({quote(name)})" for at, name in zip(pair, names, strict=True)
    )
    return [
        f"{len(torn):,} items are in conflict with a duplicate: the same content has different "
        f"labels, as in {one} and {other}."
    ]


def ill_health(results: Results) -> Iterator[str]:
    if len(pairs := results.inseparable):
        one, other = map(quote, pairs.iloc[0])
        more = f", nor {count(len(pairs) - 1, 'more pair')}" if len(pairs) > 1 else ""
        yield (
            f"The evidence cannot tell {one} from {other}{more}, so it cannot say which of the two "
            "an item should have. Merge them, or define them better."
        )
    if results.issues is not None and results.issues.coarse:
        yield "No copies are listed: the content is so coarse that items are equal by chance."


def stale_spot_checks(data: Encoded) -> list[str]:
    if data.labels.random.sum() < FEWEST_SPOT_CHECKS or is_fair_sample(data.labels):
        return []
    return [
        "The spot checks are bunched in some of the rows, as when items are added after a check. "
        "They do not measure the error rate until more have been drawn."
    ]
