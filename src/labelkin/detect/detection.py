"""What every detector takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, chunks
from labelkin.data.encoded import NONE, Encoded, Labels
from labelkin.errors import InputError
from labelkin.witnesses.witness import Source

CANDIDATES = 5
BETA = 0.85
FEWEST_LABELS = 10


@dataclass(frozen=True)
class Settings:
    """`classifier` is any scikit-learn classifier, and `beta` is CNLD's threshold."""

    classifier: Any = None
    seed: int = 0
    beta: float = BETA

    def __post_init__(self) -> None:
        if not 0 <= self.beta <= 1:
            raise InputError("--beta must be from 0 to 1.")
        if not 0 <= self.seed < 2**32:
            raise InputError("--seed must be from 0 to 4294967295.")


@dataclass(frozen=True)
class Support:
    """What one kind of evidence, taken alone, said of each item's candidate classes."""

    source: Source
    values: Floats
    measure: Literal["probability", "dissimilarity"] = "probability"

    def scale(self, rows: Ints) -> Floats:
        """The same on a scale where more is better, and differences can be compared."""
        values = self.values[rows].astype(np.float32)
        return np.log(values + 1e-4) if self.measure == "probability" else -values


@dataclass(frozen=True)
class Usefulness:
    """The share of the uncertainty about the labels that a kind of evidence removes.

    `alone` is what it removes by itself, and `added` what it removes on top of all the others.
    """

    source: Source
    alone: float
    added: float

    @property
    def worth(self) -> str:
        if self.added >= 0.05:
            return "helps a lot"
        if self.added >= 0.005:
            return "helps"
        return "adds little to the rest" if self.alone >= 0.01 else "does not help"


@dataclass(frozen=True)
class Detection:
    """A detector's plain result, with a row for every item, labelled or not.

    Attributes:
        score: 0 to 1, higher is more suspect. It means nothing where there is no label.
        flagged: The method's own cut.
        candidates: Items by a few classes, the likeliest first. The item's label is among them.
        chances: The probability of each candidate, if the method has one.
        opinions: What each kind of evidence said of the candidates.
        belief: The probability of each candidate by all the evidence, without the item's label.
        guess: The likeliest class by the evidence alone, without the item's label.
        clarity: The chance of that class, or of the likeliest one if items have several votes.
        usefulness: How much each kind of evidence helped.
        weak: The evidence says too little about the classes to judge any label.
        calibrated: False where there are `chances`, but `score` is on a scale of its own.
        held_out: `chances` again, but for a reviewed item as judged without its own verdict.
        repair_margin: By how much another class must be likelier than the label to replace it.
        left_out: The user's columns that were not used, since they record the labelling.
        notes: What the user should know about how the method ran.
    """

    score: Floats
    flagged: Mask
    candidates: Ints
    chances: Floats | None = None
    opinions: tuple[Support, ...] = ()
    belief: Floats | None = None
    guess: Ints | None = None
    clarity: Floats | None = None
    usefulness: tuple[Usefulness, ...] = ()
    weak: bool = False
    calibrated: bool = True
    held_out: Floats | None = None
    repair_margin: Floats | None = None
    left_out: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def is_calibrated(self) -> bool:
        """Whether each score is the chance that its label is wrong."""
        return self.chances is not None and self.calibrated

    def subset(self, rows: Ints) -> "Detection":
        """The same result for only these items."""
        arrays: dict[str, Any] = {
            name: one[rows] for name, one in vars(self).items() if isinstance(one, np.ndarray)
        }
        opinions = tuple(replace(one, values=one.values[rows]) for one in self.opinions)
        return replace(self, opinions=opinions, **arrays)

    def repaired(self, labels: Labels) -> Ints:
        """The labels after the reviews and the repairs. A flag by itself changes no label."""
        replaced, best = self.flagged & labels.unverified, self.candidates[:, 0]
        if self.chances is not None:
            own = (self.chances * (self.candidates == labels.given[:, None])).sum(axis=1)
            margin = 0 if self.repair_margin is None else self.repair_margin
            replaced &= self.chances.max(axis=1) - own > margin
            best = self.candidates[np.arange(len(own)), self.chances.argmax(axis=1)]
        return np.where(replaced, best, labels.standing)


Detector = Callable[[Encoded, Settings], Detection]


def shortlist(support: Floats, given: Ints) -> Ints:
    """Each item's best few classes by `support`, best first, with its label if need be last."""
    best = np.empty((len(support), min(CANDIDATES, support.shape[1])), np.int16)
    for rows in chunks(*support.shape):
        left = support[rows].copy()
        for place in range(best.shape[1]):
            best[rows, place] = left.argmax(axis=1)
            left[np.arange(len(left)), best[rows, place]] = -np.inf
    missing = (given != NONE) & (best != given[:, None]).all(axis=1)
    best[missing, -1] = given[missing]
    return best


def pick(values: Floats, candidates: Ints) -> Floats:
    return np.take_along_axis(values, candidates, axis=1)
