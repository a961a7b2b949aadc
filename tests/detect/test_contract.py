"""What every detector promises."""

import numpy as np
import pandas as pd
import pytest
from made_up import CLASSES, assert_same_findings, world
from sklearn.naive_bayes import GaussianNB

import labelkin
from labelkin.detect import DETECTORS

pytestmark = pytest.mark.parametrize("method", DETECTORS)


@pytest.mark.parametrize("trusted", [None, "sure"])
def test_findings_are_ranked_explained_and_far_better_than_chance(method, trusted):
    data = world(300)
    data.items["sure"] = (data.items["label"] == data.truth) & (data.items.index < 100)
    data.items.loc[290:, "label"] = ""
    wrong = data.wrong - set(data.items["id"][290:])
    findings = labelkin.audit(data.dataset(trusted=trusted), method=method).findings

    assert list(findings) == [
        "id",
        "label",
        "score",
        "flagged",
        "suggested",
        "confidence",
        "reason",
        "kind",
    ]
    assert sorted(findings["id"]) == sorted(data.items["id"][:290])
    assert findings["score"].between(0, 1).all()
    assert findings["score"].is_monotonic_decreasing
    assert findings["flagged"].is_monotonic_decreasing
    assert findings["suggested"].isin(CLASSES).all()
    assert findings["confidence"].dropna().between(0, 1).all()
    assert (findings["flagged"] == (findings["reason"] != "")).all()
    assert not (findings["flagged"] & (findings["suggested"] == findings["label"])).any()
    assert findings["id"].head(len(wrong)).isin(wrong).mean() > 0.6
    if trusted:
        assert not findings.set_index("id")["score"][data.items["id"][data.items["sure"]]].any()


def test_reviews_have_the_last_word(method):
    data = world()
    reviews = pd.DataFrame({"id": ["p0", "p1", "p2"], "label": data.items["label"][:3]})
    other = next(name for name in CLASSES if name != reviews["label"][1])
    reviews.loc[1:, "label"] = [other, "No class fits"]
    findings = labelkin.audit(data.dataset(reviewed=reviews), method=method).findings
    ruled = findings.set_index("id").loc[reviews["id"]]
    assert list(ruled["score"]) == [0, 1, 1]
    assert list(ruled["flagged"]) == [False, True, True]
    assert list(ruled["suggested"]) == [reviews["label"][0], other, ""]


def test_renaming_classes_and_ids_changes_nothing(method):
    data = world()
    before = labelkin.audit(data.dataset(), method=method).findings
    names = dict(zip(CLASSES, ["z", "10", "a"], strict=True))
    ids = {old: f"{999 - place}" for place, old in enumerate(data.items["id"])}
    for table in (data.items, data.links, data.attributes):
        table.replace(names | ids, inplace=True)
    after = labelkin.audit(data.dataset(), method=method).findings
    pd.testing.assert_frame_equal(
        before.drop(columns="reason").replace(names | ids), after.drop(columns="reason")
    )


def test_the_same_seed_gives_the_same_findings_and_the_classifier_is_only_cloned(method):
    data, classifier = world(), GaussianNB()
    one, other = (
        labelkin.audit(data.dataset(), method=method, classifier=classifier, seed=3) for _ in "12"
    )
    assert_same_findings(one, other)
    assert not hasattr(classifier, "classes_")


def test_top_flags_exactly_that_many(method):
    audit = labelkin.audit(world().dataset(), method=method, top=70)
    assert list(audit.findings["flagged"]) == [True] * 70 + [False] * 170
    assert (audit.findings["suggested"] != audit.findings["label"])[:70].all()
    np.testing.assert_allclose(audit.noise_matrix.sum(axis=1), 1)
