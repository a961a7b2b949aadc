"""What a witness is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol

import numpy as np

from labelkin.arrays import Floats, Ints, Mask
from labelkin.data.encoded import Attributes

Rows = Ints | slice
EVERY_ROW = slice(None)


@dataclass(frozen=True)
class Source:
    """A kind of evidence as the user knows it: a block of content, a type of link, and so on."""

    kind: Literal["content", "model", "relation", "attributes"]
    name: str

    @classmethod
    def of(cls, attributes: Attributes) -> "Source":
        return cls("attributes", f"the {attributes.name}")


@dataclass(frozen=True)
class Beliefs:
    """What witnesses learn from: a distribution over the classes for every item.

    Attributes:
        chances: Items by classes. An item of which nothing is known holds `prior`.
        prior: The share of each class.
        counted: The items that may shape a table which all items share.
        refined: False for raw labels, true for posteriors.
    """

    chances: Floats
    prior: Floats
    counted: Mask
    refined: bool = False

    @classmethod
    def from_labels(cls, labels: Ints, prior: Floats) -> "Beliefs":
        known = labels >= 0
        chances = np.where(known[:, None], np.float32(0), prior)
        chances[np.flatnonzero(known), labels[known]] = 1
        return cls(chances, prior, known)

    @cached_property
    def centred(self) -> Floats:
        return self.chances - self.prior


class Witness(Protocol):
    """One source of evidence, or one way to read several together."""

    def testify(self, beliefs: Beliefs, rows: Rows) -> list[Floats]:
        """Scores for `rows` by classes, in one or more forms for the jury to weigh.

        The scores of an item that is not `counted` must not depend on the beliefs about that item.
        """
        ...


def as_testimony(lift: Floats, beliefs: Beliefs) -> list[Floats]:
    """The forms of a witness whose estimate of the chances is the prior plus `lift`.

    The logarithm lets the jury reproduce the distribution that the witness learnt. On raw labels
    that includes the labellers' mistakes, which would then go unseen, so it waits for posteriors.
    """
    if not beliefs.refined:
        return [lift]
    floor = np.float32(min(0.03, 0.3 / len(beliefs.prior)))
    chances = np.maximum(lift + (beliefs.prior + floor), floor)
    return [lift, np.log(chances / (beliefs.prior + floor))]
