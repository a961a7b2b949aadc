"""Find the columns that record how the labels were given, rather than what the items are.

Such a column vouches for wrong labels and right ones alike, so the jury must not see it. There are
two kinds:

- A column written from the label: a path with the class in it, a time of entry when the classes
  were entered in turn, a code, or a cell that is filled for one class. It gives away some class
  almost exactly. So may an honest column, but where that differs from the label, the rest of the
  content takes its side.
- A batch, day or source whose labels differ from what their content says. Its items look like any
  others, and yet labels that the rest of the content is sure of are contradicted there.

The rest of the content is read by a ridge regression, on a sample.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from labelkin.arrays import Floats, Ints, Mask, one_hot, shares
from labelkin.data.encoded import NONE, Encoded, Slots
from labelkin.witnesses.material import compress
from labelkin.witnesses.panel import hold_out
from labelkin.witnesses.ridge import Ridge
from labelkin.witnesses.witness import NARROW, Holdout, Query, Targets
from labelkin.wording import count, quote

SAMPLE = 4000
FEWEST_ITEMS = 20  # of a class or a batch, below which a pattern could be chance
# The share of a class that a column misreads. Up to `EXACT`, that makes the column suspect by
# itself. Up to `CLOSE`, it is suspect only if the rest of the content shows that labels are noisy.
EXACT, CLOSE = 0.025, 0.15
DECISIVE = 0.5  # Cohen's kappa with the labels, from which the rest can judge them alone
UNLUCKY = 1e-3  # the chance below which a count is not put down to luck
BAD_BATCH = 0.2  # by how much a batch's share of contradicted labels must exceed the others'
MOST_BATCHES = 100  # the values that a column of batches may have
MOST_TRIED = 10  # columns of batches, the most closely tied to the labels first


@dataclass(frozen=True)
class Leaks:
    """The columns to leave out, and what to tell the user about each.

    `in_doubt` marks the items of bad batches. An honest cause that overrides all the others looks
    just the same, so only a review may change their labels.
    """

    columns: tuple[str, ...]
    notes: tuple[str, ...]
    in_doubt: Mask


def find(data: Encoded, holdout: Holdout) -> Leaks:
    if isinstance(slots := data.structure, Slots):
        # A column that gives away a set of labels also gives away the one that stands for the set.
        leaks = find(slots.items, hold_out(slots.items, holdout.seed))
        return replace(leaks, in_doubt=leaks.in_doubt[slots.item])
    in_doubt, notes, keys = np.zeros(len(data), bool), {}, list(_keys(data))
    rows = holdout.sample(SAMPLE)
    rows = rows[np.sort(np.unique(holdout.group[rows], return_index=True)[1])]
    if not keys or len(rows) < 2 * FEWEST_ITEMS:
        return Leaks((), (), in_doubt)
    rest = _Rest(data, np.random.default_rng(holdout.seed).permutation(rows))

    readings = [(key, _read_off(key.values[rest.rows], rest.labels)) for key in keys]
    readings = sorted(readings, key=lambda one: one[1].exceptions)[: 3 * MOST_TRIED]
    exact = {key.column for key, reading in readings if reading.exceptions <= EXACT}
    for key, reading in readings:
        if reading.exceptions > CLOSE or key.column in notes:
            continue
        features = rest.features({*exact, key.column})
        if features is not None and _hides_errors(reading, rest.labels, features):
            notes[key.column] = (
                f"The column {quote(key.column)} follows the labels as closely as one written "
                "from them would, so the labels were judged without it."
            )

    batches = [key for key in keys if key.batches is not None and key.column not in notes]
    for key in sorted(batches, key=rest.association, reverse=True)[:MOST_TRIED]:
        if (features := rest.features({*notes, key.column})) is not None:
            for batch, note in _bad_batches(key, rest, features):
                notes[key.column] = f"{notes.get(key.column, '')} {note}".strip()
                in_doubt |= batch
    return Leaks(tuple(notes), tuple(notes.values()), in_doubt)


class _Batches(NamedTuple):
    codes: Ints  # each item's place in `names`, or NONE
    names: list[str]


@dataclass(frozen=True)
class _Key:
    """A column's values in a form that can be sorted.

    If it could name batches, `batches` says which each item is in.
    """

    column: str
    values: Floats | Ints
    batches: _Batches | None = None


def _keys(data: Encoded) -> Iterator[_Key]:
    if (table := data.columns) is not None:
        for name, values, levels in zip(table.names, table.values.T, table.levels, strict=True):
            some = values[:: -(-len(values) // SAMPLE)]
            some = np.unique(some[np.isfinite(some)])
            batches = None
            if levels:
                batches = _Batches(np.nan_to_num(values, nan=NONE).astype(int), levels)
            elif name in table.dates:
                batches = _periods(values)
            elif len(some) <= MOST_BATCHES and (some % 1 == 0).all():
                batches = _Batches(
                    pd.Index(some).get_indexer(pd.Index(values)), [f"{one:.0f}" for one in some]
                )
            yield _Key(name, values, batches)
    for kind in data.attributes:
        if kind.is_group:
            codes = np.full(len(data), NONE)
            codes[kind.item] = kind.value
            few = len(kind.values) <= MOST_BATCHES
            yield _Key(kind.name, codes, _Batches(codes, kind.values) if few else None)
    for text in data.texts if len(data.content) > 1 else ():
        # Paths and codes sort by their class once their serial numbers are gone. Of prose, only
        # its presence is tested, since the words that honestly give a class away are its content.
        is_prose = text.iloc[:SAMPLE].str.count(" ").mean() > 2
        stems = (
            (text == "").astype(str)
            if is_prose
            else text.str.replace(r"\d{2,}|\d+(?=\.)", "", regex=True)
        )
        for form in [stems] if is_prose else [text, stems, stems.str[::-1]]:
            yield _Key(str(text.name), pd.factorize(form, sort=True)[0])


def _periods(seconds: Floats) -> _Batches | None:
    """Each moment's day, month or year: the shortest period of which there are few enough."""
    moments = seconds.astype("datetime64[s]")
    for unit in "DMY":
        periods, codes = np.unique(moments.astype(f"datetime64[{unit}]"), return_inverse=True)
        if len(periods) <= MOST_BATCHES:
            return _Batches(codes, periods.astype(str).tolist())
    return None


class _Rest:
    """A sample of the labelled items in random order, and what their other content says."""

    def __init__(self, data: Encoded, rows: Ints) -> None:
        # Many rare classes would make every table here large, and could show nothing.
        common = np.argsort(-np.bincount(data.labels.standing[rows]), kind="stable")[: 4 * NARROW]
        self.data, self.rows = data, rows[np.isin(data.labels.standing[rows], common)]
        self.classes, self.labels = np.unique(data.labels.standing[self.rows], return_inverse=True)
        self._narrow: dict[str, Floats] = {}  # the blocks that no column's absence changes

    @cached_property
    def _sample(self) -> Encoded:
        return self.data.subset(np.sort(self.rows))

    def features(self, without: set[str]) -> Floats | None:
        """The content apart from these columns, or None if there is no other."""
        rest, size = self._sample.without(without), len(self.rows)
        blocks = [(one.name, one.matrix, one.tabular) for one in rest.content]
        blocks += [(one.name, one.weighted(size), False) for one in rest.attributes]
        parts = [] if rest.probs is None else [rest.probs]
        for name, matrix, changes in blocks:
            if changes or name not in self._narrow:
                self._narrow[name] = compress(matrix, 100, 0)
            parts.append(self._narrow[name])
        return np.hstack(parts, dtype=np.float32)[self.rows.argsort().argsort()] if parts else None

    def association(self, key: _Key) -> float:
        """Pearson's statistic between the batches and the labels, less what chance gives."""
        assert key.batches is not None
        counts = _crossed(key.batches.codes[self.rows] + 1, self.labels, len(self.classes))
        due = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum() + 1e-9
        return float(((counts - due) ** 2 / due).sum() - (due > 1e-6).sum())


def _crossed(rows: Ints, columns: Ints, width: int) -> Floats:
    """A contingency table of two arrays of codes. There are `width` columns."""
    cells = np.bincount(rows.astype(int) * width + columns, minlength=(rows.max() + 1) * width)
    return cells.reshape(-1, width).astype(float)


def _scores(features: Floats, labels: Ints) -> Floats:
    """Items by classes: a ridge regression's leave-one-out estimates of the chances."""
    targets = Targets.of_labels(labels, shares(np.bincount(labels).astype(np.float32)))
    ridge = Ridge(features, Holdout(labels != NONE, np.arange(len(labels)), 0), targets)
    return np.asarray(ridge.learn(targets)(Query(slice(None)))[0] + targets.prior)


class _Reading(NamedTuple):
    """The labels as one column tells them."""

    guess: Ints  # each item's class
    shown: Mask  # by class: those that the column gives away all but exactly, or else best
    exceptions: float  # to the best of them, as a share of that class


def _read_off(values: Floats | Ints, labels: Ints) -> _Reading:
    """Read each label off the four items nearest to it in the order of one column.

    An item is an exception if at most one of the four has its label.
    """
    order = np.argsort(values, kind="stable")
    own = labels[order]
    padded = np.pad(own, 2, mode="reflect")
    near = np.array([padded[start : start + len(own)] for start in (1, 3, 0, 4)])
    odd = (near == own).sum(axis=0) < 2
    rival = np.where(near[0] == own, near[1], near[0])
    guess, sizes = np.empty_like(labels), np.bincount(labels)
    guess[order] = np.where(odd, rival, own)
    wrong = np.bincount(np.append(own[odd], rival[odd]), minlength=len(sizes))
    fewer = np.minimum(sizes, len(labels) - sizes)
    exceptions = np.where(fewer >= FEWEST_ITEMS, wrong / fewer.clip(1), np.inf)
    return _Reading(guess, exceptions <= max(exceptions.min(), EXACT), float(exceptions.min()))


def _hides_errors(reading: _Reading, labels: Ints, features: Floats) -> bool:
    """Whether a column vouches for labels that the rest's `features` put in doubt.

    If it is all but exact, a few doubts will do. Otherwise the rest must show noise: it is
    decisive, and yet misses the labels of its clearest items about as often as any others.
    """
    scores = _scores(features, labels)
    guess, clarity = scores.argmax(axis=1), _clarity(scores)
    doubted = (guess != labels) & (reading.shown[guess] | reading.shown[labels])
    doubted &= (reading.guess == labels) & (clarity > 0.25)
    clearest = (guess != labels)[clarity > 0.75]
    noisy = _kappa(guess, labels) >= DECISIVE and clearest.mean() > (guess != labels).mean() / 2
    suspect = reading.exceptions <= EXACT or noisy
    return bool(suspect and doubted.sum() > 2 and not _is_backed(reading.guess, labels, scores))


def _clarity(scores: Floats) -> Floats:
    """Each item's rank, from 0 to 1, among those that have the same best class."""
    best = pd.Series(scores.max(axis=1))
    return best.groupby(scores.argmax(axis=1)).rank(pct=True).to_numpy(float)


def _is_backed(guess: Ints, labels: Ints, scores: Floats) -> bool:
    """Whether, where a column differs from the label, the rest sides with it unusually often."""
    odd = np.flatnonzero(guess != labels)
    sides = scores[odd, guess[odd]] > scores[odd, labels[odd]]
    # How often the rest prefers that same class over that same label, among the other items.
    prefers = (scores > scores[np.arange(len(labels)), labels, None]) * (guess == labels)[:, None]
    by_label = one_hot(labels, scores.shape[1]).T
    usual = (by_label @ prefers + 1) / (by_label @ (guess == labels) + 2)[:, None]
    chance = usual[labels[odd], guess[odd]].mean() if len(odd) else 1
    return bool(sides.any() and bdtrc(sides.sum() - 1, len(odd), chance) < UNLUCKY)


def _kappa(guess: Ints, labels: Ints) -> float:
    size = max(guess.max(), labels.max()) + 1
    pairs = np.bincount(guess, minlength=size) @ np.bincount(labels, minlength=size)
    by_chance = pairs / len(labels) ** 2
    return float(((guess == labels).mean() - by_chance) / (1 - by_chance + 1e-9))


def _bad_batches(key: _Key, rest: _Rest, features: Floats) -> Iterator[tuple[Mask, str]]:
    """The items of each batch whose labels contradict their content, with a note that says so."""
    assert key.batches is not None
    batch, labels = key.batches.codes[rest.rows], rest.labels
    scores, sizes = _scores(features, labels), np.bincount(batch[batch != NONE])
    guess, number = scores.argmax(axis=1), scores.shape[1]
    # An honest column moves the borderline items. Only a batch overrules the clear ones too.
    differs, clear = guess != labels, _clarity(scores) > 0.5
    # Batches are dealt without regard to the content. A column that it predicts is content.
    looks = _crossed(batch + 1, guess, number)  # the first row is of the items in no batch
    counts = looks.sum(axis=1)
    unlike = np.abs(shares(looks) - looks.sum(axis=0) / len(batch)).sum(axis=1) / 2
    unlike -= np.sqrt(number / (4 * counts.clip(1)))  # what sampling alone would give
    if unlike @ counts / len(batch) > BAD_BATCH / 4:
        return
    for code in np.flatnonzero(
        (sizes >= FEWEST_ITEMS) & (sizes < len(batch) - FEWEST_ITEMS)
    ).tolist():
        inside = batch == code
        here, elsewhere = differs[clear & inside], differs[clear & ~inside]
        usual = (elsewhere.sum() + 1) / (len(elsewhere) + 2)
        if not here.any() or (excess := here.mean() - usual) < BAD_BATCH:
            continue
        # Every batch of several columns is tried, so luck gets a smaller allowance.
        if bdtrc(here.sum() - 1, len(here), usual) > UNLUCKY / MOST_TRIED / len(sizes):
            continue
        if unlike[code + 1] > excess / 3 or _kappa(guess[~inside], labels[~inside]) < DECISIVE:
            continue
        # The batch's labels must follow no rule of their own, beyond putting one class for another.
        pairs = _crossed(guess[inside], labels[inside], number)
        own_rule = (
            _scores(features[inside], labels[inside]).argmax(axis=1) == labels[inside]
        ).sum()
        if own_rule > pairs.max(axis=1).sum() + BAD_BATCH / 2 * sizes[code]:
            continue
        np.fill_diagonal(pairs, 0)
        true, given = (rest.data.classes[rest.classes[at]] for at in divmod(pairs.argmax(), number))
        members = key.batches.codes == code
        note = (
            f"Where {quote(key.column)} is {quote(key.batches.names[code])} "
            f"({count(int(members.sum()), 'item')}), {differs[inside].mean():.0%} of the labels "
            f"differ from what the content says, against {differs[~inside].mean():.0%} elsewhere. "
            f"Most often, what looks like {quote(true)} is labelled {quote(given)}. The labels "
            "were judged without that column; review some of these first."
        )
        yield members, note
