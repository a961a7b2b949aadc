"""Things that items have in common and that can be named: words, attributes, values of columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, Sparse
from labelkin.data.encoded import Attributes, Block, Columns
from labelkin.witnesses.relevance import most_telling

TELLING_COLUMNS = 12
COMMON_LEVELS = 30
CUTS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)  # quantiles
DAY = 86_400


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
