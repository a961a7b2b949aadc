"""How much more it takes to flag or to repair a label where the evidence leaves items undecided.

Such evidence cannot tell noisy labels from hard items, so the posterior may have taken one for the
other. Right labels on weak features would be flagged by the hundred, and above all those of a rare
class. Reviews settle the question, and both allowances shrink as they come in.
"""

import numpy as np

from labelkin.arrays import TINY, Floats
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.jury import reviews

# Evidence that multiplies the odds of a right guess by this much flags scores from one half. One
# noisy number gives about 3, and a classifier that is worth using gives 10 or more.
TELLING = 7.0
SURE = 0.8  # a score that is flagged however little the evidence tells
# With this, evidence whose first guess is right less than 60% of the time repairs nothing.
REPAIR_CAUTION = 2.5


def allowances(data: Encoded, clarity: Floats, sizes: Floats) -> tuple[float, float]:
    """Give the least score for a flag, and the lead over the label that a repair needs.

    `clarity` is the chance of each item's likeliest class, and `sizes` the share of each class.
    """
    unsettled = (1 - reviews.trust(len(reviews.informative(data.labels)))) ** 0.5
    right = float(clarity[data.labels.given != NONE].mean())
    # A blind guess has odds between those of any class and those of the largest.
    blind = np.sqrt(_odds(sizes.max()) / (len(sizes) - 1))
    least = min(1 / (1 + (_odds(right) / blind / TELLING) ** 2), SURE)
    # Opinions are evidence of another kind, which `clarity` leaves out.
    return least * unsettled * (not data.opinions), REPAIR_CAUTION * (1 - right) * unsettled


def _odds(chance: float) -> float:
    return chance / (1 - chance + TINY)
