"""Classes that labellers confuse, and classes that the evidence cannot tell apart."""

from dataclasses import replace

import numpy as np
import pandas as pd
from made_up import encoded, notes, world

import labelkin
from labelkin.arrays import Sparse
from labelkin.detect.detection import Detection
from labelkin.findings.confusions import mistaken_pairs, true_classes
from labelkin.findings.ranking import conclude


def test_sorting_the_true_classes_leaves_the_detection_alone():
    data = encoded(world(12).items, text="text")
    candidates = np.tile(np.array([2, 0, 1]), (12, 1))
    found = Detection(np.full(12, 0.3), np.zeros(12, bool), candidates, np.full((12, 3), 1 / 3))
    for kind in (np.int32, np.int64):
        found = replace(found, candidates=candidates.astype(kind))
        true_classes(data, found, conclude(data, found)).sort_indices()
        assert (found.candidates == candidates).all()


def test_each_labels_errors_are_divided_among_the_other_classes():
    joint = Sparse(np.array([[50, 1.0, 0], [6, 40, 0], [3, 0, 30]]))  # true class by label
    pairs = mistaken_pairs(joint, np.array([12, 2, 0]))
    assert pairs.toarray().tolist() == [[0, 8, 4], [2, 0, 0], [0, 0, 0]]


def test_a_class_split_at_random_is_noted():
    data = world(400, classes=list("abcde"), noise=0, signal=5)
    halves = np.where((data.truth == "a") & (data.items.index % 2 == 0), "twin", data.truth)
    given = labelkin.noise.ncar(halves, 0.15)
    result = labelkin.audit(labelkin.Dataset(data.features, given))
    (pair,) = result.overlaps.itertuples()
    assert pair.inseparable
    assert {pair.one, pair.other} == {"a", "twin"}
    assert list(given[[int(pair.one_example), int(pair.other_example)]]) == [pair.one, pair.other]
    assert "Merge them" in notes(result)


def test_the_overlap_is_that_of_the_classes_and_not_of_their_wrong_labels():
    # Normal classes two deviations apart share 2 Phi(-1) = 0.32 of their area.
    truth = np.arange(800) % 4
    points = np.random.default_rng(0).standard_normal((800, 2))
    points += np.array([[0, 0], [2, 0], [0, 9], [9, 9]])[truth]
    given = np.where((truth > 1) & (np.arange(800) < 160), 5 - truth, truth)
    (pair,) = labelkin.audit(labelkin.Dataset(points, given)).overlaps.itertuples()
    assert {pair.one, pair.other} == {"0", "1"}
    assert not pair.inseparable
    assert 0.16 < pair.overlap < 0.36  # the jury takes some of it for wrong labels


def test_classes_that_only_the_votes_tell_apart_are_not_inseparable():
    data = world(150)
    votes = pd.concat(data.items[["id"]].assign(annotator=who, label=data.truth) for who in "xyz")
    result = labelkin.audit(labelkin.Dataset(data.items[["id", "label"]], annotations=votes))
    assert result.overlaps.empty
    assert set(result.findings.query("flagged")["id"]) == data.wrong
