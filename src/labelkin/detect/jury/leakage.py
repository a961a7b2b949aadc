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
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from labelkin.arrays import Floats, Ints, Mask, dense, one_hot, shares, side_by_side
from labelkin.data.encoded import NONE, Encoded
from labelkin.witnesses.content.compress import compress
from labelkin.witnesses.content.ridge import Ridge
from labelkin.witnesses.witness import NARROW, Holdout, Query, Targets
from labelkin.wording import count, quote

SAMPLE = 4000
FEWEST_ITEMS = 20  # of a class or a batch, below which a pattern could be chance
# The exceptions to a column's giving away a class, as a share of that class. With `EXACT` or fewer
# it is suspect by itself. Up to `CLOSE`, it is left out only if the rest can do without it.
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
    in_doubt, notes = np.zeros(len(data), bool), {}
    keys = [] if data.structure else list(_keys(data))
    rows = holdout.sample(SAMPLE)
    rows = rows[np.sort(np.unique(holdout.group[rows], return_index=True)[1])]
    if not keys or len(rows) < 2 * FEWEST_ITEMS:
        return Leaks((), (), in_doubt)
    rest = _Rest(data, np.random.default_rng(holdout.seed).permutation(rows))

    telling = [(key, *_read_off(key.values[rest.rows], rest.labels)) for key in keys]
    telling = [one for one in telling if one[2] <= CLOSE]
    if telling and (scores := rest.scores({key.column for key, *_ in telling})) is not None:
        decisive = _kappa(scores.argmax(axis=1), rest.labels) >= DECISIVE
        for key, guess, exceptions in telling:
            if (exceptions <= EXACT or decisive) and not _is_backed(guess, rest.labels, scores):
                notes[key.column] = (
                    f"The column {quote(key.column)} follows the labels so closely that it seems "
                    "to be written from them. The labels were judged without it."
                )

    batches = [key for key in keys if key.batches is not None and key.column not in notes]
    for key in sorted(batches, key=rest.association, reverse=True)[:MOST_TRIED]:
        if (scores := rest.scores({*notes, key.column})) is not None:
            for batch, note in _bad_batches(key, rest, scores):
                notes[key.column] = f"{notes.get(key.column, '')} {note}".strip()
                in_doubt |= batch
    return Leaks(tuple(notes), tuple(notes.values()), in_doubt)


@dataclass(frozen=True)
class _Key:
    """A column's values in a form that can be sorted.

    If it could name batches, `batches` is a name for each item's.
    """

    column: str
    values: Floats | Ints
    batches: pd.Categorical | None = None


def _keys(data: Encoded) -> Iterator[_Key]:
    if (table := data.columns) is not None:
        for name, values, levels in zip(table.names, table.values.T, table.levels, strict=True):
            some = values[:: -(-len(values) // SAMPLE)]
            some = np.unique(some[np.isfinite(some)])
            batches = None
            if levels:
                batches = pd.Categorical.from_codes(
                    np.nan_to_num(values, nan=NONE).astype(int), pd.Index(levels)
                )
            elif name in table.dates:
                batches = _periods(values)
            elif len(some) <= MOST_BATCHES and (some % 1 == 0).all():
                batches = pd.Categorical(values).rename_categories("{:.12g}".format)
            yield _Key(name, values, batches)
    for kind in data.attributes:
        if kind.is_group:
            codes = np.full(len(data), NONE)
            codes[kind.item] = kind.value
            few = len(kind.values) <= MOST_BATCHES
            yield _Key(
                kind.name,
                codes,
                pd.Categorical.from_codes(codes, pd.Index(kind.values)) if few else None,
            )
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


def _periods(seconds: Floats) -> pd.Categorical | None:
    """Each moment's day, month or year: the shortest period of which there are few enough."""
    moments = seconds.astype("datetime64[s]")
    for unit in "DMY":
        periods, codes = np.unique(moments.astype(f"datetime64[{unit}]"), return_inverse=True)
        if len(periods) <= MOST_BATCHES:
            return pd.Categorical.from_codes(codes, pd.Index(periods.astype(str)))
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

    def scores(self, without: set[str]) -> Floats | None:
        """Leave-one-out scores by class, from all but these columns. None if nothing is left."""
        rest, size = self._sample.without(without), len(self.rows)
        blocks = [(one.name, one.matrix, one.tabular) for one in rest.content]
        blocks += [(one.name, one.weighted(size), False) for one in rest.attributes]
        parts = [] if rest.probs is None else [rest.probs]
        for name, matrix, changes in blocks:
            if changes or name not in self._narrow:
                self._narrow[name] = compress(matrix, 100, 0)
            parts.append(self._narrow[name])
        if not parts:
            return None
        features = dense(side_by_side(list(parts))).astype(np.float32)[
            np.argsort(np.argsort(self.rows))
        ]
        targets = Targets.of_labels(self.labels, shares(np.bincount(self.labels).astype("f4")))
        ridge = Ridge(features, Holdout(np.ones(size, bool), np.arange(size), 0), targets)
        return np.asarray(ridge.learn(targets)(Query(slice(None)))[0] + targets.prior)

    def association(self, key: _Key) -> float:
        """Pearson's statistic between the batches and the labels, less what chance gives."""
        assert key.batches is not None
        batch = key.batches.codes[self.rows].astype(int) + 1
        counts = dense(one_hot(batch, batch.max() + 1).T @ one_hot(self.labels, len(self.classes)))
        due = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum() + 1e-9
        return float(((counts - due) ** 2 / due).sum() - (due > 1e-6).sum())


def _read_off(values: Floats | Ints, labels: Ints) -> tuple[Ints, float]:
    """Read the labels off one column, from the four items nearest in its order.

    Gives each item's class by the column, and the share of exceptions for the class that it gives
    away best. An item is an exception if at most one of the four has its label.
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
    return guess, float(np.where(fewer >= FEWEST_ITEMS, wrong / fewer.clip(1), np.inf).min())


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
    by_chance = np.bincount(guess, minlength=size) @ np.bincount(labels, minlength=size)
    by_chance /= len(labels) ** 2
    return float(((guess == labels).mean() - by_chance) / (1 - by_chance + 1e-9))


def _bad_batches(key: _Key, rest: _Rest, scores: Floats) -> Iterator[tuple[Mask, str]]:
    """The items of each batch whose labels contradict their content, with a note that says so."""
    assert key.batches is not None
    batch, labels, guess = key.batches.codes[rest.rows], rest.labels, scores.argmax(axis=1)
    # An honest column moves the borderline items. Only a batch overrules the clear ones too.
    clear = pd.Series(scores.max(axis=1)).groupby(guess).rank(pct=True).to_numpy() > 0.5
    sizes, number = np.bincount(batch[batch != NONE]), scores.shape[1]
    for code in np.flatnonzero((sizes >= FEWEST_ITEMS) & (sizes < len(batch) - FEWEST_ITEMS)):
        inside, differs = batch == code, guess != labels
        here, elsewhere = differs[clear & inside], differs[clear & ~inside]
        usual = (elsewhere.sum() + 1) / (len(elsewhere) + 2)
        if not here.any() or (excess := here.mean() - usual) < BAD_BATCH:
            continue
        looks = [
            np.bincount(guess[side], minlength=number) / side.sum() for side in (inside, ~inside)
        ]
        unlike = np.abs(looks[0] - looks[1]).sum() / 2 - (number / (4 * sizes[code])) ** 0.5
        if (
            bdtrc(here.sum() - 1, len(here), usual) < UNLUCKY**2 * 100 / len(sizes)
            and unlike < excess / 3
            and _kappa(guess[~inside], labels[~inside]) >= DECISIVE
        ):
            pairs = np.bincount((guess * number + labels)[inside & differs]).argmax()
            true, given = (rest.data.classes[rest.classes[at]] for at in divmod(pairs, number))
            members = key.batches.codes == code
            yield (
                members,
                (
                    f"Where {quote(key.column)} is {quote(key.batches.categories[code])} "
                    f"({count(int(members.sum()), 'item')}), {differs[inside].mean():.0%} of the labels "
                    f"differ from what the content says, against {differs[~inside].mean():.0%} "
                    f"elsewhere. Most often {quote(true)} was labelled {quote(given)}. The labels were "
                    "judged without that column; review some of these first."
                ),
            )
