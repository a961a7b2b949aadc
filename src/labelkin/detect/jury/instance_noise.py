"""A prior on the mistakes that no likelihood can see: those that depend on the item.

People and models mislabel the items that look like another class, the same way each time. Witnesses
learn that as the truth, and the fitted noise comes out near zero. The broad witnesses are too
simple to learn all of it. So where they clearly contradict a label, it keeps some doubt even then.
"""

from dataclasses import replace
from functools import reduce

import numpy as np

from labelkin.arrays import (
    TINY,
    Floats,
    Ints,
    Mask,
    Sparse,
    chunks,
    in_threads,
    one_hot,
    row_sums,
    softmax,
)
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
    pair, pairs, _ = candidates.pairs(np.maximum(given, 0))
    careless, parts = _careless(given, evidence, fit), list(chunks(*posterior.shape))

    def others(rows: slice) -> Mask:
        label = given[rows, None]
        return np.asarray((candidates.classes[rows] != label) & (label != NONE))

    def doubt(belief: Floats, rows: slice, by_looks: bool = True) -> Floats:
        """What an item looks like does not depend on how common the class is."""
        sizes = candidates[rows].spread(np.log(prior)) if by_looks else 0
        return softmax(belief[rows] + careless[rows] - sizes)

    def by_pair(rows: slice) -> Floats:
        wrong, whole = others(rows), fit.log_belief
        kinds = doubt(broad, rows), posterior[rows], doubt(whole, rows), doubt(whole, rows, False)
        cells = pair[rows][wrong].astype(int)
        return np.array([np.bincount(cells, one[wrong], len(pairs)) for one in kinds], float)

    doubted, found, by_panel, by_belief = reduce(np.add, map(by_pair, parts))
    doubted, trust = doubted + TINY, MOST_DOUBT * fit.strength
    # Where the classes are beyond simple witnesses, their many contradictions count for no more
    # than those of the whole panel.
    share = min(by_panel.sum() / doubted.sum(), 1)
    due = trust * np.minimum(share * doubted, by_belief)
    overall = max(trust * share - found.sum() / doubted.sum(), 0)
    missing = np.maximum((due - found) / doubted, overall).astype(np.float32)
    own, moved = candidates.classes == given[:, None], np.empty_like(posterior)

    def move(rows: slice) -> None:
        kept = row_sums(posterior[rows] * own[rows])
        moved[rows] = missing[pair[rows]] * kept * doubt(broad, rows) * others(rows)

    in_threads(move, parts)
    # However many items look like a rare class, at most `RATE` of it can have been mislabelled.
    room = candidates.totals(posterior) * RATE / (1 - RATE)
    moved *= candidates.spread(np.minimum(room / (candidates.totals(moved) + TINY), 1))
    np.subtract(moved, row_sums(moved), out=moved, where=own)
    moved += posterior
    return moved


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
    chances[candidates.classes == guess[:, None]] -= weight[guess[guess != NONE]]
    return np.log(np.maximum(chances, TINY, out=chances), out=chances)
