"""How much more it takes to flag or to repair a label where the evidence leaves items undecided.

Such evidence cannot tell noisy labels from hard items, so the posterior may have taken one for the
other. Right labels on weak features would be flagged by the hundred, and above all those of a rare
class. Reviews settle the question, and both allowances shrink as they come in.
"""

from labelkin.arrays import TINY, Floats
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.jury import reviews

# Evidence that multiplies the odds of a right guess by this much has half of its list flagged. One
# noisy number gives about 3, and a classifier that is worth using gives 10 or more.
TELLING = 6.0
# With this, evidence whose first guess is right less than 60% of the time repairs nothing.
REPAIR_CAUTION = 2.5


def allowances(data: Encoded, clarity: Floats, sizes: Floats) -> tuple[float, float]:
    """Give the share of the best list to flag, and the lead over the label that a repair needs.

    `clarity` is the chance of each item's likeliest class, and `sizes` the share of each class.
    """
    unsettled = (1 - reviews.trust(len(reviews.informative(data.labels)))) ** 0.5
    right = float(clarity[data.labels.given != NONE].mean())
    # A blind guess picks any class, and does somewhat better where one class is far the largest.
    # The small power spares a rare class on clean labels, and still flags skewed, noisy tables.
    any_class = 1 / (len(sizes) - 1)
    blind = any_class * (_odds(sizes.max()) / any_class) ** 0.15
    # The fourth power withholds nine tenths at odds of 3.5 times a blind guess, and a tenth at 10.
    withheld = 1 / (1 + (_odds(right) / blind / TELLING) ** 4)
    # Opinions are evidence of another kind, which `clarity` leaves out.
    share = 1 - withheld * unsettled * (not data.opinions)
    return share, REPAIR_CAUTION * (1 - right) * unsettled


def _odds(chance: float) -> float:
    return chance / (1 - chance + TINY)
