"""For a row of a table, one or two of its values that few items of its label share."""

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.data.encoded import NONE, Columns
from labelkin.findings.cases import Cases, Phrases, fill
from labelkin.findings.rates import wilson
from labelkin.findings.traits import conditions

CAUTION = 3.0  # standard errors, since the best of hundreds of rules is partly luck


def best_rules(cases: Cases, table: Columns) -> Phrases:
    """The test that most surely points to the suggestion, and the one that adds most to it."""
    labels = cases.data.labels.standing
    names, tests = conditions(table, labels)
    # The first test is of nothing, so that a rule may stop at one.
    tests = np.vstack([np.ones(len(labels), bool), tests]) & (labels != NONE)
    bits, passed = _bits(tests), tests[:, cases.items].T
    first = second = np.zeros(len(cases.items), int)
    agree, against, total = np.zeros((3, len(cases.items)), int)
    of_class = {code: _bits(labels == code) for code in {*cases.suggested, *cases.given}}
    for _ in range(2):
        first, second = second, second.copy()
        groups = pd.DataFrame({"test": first, "class": cases.suggested}).groupby(["test", "class"])
        for rows in groups.indices.values():
            both = bits & bits[first[rows[0]]]
            hits, others = _count(both & of_class[cases.suggested[rows[0]]]), _count(both) - 1
            sure = wilson(np.minimum(hits, others), others, z=CAUTION)[0]
            second[rows] = best = np.where(passed[rows], sure, -1).argmax(axis=1)
            agree[rows], total[rows] = hits[best], others[best]
    for rows in pd.DataFrame([first, second, cases.given]).T.groupby([0, 1, 2]).indices.values():
        at = rows[0]
        against[rows] = _count(bits[first[at]] & bits[second[at]] & of_class[cases.given[at]]) - 1

    told = (first > 0) & (agree > against) & (3 * agree >= total)
    words = np.array(["", *names], object)
    rules = words[first] + np.where(second > 0, " and " + words[second], "")
    phrases = cases.blank()
    phrases[told] = fill(
        "{:,} of {:,} other items with {} are {}",
        agree[told],
        total[told],
        rules[told],
        cases.names(cases.suggested[told]),
    )
    return phrases


def _bits(marks: Mask) -> Ints:
    """The last axis as 64-bit words."""
    packed = np.packbits(marks, axis=-1)
    padding = [(0, 0)] * (packed.ndim - 1) + [(0, -packed.shape[-1] % 8)]
    return np.pad(packed, padding).view(np.uint64)


def _count(bits: Ints) -> Ints:
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=int))
