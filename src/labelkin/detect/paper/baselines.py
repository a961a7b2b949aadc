"""The paper's baselines, which look at content alone (section IV-D)."""

from dataclasses import replace

import numpy as np

from labelkin.arrays import Floats, Ints, entropy, one_hot
from labelkin.data.encoded import Encoded
from labelkin.detect.detection import Detection, Settings, Support, pick, shortlist
from labelkin.detect.paper.pool import Pool
from labelkin.errors import InputError
from labelkin.witnesses.classifier import default_classifier, inputs
from labelkin.witnesses.witness import Source


def suspicion(predicted: Floats, labels: Ints) -> Floats:
    """With u = entropy / log K: 2 - u where the prediction differs, else u; scaled to 0 to 1."""
    unsure = np.clip(entropy(predicted) / np.log(max(predicted.shape[1], 2)), 0, 1)
    score: Floats = np.where(predicted.argmax(axis=1) != labels, 2 - unsure, unsure) / 2
    return score


def probabilistic(data: Encoded, settings: Settings) -> Detection:
    """Flag where the classifier disagrees, and the more so the surer it is."""
    pool = _pool(data, settings)
    predicted = pool.predictions(settings.classifier)
    return replace(by_prediction(predicted, data.labels.given), notes=pool.notes)


def by_prediction(predicted: Floats, given: Ints) -> Detection:
    candidates = shortlist(predicted, given)
    chances = pick(predicted, candidates)
    return Detection(
        score=suspicion(predicted, given),
        flagged=candidates[:, 0] != given,
        candidates=candidates,
        chances=chances,
        calibrated=False,
        opinions=(Support(Source("model", "the classifier"), chances),),
    )


def majority(data: Encoded, settings: Settings) -> Detection:
    """Flag where two of three classifiers disagree with the label."""
    return _vote(data, settings, needed=2)


def consensus(data: Encoded, settings: Settings) -> Detection:
    """Flag where all three do."""
    return _vote(data, settings, needed=3)


def _vote(data: Encoded, settings: Settings, needed: int) -> Detection:
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.svm import LinearSVC

    pool, given = _pool(data, settings), data.labels.given
    voters = [
        default_classifier() if settings.classifier is None else settings.classifier,
        LinearSVC(),
        KNeighborsClassifier(int(np.clip(len(pool) // 4, 1, 5))),
    ]
    predictions = [pool.predictions(voter) for voter in voters]
    ballots = [predicted.argmax(axis=1) for predicted in predictions]
    votes = np.sum([one_hot(ballot, len(data.classes)).toarray() for ballot in ballots], axis=0)
    flagged = np.sum([ballot != given for ballot in ballots], axis=0) >= needed
    candidates = shortlist(votes + predictions[0] / 2, given)
    tally = Support(Source("model", "the vote of three classifiers"), pick(votes, candidates) / 3)
    return Detection(
        flagged.astype(float), flagged, candidates, opinions=(tally,), notes=pool.notes
    )


def _pool(data: Encoded, settings: Settings) -> Pool:
    if inputs(data) is None:
        raise InputError(
            "This method judges labels by content, and this data has none. Give --text, --use, "
            "--features or --probs, or use --method jury."
        )
    return Pool.of(data, settings.seed)
