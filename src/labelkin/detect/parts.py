"""Keep memory bounded: judge very many items in very many classes a part at a time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from labelkin.arrays import Ints
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.detection import Detection, Opinion
from labelkin.errors import log

MOST_CELLS = 25_000_000  # items x classes


def in_parts(data: Encoded, judge: Callable[[Encoded], Detection]) -> Detection:
    number = -(-len(data) * len(data.classes) // MOST_CELLS)
    if number == 1:
        return judge(data)
    groups = _split(data, number)
    results = []
    for place, rows in enumerate(groups, 1):
        log.info("Part %d of %d", place, number)
        results.append(judge(data.subset(rows)))
    back = np.argsort(np.concatenate(groups))

    def joined(name: str) -> Any:
        return np.concatenate([getattr(result, name) for result in results])[back]

    opinions = [{opinion.source: opinion.values for opinion in one.opinions} for one in results]
    shared = [source for source in opinions[0] if all(source in part for part in opinions)]
    return replace(
        results[0],
        **{
            name: joined(name)
            for name in ("score", "flagged", "candidates", "chances", "least", "guess", "clarity")
        },
        opinions=tuple(
            Opinion(source, np.concatenate([part[source] for part in opinions])[back])
            for source in shared
        ),
        weak=all(result.weak for result in results),
        notes=(
            f"To bound memory, the items were judged in {number} parts, each learning from its "
            "own labels and links only.",
        ),
    )


def _split(data: Encoded, number: int) -> list[Ints]:
    """Deal out the items so that each part has its share of every label."""
    shuffled = np.random.default_rng(0).permutation(len(data))
    standing = data.labels.standing[shuffled]
    unlabelled_last = np.where(standing == NONE, len(data.classes), standing)
    order = shuffled[np.argsort(unlabelled_last, kind="stable")]
    return [np.sort(order[place::number]) for place in range(number)]
