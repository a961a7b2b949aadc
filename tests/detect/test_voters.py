import numpy as np
import pandas as pd
import pytest
from made_up import CLASSES, audit, world

import labelkin


def answers(truth, rate, rng):
    codes = pd.Index(CLASSES).get_indexer(truth)
    slip = rng.integers(1, 3, len(codes)) * (rng.random(len(codes)) < rate)
    return np.array(CLASSES)[(codes + slip) % 3]


def test_a_careless_annotator_is_found_from_one_label_an_item_and_counts_for_less():
    data, rng = world(1500, noise=0, signal=1.6), np.random.default_rng(1)
    who = rng.choice(["a", "b", "c", "d", "careless"], 1500)
    data.items["label"] = answers(data.truth, np.where(who == "careless", 0.55, 0.04), rng)
    items = data.items[["id", "label"]]
    named = audit(items.assign(who=who), features=data.features, annotator="who")
    table = named.annotators
    assert table["annotator"][0] == "careless"
    assert table["disagreement"][0] == pytest.approx(0.55, abs=0.12)
    assert table["disagreement"][1:].max() < 0.15
    assert data.caught(named) > data.caught(audit(items, features=data.features)) + 0.05


def test_votes_alone_are_enough_and_each_annotators_habit_is_named():
    data, rng = world(400, noise=0), np.random.default_rng(1)
    said = {
        who: answers(data.truth, rate, rng)
        for who, rate in zip("abcd", [0.05, 0.1, 0.6, 0.6], strict=True)
    }
    said["e"] = np.where(data.truth == "Theory", "Vision", data.truth)
    votes = pd.DataFrame(said).assign(id=data.items["id"]).melt("id", None, "annotator", "label")
    result = audit(data.items[["id"]], annotations=votes)
    findings = result.findings.set_index("id").loc[data.items["id"]]
    assert (findings["suggested"] != data.truth).sum() < (findings["label"] != data.truth).sum() / 2
    habit = result.annotators.set_index("annotator").loc["e"]
    assert (habit["mistaken"], habit["taken_for"]) == ("Theory", "Vision")
    assert habit["disagreement"] == pytest.approx(1 / 3, abs=0.05)


def test_a_label_beside_votes_is_on_trial_and_is_not_one_more_vote():
    data = world(90, noise=0.3)
    votes = pd.concat(data.items[["id"]].assign(annotator=who, label=data.truth) for who in "ab")
    findings = labelkin.audit(data.dataset(annotations=votes)).findings.query("flagged")
    assert set(findings["id"]) == data.wrong
    assert findings["reason"].str.startswith("2 of 2 annotators chose").all()


def test_two_annotators_who_agree_against_plain_content_keep_some_doubt():
    data = world(300, noise=0, signal=5)
    said = data.items[["id"]].assign(label=data.truth)
    said.loc[:2, "label"] = [next(one for one in CLASSES if one != true) for true in data.truth[:3]]
    votes = pd.concat(said.assign(annotator=who) for who in "ab")
    findings = audit(data.items[["id"]], features=data.features, annotations=votes).findings
    assert set(findings["id"][:3]) == {"p0", "p1", "p2"}
    assert findings["score"].iloc[2] > 0.1


@pytest.mark.parametrize("classes", [CLASSES[:2], CLASSES])
def test_with_weak_content_repairs_are_no_worse_than_the_majority(classes):
    data, rng = world(600, classes, noise=0, signal=0.4), np.random.default_rng(0)
    votes = pd.concat(
        data.items[["id"]].assign(
            annotator=who,
            label=np.where(rng.random(600) < skill, data.truth, rng.choice(classes, 600)),
        )
        for who, skill in zip("abc", [0.65, 0.3, 0.3], strict=True)
    )
    result = audit(data.items[["id"]], features=data.features, annotations=votes)
    left, applied = (result.cleaned(apply_suggestions=one)["label"] for one in (False, True))
    assert (applied == data.truth).mean() >= (left == data.truth).mean() - 0.02
    assert "the votes" in set(result.evidence["evidence"])
