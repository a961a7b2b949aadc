"""Allow for labellers' consistent mistakes, which a model learns as if they were the truth.

The verdict sees slips: wrong labels that fall at random within a class. Real labellers mostly err
on the items that look like another class, and then the verdict finds almost no noise. Yet where
evidence and labels disagree, some share of the time it is the label that is wrong. So when the
slips explain less than that share of the disagreements, the rest is dealt out among the labels
that the evidence supports least. Here the broad witnesses lead, since they are too simple to have
learnt the habits. Reviews replace this assumption with facts.
"""

import numpy as np

from labelkin.arrays import Floats, Ints, chunks, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect.hearing import Hearing

LABEL_AT_FAULT = 0.42  # where evidence and label disagree
BROAD_SHARE = 0.9  # of the doubt; the rest follows the verdict's belief
LIKELIHOOD_SHARE = 0.35  # how far habits follow the pattern of the slips


def allow_for_habits(data: Encoded, hearing: Hearing, posterior: Floats) -> Floats:
    """The verdict's `posterior`, with more doubt where labellers' habits may hide."""
    given = data.labels.given
    sample = hearing.sample[data.labels.unverified[hearing.sample]]
    if not len(sample):
        return posterior
    right = posterior[sample, given[sample]]
    due = LABEL_AT_FAULT * (hearing.belief[sample].argmax(axis=1) != given[sample]).mean()
    if (missing := due - (1 - right.mean())) <= 0:
        return posterior

    doubt = _Doubt(hearing, given, sample)
    odds = doubt.about(sample)[0]
    low, high = -40.0, 40.0
    for _ in range(24):
        shift = (low + high) / 2
        too_much = (right * _chance(odds + shift)).mean() > missing
        low, high = (low, shift) if too_much else (shift, high)

    posterior, labelled = posterior.copy(), np.flatnonzero(given != NONE)
    for part in chunks(len(labelled), posterior.shape[1]):
        rows = labelled[part]
        odds, instead = doubt.about(rows)
        moved = posterior[rows, given[rows]] * _chance(odds + shift)
        posterior[rows, given[rows]] -= moved
        posterior[rows] += moved[:, None] * instead
    return posterior


class _Doubt:
    def __init__(self, hearing: Hearing, given: Ints, sample: Ints) -> None:
        self.hearing, self.given = hearing, given
        self.broad = hearing.first.only([seat.broad for seat in hearing.first.seats])
        self.weights = np.zeros(len(self.broad.forms), np.float32)
        self.share = BROAD_SHARE * (1 - hearing.unsure) if self.broad.forms else 0
        if self.broad.forms:

            def spread(scores: Floats) -> float:
                """Of the margins by which other classes lead the labels."""
                return float(_against(scores, given[sample]).max(axis=1).std()) + 1e-6

            forms = self.broad.at(sample)
            self.weights += [1 / spread(form) for form in forms]
            mixed = np.tensordot(self.weights, forms, 1)
            self.weights *= self.share * spread(np.log(hearing.belief[sample])) / spread(mixed)

    def about(self, rows: Ints) -> tuple[Floats, Floats]:
        """The log odds against each label, up to a constant, and the chances of other classes."""
        scores = (1 - self.share) * np.log(self.hearing.belief[rows])
        scores += LIKELIHOOD_SHARE * self.hearing.said[rows]
        for weight, form in zip(self.weights, self.broad.forms, strict=True):
            scores += weight * form[rows].astype(np.float32)
        leads = _against(scores, self.given[rows])
        return np.logaddexp.reduce(leads, axis=1), softmax(leads)


def _against(scores: Floats, given: Ints) -> Floats:
    """How far each other class leads the label."""
    rows = np.arange(len(given))
    leads: Floats = scores - scores[rows, given][:, None]
    leads[rows, given] = -np.inf
    return leads


def _chance(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -log_odds))
