"""Patterns: one mistake made many times, on items that share a word, a value or a labeller.

A pattern says that items with some trait get the label L when they are of the class S. That needs
two things to hold, each shown by Fisher's exact test:

- Among the items labelled L, those with the trait are more often flagged as S.
- Among the items that look like S, those with the trait are more often labelled L. Without this
  test, any word that is typical of S would make a pattern out of purely random mistakes.

Thousands of traits are tried, so the level of the tests is divided among them (Bonferroni's rule).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln

from labelkin.arrays import Floats, Ints, Sparse, chunks, dense, one_hot
from labelkin.data.encoded import NONE, Encoded
from labelkin.findings.ranking import Findings
from labelkin.findings.tallies import Traits, attribute_traits, conditions, word_traits

MOST_PATTERNS = 8
FEWEST_MEMBERS = 4
PURITY = 0.25  # the least share of a trait's holders, among those with the label, that are members
LEVEL = 0.05  # the chance of listing any pattern when all the mistakes are random


@dataclass(frozen=True)
class Pattern:
    """Flagged items with one `label`, one `suggested` class, and a `trait` that is put in words.

    `members` come most suspect first. `among` unreviewed items have both the label and the trait.
    """

    label: int
    suggested: int
    trait: str
    members: Ints
    among: int


def find_patterns(data: Encoded, findings: Findings, copies: Ints) -> list[Pattern]:
    """The largest and purest patterns among the unreviewed flags. No item is in two.

    `copies` has a number for each item, which items with the same content share.
    """
    labels, classes, open_ = data.labels, len(data.classes), data.labels.unverified
    suspects = findings.order[(findings.flagged & open_)[findings.order]]
    suspects = suspects[findings.suggested[suspects] != NONE]  # an outlier has no suggestion
    if len(suspects) < FEWEST_MEMBERS:
        return []
    given = np.where(open_, labels.given, NONE)
    likely = np.where(open_ & findings.flagged, findings.suggested, given)
    kinds = list(_traits(data, copies))
    found = [
        pattern
        for traits in kinds
        for pattern in _significant(traits, suspects, given, likely, classes, LEVEL / len(kinds))
    ]
    patterns: list[Pattern] = []
    taken = np.zeros(len(data), bool)
    for pattern in sorted(found, key=lambda one: -(len(one.members) ** 2) / one.among):
        if len(patterns) < MOST_PATTERNS and not taken[pattern.members].any():
            patterns.append(pattern)
            taken[pattern.members] = True
    return sorted(patterns, key=lambda pattern: -len(pattern.members))


def _significant(
    traits: Traits, suspects: Ints, given: Ints, likely: Ints, classes: int, level: float
) -> Iterator[Pattern]:
    """The patterns of one kind of trait that pass both tests. They may share members.

    `given` and `likely` are each item's label and likeliest class, or NONE if it was reviewed.
    """
    pairs, pair, sizes = np.unique(
        given[suspects] * classes + likely[suspects], return_inverse=True, return_counts=True
    )
    label, suggested = np.divmod(pairs, classes)
    held = traits.holders[suspects]
    counts = Sparse(one_hot(pair, len(pairs)).T @ held).tocoo()
    if not (large := counts.data >= FEWEST_MEMBERS).any():
        return
    row, trait, size = counts.row[large], counts.col[large], counts.data[large]
    by_label, by_class = (_totals(one_hot(codes, classes), traits) for codes in (given, likely))
    among = by_label[label[row], trait]

    def by_chance(codes: Ints, code: Ints, holders: Floats) -> Floats:
        """The chance of so many holders among a pair's members, if they were drawn from `code`."""
        everyone = np.bincount(codes[codes != NONE], minlength=classes)[code]
        return fisher_test(size, 1.0 * everyone, holders.round(), 1.0 * sizes[row])

    chance = np.maximum(
        by_chance(given, label[row], among),
        by_chance(likely, suggested[row], by_class[suggested[row], trait]),
    )
    # Only a pair and a trait that are both common enough could have made a pattern.
    possible = np.asarray((by_class >= FEWEST_MEMBERS).sum(axis=1))
    tried = possible[suggested[sizes >= FEWEST_MEMBERS]].sum()
    for at in np.flatnonzero((chance * tried < level) & (size >= PURITY * among)):
        members = suspects[(pair == row[at]) & (dense(held[:, [trait[at]]])[:, 0] > 0)]
        mistake = int(label[row[at]]), int(suggested[row[at]])
        yield Pattern(*mistake, traits.describe(trait[at]), members, int(among[at]))


def fisher_test(hits: Floats, items: Floats, holders: Floats, drawn: Floats) -> Floats:
    """The chance of at least `hits` holders among `drawn` items, or 1 if that many are expected.

    This is the upper tail of the hypergeometric distribution, which `scipy.special` does not offer.
    `scipy.stats` does, but importing it would add about 0.5 s of processor time to every audit
    (measured with SciPy 1.17), even to one whose fits are all cached.

    >>> fisher_test(*np.array([[4], [8], [4], [4]])).round(4).tolist()  # 1 in 70
    [0.0143]
    """
    hits, items, holders, drawn = (np.array(one, float) for one in (hits, items, holders, drawn))
    chance = np.ones(len(hits))
    above = hits * items > holders * drawn
    hits, items, holders, drawn = (one[above] for one in (hits, items, holders, drawn))

    def log_choose(n: Floats, k: Floats) -> Floats:
        return np.asarray(-np.log1p(n) - betaln(n - k + 1, k + 1))

    ways = log_choose(holders, hits) + log_choose(items - holders, drawn - hits)
    term, total = np.exp(ways - log_choose(items, drawn)), np.zeros(len(hits))
    while (term > 1e-12 * total).any():  # above the mean, the terms only fall
        total += term
        term *= (holders - hits) * (drawn - hits) / (hits + 1)
        term /= items - holders - drawn + hits + 1
        hits += 1
    chance[above] = total
    return chance


def _traits(data: Encoded, copies: Ints) -> Iterator[Traits]:
    """Each kind of trait. Of two traits with the same members, the earlier names the pattern."""
    if (votes := data.votes) is not None and votes.sole:
        by = np.full(len(data), NONE)
        by[votes.item] = votes.annotator
        yield Traits(one_hot(by, len(votes.annotators)), lambda at: f"by {votes.annotators[at]}")
    yield from (attribute_traits(attributes, len(data)) for attributes in data.attributes)
    yield from (word_traits(block) for block in data.content if block.words)
    if data.columns is not None:
        names, tests = conditions(data.columns, data.labels.standing)
        yield Traits(tests.T, lambda at: f"with {names[at]}")
    yield Traits(one_hot(copies, copies.max() + 1), lambda _: "that have the same content")


def _totals(members: Sparse, traits: Traits) -> Floats | Sparse:
    """Classes by traits: how many of each class's `members` (items by classes) have the trait."""
    if not isinstance(traits.holders, np.ndarray):
        return Sparse(members.T @ traits.holders)
    parts = chunks(*traits.holders.shape)
    return np.asarray(sum(members[rows].T @ traits.holders[rows] for rows in parts))
