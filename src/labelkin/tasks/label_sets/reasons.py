"""Say which class of an item is missing or extra, and why."""

from collections.abc import Callable, Iterator

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, Sparse
from labelkin.data.encoded import NONE, Encoded
from labelkin.findings.cases import Phrases, fill
from labelkin.findings.ranking import Findings
from labelkin.findings.reasons import MOST_PHRASES, WORTH_SAYING, saying
from labelkin.findings.traits import Traits, attribute_traits, word_traits
from labelkin.io.lists import JOIN
from labelkin.tasks.label_sets.edits import Edits
from labelkin.witnesses.structured.slots import OTHER_LABELS
from labelkin.witnesses.witness import Source

# A count is worth saying if this share of the others have a missing class, or lack an extra one.
# Most items lack any one class, so the second must be nearly all.
HAVE, LACK = 0.3, 0.85
IMAGINARY_HOLDERS = 3  # so that one of one does not come before 40 of 50
MOST_TIMES = 1_000


def difference(label: str, truth: str) -> str:
    """Such as "acq is extra and earn is missing"."""
    given, true = set(label.split(JOIN)), set(truth.split(JOIN))
    parts = {"extra": sorted(given - true), "missing": sorted(true - given)}
    return " and ".join(
        f"{', '.join(names)} {'is' if len(names) == 1 else 'are'} {fault}"
        for fault, names in parts.items()
        if names
    )


def explain(edits: Edits, items: Ints, suggested: Ints) -> Phrases:
    data = edits.data.sets
    labels, names = data.labels, np.array([*data.classes, ""], object)
    pairs = zip(names[labels.given[items]], names[suggested], strict=True)
    reasons = np.array([difference(*pair) for pair in pairs], object)
    open_ = labels.unverified[items]
    reasons[~open_] += ", by a review"
    reasons[labels.set_aside[items]] = "no class fits, by a review"
    if open_.any():
        reasons[open_] += ": " + _from_evidence(edits, items[open_])
    return reasons


def _from_evidence(edits: Edits, items: Ints) -> Phrases:
    detection = edits.detection
    theirs = detection.candidates[items] != edits.data.sets.labels.given[items, None]
    shares = np.array([(one.values[items] * theirs).sum(axis=1) for one in detection.opinions])
    margins = np.log((shares + 1e-6) / (1 - shares + 1e-6))
    worthy = margins > np.maximum(WORTH_SAYING * margins.max(axis=0), 0)
    phrases = np.full(margins.shape, "", object)
    for place, support in enumerate(detection.opinions):
        phrases[place] = _counted(edits, items, support.source)
        rest = worthy[place] & (phrases[place] == "")
        times = map(_times, np.exp(margins[place, rest]))
        phrases[place, rest] = [
            f"{saying(support.source, 'fit')} the change {one}" for one in times
        ]
    ranked = np.take_along_axis(phrases, np.argsort(-margins, axis=0, kind="stable"), axis=0)
    said = ["; ".join([one for one in column if one][:MOST_PHRASES]) for column in ranked.T]
    fallback = "no one kind of evidence is against the labels, but this change is the likeliest"
    return np.array([one or fallback for one in said], object)


def _times(odds: float) -> str:
    if odds > MOST_TIMES:
        return f"over {MOST_TIMES:,} times better"
    return f"{odds:.0f} times better" if odds >= 2 else "a little better"


def _counted(edits: Edits, items: Ints, source: Source) -> Phrases:
    """How many of the item's kin have the missing class; failing that, how few the extra one."""
    data, phrases = edits.data.sets, np.full(len(items), "", object)
    marks, names = edits.data.members[data.labels.standing], np.array(edits.data.classes, object)
    labelled = (data.labels.standing != NONE).astype(np.float32)
    for missing, codes in ((False, edits.dropped[items]), (True, edits.added[items])):
        for held, holders, describe in _kin(edits, items, marks, source, missing):
            case, value = held.nonzero()
            kept = codes[case] != NONE
            if source == OTHER_LABELS:
                kept &= value != edits.dropped[items][case]
            if not kept.any():
                continue
            case, value = case[kept], value[kept]
            itself = source.kind != "relation"
            have = (holders @ marks).tocsr()[value, codes[case]] - (itself and not missing)
            total = (holders @ labelled)[value] - itself
            clarity = (have if missing else total - have) / (total + IMAGINARY_HOLDERS)
            order = np.lexsort((-clarity, case))
            best = order[np.unique(case[order], return_index=True)[1]]
            best = best[clarity[best] > (HAVE if missing or not itself else LACK)]
            best = best[missing | (have[best] < HAVE * total[best])]
            phrases[case[best]] = fill(
                "{}{:,.0f} of {:,.0f} {} {} {}",
                np.where(missing | (have[best] == 0), "", "only "),
                have[best],
                total[best],
                map(describe, value[best]),
                np.where(have[best] == 1, "has", "have"),
                names[codes[case[best]]],
            )
    return phrases


def _kin(
    edits: Edits, items: Ints, marks: Sparse, source: Source, missing: bool
) -> Iterator[tuple[Sparse, Sparse, Callable[[int], str]]]:
    """`items` by the sets of kin that they have; those by all items; and the name of each."""
    data = edits.data.sets
    for relation in data.relations:
        if source == Source("relation", relation.title):
            sides = [side[items] for side in relation.sides()]
            noun = {"links": "linked items", "order": "adjacent steps", "nearness": "items nearby"}
            own = Sparse((np.ones(len(items)), (np.arange(len(items)),) * 2))
            yield (
                own,
                sum(sides[1:], sides[0]).sign(),
                ([noun[relation.kind]] * len(items)).__getitem__,
            )
    traits = _traits(data, source, missing)
    if source == OTHER_LABELS:
        traits = Traits(marks, lambda at: f"labelled {edits.data.classes[at]}")
    if traits is not None:
        describe = traits.describe
        yield traits.holders[items], traits.holders.T, lambda at: f"other items {describe(at)}"


def _traits(data: Encoded, source: Source, missing: bool) -> Traits | None:
    """Among an item's words, some one is always rare in a class, so they show none to be extra."""
    for attributes in data.attributes:
        if source == Source.of(attributes):
            return attribute_traits(attributes, len(data))
    for block in data.content:
        if missing and block.words and source == Source("content", block.name):
            return word_traits(block)
    return None


def by_class(edits: Edits, findings: Findings) -> dict[str, Ints | Floats]:
    """By class: its `items`, those `flagged` as extra, and the expected `missing` and `extra`.

    The `error_rate` is the share of its labels that are extra, and has no interval.
    """
    members, labels = edits.data.members, edits.data.sets.labels

    def beyond(one: Ints, other: Ints, among: Mask) -> Floats:
        return np.asarray((members[one[among]] > members[other[among]]).sum(axis=0), float)

    corrected = labels.overruled & ~labels.set_aside
    doubts = edits.doubts[:-1], edits.doubts[:, :-1]
    items = members[labels.given].sum(axis=0).astype(int)
    extra = doubts[1].sum(axis=0) + beyond(labels.given, labels.verified, labels.overruled)
    return {
        "items": items,
        "flagged": beyond(labels.given, findings.suggested, findings.flagged).astype(int),
        "error_rate": extra / np.maximum(items, 1),
        "low": np.full(len(items), np.nan),
        "high": np.full(len(items), np.nan),
        "missing": doubts[0].sum(axis=1) + beyond(labels.verified, labels.given, corrected),
        "extra": extra,
    }
