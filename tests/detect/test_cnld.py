import itertools

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from made_up import encoded, notes, world

import labelkin
from labelkin.data.encoded import Attributes
from labelkin.detect.paper import cnld
from labelkin.detect.paper.relationship import Relationships


def enumerated(leaves, counts):
    """d_j, from the whole joint distribution of a star whose centre is clamped to j."""
    divergences = []
    for row in counts:
        marginals = np.zeros(leaves.shape)
        for states in itertools.product(range(len(row)), repeat=len(leaves)):
            places = np.arange(len(leaves)), states
            marginals[places] += np.prod(leaves[places] * row[list(states)])
        posterior = (marginals / marginals.sum(axis=1, keepdims=True)).mean(axis=0)
        seen = posterior > 0
        divergences.append(posterior[seen] @ np.log(posterior[seen] / (row / row.sum())[seen]))
    return divergences


def test_the_worked_example():
    leaves, counts = np.array([[0.9, 0.1], [0.6, 0.4]]), np.array([[8.0, 2], [2, 8]])
    divergence = cnld.link_divergence(sp.csr_array([[1.0, 1]]), leaves, counts)
    np.testing.assert_allclose(divergence, [[0.05022, 0.19952]], atol=1e-5)
    np.testing.assert_allclose(cnld.dissimilarity(divergence), [[0, 0.07465]], atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_links_against_enumeration(seed):
    rng = np.random.default_rng(seed)
    potentials, counts = rng.dirichlet(np.ones(3), 5), rng.uniform(0.1, 9, (3, 3))
    links = np.array([[1, 0, 1, 1, 1], [0, 1, 0, 0, 0], [0, 0, 0, 0, 0]], bool)
    found = cnld.link_divergence(sp.csr_array(links.astype(float)), potentials, counts)
    expected = [enumerated(potentials[row], counts) for row in links[:2]] + [[0, 0, 0]]
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_attributes_against_enumeration(seed):
    rng = np.random.default_rng(seed)
    item, value = np.array([0, 0, 0, 0, 2]), np.array([1, 1, 3, 0, 2])
    confidence, counts = np.append(rng.uniform(0.1, 1, 4), 1), rng.uniform(0.1, 9, (3, 5))
    leaves = np.where(np.eye(5)[value], confidence[:, None], (1 - confidence[:, None]) / 4)
    found = cnld.attribute_divergence(
        Attributes("", list("abcde"), item, value, confidence), 3, counts
    )
    expected = [enumerated(leaves[:4], counts), [0, 0, 0], enumerated(leaves[4:], counts)]
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_weights():
    np.testing.assert_allclose(cnld.weights(np.array([0, 0.1, 0.4])), [1, 0.75, 0])
    np.testing.assert_array_equal(cnld.weights(np.zeros(3)), 1)


def test_links_are_counted_against_predictions_symmetrised_and_smoothed():
    items = pd.DataFrame({"id": [1, 2, 3], "label": ["a", "b", "b"], "tags": ["x", "x,y", "y"]})
    data = encoded(items, links=pd.DataFrame({"source": [1, 2], "target": [2, 3]}), tags="tags")
    predicted = np.array([[1, 0], [0.25, 0.75], [0.5, 0.5]])
    model = Relationships.count(data, np.array([0, -1, 1]), predicted)
    np.testing.assert_allclose(model.links, [[0.6, 1.1], [1.1, 1.6]])
    np.testing.assert_allclose(model.attributes[0], [[1.1, 0.1], [0.1, 1.1]])


@pytest.mark.parametrize("beta", [0.3, 0.85])
def test_a_label_is_kept_when_its_weight_is_above_beta(beta):
    audit = labelkin.audit(world().dataset(), method="cnld", beta=beta)
    assert (audit.findings["flagged"] == (1 - audit.findings["score"] <= beta)).all()
    assert audit.findings["score"].max() == 1
    assert "out of fold" in notes(audit)


def test_without_context_it_says_what_is_missing():
    with pytest.raises(labelkin.InputError, match="has none. Give --links"):
        labelkin.audit(world().dataset(links=None, attributes=None), method="cnld")
