"""The default detector: one posterior over each item's true class.

`crossfit` hears the witnesses, `stacking` weighs them together with the `noise_model`, and
`dawid_skene` tells the voters apart. What that likelihood cannot see comes from the prior in
`instance_noise`, until `opinions` or `reviews` show it.
"""

import numpy as np
from threadpoolctl import threadpool_limits

from labelkin.arrays import Floats, Mask, chunks, row_maxima, row_sums, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect import cut
from labelkin.detect.detection import FEWEST_LABELS, Detection, Settings, pick, shortlist
from labelkin.detect.jury import crossfit, dawid_skene, instance_noise, sources
from labelkin.detect.jury.crossfit import Evidence
from labelkin.detect.jury.fit import Fit, fit_jury
from labelkin.detect.jury.opinions import with_opinions
from labelkin.detect.jury.reviews import with_reviews
from labelkin.errors import InputError, log


def detect(data: Encoded, settings: Settings) -> Detection:
    """Give each label its probability of being wrong, and flag the list with the best F1."""
    if not has_evidence(data):
        raise InputError(
            "There is nothing to check the labels against. Give content (--text, --use, "
            "--features, --probs) or context (--links, --attributes, --group, --tags, --start)."
        )
    with threadpool_limits(1):  # whole witnesses run side by side, which beats threads in BLAS
        evidence = crossfit.hear(data, settings)
        log.info("Weighing the witnesses")
        return _conclude(data, evidence, fit_jury(data, evidence))


def has_evidence(data: Encoded) -> bool:
    context = data.relations or data.attributes or data.has_ballots or data.opinions
    return bool(data.content or data.probs is not None or context or data.structure)


def can_judge(data: Encoded) -> bool:
    """Whether there are enough labels, and anything to check them against."""
    return has_labels(data) and has_evidence(data)


def has_labels(data: Encoded) -> bool:
    standing = data.labels.standing[data.labels.standing != NONE]
    return bool(len(standing) >= FEWEST_LABELS and standing.min() < standing.max())


def _conclude(data: Encoded, evidence: Evidence, fit: Fit) -> Detection:
    labels, candidates, observed = data.labels, evidence.candidates, evidence.observed
    own = candidates.classes == labels.given[:, None]
    posterior = dawid_skene.posterior(observed, fit.log_belief, fit.noise, candidates)
    least = fit.proven * _chance_wrong(posterior, own)

    broad = instance_noise.broad_belief(evidence, fit)
    # Several votes an item show such mistakes themselves. And the prior is for classes of which
    # none is the background, as O is among tags.
    if not (fit.weak or data.has_ballots or data.structure):
        posterior = instance_noise.with_instance_noise(
            posterior, broad, labels.given, evidence, fit
        )
    if data.opinions:
        posterior = with_opinions(posterior, data, evidence)
    posterior = with_reviews(posterior, data, evidence, fit.log_belief, broad)
    held_out = posterior.copy()
    verified = labels.verified != NONE
    posterior[verified] = candidates.classes[verified] == labels.verified[verified, None]

    score = _chance_wrong(posterior, own)
    most = np.maximum(score, 1 if fit.weak else _chance_wrong(softmax(broad), own))
    del broad
    label_place = np.where(labels.given == NONE, NONE, own.argmax(axis=1))
    places = shortlist(posterior * np.exp(-candidates.offset), label_place)
    log.info("Asking which evidence helped")
    supports, usefulness = sources.consult(evidence, fit.noise, places)
    belief = softmax(fit.log_belief)
    return Detection(
        score=score,
        flagged=cut.flags(score, labels.unverified & (not fit.weak)),
        candidates=candidates.at(places),
        chances=pick(posterior, places),
        opinions=supports,
        least=np.minimum(least, score),
        most=most,
        belief=pick(belief, places),
        guess=candidates.best(fit.log_belief),
        clarity=row_maxima(posterior if data.has_ballots else belief)[:, 0],
        usefulness=usefulness,
        weak=fit.weak,
        held_out=pick(held_out, places),
        repairable=score > 0.5,
    )


def _chance_wrong(posterior: Floats, own: Mask) -> Floats:
    """As a ratio, which keeps its digits near 0 and near 1; 0 where there is no label."""
    right, wrong = np.empty((2, len(own)))
    for rows in chunks(*own.shape):
        mine = posterior[rows] * own[rows]
        right[rows], wrong[rows] = row_sums(mine)[:, 0], row_sums(posterior[rows] - mine)[:, 0]
    return np.asarray(own.any(axis=1) * wrong / (right + wrong))
