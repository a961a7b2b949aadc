"""Say why a label is suspect, in a true sentence from the evidence that weighed most."""

from collections.abc import Callable

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, Sparse, entries
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.detection import Detection, Support
from labelkin.findings import tallies
from labelkin.findings.cases import Cases, Phrases, fill
from labelkin.witnesses.witness import Source

MOST_PHRASES = 2
WORTH_SAYING = 0.25  # of the strongest evidence's margin


def explain(
    data: Encoded, detection: Detection, items: Ints, suggested: Ints, joint: Callable[[], Sparse]
) -> Phrases:
    """A reason for each of `items` to be of its `suggested` class and not as labelled.

    `joint` gives the expected counts of true class by label, which few reasons need.
    """
    labels = data.labels
    reasons = np.full(len(items), "no class fits, by a review", object)
    ruled = labels.verified[items] != NONE
    cases = Cases(data, items, labels.given[items], suggested)
    reasons[ruled] = fill("a review found it to be {}", cases.names(suggested[ruled]))
    if (open_ := labels.unverified[items]).any():
        reasons[open_] = _from_evidence(cases[open_], detection)
    if (silent := reasons == "").any():
        reasons[silent] = _from_the_whole(cases[silent], detection, joint())
    return reasons


def saying(source: Source, verb: str) -> str:
    """'the text fits', 'the links fit'."""
    return f"{source.name} {verb}{'' if source.name.endswith(('s', 'nearby')) else 's'}"


def _from_evidence(cases: Cases, detection: Detection) -> Phrases:
    theirs, own = _places(cases, detection)
    supports = [support.scale(cases.items) for support in detection.opinions]
    margins = np.array([support[theirs] - support[own] for support in supports])
    margins = margins.reshape(len(supports), len(cases.items))
    order = np.argsort(-margins, axis=0, kind="stable")[:MOST_PHRASES]
    worthy = margins > np.maximum(WORTH_SAYING * margins.max(axis=0, initial=0), 0)
    unexplained = ~worthy.any(axis=0)  # a part of some evidence, such as one word, may still tell

    phrases = np.full(margins.shape, "", object)
    for place, support in enumerate(detection.opinions):
        if (asked := (worthy[place] | unexplained) & (order == place).any(axis=0)).any():
            phrases[place, asked] = tallies.counted(cases[asked], support.source)
            rest, values = (
                asked & worthy[place] & (phrases[place] == ""),
                support.values[cases.items],
            )
            phrases[place, rest] = _figures(
                cases[rest], support, values[theirs][rest], values[own][rest]
            )
    reasons = tallies.votes(cases)
    evidence = np.take_along_axis(phrases, order, axis=0)
    for more in (tallies.opinions(cases), *evidence, tallies.reviews(cases)):
        reasons = reasons + np.where((reasons != "") & (more != ""), "; ", "").astype(object) + more
    return reasons


def _from_the_whole(cases: Cases, detection: Detection, joint: Sparse) -> Phrases:
    """Where no one kind of evidence is against the label: all of it, or the label's own record."""
    suggested, given = cases.names(cases.suggested), cases.names(cases.given)
    if detection.belief is None:
        template = "no one kind of evidence is against {}; the likeliest other class is {}"
        return np.array(fill(template, given, suggested), object)
    theirs, own = (detection.belief[cases.items][place] for place in _places(cases, detection))
    share = entries(joint, cases.suggested, cases.given) / (joint.sum(axis=0)[cases.given] + TINY)
    template = (
        "an estimated {:.0%} of the labels {} should be {}, which the evidence allows here ({:.2f})"
    )
    phrases, against = (
        np.array(fill(template, share, given, suggested, theirs), object),
        theirs > own,
    )
    phrases[against] = _compared(
        cases[against], "all the evidence together fits", "", theirs[against], own[against]
    )
    return phrases


def _places(cases: Cases, detection: Detection) -> list[tuple[Ints, Ints]]:
    """Where the suggestion and the label are among each case's candidates."""
    candidates, rows = detection.candidates[cases.items], np.arange(len(cases.items))
    codes = cases.suggested, cases.given
    return [(rows, (candidates == code[:, None]).argmax(axis=1)) for code in codes]


def _figures(cases: Cases, support: Support, theirs: Floats, own: Floats) -> Phrases:
    measure = "" if support.measure == "probability" else f"{support.measure} "
    phrases = _compared(cases, saying(support.source, "fit"), measure, theirs, own)
    clear = (theirs >= 0.5) & (support.measure == "probability")
    suggested = cases.names(cases.suggested[clear])
    phrases[clear] = saying(support.source, "suggest") + np.array(
        fill(" {} ({:.2f})", suggested, theirs[clear]), object
    )
    return phrases


def _compared(cases: Cases, opening: str, measure: str, theirs: Floats, own: Floats) -> Phrases:
    # Enough decimals to show the gap between the two figures, which many classes make small.
    places = np.ceil(-np.log10(np.abs(theirs - own).astype(float).clip(2e-8, 0.02))).astype(int)
    suggested, given = cases.names(cases.suggested), cases.names(cases.given)
    template = f" {{}} ({measure}{{:.{{}}f}}) better than {{}} ({{:.{{}}f}})"
    figures = fill(template, suggested, theirs, places, given, own, places)
    return np.asarray(opening + np.array(figures, object))
