"""A prior on the mistakes that no likelihood can see: those that depend on the item.

People and models mislabel the items that look like another class, the same way each time. Witnesses
learn that as the truth, and the fitted noise comes out near zero. The broad witnesses are too
simple to learn all of it. So where they clearly contradict a label, it keeps some doubt even then.
"""

import numpy as np

from labelkin.arrays import Floats, Mask, row_sums, softmax
from labelkin.detect.jury.crossfit import Evidence
from labelkin.detect.jury.fit import Fit
from labelkin.detect.jury.noise_model import at_rate
from labelkin.detect.jury.stacking import fit_stack

# Labellers who err this way get up to about 30% wrong. Judged at that rate, a contradicted label is
# doubted as far as the evidence has proved itself, but never as a certainty.
RATE = 0.3
MOST_DOUBT = 0.9


def broad_belief(evidence: Evidence, fit: Fit) -> Floats:
    """The log belief by the broad witnesses alone, if there are any."""
    forms, sample = evidence.first.only(lambda seat: seat.broad).forms, evidence.sample
    if not forms:
        return fit.log_belief
    return fit_stack(forms, sample, sample.known(fit.noise)).log_belief(forms, evidence.candidates)


def with_instance_noise(
    posterior: Floats, broad: Floats, own: Mask, evidence: Evidence, fit: Fit
) -> Floats:
    """Move some of the chance of each item's `own` label to the classes that it looks like.

    Mistakes that the likelihood found count against the prior's, so with enough of those nothing is
    moved. Where the classes are beyond simple witnesses, their many contradictions count for no
    more, in all, than those of the whole panel.
    """
    candidates, prior = evidence.candidates, evidence.sample.prior
    # What an item looks like does not depend on how common the class is.
    careless = evidence.observed.log_likelihood(at_rate(fit.pattern, prior, RATE), candidates)
    careless -= candidates.spread(np.log(prior))
    others = ~own & own.any(axis=1, keepdims=True)
    doubt = softmax(broad + careless) * others
    contradicted = min(doubt.sum(), (softmax(fit.log_belief + careless) * others).sum())
    due = 0 if fit.weak else MOST_DOUBT * fit.strength * contradicted
    missing = max(due - (posterior * others).sum(), 0)
    moved = np.float32(missing / (doubt.sum() + 1e-9)) * row_sums(posterior * own) * doubt
    return np.asarray(posterior + moved - own * row_sums(moved))
