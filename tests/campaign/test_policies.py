from dataclasses import replace

import numpy as np
import pytest
from made_up import campaign, world
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from labelkin.campaign.campaign import Answers
from labelkin.campaign.policies import FILTERS, POLICIES, importance, with_pseudo_labels
from labelkin.campaign.status import gain_from_doubling
from labelkin.campaign.strategies import STRATEGIES, choose

DATA = world(400, noise=0.3)


def share_right(state):
    examples, names = state.training_set, np.array(state.data.classes)
    taught = examples.labels >= 0
    return np.average(
        (names[examples.labels] == DATA.truth)[taught], weights=examples.weights[taught]
    )


@pytest.mark.parametrize("policy", sorted(set(POLICIES) - {"keep"}))
@pytest.mark.parametrize("trusted", [0, 60])
def test_screening_teaches_cleaner_labels_than_keeping_all(policy, trusted):
    kept, screened = (campaign(DATA, 300, name, trusted).screened()[0] for name in ("keep", policy))
    assert share_right(screened) > share_right(kept) + 0.04
    assert (screened.training_set.weights[:trusted] == 1).all()
    assert (screened.training_set.labels[300:] == -1).all()


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("classifier", [LinearSVC(), KNeighborsClassifier(3)])
def test_any_strategy_goes_with_any_policy_and_classifier(policy, classifier):
    state, _ = campaign(world(90), 50, policy, 20, classifier).screened()
    for strategy in STRATEGIES:
        assert len(choose(state, strategy, np.ones(90, bool), 5, np.random.default_rng(0))) == 5


def test_the_probabilistic_filter_drops_as_many_as_cnld():
    one, other = (
        campaign(DATA, 300, name, 60).screened()[0].answers.weight
        for name in ("cnld", "probabilistic")
    )
    assert 0 < (one == 0).sum() == (other == 0).sum()
    assert (one != other).any()


def test_cnlds_rulings_are_final_and_repair_revisits():
    rest = np.arange(30, 400)
    for policy, revisits in (("cnld", False), ("repair", True)):
        early, _ = campaign(DATA, 30, policy).screened()
        late, _ = early.with_answers(Answers.of(rest, early.evidence.labels.given[rest])).screened()
        np.testing.assert_array_equal(late.answers.weight[:30], early.answers.weight)
        assert (late.training_set.weights[:30] != early.training_set.weights[:30]).any() == revisits


def test_importance_weights_by_hand():
    predicted = np.array([[0.9, 0.1], [0.1, 0.9], [0.5, 0.5]])  # so rho = 0.2
    np.testing.assert_allclose(
        importance(predicted, np.zeros(3, int)), [0.8 / 0.72, 0, 1], atol=1e-9
    )


@pytest.mark.parametrize("name", ["cnld", "jury"])
def test_screened_pseudo_labels_are_fewer_and_better(name):
    def taught(keep):
        state = campaign(DATA, 45, "keep", trusted=6)
        state = replace(state, policy=with_pseudo_labels(state.policy, FILTERS[keep]))
        return (state.training_set.labels >= 0).sum(), share_right(state)

    (all_, unfiltered), (fewer, screened) = taught("all"), taught(name)
    assert 45 < fewer < all_ == 400
    assert screened > unfiltered


def test_more_labels_help_early_and_not_late():
    many = world(3000, [f"class {number}" for number in range(40)], noise=0)
    gain, error = gain_from_doubling(campaign(many, 200, links=None, attributes=None))
    assert gain > 2 * error
    assert sum(gain_from_doubling(campaign(world(1500), 1500))) < 0.02


def test_the_classifier_for_new_items_also_learns_what_the_context_told_the_jury():
    state, eligible = campaign(world(400), 100), np.arange(400) < 300
    final, names = state.final_training_set(eligible), np.array(state.data.classes)
    assert (names[final.labels[100:300]] == DATA.truth[100:300]).mean() > 0.85
    assert (final.labels[300:] == -1).all()
    assert (campaign(DATA, 60, "keep").final_training_set().labels[60:] == -1).all()
