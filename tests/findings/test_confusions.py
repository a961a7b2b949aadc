from dataclasses import replace

import numpy as np
from made_up import encoded, world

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
