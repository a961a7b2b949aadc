"""The default detector, which gives each item a posterior over its true class in four steps.

1. `crossfit` has the witnesses score every item without seeing its label. Columns that only record
   how the labels were given are taken away first, by `leakage`.
2. `averaging` weighs the witnesses into one belief per item. How noisy the labels are is seldom
   certain, so it averages over the rates and shapes of noise that the labels allow.
3. `voters` updates the belief by what the label, the annotators and the opinions said. `doubts`
   then allows for consistent mistakes, hard items and blind spots, which no likelihood can see.
4. `reviews` calibrates the result on an expert's verdicts, if there are any.

New items, as in `labelkin check`, are judged without fitting again: `model` does steps 1 and 2 once
on the old items, and `delivery` fits only the new items' noise before steps 3 and 4.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from labelkin.arrays import Floats, Ints, Mask, chunks, row_sums, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect import cut
from labelkin.detect.detection import FEWEST_LABELS, Detection, Settings, pick, shortlist
from labelkin.detect.jury import averaging, crossfit, doubts, leakage, reviews, usefulness, voters
from labelkin.detect.jury.candidates import Candidates
from labelkin.errors import InputError, log
from labelkin.witnesses import panel

# With this, evidence whose first guess is right a third of the time or less repairs nothing.
REPAIR_CAUTION = 1.5


def detect(data: Encoded, settings: Settings) -> Detection:
    """Give each label its probability of being wrong, and flag the list with the best F1."""
    if not has_evidence(data):
        raise InputError(
            "There is nothing to check the labels against. Give content (--text, --use, "
            "--features, --probs, or --embed for pictures) or context (--links, --attributes, "
            "--group, --tags, --start)."
        )
    with threadpool_limits(1):  # whole witnesses run side by side, which beats threads in BLAS
        holdout = panel.hold_out(data, settings.seed)
        leaks = leakage.find(data, holdout)
        data = data.without(leaks.columns)
        evidence = crossfit.cross_fit(data, holdout, settings.classifier)
        log.info("Weighing the witnesses")
        return conclude(data, evidence, averaging.fit(evidence), leaks)


def conclude(
    data: Encoded, evidence: crossfit.Evidence, fit: averaging.Fit, leaks: leakage.Leaks
) -> Detection:
    """Steps 3 and 4, and the result cut down to each item's few likeliest classes."""
    labels, candidates, belief = data.labels, evidence.candidates, softmax(fit.log_belief)
    heard = voters.hear(evidence.ballots, belief, candidates, fit)
    posterior, clarity, trust = doubts.allow(data, heard, belief, candidates, fit)
    held_out = posterior = reviews.calibrate(posterior, data, evidence, fit)
    del heard

    if (verified := labels.verified != NONE).any():
        verdicts = candidates.classes == labels.verified[:, None]
        posterior = np.where(verified[:, None], verdicts, held_out)
    own = candidates.classes == labels.given[:, None]
    score, places = chance_wrong(posterior, own), places_shown(posterior, own, candidates)
    share, margin = _caution(data, clarity, trust)
    flagged = cut.flags(score, labels.unverified, share)

    log.info("Asking which evidence helped")
    supports, useful = usefulness.measure(data, evidence, fit.noise, places)
    return Detection(
        score=score,
        flagged=flagged,
        candidates=candidates.at(places),
        chances=pick(posterior, places),
        opinions=supports,
        belief=pick(belief, places),
        guess=candidates.best(fit.log_belief),
        clarity=clarity,
        usefulness=useful,
        weak=not (fit.beyond_luck or data.has_ballots or data.opinions or flagged.any()),
        held_out=pick(held_out, places),
        repair_margin=np.where(leaks.in_doubt, 1, margin),
        left_out=leaks.columns,
        notes=leaks.notes,
    )


def _caution(data: Encoded, clarity: Floats, trust: float) -> tuple[float, float]:
    """Give the share of the best list to flag, and the lead over the label that a repair needs.

    Without reviews, the share is `trust`, and the margin grows with distrust and with how undecided
    the evidence is. As reviews come in, the share goes to 1 and the margin to 0.
    """
    verdicts = len(reviews.informative(data.labels))
    distrust = 0 if data.opinions else 1 - trust  # `trust` leaves the opinions out
    if distrust == 1 and verdicts < reviews.FEW_REVIEWS:
        return 0, 1  # the evidence is no better than luck, and a few verdicts cannot stand in
    unsettled = 1 - reviews.say(verdicts)
    undecided = 1 - float(clarity[data.labels.given != NONE].mean())
    # A needless flag costs a review and a wrong repair costs a label, so the margin shrinks slower.
    return 1 - distrust * unsettled, max(REPAIR_CAUTION * undecided, distrust) * unsettled**0.5


def places_shown(posterior: Floats, own: Mask, candidates: Candidates) -> Ints:
    """The places of each item's few likeliest candidates, among which is its `own` label."""
    label_place = np.where(own.any(axis=1), own.argmax(axis=1), NONE)
    return shortlist(posterior * np.exp(-candidates.offset), label_place)


def has_evidence(data: Encoded) -> bool:
    context = data.relations or data.attributes or data.has_ballots or data.opinions
    return bool(data.content or data.probs is not None or context or data.structure)


def can_judge(data: Encoded) -> bool:
    """Whether there are enough labels, and anything to check them against."""
    return has_labels(data) and has_evidence(data)


def has_labels(data: Encoded) -> bool:
    standing = data.labels.standing[data.labels.standing != NONE]
    return bool(len(standing) >= FEWEST_LABELS and standing.min() < standing.max())


def chance_wrong(posterior: Floats, own: Mask) -> Floats:
    """The chance of any class but the label, or 0 without one.

    It is computed as a ratio, which keeps its digits both near 0 and near 1.
    """
    right, wrong = np.empty((2, len(own)))
    for rows in chunks(*own.shape):
        mine = posterior[rows] * own[rows]
        right[rows], wrong[rows] = row_sums(mine)[:, 0], row_sums(posterior[rows] - mine)[:, 0]
    return np.asarray(own.any(axis=1) * wrong / (right + wrong))
