"""Say why a label is suspect, in a true sentence from the evidence that weighed most."""

from collections.abc import Callable

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, Mask, Sparse, entries
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.detection import Detection, Support
from labelkin.findings import tallies
from labelkin.findings.tallies import Phrases, Suspects, Tally, fill
from labelkin.witnesses.witness import Source

MOST_PHRASES = 2
WORTH_SAYING = 0.25  # evidence is cited if its margin is this share of the strongest one's


def explain(
    data: Encoded, detection: Detection, items: Ints, suggested: Ints, joint: Callable[[], Sparse]
) -> Phrases:
    """A reason for each of `items` to be of its `suggested` class and not as labelled.

    `joint` gives the expected counts of true class by label, which few reasons need.
    """
    labels, data = data.labels, data.without(detection.left_out)
    reasons = np.full(len(items), "no class fits, by a review", object)
    ruled = labels.verified[items] != NONE
    suspects = Suspects(data, items, labels.given[items], suggested)
    reasons[ruled] = fill("a review found it to be {}", suspects.names(suggested[ruled]))
    if (open_ := labels.unverified[items]).any():
        reasons[open_] = _from_evidence(suspects[open_], detection)
    if (silent := reasons == "").any():
        reasons[silent] = _from_the_whole(suspects[silent], detection, joint())
    return reasons


def saying(source: Source, verb: str) -> str:
    """The source with the verb in agreement: "the text fits", but "the links fit"."""
    return f"{source.name} {verb}{'' if source.name.endswith(('s', 'nearby')) else 's'}"


def worth_saying(margins: Floats) -> Mask:
    """Which kinds of evidence (rows) to cite for each suspect (columns).

    A margin is how much more that evidence favours the suggestion than the label.
    """
    return np.asarray(margins > WORTH_SAYING * margins.max(axis=0, initial=0))


def counts(data: Encoded, detection: Detection, items: Ints, suggested: Ints) -> list[Tally]:
    """Every count of other items that the reasons of these unreviewed suspects may cite."""
    suspects = Suspects(
        data.without(detection.left_out), items, data.labels.given[items], suggested
    )
    found = (tallies.by_source(suspects, support.source) for support in detection.opinions)
    return [*filter(None, found), tallies.reviews(suspects)]


def _from_evidence(suspects: Suspects, detection: Detection) -> Phrases:
    """The votes for the suggestion, the kinds of evidence that favour it most, and like reviews.

    A kind of evidence is put as a count where it can be, and otherwise as its own figures.
    """
    theirs, own = _places(suspects, detection)
    sources = detection.opinions
    supports = [support.scale(suspects.items) for support in sources]
    margins = np.array([support[theirs] - support[own] for support in supports])
    margins = margins.reshape(len(supports), len(suspects.items))
    order = np.argsort(-margins, axis=0, kind="stable")[:MOST_PHRASES]
    worthy = worth_saying(margins)
    # Where no evidence favours the suggestion as a whole, a part of it, such as a word, still may.
    unexplained = ~worthy.any(axis=0)

    phrases = np.full(margins.shape, "", object)
    for place, support in enumerate(sources):
        asked = (worthy[place] | unexplained) & (order == place).any(axis=0)
        if not asked.any():
            continue
        if (tally := tallies.by_source(suspects[asked], support.source)) is not None:
            phrases[place, asked] = tally.phrases
        rest = asked & worthy[place] & (phrases[place] == "")
        values = support.values[suspects.items]
        figures = values[theirs][rest], values[own][rest]
        phrases[place, rest] = _figures(suspects[rest], support, *figures)
    reasons = tallies.votes(suspects)
    evidence = np.take_along_axis(phrases, order, axis=0)
    for more in (tallies.opinions(suspects), *evidence, tallies.reviews(suspects).phrases):
        reasons = reasons + np.where((reasons != "") & (more != ""), "; ", "").astype(object) + more
    return reasons


def _from_the_whole(suspects: Suspects, detection: Detection, joint: Sparse) -> Phrases:
    """A reason for suspects whose label no single kind of evidence is against.

    Either all the evidence together is, or that label is so often wrong that this one may be too.
    """
    suggested, given = suspects.names(suspects.suggested), suspects.names(suspects.given)
    if detection.belief is None:
        template = "no one kind of evidence is against {}; the likeliest other class is {}"
        return np.array(fill(template, given, suggested), object)
    theirs, own = (
        detection.belief[suspects.items][place] for place in _places(suspects, detection)
    )
    share = entries(joint, suspects.suggested, suspects.given) / (
        joint.sum(axis=0)[suspects.given] + TINY
    )
    template = (
        "an estimated {:.0%} of the labels {} should be {}, which the evidence allows here ({:.2f})"
    )
    phrases, against = (
        np.array(fill(template, share, given, suggested, theirs), object),
        theirs > own,
    )
    phrases[against] = _compared(
        suspects[against], "all the evidence together fits", "", theirs[against], own[against]
    )
    return phrases


def _places(suspects: Suspects, detection: Detection) -> list[tuple[Ints, Ints]]:
    """Where the suggestion and the label are among each suspect's candidates."""
    candidates, rows = detection.candidates[suspects.items], np.arange(len(suspects.items))
    codes = suspects.suggested, suspects.given
    return [(rows, (candidates == code[:, None]).argmax(axis=1)) for code in codes]


def _figures(suspects: Suspects, support: Support, theirs: Floats, own: Floats) -> Phrases:
    measure = "" if support.measure == "probability" else f"{support.measure} "
    phrases = _compared(suspects, saying(support.source, "fit"), measure, theirs, own)
    clear = (theirs >= 0.5) & (support.measure == "probability")
    suggested = suspects.names(suspects.suggested[clear])
    phrases[clear] = saying(support.source, "suggest") + np.array(
        fill(" {} ({:.2f})", suggested, theirs[clear]), object
    )
    return phrases


def _compared(
    suspects: Suspects, opening: str, measure: str, theirs: Floats, own: Floats
) -> Phrases:
    # Enough decimals to show the gap between the two figures, which many classes make small.
    places = np.ceil(-np.log10(np.abs(theirs - own).astype(float).clip(2e-8, 0.02))).astype(int)
    suggested, given = suspects.names(suspects.suggested), suspects.names(suspects.given)
    template = f" {{}} ({measure}{{:.{{}}f}}) better than {{}} ({{:.{{}}f}})"
    figures = fill(template, suggested, theirs, places, given, own, places)
    return np.asarray(opening + np.array(figures, object))
