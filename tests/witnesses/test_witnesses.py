from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import world

from labelkin.witnesses import panel
from labelkin.witnesses.content.classifier import out_of_fold
from labelkin.witnesses.content.compress import compress
from labelkin.witnesses.content.ridge import KERNEL_PENALTY, KernelRidge, Ridge
from labelkin.witnesses.graph.neighbours import Neighbours
from labelkin.witnesses.witness import EVERY_ROW, Beliefs

EVEN = np.full(3, 1 / 3, np.float32)
SIZE = 300


@pytest.fixture(scope="module")
def seated():
    """Every kind of witness: those for small data, and those that replace them on large data."""
    data = world(SIZE)
    arrays = data.dataset(features=data.features, directed=True)._encoding.arrays
    raw = Beliefs.from_labels(arrays.labels.given, EVEN)
    seats = panel.assemble(arrays, raw, None, 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(panel, "KERNEL_PAIRS", 0)
        return arrays.labels.given, seats + panel.assemble(arrays, raw, None, 0)


@given(item=st.integers(0, SIZE - 1), refined=st.booleans())
def test_no_witness_is_moved_by_its_own_items_label(seated, item, refined):
    labels, seats = seated
    changed = labels.copy()
    changed[item] = (labels[item] + 1) % 3
    beliefs = [
        replace(Beliefs.from_labels(one, EVEN), refined=refined) for one in (labels, changed)
    ]
    for seat in seats:
        before, after = (np.array(seat.witness.testify(one, np.array([item]))) for one in beliefs)
        # One label is one of hundreds in the table that all links share. The rest are exact.
        tolerance = 0.15 * (1 + abs(before).max()) if isinstance(seat.witness, Neighbours) else 2e-3
        np.testing.assert_allclose(after, before, atol=tolerance, err_msg=seat.name)


def test_every_witness_is_moved_by_other_items_labels(seated):
    labels, seats = seated
    for seat in seats:
        lift = seat.witness.testify(Beliefs.from_labels(labels, EVEN), EVERY_ROW)[0]
        assert (lift.argmax(axis=1) == labels).mean() > 0.5, seat.name


def test_ridge_equals_refitting_without_the_item():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(30, 4)).astype(np.float32), rng.integers(3, size=30)
    beliefs = Beliefs.from_labels(labels, EVEN)
    ridge = Ridge(features, beliefs.counted, beliefs)
    centred = features - features.mean(axis=0)
    penalty = np.linalg.inv(ridge.whitening @ ridge.whitening.T) - centred.T @ centred
    for item, lift in enumerate(ridge.testify(beliefs, EVERY_ROW)[0]):
        rest, targets = np.delete(centred, item, 0), np.delete(beliefs.centred, item, 0)
        fit = np.linalg.solve(rest.T @ rest + penalty, rest.T @ targets)
        np.testing.assert_allclose(lift, centred[item] @ fit, atol=1e-4)


def test_kernel_ridge_equals_refitting_without_the_item():
    rng = np.random.default_rng(0)
    points, beliefs = rng.normal(size=(20, 30)), Beliefs.from_labels(rng.integers(3, size=20), EVEN)
    kernel = (points - points.mean(axis=0)) @ (points - points.mean(axis=0)).T
    witness = KernelRidge(kernel.astype(np.float32), beliefs.counted)
    penalty = KERNEL_PENALTY * np.diag(kernel).mean() * np.eye(19)
    for item, lift in enumerate(witness.testify(beliefs, EVERY_ROW)[0]):
        rest = np.arange(20) != item
        fit = np.linalg.solve(kernel[rest][:, rest] + penalty, beliefs.centred[rest])
        np.testing.assert_allclose(lift, kernel[item, rest] @ fit, atol=1e-4)


def test_an_out_of_fold_classifier_never_sees_the_items_label():
    data = world(60)
    labels = np.arange(60) % 3
    changed = np.where(np.arange(60) == 7, 0, labels)
    before, after = (out_of_fold(None, data.features, one, 3, 0) for one in (labels, changed))
    np.testing.assert_array_equal(before[7], after[7])
    assert not np.allclose(before, after)


def test_compression_keeps_a_matrix_of_low_rank_whole():
    rng = np.random.default_rng(0)
    wide = (rng.normal(size=(50, 5)) @ rng.normal(size=(5, 200))).astype(np.float32)
    narrow = compress(wide, 8, seed=0)
    np.testing.assert_allclose(narrow @ narrow.T, wide @ wide.T, atol=0.05)
