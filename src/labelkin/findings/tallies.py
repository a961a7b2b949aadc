"""Counts that speak for a suggestion, such as "11 of 12 linked items are signal".

What is counted is an item's neighbours, or the other items that share a trait with it: a word, an
attribute or a value in a column. Each count is of items as they are labelled, so a person can check
it in their own files, and each knows which items it counted, so a page can list them.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Floats, Ints, Mask, Sparse, one_hot
from labelkin.data.encoded import NONE, Attributes, Block, Columns, Encoded, Relation
from labelkin.witnesses.material import table_source
from labelkin.witnesses.relevance import most_telling
from labelkin.witnesses.witness import Source

TELLING_COLUMNS = 12
COMMON_LEVELS = 30
CUTS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)  # quantiles
DAY = 86_400
Phrases = NDArray[np.object_]  # a phrase for each suspect, or "" where there is nothing to say

# Added to the number counted when shares are compared, so that 1 of 1 ranks below 40 of 50.
PSEUDO_COUNT = 3
TELLING_SHARE = 0.3  # a smaller share of the suggested class would convince nobody
CAUTION = 3.0  # standard errors off a rule's share, since the best of hundreds is partly luck
KIN_NOUNS = {
    "links": ("linked item", "linked items"),
    "order": ("adjacent step", "adjacent steps"),
    "nearness": ("item nearby", "items nearby"),
}


@dataclass(frozen=True)
class Traits:
    """Traits of one kind, such as the words of a column.

    Attributes:
        holders: Items by traits: 1 where the item has the trait.
        describe: Puts a trait into words that follow "items", such as "that mention 'oil'".
    """

    holders: Sparse | Mask
    describe: Callable[[int], str]


def attribute_traits(attributes: Attributes, items: int) -> Traits:
    column = f"{attributes.name} " if attributes.is_group else ""
    holders = attributes.matrix(items).sign()
    return Traits(holders, lambda at: f"with {column}'{attributes.values[at]}'")


def word_traits(block: Block) -> Traits:
    holders = Sparse(block.matrix[:, : len(block.words)]).sign()
    return Traits(holders, lambda at: f"that mention '{block.words[at]}'")


def conditions(table: Columns, labels: Ints) -> tuple[list[str], Mask]:
    """Tests on the columns that say most about the labels, such as "calls at least 4".

    Returns each test in words, and a mask of tests by items that says which items pass.
    """
    names, tests = [], []
    for place in most_telling(table, labels)[:TELLING_COLUMNS]:
        name, values = table.names[place], table.values[:, place]
        for code, level in enumerate(table.levels[place][:COMMON_LEVELS]):
            names.append(f"{name} '{level}'" if level else f"no {name}")
            tests.append(values == code)
        if table.levels[place]:
            continue
        for cut, written in _cuts(values, name in table.dates).items():
            ends = ("from", "before") if name in table.dates else ("at least", "under")
            names += [f"{name} {end} {written}" for end in ends]
            tests += [values >= cut, values < cut]
        names.append(f"no {name}")
        tests.append(np.isnan(values))
    return names, np.array(tests)


def _cuts(values: Floats, dates: bool) -> dict[float, str]:
    """Round numbers at which to split a column, each with its written form."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) > len(CUTS):
        distinct = np.quantile(values[np.isfinite(values)], (0, *CUTS), method="higher")
        distinct = np.unique(np.append(distinct, values[values > distinct[0]].min()))
    if dates:
        days = np.unique(distinct[1:] // DAY).astype(int).tolist()
        return {day * DAY: str(np.datetime64(day, "D")) for day in days}
    # Enough digits to tell each cut from the one before.
    gaps = np.diff(distinct)
    digits = np.ceil(-np.log10(gaps / 4)).astype(int).tolist()
    cuts = (round(cut, places) for cut, places in zip(distinct[1:].tolist(), digits, strict=True))
    return {cut: np.format_float_positional(cut, trim="-") for cut in cuts}


@dataclass(frozen=True)
class Suspects:
    """Some items, each with its label and the class that is suggested instead."""

    data: Encoded
    items: Ints
    given: Ints
    suggested: Ints

    def __getitem__(self, kept: Mask) -> "Suspects":
        return Suspects(self.data, self.items[kept], self.given[kept], self.suggested[kept])

    def blank(self) -> Phrases:
        return np.full(len(self.items), "", object)

    def names(self, codes: Ints) -> Phrases:
        return np.array(self.data.classes, object)[codes]

    def split(self, counts: Sparse) -> tuple[Ints, Ints, Ints]:
        """From counts of suspects by classes: those for the suggestion, for the label, and all."""
        rows = np.arange(len(self.items))
        columns = counts[rows, self.suggested], counts[rows, self.given], counts.sum(axis=1)
        for_suggestion, for_label, total = (np.rint(column).astype(int) for column in columns)
        return for_suggestion, for_label, total

    def tally(self, phrases: Phrases, kin: Callable[[int], Ints]) -> "Tally":
        """A tally of the other labelled items among the `kin` of the suspect at each place."""
        labels = self.data.labels.standing

        def counted(place: int) -> tuple[Ints, Mask]:
            others = kin(place)
            others = others[(labels[others] != NONE) & (others != self.items[place])]
            return others, labels[others] == self.suggested[place]

        return Tally(phrases, counted)


@dataclass(frozen=True)
class Tally:
    """A phrase of the form "m of n ..." for some of the suspects.

    `counted` takes the place of a suspect that has a phrase. It returns the n items, and a mask of
    the m among them.
    """

    phrases: Phrases
    counted: Callable[[int], tuple[Ints, Mask]]


def fill(template: str, *columns: Iterable[Any]) -> list[str]:
    """The template, formatted with each row of the columns."""
    lists = (column.tolist() if isinstance(column, np.ndarray) else column for column in columns)
    return list(map(template.format, *lists))


def best_of_each(group: Ints, worth: Floats) -> Ints:
    """For each group that occurs, the position of its entry with the greatest worth."""
    order = np.lexsort((-worth, group))
    return order[np.unique(group[order], return_index=True)[1]]


def by_source(suspects: Suspects, source: Source) -> Tally | None:
    """What a kind of evidence shows of each suspect; None if it cannot be put as a count."""
    data = suspects.data
    if (relation := relation_of(data, source)) is not None:
        return _neighbours(suspects, relation)
    if (traits := traits_of(data, source)) is not None:
        return _holders(suspects, traits)
    if data.columns is not None and source == table_source(data):
        return _rules(suspects, data.columns)
    return None


def relation_of(data: Encoded, source: Source) -> Relation | None:
    """The links that a kind of evidence reads, if it reads any."""
    return next((one for one in data.relations if source == Source("relation", one.title)), None)


def traits_of(data: Encoded, source: Source) -> Traits | None:
    """The attributes or the words that a kind of evidence reads, if it reads either."""
    for attributes in data.attributes:
        if source == Source.of(attributes):
            return attribute_traits(attributes, len(data))
    for block in data.content:
        if block.words and source == Source("content", block.name):
            return word_traits(block)
    return None


def links_of(relation: Relation, items: Ints) -> Sparse:
    """`items` by all items: 1 where the two are linked in either direction."""
    sides = [side[items] for side in relation.sides()]
    return Sparse(sum(sides[1:], sides[0]).sign())


def _neighbours(suspects: Suspects, relation: Relation) -> Tally:
    data, links = suspects.data, links_of(relation, suspects.items)
    agree, against, total = suspects.split(links @ one_hot(data.labels.standing, len(data.classes)))
    one, many = KIN_NOUNS[relation.kind]
    via = f" ({relation.name})" if relation.kind == "links" and relation.name else ""
    phrases, names = suspects.blank(), suspects.names(suspects.suggested)
    told = (agree > against) & (agree >= TELLING_SHARE * total)
    rows = zip(agree[told].tolist(), total[told].tolist(), names[told], strict=True)
    phrases[told] = [
        f"{some:,} of {of:,} {one if of == 1 else many}{via} {'is' if some == 1 else 'are'} {name}"
        for some, of, name in rows
    ]
    return suspects.tally(phrases, lambda place: links[[place]].nonzero()[1])


def _holders(suspects: Suspects, traits: Traits) -> Tally | None:
    """For each suspect, the trait whose other holders are most clearly of the suggested class."""
    data, phrases, holders = suspects.data, suspects.blank(), Sparse(traits.holders.T)
    counts = holders @ one_hot(data.labels.standing, len(data.classes))
    place, trait = traits.holders[suspects.items].nonzero()
    if not len(place):
        return None
    agree = counts[trait, suspects.suggested[place]]
    against, total = counts[trait, suspects.given[place]] - 1, counts.sum(axis=1)[trait] - 1
    clarity = np.where((agree > 2 * against) & (agree > 1), agree / (total + PSEUDO_COUNT), 0)
    best = best_of_each(place, clarity)
    # A word such as "a" is in many items of a large class, and says nothing for it.
    labelled = data.labels.standing[data.labels.standing != NONE]
    usual = np.bincount(labelled, minlength=len(data.classes)) / len(labelled)
    expected = usual[suspects.suggested[place[best]]]
    best = best[clarity[best] > expected + TELLING_SHARE * (1 - expected)]
    phrases[place[best]] = fill(
        "{:,.0f} of {:,.0f} other items {} are {}",
        agree[best],
        total[best],
        map(traits.describe, trait[best]),
        suspects.names(suspects.suggested[place[best]]),
    )
    chosen = np.zeros(len(phrases), int)
    chosen[place[best]] = trait[best]
    return suspects.tally(phrases, lambda place: holders[[chosen[place]]].nonzero()[1])


def _rules(suspects: Suspects, table: Columns) -> Tally:
    """For each row of a table, one or two of its values that point to the suggested class.

    The search is greedy: the best single test, and then the test that adds most to it. Sets of
    items are held as bits, so that each step is a few operations on whole arrays.
    """
    labels, number = suspects.data.labels.standing, len(suspects.items)
    names, tests = conditions(table, labels)
    # Test 0 passes every labelled item, which lets a rule stop at one real test.
    tests = np.vstack([np.ones(len(labels), bool), tests]) & (labels != NONE)
    bits, passed = _bits(tests), tests[:, suspects.items].T
    of_class = {code: _bits(labels == code) for code in {*suspects.suggested, *suspects.given}}
    first = second = np.zeros(number, int)
    agree, against, total = np.zeros((3, number), int)
    for _ in range(2):
        first, second = second, second.copy()
        for rows in _alike(first, suspects.suggested):
            both = bits & bits[first[rows[0]]]
            hits, others = _count(both & of_class[suspects.suggested[rows[0]]]), _count(both) - 1
            sure = _cautious_share(np.minimum(hits, others), others)
            second[rows] = best = np.where(passed[rows], sure, -1).argmax(axis=1)
            agree[rows], total[rows] = hits[best], others[best]
    for rows in _alike(first, second, suspects.given):
        rule = bits[first[rows[0]]] & bits[second[rows[0]]]
        against[rows] = _count(rule & of_class[suspects.given[rows[0]]]) - 1

    told = (first > 0) & (agree > against) & (agree >= TELLING_SHARE * total)
    words, phrases = np.array(["", *names], object), suspects.blank()
    phrases[told] = fill(
        "{:,} of {:,} other items with {} are {}",
        agree[told],
        total[told],
        (words[first] + np.where(second > 0, " and " + words[second], ""))[told],
        suspects.names(suspects.suggested[told]),
    )
    return suspects.tally(phrases, lambda at: np.flatnonzero(tests[first[at]] & tests[second[at]]))


def _cautious_share(hits: Ints, tried: Ints) -> Floats:
    """The lower end of Wilson's interval, `CAUTION` standard errors wide."""
    hits, tried = np.maximum(hits, 0), np.maximum(tried, 1)
    spread = CAUTION * np.sqrt(hits * (1 - hits / tried) + CAUTION**2 / 4)
    return np.asarray((hits + CAUTION**2 / 2 - spread) / (tried + CAUTION**2))


def _alike(*columns: Ints) -> Iterable[Ints]:
    """The positions of the rows that agree in all these columns, group by group."""
    frame = pd.DataFrame(dict(enumerate(columns)))
    return map(np.asarray, frame.groupby(list(frame.columns)).indices.values())


def _bits(marks: Mask) -> Ints:
    """The last axis as 64-bit words."""
    packed = np.packbits(marks, axis=-1)
    padding = [(0, 0)] * (packed.ndim - 1) + [(0, -packed.shape[-1] % 8)]
    return np.pad(packed, padding).view(np.uint64)


def _count(bits: Ints) -> Ints:
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=int))


def reviews(suspects: Suspects) -> Tally:
    """How often reviews changed the suspect's label into its suggestion, where that is common."""
    labels, classes = suspects.data.labels, len(suspects.data.classes)
    given = np.where(labels.reviewed, labels.given, NONE)
    changes = one_hot(given, classes).T @ one_hot(labels.verified, classes)
    agree, _, total = suspects.split(changes.tocsr()[suspects.given])
    told, phrases = (agree >= PSEUDO_COUNT) & (agree >= TELLING_SHARE * total), suspects.blank()
    phrases[told] = fill(
        "{} of {} reviewed items labelled {} were {}",
        agree[told],
        total[told],
        suspects.names(suspects.given[told]),
        suspects.names(suspects.suggested[told]),
    )
    return suspects.tally(phrases, lambda place: np.flatnonzero(given == suspects.given[place]))


def votes(suspects: Suspects) -> Phrases:
    """How many of each suspect's own annotators chose the suggestion."""
    data, phrases = suspects.data, suspects.blank()
    if (cast := data.votes) is not None and not cast.sole:
        counts = one_hot(cast.item, len(data)).T @ one_hot(cast.label, len(data.classes))
        agree, _, total = suspects.split(counts.tocsr()[suspects.items])
        told = (agree > 0) & (total > 1)
        names = suspects.names(suspects.suggested[told])
        phrases[told] = fill("{} of {} annotators chose {}", agree[told], total[told], names)
    return phrases


def opinions(suspects: Suspects) -> Phrases:
    """Which of the other labellers, such as models, gave the suggestion."""
    phrases, backers = suspects.blank(), np.zeros(len(suspects.items), int)
    for name, said in suspects.data.opinions.items():
        agrees = said[suspects.items] == suspects.suggested
        phrases[agrees] += np.where(backers[agrees], " and ", "").astype(object) + name
        backers += agrees
    told = backers > 0
    verbs, names = np.where(backers[told] == 1, "says", "say"), suspects.names(suspects.suggested)
    phrases[told] = fill("{} {} {}", phrases[told], verbs, names[told])
    return phrases
