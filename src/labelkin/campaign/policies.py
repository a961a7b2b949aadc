"""Update policies: which answers to believe, and what the classifier learns from them."""

from dataclasses import replace

import numpy as np

from labelkin.arrays import Floats, Ints, rank
from labelkin.campaign.campaign import Campaign, Lesson, Policy, Screening
from labelkin.data.encoded import NONE
from labelkin.detect.detection import Detection
from labelkin.detect.paper import baselines, cnld
from labelkin.witnesses.content.classifier import out_of_fold

LOW_QUANTILE = 0.1
MOST_NOISE = 0.95


def as_screened(campaign: Campaign) -> Lesson:
    """Rulings are final."""
    return campaign.kept(unscreened=1)


def _keep(campaign: Campaign, fresh: Ints) -> Screening:
    return Screening(np.ones(len(campaign.data)))


def by_context(campaign: Campaign, fresh: Ints) -> tuple[Detection, Floats]:
    """CNLD's view of fresh answers, and the predictions that it used.

    The classifier and the counts both come from the answers kept so far. The first answers of a
    campaign have none before them, and are judged out of fold.
    """
    known, data = campaign.kept(unscreened=0), campaign.data
    if len(np.unique(known.labels[known.labels != NONE])) > 1:
        predicted = campaign.predict(known)
    else:
        known, predicted = campaign.kept(unscreened=1), _out_of_fold(campaign)
    return cnld.judge(data, known.labels, predicted, fresh, campaign.settings.beta), predicted


def _cnld(campaign: Campaign, fresh: Ints) -> Screening:
    detection, _ = by_context(campaign, fresh)
    return Screening(1.0 - detection.flagged, detection)


def _probabilistic(campaign: Campaign, fresh: Ints) -> Screening:
    """Drop as many as CNLD would, as the paper does; without context, the disagreements."""
    contextual, predicted = by_context(campaign, fresh)
    detection = baselines.by_prediction(predicted, campaign.data.labels.given)
    number = (contextual if contextual.opinions else detection).flagged[fresh].sum()
    worst_first = fresh[rank(detection.score[fresh], np.random.default_rng(campaign.settings.seed))]
    dropped = np.zeros(len(predicted), bool)
    dropped[worst_first[:number]] = True
    return Screening(1.0 - dropped, replace(detection, flagged=dropped))


def importance(predicted: Floats, labels: Ints) -> Floats:
    """IWMLR's weights: max(0, q - rho / K) / ((1 - rho) q), where q is each label's chance."""
    classes = predicted.shape[1]
    rho = min(classes * float(np.quantile(predicted, LOW_QUANTILE)), MOST_NOISE)
    own = predicted[np.arange(len(labels)), labels]
    return np.asarray(np.maximum(own - rho / classes, 0) / ((1 - rho) * own))


def _iwmlr(campaign: Campaign, fresh: Ints | None = None) -> Screening:
    labels, predicted = campaign.data.labels, _out_of_fold(campaign)
    weights, open_ = np.ones(len(predicted)), labels.unverified
    if open_.any():
        weights[open_] = importance(predicted[open_], labels.given[open_])
    detection = baselines.by_prediction(predicted, labels.given)
    return Screening(
        weights, replace(detection, score=np.clip(1 - weights, 0, 1), flagged=weights < 0.5)
    )


def _reweighted(campaign: Campaign) -> Lesson:
    return Lesson.of(campaign.data.labels.standing, _iwmlr(campaign).weights)


def _out_of_fold(campaign: Campaign) -> Floats:
    standing, settings = campaign.data.labels.standing, campaign.settings
    if campaign.features is None or len(campaign.data.classes) < 2:
        return campaign.predict(campaign.kept(unscreened=1))
    return out_of_fold(
        settings.classifier, campaign.features, standing, len(campaign.data.classes), settings.seed
    )


def _jury(campaign: Campaign, fresh: Ints) -> Screening:
    if (verdict := campaign.verdict) is None:
        return _keep(campaign, fresh)
    return Screening(1 - verdict.score, verdict)


def _repaired(campaign: Campaign) -> Lesson:
    """The jury's likeliest class for every answered item, of any round, weighted by its chance."""
    verdict, standing = campaign.verdict, campaign.data.labels.standing
    if verdict is None or verdict.chances is None or verdict.weak:
        return Lesson(standing, np.ones(len(standing)))
    return Lesson(np.where(standing == NONE, NONE, verdict.candidates[:, 0]), verdict.chances[:, 0])


POLICIES = {
    "repair": Policy(_jury, _repaired),
    "keep": Policy(_keep, as_screened),
    "probabilistic": Policy(_probabilistic, as_screened),
    "iwmlr": Policy(_iwmlr, _reweighted),
    "cnld": Policy(_cnld, as_screened),
}
