import numpy as np
import pytest
from made_up import world
from sklearn.neighbors import KNeighborsClassifier

import labelkin
from labelkin.detect import DETECTORS
from labelkin.detect.detection import Settings
from labelkin.findings import gain
from labelkin.findings.ranking import conclude

NEAREST = KNeighborsClassifier(1)  # it is wrong as often as its labels are


def measured(data, **options):
    items = data.items.drop(columns="text")
    dataset = labelkin.Dataset(items, features=data.features, **options)
    return labelkin.audit(dataset).gain(NEAREST)


def test_on_given_labels_the_interval_holds_the_true_gain_that_their_noise_hides():
    data = world(400, noise=0.3, signal=6)
    found = labelkin.audit(labelkin.Dataset(data.features, data.items["label"])).gain(NEAREST)
    assert (found.verdict, found.basis) == ("helps", "given labels")
    repaired = found.table.iloc[-1]
    assert repaired["accuracy"] == pytest.approx(0.7, abs=0.02)  # repaired test labels would give 1
    assert repaired["gain"] < 0.22
    assert 0 < repaired["low"] < 0.3 < repaired["high"]


@pytest.mark.parametrize("of_suspects", [False, True])
def test_reviews_judge_unless_they_are_of_suspects(of_suspects):
    data = world(400, noise=0.3, signal=6)
    data.items["part"] = ["train", "test"] * 200
    wrong = data.items["id"].isin(data.wrong)
    rows = np.argsort(~wrong)[:140] if of_suspects else np.arange(140)
    summary = measured(data, split="part", reviewed=data.reviews(rows, random=False)).summary()
    expected = ("given labels", 200) if of_suspects else ("verified labels", 70)
    assert (summary["basis"], summary["test_labels"]) == expected
    assert ("of suspects" in summary["headline"][-1]) == of_suspects
    assert summary["table"][-1]["accuracy"] > 0.95


def test_no_test_label_or_copy_of_a_test_item_reaches_an_audit():
    data = world(60)
    twice = labelkin.Dataset(np.tile(data.features, (2, 1)), np.tile(data.items["label"], 2))
    arrays, seen = twice.encoding.arrays, []

    def examine(part):
        seen.append(np.isin(arrays.content[0].matrix[:60, 0], part.content[0].matrix[:, 0]))
        assert len(part) == 2 * seen[-1].sum()
        detection = DETECTORS["probabilistic"](part, Settings())
        return detection, conclude(part, detection)

    assert gain.compare(arrays, None, examine, Settings()).test_labels == 120
    assert (np.sort(seen, axis=0).T == [0, 1, 1, 1, 1]).all()


def test_the_command_finds_no_gain_on_clean_labels_and_refuses_too_few(cli):
    items = world(200, noise=0).items
    items.assign(part=["train", "test"] * 100).to_csv("items.csv", index=False)
    said = cli("gain items.csv --split part").out
    assert said.startswith("No measurable gain")
    assert "100 given labels" in said
    items.assign(part=["train"] * 195 + ["test"] * 5).to_csv("items.csv", index=False)
    assert "needs 30 test labels" in cli("gain items.csv --split part", code=2).err
