"""Families of suspects: one label, one suggestion, and something that its members share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labelkin.arrays import Floats, Ints, Sparse, chunks, dense, one_hot
from labelkin.data.encoded import NONE, Encoded
from labelkin.findings.ranking import Findings
from labelkin.findings.traits import Traits, attribute_traits, conditions, word_traits

MOST_PATTERNS = 8
FEWEST_MEMBERS = 4
PURITY = 0.25  # the least share of a trait's holders, among those with the label, that are members
SURPRISE = 4.0  # standard deviations more than chance would give; thousands of words are tried


@dataclass(frozen=True)
class Pattern:
    """`members` come most suspect first. `among` open items have both the label and the trait."""

    label: int
    suggested: int
    trait: str
    members: Ints
    among: int


def find_patterns(data: Encoded, findings: Findings, copies: Ints) -> list[Pattern]:
    """The largest and purest families of flagged labels. No item is in two."""
    labels, classes, open_ = data.labels, len(data.classes), data.labels.unverified
    suspects = findings.order[(findings.flagged & open_)[findings.order]]
    if len(suspects) < FEWEST_MEMBERS:
        return []
    pairs, pair = np.unique(
        labels.given[suspects] * classes + findings.suggested[suspects], return_inverse=True
    )
    given, labelled = pairs // classes, one_hot(np.where(open_, labels.given, NONE), classes)
    usual = np.bincount(pair) / labelled.sum(axis=0)[given]
    kinds = [(one, one.holders[suspects], _totals(labelled, one)) for one in _traits(data, copies)]

    patterns: list[Pattern] = []
    while len(patterns) < MOST_PATTERNS:
        best, found = 0.0, None
        for traits, held, totals in kinds:
            counts = Sparse(one_hot(pair, len(pairs)).T @ held).tocoo()
            large = counts.data >= FEWEST_MEMBERS
            if not large.any():
                continue
            row, trait, size = counts.row[large], counts.col[large], counts.data[large]
            among = totals[given[row], trait]
            by_chance = usual[row] * among
            least = np.maximum(PURITY * among, by_chance + SURPRISE * by_chance**0.5)
            worth = np.where(size >= least, size**2 / among, 0)
            if worth[at := worth.argmax()] > best:
                members = (pair == row[at]) & (dense(held[:, [trait[at]]])[:, 0] > 0)
                label, suggested = divmod(int(pairs[row[at]]), classes)
                words = traits.describe(trait[at])
                best = worth[at]
                found = Pattern(label, suggested, words, suspects[members], int(among[at]))
        if found is None:
            break
        patterns.append(found)
        pair = np.where(np.isin(suspects, found.members), NONE, pair)
    return sorted(patterns, key=lambda pattern: -len(pattern.members))


def _traits(data: Encoded, copies: Ints) -> Iterator[Traits]:
    """Of two that make the same family, the earlier names it."""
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


def _totals(labelled: Sparse, traits: Traits) -> Floats | Sparse:
    """Classes by traits: how many open items have both."""
    if not isinstance(traits.holders, np.ndarray):
        return Sparse(labelled.T @ traits.holders)
    parts = chunks(*traits.holders.shape)
    return np.asarray(sum(labelled[rows].T @ traits.holders[rows] for rows in parts))
