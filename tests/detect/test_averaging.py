"""The estimate follows the noise without a cliff, and undecided evidence accuses nobody."""

import numpy as np
import pandas as pd
import pytest
from made_up import audit


def blobs(gap, sizes, size, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(sizes), size, p=np.divide(sizes, sum(sizes)))
    return truth, rng.normal(size=(size, 6)) + gap * np.eye(len(sizes), 6)[truth]


@pytest.mark.parametrize("one_way", [False, True])
@pytest.mark.parametrize(("gap", "sizes"), [(1.8, (6, 1)), (1.8, (5, 3, 1, 1))])
def test_the_estimate_rises_smoothly_as_labels_are_spoilt(gap, sizes, one_way):
    (truth, features), rng = blobs(gap, sizes, 1000), np.random.default_rng(1)
    other = (
        np.where(truth == 0, 1, truth)
        if one_way
        else (truth + rng.integers(1, len(sizes), 1000)) % len(sizes)
    )
    luck, estimates, rates = rng.random(1000), [], []
    # Past a third, one-way noise between two skewed classes looks like a hard task.
    most = 0.35 if one_way and len(sizes) == 2 else 0.43
    for level in np.arange(0.02, most, 0.04):
        given = np.where(luck < level, other, truth)
        estimates.append(audit(pd.DataFrame({"label": given}), features=features).error_rate)
        rates.append((given != truth).mean())
    assert np.diff(estimates).min() > -0.03
    assert np.diff(estimates).max() < 0.11
    assert np.abs(np.subtract(estimates, rates)).mean() < 0.06


@pytest.mark.parametrize(("gap", "sizes"), [(0.7, (1, 1, 1)), (0, (7, 3)), (0.85, (9, 1))])
def test_right_labels_on_weak_features_are_seldom_flagged_and_hardly_ever_replaced(gap, sizes):
    flagged, rarest, replaced = [], [], []
    for seed in range(6):
        truth, features = blobs(gap, sizes, 800, seed)
        result = audit(pd.DataFrame({"label": truth}), features=features)
        flags = result.findings["flagged"].sort_index()
        flagged.append(flags.mean())
        rarest.append(flags[truth == len(sizes) - 1].mean())
        replaced.append((result.cleaned(apply_suggestions=True)["label"] != truth).mean())
    assert np.mean(flagged) <= 0.05
    assert np.mean(rarest) <= 0.1
    assert np.mean(replaced) <= 0.01


def test_among_many_classes_the_noise_is_fitted_on_enough_items_to_show_each_confusion():
    truth, rng = np.arange(4000) % 150, np.random.default_rng(0)
    features = rng.normal(size=(150, 24))[truth] + 0.5 * rng.normal(size=(4000, 24))
    given = (truth + (rng.random(4000) < 0.3)) % 150
    assert audit(pd.DataFrame({"label": given}), features=features).error_rate > 0.22


@pytest.mark.parametrize("seed", range(3))
def test_an_outcome_that_is_hard_to_predict_is_not_taken_for_one_that_labellers_miss(seed):
    rng = np.random.default_rng(seed)
    features, luck = rng.normal(size=(4000, 4)), rng.random(4000)
    # The chance of buying rises with one number, and never passes 60%.
    bought = (luck < 0.6 / (1 + np.exp(2.5 - 3 * features[:, 0]))).astype(int)
    result = audit(pd.DataFrame({"label": bought}), features=features)
    assert result.findings["flagged"].mean() < 0.03
    assert (result.cleaned(apply_suggestions=True)["label"] != bought).mean() < 0.005


def test_missed_members_of_a_distinct_class_are_repaired():
    truth, features = blobs(3, (4, 1), 4000)
    given = np.where(np.random.default_rng(1).random(4000) < 0.35, 0, truth)
    result = audit(pd.DataFrame({"label": given}), features=features)
    left = result.cleaned(apply_suggestions=True)["label"] != truth
    assert left.mean() < (given != truth).mean() / 3


def test_confusions_that_even_noise_takes_for_the_truth_are_found_all_the_same():
    truth, rng = np.arange(2000) % 100, np.random.default_rng(0)
    own = 12 * truth[:, None] + rng.integers(12, size=(2000, 3))  # each class has twelve words
    words = np.hstack([own, rng.integers(1200, size=(2000, 3))])
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    given = (truth + (rng.random(2000) < 0.3)) % 100
    result = audit(pd.DataFrame({"label": given, "text": texts}), text="text")
    assert result.error_rate == pytest.approx((given != truth).mean(), abs=0.05)
