import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from labelkin import InputError, measures, noise

LABELS = np.repeat(["a", "b", "c"], [1000, 500, 100])


def test_ncar_moves_exactly_the_share_of_each_class_evenly():
    moves = pd.crosstab(LABELS, noise.ncar(LABELS, 0.3, seed=1)).to_numpy()
    assert list(np.diag(moves)) == [700, 350, 70]
    assert moves[0, 1] == pytest.approx(150, abs=30)


@pytest.mark.parametrize("spoil", [noise.ncar, noise.pair])
@pytest.mark.parametrize("rate", [0.1, 0.3, 0.9])
def test_small_classes_get_their_share_of_the_noise(spoil, rate):
    labels = np.repeat(np.arange(50), 2)
    wrong = spoil(labels, rate) != labels
    assert wrong.sum() == round(100 * rate)
    assert np.abs(np.bincount(labels, wrong) - 2 * rate).max() < 1


def test_pair_noise_moves_each_class_to_one_other():
    moves = pd.crosstab(LABELS, noise.pair(LABELS, 0.2)).to_numpy()
    assert list(np.diag(moves)) == [800, 400, 80]
    assert list((moves > 0).sum(axis=0)) == list((moves > 0).sum(axis=1)) == [2, 2, 2]


def test_a_given_matrix_is_read_by_name():
    matrix = pd.DataFrame([[0, 0, 1], [0.4, 0.6, 0], [1, 0, 0]], list("cab"), list("bac"))
    found = pd.crosstab(LABELS, noise.from_matrix(LABELS, matrix), normalize="index")
    np.testing.assert_allclose(found, [[0.6, 0.4, 0], [0, 1, 0], [0, 0, 1]], atol=0.04)
    with pytest.raises(InputError, match="row 'a' is not probabilities"):
        noise.from_matrix(LABELS, matrix / 2)


@pytest.mark.parametrize("kind", [np.array, sp.csr_array])
def test_nar_rows_are_the_class_shares_of_clusters(kind):
    features = kind([[0.0], [0.1], [0.2], [9.9], [10], [10.1]])
    np.testing.assert_allclose(
        noise.nar_matrix(list("aaaabb"), features), [[1, 0], [1 / 3, 2 / 3]], atol=1e-6
    )


def test_the_measures_by_hand():
    wrong, scores = [1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.2, 0.1]
    removed = measures.top(scores, 2)
    found = [measure(wrong, removed) for measure in (measures.er1, measures.er2, measures.nep)]
    assert found == pytest.approx([1 / 3, 1 / 2, 1 / 2])
    assert measures.average_precision(wrong, scores) == pytest.approx((1 + 2 / 3) / 2)
    assert len({measures.top(np.ones(9), 1, seed=seed).argmax() for seed in range(9)}) > 1
