"""Tagging schemes. Inside, every tag is an IOB2 code: 0 is O; type t has B = 2t + 1, I = 2t + 2."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelkin.arrays import Ints, Mask

TAG = r"(?:O|[BIESLU]-\S+)"


def type_of(codes: Ints) -> Ints:
    """-1 for O."""
    return (codes - 1) // 2


def is_inside(codes: Ints) -> Mask:
    return np.asarray((codes > 0) & (codes % 2 == 0))


def can_follow(before: Ints, now: Ints) -> Mask:
    return np.asarray(~is_inside(now) | (type_of(before) == type_of(now)))


@dataclass(frozen=True)
class Scheme:
    """How a file spells its tags. BILOU is BIOES under other letters."""

    name: Literal["IOB1", "IOB2", "BIOES", "BILOU"]
    types: list[str]

    @classmethod
    def of(cls, tags: pd.Series, first: Mask) -> "Scheme":
        """The one that most entities follow. `first` marks the first word of each sentence."""
        types = sorted({tag[2:] for tag in tags.unique()} - {""})
        codes = cls("IOB2", types).read(tags, first)
        letters = tags.str[0].to_numpy("U1")
        ends = letters[(codes > 0) & ~np.roll(is_inside(codes), -1)]
        if 2 * np.isin(ends, ["E", "S"]).sum() > len(ends):
            return cls("BIOES", types)
        if 2 * np.isin(ends, ["L", "U"]).sum() > len(ends):
            return cls("BILOU", types)
        starts = letters[codes % 2 == 1]
        return cls("IOB1" if 2 * (starts == "I").sum() > len(starts) else "IOB2", types)

    @property
    def tags(self) -> list[str]:
        """In IOB2, by code."""
        return ["O", *(f"{letter}-{name}" for name in self.types for letter in "BI")]

    def read(self, tags: pd.Series, first: Mask) -> Ints:
        """As conlleval reads them: a tag that can continue no entity starts one."""
        place, distinct = pd.factorize(tags)
        number = {name: code for code, name in enumerate(self.types)} | {"": -1}
        kind = np.array([number[tag[2:]] for tag in distinct], int)[place]
        letter = np.array([tag[0] for tag in distinct], "U1")[place]
        open_ = np.roll(np.isin(letter, ["B", "I"]), 1) & (np.roll(kind, 1) == kind) & ~first
        return np.where(kind < 0, 0, 2 * kind + 1 + (open_ & np.isin(letter, ["I", "E", "L"])))

    def write(self, codes: Ints, first: Mask) -> NDArray[np.object_]:
        """Valid codes as the file spells them."""
        inside, kind = is_inside(codes), type_of(codes)
        letter = inside.astype(int)
        if self.name == "IOB1":
            letter = (inside | first | (np.roll(kind, 1) != kind)).astype(int)
        elif self.name != "IOB2":
            letter += 2 * ~np.roll(inside, -1)
        letters = "BIUL" if self.name == "BILOU" else "BISE"
        spelt = [*(f"{one}-{name}" for name in self.types for one in letters), "O"]
        return np.array(spelt, object)[np.where(codes > 0, 4 * kind + letter, -1)]
