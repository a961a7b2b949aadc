"""From answers to labels, on cases worked by hand."""

import numpy as np
from made_up import encoded, world

from labelkin.campaign.campaign import Answers, best_supported, disputed, rescored
from labelkin.detect.detection import Detection

ITEMS = encoded(world(6).items)


def applied(*said):
    """Each answer is an item, a class, an annotator and, if it is trusted, True."""
    item, label, who = (np.array([one[place] for one in said]) for place in range(3))
    trusted = np.array([len(one) > 3 for one in said])
    answers = Answers(item, label, who, trusted, np.zeros(len(said), bool), np.ones(len(said)))
    return answers.apply(ITEMS, ["ann", "bob", "cy"])


def test_the_commonest_answer_stands_and_a_later_one_wins_no_tie():
    labels = applied((0, 1, 0), (0, 2, 1), (1, 1, 0), (1, 2, 1), (1, 2, 2)).labels
    assert list(labels.standing) == [1, 2, -1, -1, -1, -1]


def test_a_trusted_answer_overrules_votes_and_counts_as_a_review_only_of_those():
    labels = applied((0, 0, 0), (0, 1, 1, True), (0, 0, 2), (1, 2, 1, True)).labels
    assert list(labels.standing[:2]) == [1, 2]
    assert (list(np.flatnonzero(labels.overruled)), list(np.flatnonzero(labels.trusted))) == (
        [0],
        [1],
    )


def test_no_class_fits_withdraws_only_ones_own_answer():
    labels = applied((0, 1, 0), (0, -1, 0), (1, 1, 0), (1, -1, 1), (2, -1, 0), (2, 1, 0)).labels
    assert list(labels.standing[:3]) == [-1, 1, 1]
    assert list(np.flatnonzero(labels.set_aside)) == [0]


def test_the_jury_chooses_among_the_answers_and_never_a_class_that_nobody_gave():
    data = applied((0, 0, 0), (0, 1, 1), (1, 0, 0), (1, 1, 1), (2, 0, 0))
    detection = Detection(
        score=np.full(6, 0.9),
        flagged=np.ones(6, bool),
        candidates=np.array([[1, 2, 0]] + [[2, 1, 0]] * 5),
        chances=np.tile([0.6, 0.3, 0.1], (6, 1)),
    )
    after = best_supported(data, detection, disputed(data))
    assert list(after[:3]) == [1, 1, 0]
    now = rescored(detection, data.labels.given, after)
    np.testing.assert_allclose(now.score[:3], [0.4, 0.7, 0.9])
    assert list(now.flagged[:3]) == [False, True, True]
