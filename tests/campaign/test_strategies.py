import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from made_up import campaign, world
from scipy.stats import entropy
from sklearn.linear_model import Ridge

from labelkin.campaign.strategies import STRATEGIES, choose, published, teach, value
from labelkin.detect.paper.propagation import propagate

every_strategy = pytest.mark.parametrize("strategy", STRATEGIES)


def ask(state, strategy, number, free=None, seed=0):
    free = np.ones(len(state.data), bool) if free is None else free
    return choose(state, strategy, free, number, np.random.default_rng(seed))


@every_strategy
@pytest.mark.parametrize("answered", [0, 1, 5, 100])
def test_a_batch_is_distinct_free_items_and_depends_only_on_the_seed(strategy, answered):
    state, free = campaign(world(), answered), np.arange(240) % 4 > 0
    batch = ask(state, strategy, 30, free)
    assert len(set(batch)) == 30
    assert free[batch].all()
    rechecks = batch[batch < answered]
    assert not len(rechecks) or strategy in ("value", "teach")
    np.testing.assert_array_equal(batch, ask(state, strategy, 30, free))
    assert set(ask(state, strategy, 999, free)) >= set(np.flatnonzero(free & ~state.answered))


@every_strategy
def test_twenty_copies_of_a_borderline_item_are_asked_once(strategy):
    data = world()
    copies = pd.DataFrame({"id": range(20), "label": "", "text": "w0x0 w1x0 w2x0"})
    data.items = pd.concat([data.items, copies], ignore_index=True)
    assert (ask(campaign(data, 100), strategy, 120) >= 240).sum() <= 1


@pytest.mark.parametrize("strategy", sorted(set(STRATEGIES) - {"random"}))
def test_a_batch_is_less_certain_than_the_pool(strategy):
    state = campaign(world(600), 100)
    unsure, batch = entropy(state.chances, axis=1), ask(state, strategy, 40)
    assert unsure[batch[batch >= 100]].mean() > 1.1 * unsure[100:].mean()


def test_the_default_rechecks_suspects_when_little_else_is_worth_asking():
    data = world(noise=0.2)
    batch = ask(campaign(data, 230), "value", 40)
    rechecks = data.items["id"][batch[batch < 230]]
    assert len(rechecks) >= 30
    assert rechecks.isin(data.wrong).mean() > 0.8


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_the_value_of_an_answer_against_bayes_rule(classes):
    chances = np.random.default_rng(0).dirichlet(np.ones(classes) / 2, 50)
    answers = np.where(np.eye(classes), 0.75, 0.25 / (classes - 1))
    right_after = (chances[:, :, None] * answers).max(axis=1).sum(axis=1)
    found = value.value_of_information(chances, 0.25, classes)
    np.testing.assert_allclose(found, right_after - chances.max(axis=1), atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_reach_against_refitting_a_ridge_regression(form):
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=(30, 6)), rng.normal(size=(30, 3))
    examples, candidates, others = np.arange(10), np.arange(10, 15), np.arange(13, 30)
    penalty = teach.PENALTY * (features[examples] ** 2).sum(axis=1).mean()

    def gaps(known):
        ridge = Ridge(penalty, fit_intercept=False).fit(features[known], targets[known])
        return targets - ridge.predict(features)

    before, falls = gaps(examples), []
    for item in candidates:
        after = gaps(np.append(examples, item))
        falls.append((before**2 - after**2)[others[others != item]].sum())
    found = teach.Reach(form(features), before.__getitem__, examples, candidates, others)
    np.testing.assert_allclose(found.now(), falls)
    found.learn(11)
    np.testing.assert_allclose(found.gaps, gaps(np.append(examples, 11))[candidates])


def test_caal_without_links_is_entropy_sampling():
    state = campaign(world(), 60, links=None)
    np.testing.assert_array_equal(ask(state, "caal", 20), ask(state, "entropy", 20))


def test_batch_ranks_factors_and_swaps_against_the_full_matrix():
    rng = np.random.default_rng(0)
    chances, diagonal = rng.dirichlet(np.ones(4) * 2, 25), rng.uniform(0, 5, 25)
    full = np.array([[entropy(one, two) + entropy(two, one) for two in chances] for one in chances])
    left, right = published.divergence_factors(chances)
    np.testing.assert_allclose(left @ right.T, full, atol=1e-3)

    def worth(batch):
        return (full + np.diag(diagonal))[np.ix_(batch, batch)].sum()

    best = max(map(worth, itertools.combinations(range(25), 3)))
    assert worth(published.improve(np.arange(3), diagonal, left, right)) > max(
        0.9 * best, worth(range(3))
    )


def test_propagation_on_a_tree_against_enumeration():
    rng, pairs = np.random.default_rng(0), [(0, 1), (1, 2), (1, 3), (3, 4)]
    potentials, edge = rng.dirichlet(np.ones(3), 6), rng.uniform(0.1, 2, (3, 3))
    edge += edge.T
    links = sp.coo_array((np.ones(4), np.transpose(pairs)), shape=(6, 6))
    joint = np.zeros((3,) * 6)
    for states in itertools.product(range(3), repeat=6):
        joint[states] = potentials[range(6), states].prod() * np.prod(
            [edge[states[a], states[b]] for a, b in pairs]
        )

    def marginal(*kept):
        return joint.sum(axis=tuple(set(range(6)) - set(kept))).ravel() / joint.sum()

    found = propagate((links + links.T).tocsr(), potentials, edge, steps=40)
    np.testing.assert_allclose(found.beliefs, [marginal(item) for item in range(6)], atol=1e-6)
    for a, b in pairs:
        expected = entropy(marginal(a)) + entropy(marginal(b)) - entropy(marginal(a, b))
        assert (
            found.information[a, b] == found.information[b, a] == pytest.approx(expected, abs=1e-6)
        )
