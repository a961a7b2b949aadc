"""Scores are only as sure as the evidence allows, and reviews can settle what it cannot."""

import numpy as np
import pandas as pd
import pytest
from made_up import audit

from labelkin.detect.jury import doubts


def test_labellers_who_err_on_hard_items_make_as_many_mistakes_but_no_sure_one():
    own = np.array([[True, False]] * 3)
    belief = np.array([[0.1, 0.9], [0.7, 0.3], [0.5, 0.5]], np.float32)
    posterior = np.array([[0.45, 0.55], [0.95, 0.05], [0, 1]], np.float32)
    mixed = doubts._with_hard_items(posterior, belief, own, np.array([1, 1, 0], np.float32))
    # 0.6 mistakes where the belief doubts 1.2 labels, so half of the labels were guessed.
    np.testing.assert_allclose(mixed, [[0.55, 0.45], [0.85, 0.15], [0, 1]], atol=1e-6)


def test_opinions_are_doubted_as_far_as_they_are_split():
    posterior, belief = np.array([[[1, 0]] * 3, [[0.5, 0.5]] * 3], np.float32)
    several = np.array([True, True, False])
    agreed, split = np.array([[[2, 0], [2, 0], [1, 0]], [[2, 0], [1, 1], [1, 0]]], np.float32)
    same = doubts._with_split_opinions(posterior, belief, agreed, several)
    np.testing.assert_allclose(same, posterior)
    # Two of the nine pairs of votes differ, and the belief is a third vote on each item.
    mixed = doubts._with_split_opinions(posterior, belief, split, several)
    np.testing.assert_allclose(mixed[:, 1], [2 / 9 * 0.5 / 3, 2 / 9 * 1.5 / 3, 0], atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_no_right_label_on_weak_features_gets_a_sure_score(seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=600)
    features = rng.normal(size=(600, 8)) + 0.5 * np.eye(3, 8)[truth]
    assert audit(pd.DataFrame({"label": truth}), features=features).findings["score"].max() < 0.7


@pytest.mark.parametrize("verdicts", [0, 5, 200])
def test_many_reviews_can_show_wrong_labels_where_the_witnesses_know_nothing(verdicts):
    rng = np.random.default_rng(0)
    given = rng.choice(["a", "b", "c"], 900)
    truth = np.where((given == "c") & (rng.random(900) < 0.9), "a", given)
    items = pd.DataFrame({"id": np.arange(900), "label": given})
    checks = items.assign(label=truth, random=True)[:verdicts] if verdicts else None
    result = audit(items, features=rng.normal(size=(900, 3)), reviewed=checks)
    flagged = result.findings["flagged"].sort_index()[verdicts:]
    repaired = result.cleaned(apply_suggestions=True)["label"][verdicts:]
    if verdicts < 200:
        assert result.summary()["weak_evidence"]
        assert not flagged.any()
        assert (repaired == given[verdicts:]).all()
    else:
        assert not result.summary()["weak_evidence"]
        assert (flagged == (given[verdicts:] == "c")).mean() > 0.95
        assert (repaired == truth[verdicts:]).mean() > (given == truth).mean() + 0.1
