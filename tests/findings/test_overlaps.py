import numpy as np
import pandas as pd
from made_up import notes, world

import labelkin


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
