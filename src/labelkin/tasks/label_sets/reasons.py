"""Say which class of an item is missing or extra, and why.

With one label an item, a reason weighs two classes against each other. Here it counts how many of
the item's kin have one class, whatever else they have, so the counts and their tests differ.
"""

from collections.abc import Callable

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, Sparse
from labelkin.data.encoded import NONE
from labelkin.findings.ranking import Findings
from labelkin.findings.reasons import MOST_PHRASES, saying, worth_saying
from labelkin.findings.tallies import (
    KIN_NOUNS,
    PSEUDO_COUNT,
    Phrases,
    Tally,
    Traits,
    best_of_each,
    fill,
    links_of,
    relation_of,
    traits_of,
)
from labelkin.io.lists import JOIN
from labelkin.tasks.label_sets.slots import Edits
from labelkin.witnesses.slots import OTHER_LABELS
from labelkin.witnesses.witness import Source

# A count is cited if this share of the other items have the missing class, or lack the extra one.
# Most items lack any one class, so it tells something only if nearly all of them do.
HAVE, LACK = 0.3, 0.85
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


def counts(edits: Edits, items: Ints) -> list[Tally]:
    """Every count of other items that the reasons of these unreviewed suspects may cite."""
    sources = [support.source for support in edits.detection.opinions]
    return [tally for source in sources for tally in _tallies(edits, items, source)]


def _from_evidence(edits: Edits, items: Ints) -> Phrases:
    detection = edits.detection
    theirs = detection.candidates[items] != edits.data.sets.labels.given[items, None]
    shares = np.array([(one.values[items] * theirs).sum(axis=1) for one in detection.opinions])
    margins = np.log((shares + 1e-6) / (1 - shares + 1e-6))
    worthy = worth_saying(margins)
    phrases = np.full(margins.shape, "", object)
    for place, support in enumerate(detection.opinions):
        for tally in _tallies(edits, items, support.source):
            phrases[place] = np.where(tally.phrases != "", tally.phrases, phrases[place])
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


def _tallies(edits: Edits, items: Ints, source: Source) -> list[Tally]:
    """How few of each item's kin have its extra class, and then how many have its missing one."""
    data = edits.data.sets
    marks = edits.data.members[data.labels.standing]
    if (relation := relation_of(data, source)) is not None:  # each item's links are a group
        held = Sparse((np.ones(len(items)), (np.arange(len(items)),) * 2))
        nouns = [KIN_NOUNS[relation.kind][1]] * len(items)
        kin = held, links_of(relation, items), nouns.__getitem__
        return [_tally(edits, items, marks, missing, source, *kin) for missing in (False, True)]
    traits = traits_of(data, source)
    if source == OTHER_LABELS:
        traits = Traits(marks, lambda at: f"labelled {edits.data.classes[at]}")
    if traits is None:
        return []
    groups = Sparse(traits.holders[items]), Sparse(traits.holders.T), traits.describe
    # Words never speak for an extra class, since every text has some word that is rare in it.
    sides = [True] if source.kind == "content" else [False, True]
    return [_tally(edits, items, marks, missing, source, *groups) for missing in sides]


def _tally(
    edits: Edits,
    items: Ints,
    marks: Sparse,
    missing: bool,
    source: Source,
    held: Sparse,
    holders: Sparse,
    describe: Callable[[int], str],
) -> Tally:
    """For each item, the group of its kin that speaks most clearly of its missing or extra class.

    `marks` is all items by classes, `held` is `items` by groups, and `holders` is groups by all
    items. An item is in its own groups, unless they are its links.
    """
    codes, itself = (edits.added if missing else edits.dropped)[items], source.kind != "relation"
    labelled = edits.data.sets.labels.standing != NONE
    phrases, chosen = np.full(len(items), "", object), np.zeros(len(items), int)

    def counted(place: int) -> tuple[Ints, Mask]:
        others = holders[[chosen[place]]].nonzero()[1]
        others = others[labelled[others] & (others != items[place])]
        return others, marks[others, np.full(len(others), codes[place])] > 0

    place, group = held.nonzero()
    kept = codes[place] != NONE
    if source == OTHER_LABELS:
        kept &= group != edits.dropped[items][place]
    if not kept.any():
        return Tally(phrases, counted)
    place, group = place[kept], group[kept]
    have = (holders @ marks).tocsr()[group, codes[place]] - (itself and not missing)
    total = (holders @ labelled.astype(np.float32))[group] - itself
    clarity = (have if missing else total - have) / (total + PSEUDO_COUNT)
    best = best_of_each(place, clarity)
    best = best[clarity[best] > (HAVE if missing or not itself else LACK)]
    best = best[missing | (have[best] < HAVE * total[best])]
    chosen[place[best]] = group[best]
    phrases[place[best]] = fill(
        "{}{:,.0f} of {:,.0f} " + "other items " * itself + "{} {} {}",
        np.where(missing | (have[best] == 0), "", "only "),
        have[best],
        total[best],
        map(describe, group[best]),
        np.where(have[best] == 1, "has", "have"),
        np.array(edits.data.classes, object)[codes[place[best]]],
    )
    return Tally(phrases, counted)


def by_class(edits: Edits, findings: Findings) -> dict[str, Ints | Floats]:
    """By class: its `items`, those `flagged` as extra, and the expected `missing` and `extra`.

    The `error_rate` is the share of its labels that are extra, as far as the evidence shows.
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


def once_by_class(edits: Edits) -> Floats:
    """Classes by (missing, extra, swapped): the expected wrong items, each counted once.

    An item that a review found wrong in several classes is shared equally among them.
    """
    members, labels, doubts = edits.data.members, edits.data.sets.labels, edits.doubts
    found = np.column_stack([doubts[:-1, -1], doubts[-1, :-1], doubts[:-1, :-1].sum(axis=0)])
    given, true = (members[codes[labels.overruled]] for codes in (labels.given, labels.verified))
    missing, extra = (true > given).astype(float), (given > true).astype(float)
    lacks, exceeds = missing.sum(axis=1), extra.sum(axis=1)
    found[:, 0] += missing.T @ ((exceeds == 0) / np.maximum(lacks, 1))
    found[:, 1] += extra.T @ ((lacks == 0) / np.maximum(exceeds, 1))
    found[:, 2] += extra.T @ ((lacks > 0) / np.maximum(exceeds, 1))
    return found
