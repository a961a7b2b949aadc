"""Update policies: which answers to believe, and what the classifier learns from them.

To add one, write its two functions and give it a line in `POLICIES`.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from labelkin.arrays import Floats, Ints, Mask, rank
from labelkin.campaign.campaign import Campaign, Policy, Screening, TrainingSet
from labelkin.data.encoded import NONE, Labels
from labelkin.detect.detection import Detection
from labelkin.detect.paper import baselines, cnld
from labelkin.witnesses.classifier import out_of_fold

# IWMLR estimates the noise rate from the smallest probabilities. A low quantile is steadier than
# the minimum, and the rate is capped because the weights divide by one minus it.
LOW_QUANTILE = 0.1
MOST_NOISE = 0.95


def _keep_all(campaign: Campaign, fresh: Ints) -> Screening:
    return Screening(np.ones(len(campaign.data)))


def _by_jury(campaign: Campaign, fresh: Ints) -> Screening:
    if (detection := campaign.detection) is None:
        return _keep_all(campaign, fresh)
    return Screening(1 - detection.score, detection)


def _repaired(campaign: Campaign) -> TrainingSet:
    """Every label after the jury's repairs, weighted by its chance of being right."""
    detection, labels = campaign.detection, campaign.data.labels
    if detection is None or detection.chances is None or detection.weak:
        return TrainingSet(labels.standing, np.ones(len(labels.given)))
    repaired = detection.repaired(labels)
    chance = (detection.chances * (detection.candidates == repaired[:, None])).sum(axis=1)
    return TrainingSet.of(repaired, np.where(labels.verified != NONE, 1, chance))


def judge_by_context(campaign: Campaign, fresh: Ints) -> tuple[Detection, Floats]:
    """CNLD's judgement of the `fresh` items' labels, and the predictions that it used.

    The classifier and the counts both come from the answers kept so far. The first answers of a
    campaign have none before them, and are judged out of fold.
    """
    known, data = campaign.as_screened(unscreened=0), campaign.data
    if len(np.unique(known.labels[known.labels != NONE])) > 1:
        predicted = campaign.predict(known)
    else:
        known, predicted = campaign.as_screened(), _out_of_fold(campaign)
    return cnld.judge(data, known.labels, predicted, fresh, campaign.settings.beta), predicted


def _by_cnld(campaign: Campaign, fresh: Ints) -> Screening:
    detection, _ = judge_by_context(campaign, fresh)
    return Screening(1.0 - detection.flagged, detection)


def _by_probability(campaign: Campaign, fresh: Ints) -> Screening:
    """Drop the labels that the classifier likes least.

    As in the paper, it drops as many as CNLD would. Without context, it drops all that the
    classifier disagrees with.
    """
    contextual, predicted = judge_by_context(campaign, fresh)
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


def _by_importance(campaign: Campaign, fresh: Ints | None = None) -> Screening:
    labels, predicted = campaign.data.labels, _out_of_fold(campaign)
    weights, open_ = np.ones(len(predicted)), labels.unverified
    if open_.any():
        weights[open_] = importance(predicted[open_], labels.given[open_])
    detection = baselines.by_prediction(predicted, labels.given)
    return Screening(
        weights, replace(detection, score=np.clip(1 - weights, 0, 1), flagged=weights < 0.5)
    )


def _reweighted(campaign: Campaign) -> TrainingSet:
    return TrainingSet.of(campaign.data.labels.standing, _by_importance(campaign).weights)


def _out_of_fold(campaign: Campaign) -> Floats:
    standing, settings = campaign.data.labels.standing, campaign.settings
    if campaign.features is None or len(campaign.data.classes) < 2:
        return campaign.predict(campaign.as_screened())
    return out_of_fold(
        settings.classifier, campaign.features, standing, len(campaign.data.classes), settings.seed
    )


POLICIES = {
    "repair": Policy(_by_jury, _repaired, distils=True),
    "keep": Policy(_keep_all, Campaign.as_screened),
    "probabilistic": Policy(_by_probability, Campaign.as_screened),
    "iwmlr": Policy(_by_importance, _reweighted),
    "cnld": Policy(_by_cnld, Campaign.as_screened),
}

# Pseudo-labelling lets the classifier also learn its own predictions for unanswered items. A filter
# takes the campaign, the training set, the predictions and those items, and says which to keep.
Filter = Callable[[Campaign, TrainingSet, Floats, Ints], Mask]


def _all(campaign: Campaign, examples: TrainingSet, predicted: Floats, rest: Ints) -> Mask:
    return np.ones(len(rest), bool)


def _cnld_accepts(campaign: Campaign, examples: TrainingSet, predicted: Floats, rest: Ints) -> Mask:
    guessed = campaign.data.relabelled(Labels.unreviewed(predicted.argmax(axis=1)))
    detection = cnld.judge(guessed, examples.labels, predicted, rest, campaign.settings.beta)
    return ~detection.flagged[rest]


def _jury_agrees(campaign: Campaign, examples: TrainingSet, predicted: Floats, rest: Ints) -> Mask:
    if campaign.detection is None:
        return np.zeros(len(rest), bool)
    return np.asarray(campaign.detection.candidates[rest, 0] == predicted[rest].argmax(axis=1))


FILTERS: dict[str, Filter] = {"all": _all, "cnld": _cnld_accepts, "jury": _jury_agrees}


def with_pseudo_labels(policy: Policy, keep: Filter, eligible: Mask | bool = True) -> Policy:
    """Add pseudo-labels to a policy. They are made afresh each time, and never stored."""

    def training_set(campaign: Campaign) -> TrainingSet:
        examples = policy.training_set(campaign)
        if len(campaign.data.classes) < 2 or (model := campaign.train(examples)) is None:
            return examples
        predicted = model.chances(campaign.features)
        rest = np.flatnonzero(eligible & ~campaign.answered)
        rest = rest[keep(campaign, examples, predicted, rest)]
        labels, weights = examples.labels.copy(), examples.weights.copy()
        labels[rest], weights[rest] = predicted[rest].argmax(axis=1), 1
        return TrainingSet(labels, weights)

    return Policy(policy.screen, training_set)
