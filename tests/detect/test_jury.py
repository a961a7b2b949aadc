import numpy as np
import pandas as pd
import pytest
from made_up import CLASSES, audit, world

import labelkin
from labelkin.detect import cut


@pytest.mark.parametrize("kind", ["text", "features", "links", "attributes", "group", "probs"])
def test_any_one_kind_of_evidence_is_enough(kind):
    data = world(450)
    chances = np.exp(2.5 * data.features[:, :3])
    value = {
        "text": "text",
        "features": data.features,
        "links": data.links,
        "attributes": data.attributes,
        "group": "thread",
        "probs": pd.DataFrame(chances / chances.sum(axis=1, keepdims=True), columns=CLASSES),
    }[kind]
    items = data.items.assign(thread=data.truth + (data.items.index % 12).astype(str))
    columns = ["id", "label", *([value] if isinstance(value, str) else [])]
    result = audit(items[columns], **{kind: value})
    assert data.caught(result) > 0.7
    assert abs(result.error_rate - 0.1) < 0.04


def test_order_alone_is_enough_even_when_each_step_differs_from_the_last():
    truth = np.array(CLASSES)[np.arange(300) % 3]
    spoiled = np.arange(300) % 17 == 5
    items = pd.DataFrame({"label": np.where(spoiled, np.roll(truth, 1), truth), "t": range(300)})
    findings = audit(
        items.sample(frac=1, random_state=0).assign(id=lambda f: f["t"]), start="t"
    ).findings
    assert set(findings.query("flagged")["id"].astype(int)) == set(np.flatnonzero(spoiled))


def test_shuffled_links_cost_nothing_and_are_called_useless():
    data = world(1500, noise=0.2, signal=2)
    shuffled = data.links.assign(target=np.random.default_rng(1).permutation(data.links["target"]))
    items = data.items[["id", "label"]]
    plain, linked = (
        audit(items, features=data.features, links=links) for links in (None, shuffled)
    )
    assert data.caught(linked) >= data.caught(plain) - 0.02
    worth = linked.evidence.set_index("evidence")["worth"].to_dict()
    assert worth == {"the features": "helps a lot", "the links": "does not help"}


def test_a_one_way_confusion_is_found():
    data = world(900, noise=0)
    moved = (data.truth == "Theory") & (data.items.index % 10 < 3)
    data.items.loc[moved, "label"] = "Vision"
    result = labelkin.audit(data.dataset())
    assert data.caught(result) > 0.85
    assert len(set(result.findings.query("flagged")["id"]) ^ data.wrong) < len(data.wrong) / 2
    # Witnesses learn a part of one lone confusion, so its size comes out low.
    assert 0.12 < result.noise_matrix.loc["Theory", "Vision"] < 0.36
    assert result.noise_matrix.loc["Vision", "Theory"] < 0.05


@pytest.mark.parametrize("known", ["trusted", "reviewed"])
def test_a_tenth_verified_exposes_a_class_that_is_mostly_mislabelled(known):
    data = world(1200, noise=0)
    rng = np.random.default_rng(5)
    tenth = rng.random(1200) < 0.1
    moved = (data.truth == "Theory") & (rng.random(1200) < 0.7) & ~(tenth & (known == "trusted"))
    data.items.loc[moved, "label"] = "Systems"
    data.items["sure"] = tenth
    options = {known: "sure" if known == "trusted" else data.reviews(np.flatnonzero(tenth))}
    result = labelkin.audit(data.dataset(**options))
    flagged = set(result.findings.query("flagged")["id"])
    assert len(flagged & data.wrong) > 0.8 * max(len(data.wrong), len(flagged))
    first = result.summary()["confusions"][0]
    assert (first["label"], first["suggested"]) == ("Systems", "Theory")


def test_reviews_expose_a_habit_that_looks_like_the_truth():
    data = world(1500, noise=0, signal=4)
    habit = (data.truth == "Theory") & (data.features[:, -1] > 0.3)
    data.items.loc[habit, "label"] = "Vision"
    data.features[habit, -1] += 4
    items = data.items[["id", "label"]]
    unaided = audit(items, features=data.features)
    aided = audit(items, features=data.features, reviewed=data.reviews(range(150)))
    assert unaided.error_basis == "evidence"
    assert unaided.error_rate < habit.mean() / 2
    assert data.caught(aided) > 0.85
    assert aided.error_rate == pytest.approx(habit.mean(), abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_is_too_weak_to_judge(seed):
    items = world(500, noise=0, seed=seed).items[["id", "label"]]
    summary = audit(items, features=np.random.default_rng(seed).normal(size=(500, 20))).summary()
    assert summary["flagged"] <= 5
    assert "too weak to judge" in " ".join(summary["headline"])


@pytest.mark.parametrize("signal", [0, 2, 3, 5])
def test_a_rare_class_is_not_flagged_wholesale(signal):
    features = np.random.default_rng(0).normal(size=(10_000, 5))
    features[:20, 0] += signal
    items = pd.DataFrame({"label": ["yes"] * 20 + ["no"] * 9_980})
    flagged = audit(items, features=features).findings.query("flagged")["label"]
    assert (flagged == "yes").sum() <= 15
    assert (flagged == "no").sum() <= 60


def test_the_order_of_the_rows_does_not_matter():
    data = world(600, noise=0.2)
    shuffled = data.caught(labelkin.audit(data.dataset()))
    by_class = audit(data.items.sort_values("label"), links=data.links, attributes=data.attributes)
    assert data.caught(by_class) == pytest.approx(shuffled, abs=0.03)


def test_cuts():
    chances = np.array([1, 0.9, 0.5, 0.3, 0.1])
    assert [cut.at_precision(chances, share) for share in (1, 0.9, 0.79, 0.1)] == [1, 2, 3, 5]
    assert cut.best_f1(chances) == 3  # 2 * 2.4 / (3 + 2.8) beats its neighbours
    assert cut.best_f1(np.full(100, 0.1)) == 0


def test_with_a_spot_check_the_precision_asked_for_is_about_the_precision_got():
    data = world(1500, noise=0.2, signal=1.8)
    dataset = labelkin.Dataset(
        data.items[["id", "label"]], features=data.features, reviewed=data.reviews(range(200))
    )
    for precision in (0.5, 0.8):
        flagged = labelkin.audit(dataset, precision=precision).findings.query(
            "flagged and score < 1"
        )["id"]
        assert flagged.isin(data.wrong).mean() == pytest.approx(precision, abs=0.1)


def test_an_odd_verdict_or_two_changes_little():
    data = world()
    reviews = pd.DataFrame({"id": ["p0", "p1"], "label": [data.truth[0], "new: Robotics"]})
    before, after = (
        labelkin.audit(data.dataset(reviewed=one)).summary()["flagged"] for one in (None, reviews)
    )
    assert abs(after - before) <= 4


def test_many_classes_keep_their_links():
    data = world(1500, [f"c{number}" for number in range(60)], noise=0.2, signal=1.5)
    items = data.items[["id", "label"]]
    alone, linked = (audit(items, features=data.features, links=one) for one in (None, data.links))
    assert data.caught(linked) > max(0.85, data.caught(alone) + 0.2)
    assert linked.error_rate == pytest.approx(0.2, abs=0.03)


def test_many_classes_may_have_several_annotators_and_unlabelled_items():
    data = world(900, [f"c{number}" for number in range(30)], signal=4)
    items = data.items[["id", "label"]].assign(annotator=np.resize(list("abc"), 900))
    items.loc[600:, "label"] = None
    result = audit(items, features=data.features, annotator="annotator")
    assert result.error_rate == pytest.approx(0.1, abs=0.04)


def test_one_common_confusion_among_many_plain_classes_is_not_learnt_as_the_truth():
    data = world(600, [f"class {number}" for number in range(20)], noise=0.03, signal=7)
    moved = np.flatnonzero(data.truth == "class 19")[:7]
    data.items.loc[moved, "label"] = "class 18"
    result = audit(data.items[["id", "label"]], features=data.features)
    assert result.findings["score"][moved].min() > 0.2
    assert data.caught(result) > 0.95


def test_a_table_with_few_items_a_class_is_judged_without_a_warning_about_regression(recwarn):
    classes, rng = np.arange(75) % 25, np.random.default_rng(0)
    cells = rng.normal(size=(25, 4))[classes] + 0.1 * rng.normal(size=(75, 4))
    result = audit(pd.DataFrame(cells).add_prefix("x").assign(label=classes))
    assert result.findings["score"].median() < 0.2
    assert not recwarn
