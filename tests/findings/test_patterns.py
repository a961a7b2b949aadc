"""A pattern is a trait that causes a mistake, and never one that only marks the true class."""

import numpy as np
import pytest
from made_up import encoded, world
from scipy.stats import hypergeom

from labelkin.findings.patterns import find_patterns, fisher_test
from labelkin.findings.ranking import Findings


def patterns(data):
    """Those of a detector that knows the truth."""
    arrays = encoded(data.items, text="text", attributes=data.attributes)
    truth = np.array([arrays.classes.index(name) for name in data.truth])
    wrong, items = truth != arrays.labels.given, np.arange(len(truth))
    findings = Findings(items, wrong.astype(float), wrong, truth, np.ones(len(truth)))
    return find_patterns(arrays, findings, items)


def test_random_mistakes_seldom_make_a_pattern():
    assert sum(bool(patterns(world(600, noise=0.2, seed=seed))) for seed in range(20)) <= 2


@pytest.mark.parametrize("noise", [0, 0.15])
def test_a_word_that_misleads_the_labeller_is_found_among_random_mistakes(noise):
    data = world(600, noise=noise)
    misled = np.flatnonzero(data.truth == "Vision")[:14]
    data.items.loc[misled, "text"] += " theorem"
    data.items.loc[misled, "label"] = "Theory"
    (found,) = patterns(data)
    assert found.trait == "that mention 'theorem'"
    assert (sorted(found.members), found.among) == (list(misled), 14)


def test_fishers_test_is_the_hypergeometric_tail():
    rng = np.random.default_rng(0)
    items = rng.integers(10, 5000, 2000)
    holders, drawn = rng.integers(1, items, (2, len(items)))
    hits = rng.hypergeometric(holders, items - holders, drawn) + rng.integers(0, 30, len(items))
    hits = np.minimum(hits, np.minimum(holders, drawn))
    exact = np.where(
        hits > holders * drawn / items, hypergeom.sf(hits - 1, items, holders, drawn), 1
    )
    assert 0.1 < np.mean(exact < 0.01) < 0.9
    np.testing.assert_allclose(fisher_test(hits, items, holders, drawn), exact, rtol=1e-6)
