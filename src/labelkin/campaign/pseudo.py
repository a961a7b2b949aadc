"""Pseudo-labelling: learn also from the classifier's own predictions for unanswered items."""

from collections.abc import Callable

import numpy as np

from labelkin.arrays import Floats, Ints, Mask
from labelkin.campaign.campaign import Campaign, Lesson, Policy
from labelkin.data.encoded import Labels
from labelkin.detect.paper import cnld

# Given the campaign, the lesson so far, the predictions and the unanswered items: which to keep.
Filter = Callable[[Campaign, Lesson, Floats, Ints], Mask]


def _all(campaign: Campaign, lesson: Lesson, predicted: Floats, rest: Ints) -> Mask:
    return np.ones(len(rest), bool)


def _cnld(campaign: Campaign, lesson: Lesson, predicted: Floats, rest: Ints) -> Mask:
    guessed = campaign.data.relabelled(Labels.unreviewed(predicted.argmax(axis=1)))
    detection = cnld.judge(guessed, lesson.labels, predicted, rest, campaign.settings.beta)
    return ~detection.flagged[rest]


def _jury(campaign: Campaign, lesson: Lesson, predicted: Floats, rest: Ints) -> Mask:
    if campaign.verdict is None:
        return np.zeros(len(rest), bool)
    return np.asarray(campaign.verdict.candidates[rest, 0] == predicted[rest].argmax(axis=1))


FILTERS: dict[str, Filter] = {"all": _all, "cnld": _cnld, "jury": _jury}


def with_pseudo_labels(policy: Policy, keep: Filter, eligible: Mask | bool = True) -> Policy:
    """Pseudo-labels are made afresh for every lesson, and are never stored as answers."""

    def teach(campaign: Campaign) -> Lesson:
        lesson, rest = policy.teach(campaign), np.flatnonzero(eligible & ~campaign.answered)
        if len(campaign.data.classes) < 2 or (model := campaign.fit(lesson)) is None:
            return lesson
        predicted = model.chances(campaign.features)
        rest = rest[keep(campaign, lesson, predicted, rest)]
        labels, weights = lesson.labels.copy(), lesson.weights.copy()
        labels[rest], weights[rest] = predicted[rest].argmax(axis=1), 1
        return Lesson(labels, weights)

    return Policy(policy.screen, teach)
