"""`Audit.check`: new items, judged by a fit to the old ones."""

from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from structured_data import conll, joined, sentences, stories

import labelkin
from labelkin.detect.jury.model import Model

NAMES = np.array(["ant", "bee", "cat"])


def batch(size, seed, wrong=0.0, classes=(0, 1, 2)):
    """Well-parted classes. The first labels are wrong: each is that of the next class."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(classes, size)
    values = rng.standard_normal((size, 4)) + 4 * np.eye(4)[truth]
    given = (truth + (np.arange(size) < wrong * size)) % 3
    ids = [f"{seed}-{row}" for row in range(size)]
    return pd.DataFrame(values, columns=list("wxyz")).assign(id=ids, label=NAMES[given])


@pytest.fixture(scope="module")
def audit():
    return labelkin.audit(batch(1200, 0, 0.05))


def test_each_delivery_has_its_own_rate_and_confusions(audit):
    good, bad = audit.check(batch(200, 1)), audit.check(batch(200, 2, 0.3))
    assert good.error_rate < 0.02
    assert bad.error_rate == pytest.approx(0.3, abs=0.03)
    assert (bad.findings.index[:60] < 60).mean() > 0.95
    assert bad.noise_matrix.loc["ant", "bee"] > 0.15 > 0.03 > bad.noise_matrix.loc["ant", "cat"]
    assert not bad.summary()["drift"]["drifted"]
    assert "suspect" in bad._repr_html_()


def test_the_model_is_fitted_once(audit, monkeypatch):
    first = audit.check(batch(30, 3, 0.2))
    monkeypatch.delattr(Model, "fit")
    pd.testing.assert_frame_equal(audit.check(batch(30, 3, 0.2)).findings, first.findings)


@pytest.mark.parametrize("wrong", [0, 1])
def test_a_single_item(audit, wrong):
    result = audit.check(batch(1, 4, wrong))
    assert result.summary()["flagged"] == wrong


def test_a_delivery_of_one_class_is_neither_noisy_nor_drifted(audit):
    summary = audit.check(batch(150, 5, classes=[1])).summary()
    assert (summary["flagged"], summary["drift"]["drifted"]) == (0, False)


def test_drift_names_its_column(audit):
    new = batch(150, 6)
    result = audit.check(new.assign(z=new["z"] + 2))
    assert "drifted, most of all in the column 'z'" in made_up.notes(result)


def test_a_new_class_is_not_judged_but_a_slip_is(audit):
    new = batch(60, 7, classes=[2])
    new.loc[:9, "label"], new.loc[10, "label"], new.loc[11, "label"] = "dog", "catt", "CAT"
    result = audit.check(new)
    expected = [{"label": "dog", "items": 10}, {"label": "catt", "items": 1}]
    assert result.summary()["new_classes"] == expected
    assert result.findings.query("flagged")[["id", "suggested"]].values.tolist() == [
        ["7-10", "cat"]
    ]


def test_copies_of_old_items(audit):
    copies = batch(1200, 0).iloc[[0, 900]].assign(id=["one", "two"])  # the first was mislabelled
    issues = audit.check(pd.concat([batch(40, 8), copies])).issues
    found = sorted(issues[["issue", "id", "other"]].values.tolist())
    assert found == [
        ["conflict", "one", "0-0"],
        ["duplicate", "one", "0-0"],
        ["duplicate", "two", "0-900"],
    ]


@pytest.mark.parametrize("kind", ["links", "group", "order"])
def test_context_reaches_the_old_items(kind):
    """Nothing but the old items can show that the new item's label is wrong."""
    rows = np.arange(300)
    old = pd.DataFrame({"id": rows, "label": NAMES[rows // 100], "team": rows // 10, "time": rows})
    new = pd.DataFrame(
        {"id": ["a", "b"], "label": ["ant", "ant"], "team": [15, 3], "time": [150.5, 30.5]}
    )
    links = pd.DataFrame(
        {"source": np.tile(rows, 3), "target": np.concatenate([rows ^ 1, rows ^ 2, rows ^ 3])}
    )
    reaching = pd.DataFrame({"source": list("aaabbb"), "target": [150, 151, 152, 1, 2, 3]})
    options = {"links": {"links": links}, "group": {"group": "team"}, "order": {"start": "time"}}
    audit = labelkin.audit(old, ignore=["team", "time"], **options[kind])
    findings = audit.check(new, links=reaching if kind == "links" else None).findings
    assert findings[["id", "flagged", "suggested"]].values.tolist() == [
        ["a", True, "bee"],
        ["b", False, "ant"],
    ]
    counted = {"links": "3 of 3 linked", "group": "10 of 10 other", "order": "2 of 2 adjacent"}
    assert findings["reason"].iloc[0].startswith(counted[kind])


def test_texts_in_many_classes_with_a_pipeline():
    world = made_up.world(700, [f"class {code}" for code in range(30)])
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    audit = labelkin.audit(world.items[100:], text="text", classifier=pipeline)
    result = audit.check(world.items[:100])
    assert set(result.findings.query("flagged")["id"]) == world.wrong & set(world.items["id"][:100])
    assert "your classifier" in set(result.evidence["evidence"])


def test_arrays():
    old, new = batch(300, 0), batch(20, 9, 0.1)
    audit = labelkin.audit(old[list("wxyz")].to_numpy(), old["label"])
    result = audit.check(new[list("wxyz")].to_numpy(), new["label"])
    assert set(result.findings.index[:2]) == {0, 1}
    with pytest.raises(labelkin.InputError, match=r"has 4 features, and .* has 2"):
        audit.check(new[list("wx")].to_numpy(), new["label"])


def test_faults(audit):
    new = batch(20, 0)
    with pytest.raises(labelkin.InputError, match="no column 'x'"):
        audit.check(new.drop(columns="x"))
    with pytest.raises(labelkin.InputError, match="no labels to check"):
        audit.check(new.assign(label=""))
    with pytest.raises(labelkin.InputError, match="both have the id '0-0'"):
        audit.check(new, links=pd.DataFrame({"source": ["0-1"], "target": ["0-2"]}))


def test_column_names_may_differ_in_case(audit):
    new = batch(30, 3, 0.2)
    result = audit.check(new.rename(columns=str.upper))
    pd.testing.assert_frame_equal(result.findings, audit.check(new).findings)
    assert list(result.cleaned())[:4] == list("WXYZ")
    assert "suspect" in result._repr_html_()


@pytest.fixture(scope="module")
def of_sets():
    return labelkin.audit(joined(stories())[4:], text="text", multi_label=True)


def test_a_delivery_of_label_sets(of_sets):
    """It spells and separates its classes in its own way."""
    new = joined(stories()[:10], "; ").assign(id=list("abcdefghij"))
    new.loc[2, "label"] = "Ship; oil"
    new.loc[9, "label"] = "grain; coffee"
    result = of_sets.check(new)
    flagged = result.findings.query("flagged").set_index("id").sort_index()
    assert flagged["suggested"].to_dict() == {"a": "grain|wheat", "b": "oil", "d": "trade"}
    assert flagged["reason"]["a"].startswith("wheat is missing")
    summary = result.summary()
    assert (summary["labels"], summary["wrong"]) == (10, 3)
    assert summary["new_classes"] == [{"label": "coffee", "items": 1}]
    assert result.classes["items"].sum() == new["label"].str.count(";").sum() + 10
    assert result.cleaned(apply_suggestions=True)["label"][:2].tolist() == ["grain; wheat", "oil"]
    assert "suspect" in result._repr_html_()


def test_a_delivery_of_entities_takes_a_type_that_only_the_old_items_have():
    found = sentences()
    Path("old.conll").write_text(conll(found[3:]))
    Path("new.conll").write_text(conll([found[0], *found[4:60:3]]))  # the first misses its person
    audit = labelkin.audit("old.conll")
    result = audit.check("new.conll")
    flagged = result.findings.query("flagged").sort_index()
    assert flagged[["word", "suggested"]].values.tolist() == [["Ada", "B-PER"], ["Byron", "I-PER"]]
    assert result.summary()["copies"] is None
    assert "suspect" in result._repr_html_()

    result.to_sheet("sheet.csv", spot_checks=0)
    sheet = pd.read_csv("sheet.csv", dtype=str).assign(verdict="as suggested")
    assert audit.check("new.conll", reviewed=sheet).to_cleaned("cleaned.conll") == 2
    assert "Ada X B-PER\nByron X I-PER" in Path("cleaned.conll").read_text()


def test_a_delivery_must_be_of_the_old_items_task(of_sets):
    with pytest.raises(labelkin.InputError, match="one label an item, and the old items several"):
        of_sets.check(labelkin.Dataset(batch(20, 0)))


def test_a_verdict_may_name_a_class_that_only_the_old_items_have(audit, of_sets):
    verdict = pd.DataFrame({"id": ["7-0"], "label": ["ant"]})
    result = audit.check(batch(5, 7, classes=[2]), reviewed=verdict)
    assert result.cleaned()["label"].tolist() == ["ant", *["cat"] * 4]
    verdict = pd.DataFrame({"id": ["s0"], "label": ["wheat, grain"]})
    result = of_sets.check(joined(stories()[:1]), reviewed=verdict)
    assert result.cleaned()["label"].tolist() == ["grain|wheat"]
