"""A prior on the mistakes that no likelihood can see: those that depend on the item.

People and models mislabel the items that look like another class, the same way each time. Witnesses
learn that as the truth, and the fitted noise comes out near zero. The broad witnesses are too
simple to learn all of it. So where they clearly contradict a label, it keeps some doubt even then.
"""

from dataclasses import replace

import numpy as np

from labelkin.arrays import TINY, Floats, Ints, Sparse, one_hot, row_sums, softmax
from labelkin.data.encoded import NONE
from labelkin.detect.jury.crossfit import Evidence
from labelkin.detect.jury.fit import Fit
from labelkin.detect.jury.stacking import fit_stack

# Labellers who err this way get up to about 30% wrong. Judged at that rate, a contradicted label is
# doubted as far as the evidence has proved itself, but never as a certainty.
RATE = 0.3
MOST_DOUBT = 0.9
IMAGINARY_CONFUSIONS = 15  # for each class, in the fitted pattern, beside the witnesses' own


def broad_belief(evidence: Evidence, fit: Fit) -> Floats:
    """The log belief by the broad witnesses alone, if there are any."""
    forms, sample = evidence.first.only(lambda seat: seat.broad).forms, evidence.sample
    if not forms:
        return fit.log_belief
    return fit_stack(forms, sample, sample.known(fit.noise)).log_belief(forms, evidence.candidates)


def with_instance_noise(
    posterior: Floats, broad: Floats, given: Ints, evidence: Evidence, fit: Fit
) -> Floats:
    """Move some of the chance of each `given` label to the classes that its item looks like.

    Mistakes that the likelihood found count against the prior's, in all and in each pair of
    classes, so with enough of those nothing is moved.
    """
    candidates, prior = evidence.candidates, evidence.sample.prior
    own = candidates.classes == given[:, None]
    others = ~own & (given != NONE)[:, None]
    pair = candidates.pairs(np.maximum(given, 0))[0]

    def by_pair(chances: Floats) -> Floats:
        return np.bincount(pair.ravel(), (chances * others).ravel()).astype(float)

    # What an item looks like does not depend on how common the class is.
    careless, sizes = _careless(given, evidence, fit), candidates.spread(np.log(prior))
    doubt = softmax(broad + careless - sizes)
    doubted, found, trust = by_pair(doubt) + TINY, by_pair(posterior), MOST_DOUBT * fit.strength
    # Where the classes are beyond simple witnesses, their many contradictions count for no more
    # than those of the whole panel.
    share = min(by_pair(softmax(fit.log_belief + careless - sizes)).sum() / doubted.sum(), 1)
    due = trust * np.minimum(share * doubted, by_pair(softmax(fit.log_belief + careless)))
    overall = max(trust * share - found.sum() / doubted.sum(), 0)
    missing = np.maximum((due - found) / doubted, overall).astype(np.float32)
    moved = missing[pair] * row_sums(posterior * own) * doubt * others
    # However many items look like a rare class, at most `RATE` of it can have been mislabelled.
    room = candidates.totals(posterior) * RATE / (1 - RATE)
    moved *= candidates.spread(np.minimum(room / (candidates.totals(moved) + TINY), 1))
    return np.asarray(posterior + moved - own * row_sums(moved))


def _careless(given: Ints, evidence: Evidence, fit: Fit) -> Floats:
    """The log chance of each label from labellers who err at `RATE`, where the witnesses do."""
    candidates, prior = evidence.candidates, evidence.sample.prior
    guess = candidates.best(fit.log_belief)
    guess = np.where((given == NONE) | (guess == given), NONE, guess)
    confused = Sparse(one_hot(guess, len(prior)).T @ one_hot(given, len(prior)))
    noise = fit.pattern.at_rate(prior, RATE)
    right = noise.right
    weight = (1 - right) / (confused.sum(axis=1) + IMAGINARY_CONFUSIONS)  # of one confusion
    counts = noise.scaled(right, IMAGINARY_CONFUSIONS / np.maximum(1 - right, TINY))
    noise = replace(counts, confused=counts.confused + confused).scaled(right, weight)
    chances = noise.of_labels(np.maximum(given, 0), candidates)
    # An item is no precedent.
    chances -= (candidates.classes == guess[:, None]) * weight.astype(np.float32)[guess, None]
    return np.log(np.maximum(chances, TINY), dtype=np.float32)
