"""A rare label that is mostly given, by mistake, to the items of a common class."""

import numpy as np
import pandas as pd
import pytest

import labelkin


def audited(sizes, signal, seed):
    """Three in ten of each class get the next class's label."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    wrong = rng.random(len(truth)) < 0.3
    items = pd.DataFrame({"id": range(len(truth)), "label": (truth + wrong) % len(sizes)})
    features = signal * np.eye(len(sizes))[truth] + rng.normal(size=(len(truth), len(sizes)))
    audit = labelkin.audit(labelkin.Dataset(items, features=features))
    flagged = audit.findings.set_index(audit.findings["id"].astype(int))["flagged"].sort_index()
    return audit, flagged.to_numpy(), wrong, truth


@pytest.mark.parametrize("seed", range(3))
def test_it_is_not_taken_for_another_name_of_that_class(seed):
    audit, flagged, wrong, truth = audited([300, 8, 300, 300, 300], 5, seed)
    assert flagged[wrong & (truth == 0)].mean() > 0.9
    assert audit.error_rate == pytest.approx(wrong.mean(), abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_it_does_not_take_the_place_of_that_class(seed):
    _, flagged, wrong, truth = audited([1500, 700, 40, 300, 300, 300], 3.5, seed)
    assert flagged[wrong & (truth == 1)].mean() > 0.8
    assert flagged[~wrong & (truth == 1)].mean() < 0.15
