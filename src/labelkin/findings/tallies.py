"""Counts that speak for a suggestion, and that a person can check in their own files."""

import numpy as np

from labelkin.arrays import one_hot
from labelkin.data.encoded import NONE, Relation
from labelkin.findings.cases import Cases, Phrases, fill
from labelkin.findings.rules import best_rules
from labelkin.findings.traits import Traits, attribute_traits, word_traits
from labelkin.witnesses.panel import table_source
from labelkin.witnesses.witness import Source


def counted(cases: Cases, source: Source) -> Phrases:
    """What `source` shows of each case, where it can be put as a count."""
    data = cases.data
    for relation in data.relations:
        if source == Source("relation", relation.title):
            return _neighbours(cases, relation)
    for attributes in data.attributes:
        if source == Source.of(attributes):
            return _holders(cases, attribute_traits(attributes, len(data)))
    for block in data.content:
        if block.words and source == Source("content", block.name):
            return _holders(cases, word_traits(block))
    if data.columns is not None and source == table_source(data):
        return best_rules(cases, data.columns)
    return cases.blank()


def _neighbours(cases: Cases, relation: Relation) -> Phrases:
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


def _holders(cases: Cases, traits: Traits) -> Phrases:
    """For each case, the trait whose other holders are most clearly of the suggested class."""
    data, phrases = cases.data, cases.blank()
    counts = (traits.holders.T @ one_hot(data.labels.standing, len(data.classes))).tocsr()
    case, value = traits.holders[cases.items].nonzero()
    if not len(case):
        return phrases
    agree, against = counts[value, cases.suggested[case]], counts[value, cases.given[case]] - 1
    total = counts.sum(axis=1)[value] - 1
    clarity = np.where((agree > 2 * against) & (agree > 1), agree / (total + 3), 0)
    order = np.lexsort((-clarity, case))
    best = order[np.unique(case[order], return_index=True)[1]]
    best = best[clarity[best] > 0.3]
    phrases[case[best]] = fill(
        "{:,.0f} of {:,.0f} other items {} are {}",
        agree[best],
        total[best],
        map(traits.describe, value[best]),
        cases.names(cases.suggested[case[best]]),
    )
    return phrases


def votes(cases: Cases) -> Phrases:
    data, phrases = cases.data, cases.blank()
    if data.votes is not None and not data.votes.sole:
        counts = one_hot(data.votes.item, len(data)).T @ one_hot(
            data.votes.label, len(data.classes)
        )
        agree, _, total = cases.tally(counts.tocsr()[cases.items])
        told = (agree > 0) & (total > 1)
        names = cases.names(cases.suggested[told])
        phrases[told] = fill("{} of {} annotators chose {}", agree[told], total[told], names)
    return phrases


def opinions(cases: Cases) -> Phrases:
    phrases, backers = cases.blank(), np.zeros(len(cases.items), int)
    for name, said in cases.data.opinions.items():
        agrees = said[cases.items] == cases.suggested
        phrases[agrees] += np.where(backers[agrees], " and ", "").astype(object) + name
        backers += agrees
    told = backers > 0
    verbs = np.where(backers[told] == 1, "says", "say")
    phrases[told] = fill("{} {} {}", phrases[told], verbs, cases.names(cases.suggested[told]))
    return phrases


def reviews(cases: Cases) -> Phrases:
    labels, classes = cases.data.labels, len(cases.data.classes)
    given = one_hot(np.where(labels.reviewed, labels.given, NONE), classes)
    agree, _, total = cases.tally(
        (given.T @ one_hot(labels.verified, classes)).tocsr()[cases.given]
    )
    told = (agree >= 3) & (4 * agree >= total)
    phrases = np.full(len(told), "", object)
    phrases[told] = fill(
        "{} of {} reviewed items labelled {} were {}",
        agree[told],
        total[told],
        cases.names(cases.given[told]),
        cases.names(cases.suggested[told]),
    )
    return phrases
