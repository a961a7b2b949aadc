from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up import encoded, world
from sklearn.naive_bayes import GaussianNB

from labelkin.witnesses import kernel, panel, trees
from labelkin.witnesses.material import Material, compress
from labelkin.witnesses.ridge import Ridge
from labelkin.witnesses.witness import EVERY_ROW, Holdout, Query, Targets

EVEN = np.full(3, 1 / 3, np.float32)


def linked():
    data = world(200)
    numbers = pd.DataFrame(data.features).add_prefix("x")
    items = data.items.join(numbers).assign(colour=data.truth + "ish")
    items["colour"] = items["colour"].mask(items.index % 4 == 0, "grey")
    context = {"links": data.links, "attributes": data.attributes, "directed": True}
    return encoded(items, text="text", use=[*numbers, "colour"], **context)


def with_copies():
    data = world(150)
    items = (
        pd.DataFrame(data.features)
        .add_prefix("x")
        .assign(label=data.items["label"], text=data.items["text"])
    )
    return encoded(pd.concat([items, items[:30]], ignore_index=True))


@pytest.mark.parametrize("data", [linked, with_copies])
def test_no_witness_is_moved_by_its_items_label_or_a_copys_but_all_are_by_the_others(data):
    arrays = data()
    labels, holdout = arrays.labels.given, panel.hold_out(arrays, 0)
    assert (holdout.size[0] == 2) == (data is with_copies)
    targets = Targets.of_labels(labels, EVEN)
    for named in panel.assemble(Material(arrays, targets, holdout)):
        for refined in {False, named.refits}:
            before = np.array(named.witness.learn(replace(targets, refined=refined))(EVERY_ROW))
            assert (before[0].argmax(axis=1) == labels).mean() > 0.5, named.name
            for item in (0, 101):
                changed = (labels + (holdout.group == holdout.group[item])) % 3
                scorer = named.witness.learn(
                    replace(Targets.of_labels(changed, EVEN), refined=refined)
                )
                after = np.array(scorer(Query(np.array([item]))))[:, 0]
                np.testing.assert_allclose(after, before[:, item], atol=2e-3, err_msg=named.name)


@pytest.mark.parametrize("kind", ["forest", "boosting"])
def test_no_tree_that_judges_an_item_was_grown_on_its_label_or_a_copys(kind):
    arrays = with_copies()
    holdout, labels = panel.hold_out(arrays, 0), arrays.labels.given
    scores = []
    for changed in (labels, (labels + np.isin(np.arange(180), [0, 150])) % 3):
        targets = Targets.of_labels(changed, EVEN)
        data = arrays.relabelled(replace(arrays.labels, given=changed))
        built = [build() for build in trees.for_audit(Material(data, targets, holdout))]
        (named,) = (one for one in built if one.name == kind)
        scores.append(named.witness.learn(targets)(EVERY_ROW)[0])
    np.testing.assert_array_equal(scores[0][[0, 150]], scores[1][[0, 150]])
    assert not np.allclose(*scores)


@pytest.mark.parametrize("others", [5, 40, 333])
def test_the_nearest_items_are_those_that_sorting_every_distance_finds(others):
    points = np.random.default_rng(0).normal(size=(400, 6)).astype(np.float32)
    nearest = kernel.Nearest(points, Holdout(np.arange(400) < others, np.arange(400), 0))
    distances = np.linalg.norm(points[:, None] - points[:others], axis=2)
    expected = np.sort(distances.argsort(axis=1)[:, : kernel.NEAREST + 1], axis=1)
    np.testing.assert_array_equal(np.sort(nearest.weights.indices.reshape(400, -1)), expected)


def test_the_users_classifier_never_sees_the_items_label_or_a_copys():
    arrays = with_copies()
    changed = (arrays.labels.given + np.isin(np.arange(180), [0, 150])) % 3
    scores = []
    for data in (arrays, arrays.relabelled(replace(arrays.labels, given=changed))):
        targets = Targets.of_labels(data.labels.given, EVEN)
        witnesses = panel.assemble(Material(data, targets, panel.hold_out(data, 0), GaussianNB()))
        (named,) = (named for named in witnesses if named.name == "classifier")
        scores.append(named.witness.learn(targets)(EVERY_ROW)[0])
    np.testing.assert_array_equal(scores[0][0], scores[1][0])
    assert not np.allclose(*scores)


def test_ridge_equals_refitting_without_the_item_and_its_copies():
    rng, group = np.random.default_rng(0), np.arange(30) % 24
    features, labels = rng.normal(size=(24, 4)).astype(np.float32)[group], rng.integers(3, size=30)
    ridge = Ridge(features, Holdout(labels >= 0, group, 0), 0.1)
    centred = features - features.mean(axis=0)
    penalty = 0.1 * (centred**2).sum() / 4 * np.diag([1, 1, 1, 1, 0])
    centred = np.column_stack([centred, np.ones(30)])  # with an intercept
    for item, lift in enumerate(ridge.learn(Targets.of_labels(labels, EVEN))(EVERY_ROW)[0]):
        kept = group != group[item]
        penalty[-1, -1] = 0 if kept.sum() < 29 else 1e12  # which only copies refit
        rest, targets = centred[kept], np.eye(3)[labels[kept]] - EVEN
        fit = np.linalg.solve(rest.T @ rest + penalty, rest.T @ targets)
        np.testing.assert_allclose(lift, centred[item] @ fit, atol=1e-4)


def test_compression_keeps_a_matrix_of_low_rank_whole():
    rng = np.random.default_rng(0)
    wide = (rng.normal(size=(50, 5)) @ rng.normal(size=(5, 200))).astype(np.float32)
    narrow = compress(wide, 8, seed=0)
    np.testing.assert_allclose(narrow @ narrow.T, wide @ wide.T, atol=0.05)
