"""Whether a delivery's content differs from that of the items that it is checked against.

This is a classifier two-sample test. A kernel regression tries to tell new items from old ones,
and is scored on each item without having seen it. The old items are drawn in the delivery's own
mix of classes, since more of one class is no drift.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import mannwhitneyu

from labelkin.arrays import Ints, dense, side_by_side
from labelkin.data.encoded import NONE, Encoded
from labelkin.witnesses.kernel import kernel_ridge
from labelkin.witnesses.witness import Holdout, Query, Targets

ITEMS = 400  # on each side
FEWEST = 20
PLAIN = 0.65  # the area under the ROC curve from which a difference is large enough to matter
UNLUCKY = 1e-4  # small, since scores that leave one item out are not quite independent


@dataclass(frozen=True)
class Drift:
    """The outcome of the test.

    Attributes:
        auc: The chance that a new item looks newer than an old one: 0.5 if they are alike.
        drifted: Whether that is both large and beyond luck.
        most: The column, or kind of content, whose mean has moved most.
    """

    auc: float
    drifted: bool
    most: str


def measure(both: Encoded, guess: Ints, seed: int) -> Drift | None:
    """`both` holds the new items first, and `guess` is each one's class. None if they are few."""
    rng, labels = np.random.default_rng(seed), both.labels.standing[len(guess) :]
    wanted = np.bincount(guess, minlength=len(both.classes))
    mix = wanted / np.maximum(np.bincount(labels[labels != NONE], minlength=len(wanted)), 1)
    weights = np.where(labels == NONE, 0, mix[labels])
    size = min(ITEMS, int(np.count_nonzero(weights)) // 2)
    if min(len(guess), size) < FEWEST or not both.content:
        return None
    old = len(guess) + rng.choice(len(labels), size, replace=False, p=weights / weights.sum())
    rows = np.append(rng.permutation(len(guess))[:ITEMS], old)
    is_new, blocks = rows < len(guess), [block.matrix[rows] for block in both.content]

    everyone = Holdout(np.ones(len(rows), bool), np.arange(len(rows)), seed)
    prior = np.array([1 - is_new.mean(), is_new.mean()], np.float32)
    scorer = kernel_ridge(side_by_side(blocks), everyone).learn(
        Targets.of_labels(is_new.astype(int), prior)
    )
    scores = scorer(Query(slice(None)))[0][:, 1]
    test = mannwhitneyu(scores[is_new], scores[~is_new], alternative="greater")
    auc = float(test.statistic / (is_new.sum() * size))

    moved: dict[str, float] = {}
    for block, matrix in zip(both.content, blocks, strict=True):
        steps = dense(matrix[is_new].mean(axis=0) - matrix[~is_new].mean(axis=0)) ** 2
        if not block.tabular:
            moved[block.name] = float(steps.sum())
        for name, step in zip(block.origins if block.tabular else (), steps, strict=False):
            moved[f"the column {name!r}"] = moved.get(f"the column {name!r}", 0) + step
    return Drift(
        auc, bool(auc >= PLAIN and test.pvalue < UNLUCKY), max(moved, key=moved.__getitem__)
    )
