"""Say why a label is suspect, in a true sentence from the evidence that weighed most."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelkin.arrays import Floats, Ints, Mask, Sparse, one_hot
from labelkin.data.encoded import NONE, Attributes, Encoded, Relation
from labelkin.detect.detection import Detection, Opinion
from labelkin.witnesses.witness import Source

Phrases = NDArray[np.object_]  # "" where there is nothing to say

MOST_PHRASES = 2
WORTH_SAYING = 0.25  # of the strongest evidence's margin


@dataclass(frozen=True)
class _Cases:
    """Some items, each with its label and the class that is suggested instead."""

    data: Encoded
    items: Ints
    given: Ints
    suggested: Ints

    def __getitem__(self, kept: Mask) -> "_Cases":
        return _Cases(self.data, self.items[kept], self.given[kept], self.suggested[kept])

    def names(self, codes: Ints) -> Phrases:
        return np.array(self.data.classes, object)[codes]

    def tally(self, counts: Sparse) -> tuple[Ints, Ints, Ints]:
        """From a row of counts per case: those for the suggestion, for the label, and in all."""
        rows = np.arange(len(self.items))
        columns = counts[rows, self.suggested], counts[rows, self.given], counts.sum(axis=1)
        for_suggestion, for_label, total = (np.rint(column).astype(int) for column in columns)
        return for_suggestion, for_label, total


def explain(data: Encoded, detection: Detection, items: Ints, suggested: Ints) -> Phrases:
    """A reason for each of `items` to be of its `suggested` class and not as labelled."""
    labels = data.labels
    reasons = np.full(len(items), "no class fits, by a review", object)
    ruled = labels.verified[items] != NONE
    cases = _Cases(data, items, labels.given[items], suggested)
    reasons[ruled] = _fill("a review found it to be {}", cases.names(suggested[ruled]))
    if (open_ := labels.unverified[items]).any():
        reasons[open_] = _from_evidence(cases[open_], detection)
    return reasons


def _from_evidence(cases: _Cases, detection: Detection) -> Phrases:
    candidates, rows = detection.candidates[cases.items], np.arange(len(cases.items))
    theirs = rows, (candidates == cases.suggested[:, None]).argmax(axis=1)
    own = rows, (candidates == cases.given[:, None]).argmax(axis=1)
    supports = [opinion.support(cases.items) for opinion in detection.opinions]
    margins = np.array([support[theirs] - support[own] for support in supports])
    margins = margins.reshape(len(supports), len(rows))
    order = np.argsort(-margins, axis=0, kind="stable")[:MOST_PHRASES]
    worthy = margins > np.maximum(WORTH_SAYING * margins.max(axis=0, initial=0), 0)

    phrases = np.full(margins.shape, "", object)
    for place, opinion in enumerate(detection.opinions):
        if (kept := worthy[place] & (order == place).any(axis=0)).any():
            values = opinion.values[cases.items]
            phrases[place, kept] = _phrases(
                cases[kept], opinion, values[theirs][kept], values[own][kept]
            )
    reasons = _votes(cases)
    for more in (*np.take_along_axis(phrases, order, axis=0), _reviews(cases)):
        reasons = reasons + np.where((reasons != "") & (more != ""), "; ", "").astype(object) + more
    silent = reasons == ""
    reasons[silent] = _fill(
        "no one kind of evidence is against {}; taken together, the likeliest other class is {}",
        cases.names(cases.given[silent]),
        cases.names(cases.suggested[silent]),
    )
    return reasons


def _phrases(cases: _Cases, opinion: Opinion, theirs: Floats, own: Floats) -> Phrases:
    """Counts that a person can check, where they point the same way; else the opinion's figures."""
    phrases = _counted(cases, opinion.source)
    name = opinion.source.name.replace("{", "{{").replace("}", "}}")
    s = "" if name.endswith(("s", "nearby")) else "s"
    suggested, given = cases.names(cases.suggested), cases.names(cases.given)
    clear = (phrases == "") & (theirs >= 0.5) & (opinion.measure == "probability")
    phrases[clear] = _fill(f"{name} suggest{s} {{}} ({{:.2f}})", suggested[clear], theirs[clear])
    rest = phrases == ""
    measure = "" if opinion.measure == "probability" else f"{opinion.measure} "
    places = _decimals(np.abs(theirs - own))
    phrases[rest] = _fill(
        f"{name} fit{s} {{}} ({measure}{{:.{{}}f}}) better than {{}} ({{:.{{}}f}})",
        *(column[rest] for column in (suggested, theirs, places, given, own, places)),
    )
    return phrases


def _decimals(gap: Floats) -> Ints:
    """Enough decimals to show the gap between two figures, which many classes make small."""
    return np.asarray(np.ceil(-np.log10(np.clip(gap.astype(float), 2e-8, 0.02))), int)


def _counted(cases: _Cases, source: Source) -> Phrases:
    for relation in cases.data.relations:
        if source == Source("relation", relation.title):
            return _neighbours(cases, relation)
    for attributes in cases.data.attributes:
        if source == Source.of(attributes):
            return _holders(cases, attributes)
    return np.full(len(cases.items), "", object)


def _neighbours(cases: _Cases, relation: Relation) -> Phrases:
    sides = [side[cases.items] for side in relation.sides()]
    links = sum(sides[1:], sides[0]).sign()
    agree, against, total = cases.tally(
        links @ one_hot(cases.data.labels.standing, len(cases.data.classes))
    )
    one, many = {
        "links": ("linked item", "linked items"),
        "order": ("adjacent step", "adjacent steps"),
        "nearness": ("item nearby", "items nearby"),
    }[relation.kind]
    via = f" ({relation.name})" if relation.kind == "links" and relation.name else ""
    phrases, names = np.full(len(total), "", object), cases.names(cases.suggested)
    telling = (agree > against) & (3 * agree >= total)
    rows = zip(agree[telling].tolist(), total[telling].tolist(), names[telling], strict=True)
    phrases[telling] = [
        f"{some:,} of {of:,} {one if of == 1 else many}{via} {'is' if some == 1 else 'are'} {name}"
        for some, of, name in rows
    ]
    return phrases


def _holders(cases: _Cases, attributes: Attributes) -> Phrases:
    """For each case, the attribute whose other holders are most clearly of the suggested class."""
    data = cases.data
    holdings = attributes.matrix(len(data)).sign()
    counts = (holdings.T @ one_hot(data.labels.standing, len(data.classes))).tocsr()
    case, value = holdings[cases.items].nonzero()
    phrases = np.full(len(cases.items), "", object)
    if not len(case):
        return phrases
    agree, against = counts[value, cases.suggested[case]], counts[value, cases.given[case]] - 1
    total = counts.sum(axis=1)[value] - 1
    clarity = np.where((agree > 2 * against) & (agree > 1), agree / (total + 3), 0)
    order = np.lexsort((-clarity, case))
    best = order[np.unique(case[order], return_index=True)[1]]
    best = best[clarity[best] > 0.3]
    phrases[case[best]] = _fill(
        "{:,.0f} of {:,.0f} other items with {}'{}' are {}",
        agree[best],
        total[best],
        [f"{attributes.name} " if attributes.is_group else ""] * len(best),
        np.array(attributes.values, object)[value[best]],
        cases.names(cases.suggested[case[best]]),
    )
    return phrases


def _votes(cases: _Cases) -> Phrases:
    data, phrases = cases.data, np.full(len(cases.items), "", object)
    if data.votes is not None and not data.votes.sole:
        counts = one_hot(data.votes.item, len(data)).T @ one_hot(
            data.votes.label, len(data.classes)
        )
        agree, _, total = cases.tally(counts.tocsr()[cases.items])
        told = (agree > 0) & (total > 1)
        names = cases.names(cases.suggested[told])
        phrases[told] = _fill("{} of {} annotators chose {}", agree[told], total[told], names)
    return phrases


def _reviews(cases: _Cases) -> Phrases:
    labels, classes = cases.data.labels, len(cases.data.classes)
    given = one_hot(np.where(labels.reviewed, labels.given, NONE), classes)
    agree, _, total = cases.tally(
        (given.T @ one_hot(labels.verified, classes)).tocsr()[cases.given]
    )
    told = (agree >= 3) & (4 * agree >= total)
    phrases = np.full(len(told), "", object)
    phrases[told] = _fill(
        "{} of {} reviewed items labelled {} were {}",
        agree[told],
        total[told],
        cases.names(cases.given[told]),
        cases.names(cases.suggested[told]),
    )
    return phrases


def _fill(template: str, *columns: Iterable[Any]) -> list[str]:
    lists = (column.tolist() if isinstance(column, np.ndarray) else column for column in columns)
    return list(map(template.format, *lists))
