"""The default detector: it weighs the witnesses and models the labellers' mistakes."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from labelkin.arrays import Floats, Ints, shares, softmax
from labelkin.data.encoded import NONE, Encoded
from labelkin.detect import cut, opinions, parts
from labelkin.detect.detection import FEWEST_LABELS, Detection, Settings, pick, shortlist
from labelkin.detect.habits import allow_for_habits
from labelkin.detect.hearing import hear
from labelkin.detect.reviews import learn_from_reviews
from labelkin.detect.separation import inseparable, spare
from labelkin.errors import InputError, log
from labelkin.witnesses.content.classifier import Probabilities
from labelkin.witnesses.panel import Seat, assemble
from labelkin.witnesses.witness import Beliefs


def detect(data: Encoded, settings: Settings) -> Detection:
    """Give each label its probability of being wrong, and flag the list with the best F1."""
    with threadpool_limits(1):  # whole witnesses run side by side, which beats threads in BLAS
        detection = parts.in_parts(data, lambda part: _judge(part, settings))
    open_ = data.labels.unverified
    ranked = np.sort(detection.score[open_])[::-1]
    length = 0 if detection.weak else cut.best_f1(ranked)
    threshold = ranked[length - 1] if length else np.inf
    return replace(detection, flagged=open_ & (detection.score >= threshold))


def can_judge(data: Encoded) -> bool:
    """Whether there are enough labels, and anything to check them against."""
    standing = data.labels.standing[data.labels.standing != NONE]
    evidence = data.content or data.relations or data.attributes or data.probs is not None
    enough = len(standing) >= FEWEST_LABELS and standing.min() < standing.max()
    return bool(enough and (evidence or data.has_ballots))


def _judge(data: Encoded, settings: Settings) -> Detection:
    labels = data.labels
    sizes = np.bincount(labels.standing[labels.standing != NONE], minlength=len(data.classes))
    raw = Beliefs.from_labels(labels.standing, shares((sizes + 0.5).astype(np.float32)))
    log.info("Preparing the witnesses")
    panel = assemble(data, raw, settings.classifier, settings.seed)
    if not panel and data.has_ballots:
        panel = [Seat("shares", Probabilities(np.tile(raw.prior, (len(data), 1))))]
    if not panel:
        raise InputError(
            "There is nothing to check the labels against. Give content (--text, --use, "
            "--features, --probs) or context (--links, --attributes, --group, --tags, --start)."
        )
    hearing = hear(data, panel, raw, np.random.default_rng(settings.seed))
    del raw

    posterior = softmax(np.log(hearing.belief) + hearing.said)
    least = slips = _chance_wrong(posterior, labels.given)
    weak, alike, clarity = False, None, posterior.max(axis=1)
    if not data.has_ballots:  # votes are evidence whatever the witnesses know
        weak, alike = opinions.is_weak(hearing), inseparable(hearing, posterior, labels.standing)
        clarity = hearing.belief.max(axis=1)
        least = _chance_wrong(spare(posterior, labels.given, alike), labels.given)
        least *= 0 if weak else 1 - hearing.unsure
        posterior = spare(allow_for_habits(data, hearing, posterior), labels.given, alike)
    habitual = max(1 - slips.sum() / (_chance_wrong(posterior, labels.given).sum() + 1e-9), 0)
    posterior = learn_from_reviews(data, hearing, posterior, float(habitual))
    verified = np.flatnonzero(labels.verified != NONE)
    posterior[verified] = 0
    posterior[verified, labels.verified[verified]] = 1

    log.info("Asking which evidence helped")
    score, candidates = _chance_wrong(posterior, labels.given), shortlist(posterior, labels.given)
    heard, usefulness = opinions.consult(hearing, candidates)
    return Detection(
        score=score,
        flagged=np.zeros(len(data), bool),
        candidates=candidates,
        chances=pick(posterior, candidates),
        opinions=tuple(heard),
        least=least,
        guess=hearing.belief.argmax(axis=1),
        clarity=clarity,
        usefulness=tuple(usefulness),
        inseparable=alike,
        weak=weak,
    )


def _chance_wrong(posterior: Floats, given: Ints) -> Floats:
    return np.where(given == NONE, 0, 1 - posterior[np.arange(len(given)), given]).clip(0, 1)
