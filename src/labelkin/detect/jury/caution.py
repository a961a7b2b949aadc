"""How much more it takes to flag or to repair a label where the evidence leaves items undecided.

Such evidence cannot tell noisy labels from hard items, so the posterior may have taken one for the
other. Right labels on weak features would be flagged by the hundred, and above all those of a rare
class. Reviews settle the question, and both allowances shrink as they come in.
"""

from labelkin.arrays import TINY, Floats
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.jury import reviews

# Half of the list is flagged where the odds that the evidence's first guess is right are this high,
# for two classes. One noisy number gives about 3, and a classifier that is worth using 6 or more.
TELLING = 3.7
NEARLY_CLEAN = 0.1  # the rate of wrong labels below which a rare class needs sparing
# With this, evidence whose first guess is right less than 60% of the time repairs nothing.
REPAIR_CAUTION = 2.5


def allowances(data: Encoded, score: Floats, clarity: Floats, sizes: Floats) -> tuple[float, float]:
    """Give the share of the best list to flag, and the lead over the label that a repair needs.

    `clarity` is the chance of each item's likeliest class, and `sizes` the share of each class.
    """
    unsettled = (1 - reviews.trust(len(reviews.informative(data.labels)))) ** 0.5
    labelled = data.labels.given != NONE
    right, rate = min(float(clarity[labelled].mean()), 1), float(score[labelled].mean())
    rivals = len(sizes) - 1  # a right guess among many classes says more
    # A fit to few labels flatters itself, so about three standard errors are taken off first.
    surely = max(right - 3 * (right * (1 - right) / labelled.sum()) ** 0.5, TINY)
    odds = surely / (1 - surely + TINY) * max(rivals**0.5, rivals / 2)
    # A tenth of the list is flagged at three quarters of `TELLING`, and nine tenths at four thirds.
    decided = 1 / (1 + (TELLING / odds) ** 8)
    # Evidence can be decided just by naming the largest class. In a set that looks nearly clean,
    # its suspects are then the ordinary-looking members of a rare class.
    by_size = min((1 - right) / (1 - sizes.max() + TINY), 1)
    trusted = decided * (1 - by_size**2 * max(1 - rate / NEARLY_CLEAN, 0))
    # Opinions are evidence of another kind, which `clarity` leaves out.
    share = 1 - (1 - trusted) * unsettled * (not data.opinions)
    return float(share), REPAIR_CAUTION * (1 - right) * unsettled
