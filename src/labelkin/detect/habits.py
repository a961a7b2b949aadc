"""Allow for labellers' consistent mistakes, which a model learns as if they were the truth.

The verdict sees slips: wrong labels that fall at random within a class. Real labellers mostly err
on the items that look like another class, and then the verdict finds almost no noise. Yet where
evidence and labels disagree, some share of the time it is the label that is wrong. So when the
slips explain less than that share of the disagreements, the rest is dealt out among the labels
that the evidence supports least. Reviews replace this assumption with facts.
"""

import numpy as np

from labelkin.arrays import Floats, softmax
from labelkin.data.encoded import Encoded
from labelkin.detect.hearing import Hearing

LABEL_AT_FAULT = 0.42
STEPS = 20


def allow_for_habits(data: Encoded, hearing: Hearing, slips: Floats) -> Floats:
    """Scores of items by true classes, given the verdict's own, `slips`."""
    rows = hearing.sample[data.labels.unverified[hearing.sample]]
    given = data.labels.given
    if not len(rows):
        return slips
    own = np.arange(len(rows)), given[rows]
    due = LABEL_AT_FAULT * (hearing.belief[rows].argmax(axis=1) != given[rows]).mean()
    if 1 - softmax(slips[rows])[own].mean() >= due:
        return slips
    scores = np.log(hearing.belief)
    low, high = 0.0, 12.0
    for _ in range(STEPS):
        trust = (low + high) / 2
        trial = scores[rows]
        trial[own] += trust
        low, high = (trust, high) if 1 - softmax(trial)[own].mean() > due else (low, trust)
    labelled = np.flatnonzero(given >= 0)
    scores[labelled, given[labelled]] += trust
    return scores
