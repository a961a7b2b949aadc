from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from made_up import HOSTILE, world

import labelkin
from labelkin.data.encoded import Encoded, Labels
from labelkin.detect.detection import Detection
from labelkin.findings.health import neighbours, shingles
from labelkin.findings.health.copies import Copies, find_copies
from labelkin.findings.health.issues import without_suggestions
from labelkin.findings.kinds import kinds
from labelkin.findings.ranking import conclude


def sentences(size, seed=0, length=10):
    letters = np.random.default_rng(seed).choice(list("abcdefghijklmnop"), (size, length, 5))
    return [" ".join(map("".join, row)) for row in letters]


def copies_of(items, **options):
    data = labelkin.Dataset(items.assign(label="a"), **options)
    return find_copies(data._encoding.arrays, data._texts, 0)


def joined(copies):
    return {(int(first), item) for item, first in enumerate(copies.groups) if first != item}


def test_similarity_is_the_jaccard_index_of_the_shingles():
    # " abcd " has " abc", "abcd" and "bcd "; " abcde " has the first two, "bcde" and "cde ".
    texts = shingles.normalise(pd.Series(["ABCD!", "abcde", "", "  abcd"]))
    pairs = np.array([[0, 0, 0, 2], [1, 2, 3, 2]])
    assert shingles.similarity(texts, pairs) == pytest.approx([2 / 5, 0, 1, 1])


def test_retyped_texts_are_copies_in_any_script():
    texts = [*sentences(300), "数据集里的错误标签会让模型学到错误的东西，所以要先检查一遍再训练"]  # noqa: RUF001
    edited = [texts[0].upper() + " !", f"Re: {texts[1]}", texts[2][:20] + texts[2][21:]]
    items = pd.DataFrame({"text": [*texts, *edited, texts[300] + "吧", "", ""]})
    assert joined(copies_of(items, text="text")) == {(0, 301), (1, 302), (2, 303), (300, 304)}


def test_the_same_few_words_in_another_order_are_no_copy():
    assert not joined(copies_of(world(200).items, text="text"))


def test_two_questions_about_one_passage_are_no_copies():
    passages, questions = sentences(20, length=80) * 2, sentences(40, seed=1, length=3)
    items = pd.DataFrame({"passage": passages, "question": questions}).iloc[[*range(40), 3]]
    assert joined(copies_of(items, text=["passage", "question"])) == {(3, 40)}


def test_the_items_of_a_template_stay_evidence_for_each_other():
    texts = [f"your parcel has left our warehouse and will be with you soon {n}" for n in range(40)]
    copies = copies_of(pd.DataFrame({"text": [*texts, texts[5]]}), text="text")
    assert copies.pairs.size
    assert joined(copies) == {(5, 40)}


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_near_points_are_found_across_the_leaves_of_the_trees(form):
    rng = np.random.default_rng(0)
    points = rng.random((3 * neighbours.LEAF, 24))
    points = np.vstack([points, points[:30] + 0.01 * rng.random((30, 24))])
    copies = copies_of(pd.DataFrame(index=range(len(points))), features=form(points))
    assert joined(copies) == {(item, len(points) - 30 + item) for item in range(30)}


def test_points_that_are_near_or_equal_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    assert len(joined(copies_of(pd.DataFrame(rng.random((1000, 2)))))) <= 3
    assert copies_of(pd.DataFrame(rng.integers(3, size=(300, 3)))).coarse
    thrice = copies_of(pd.DataFrame(np.tile(rng.random((40, 6)), (3, 1))))
    assert list(thrice.groups) == list(range(40)) * 3


@pytest.mark.parametrize("seed", range(5))
def test_the_closest_copy_of_another_kind_is_as_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    first = np.concatenate([np.arange(12), rng.integers(12, size=28)])
    pairs, alike = np.array([[0, 1, 2, 7], [1, 2, 5, 8]]), np.array([0.9, 0.8, 0.85, 0.95])
    near = np.eye(12)
    near[tuple(pairs)] = near[tuple(pairs[::-1])] = alike
    asking, offered, kind = rng.random(40) < 0.7, rng.random(40) < 0.6, rng.integers(3, size=40)
    table = near[first][:, first] * np.outer(asking, offered) * (kind != kind[:, None])
    item, other, score = Copies(first, pairs, alike).closest(asking, offered, kind)
    assert set(item) == set(np.flatnonzero(table.any(axis=1)))
    assert list(score) == list(table[item, other]) == list(table[item].max(axis=1))


def test_the_command_lists_each_issue_and_the_report_keeps_text_as_text(cli):
    data = world(150, noise=0)
    items = data.items.assign(
        part="train", text=data.items["text"] + " " + sentences(150, length=1)
    )
    items.loc[0, "text"] += HOSTILE[2]
    other = next(name for name in data.truth if name != data.truth[1])
    added = [
        ("leaked", items["label"][0], items["text"][0].upper(), "test"),
        ("torn", other, "Re: " + items["text"][1], "train"),
        ("stray", other, sentences(1, seed=5)[0], "test"),
    ]
    pd.concat([items, pd.DataFrame(added, columns=items.columns)]).to_csv("items.csv", index=False)
    ran = cli("audit items.csv --split part --issues issues.csv --report report.html --json")
    issues = pd.read_csv("issues.csv").fillna("")
    assert list(issues) == ["id", "issue", "score", "other"]
    found = {
        name: set(zip(rows["id"], rows["other"], strict=True))
        for name, rows in issues.groupby("issue")
    }
    assert found["leak"] == {("leaked", "p0")}
    assert found["conflict"] == {("torn", "p1"), ("p1", "torn")}
    assert found["duplicate"] == found["conflict"] | {("leaked", "p0"), ("p0", "leaked")}
    assert issues.query("issue == 'outlier'")["id"].iloc[0] == "stray"
    assert ran.json["issues"] == issues["issue"].value_counts().to_dict()
    health = Path("report.html").read_text().partition('id="health"')[2].partition("</section>")[0]
    assert "&lt;img src=x" in health
    assert "<img" not in health
    assert "needs 'train'" in cli("audit items.csv --split label", code=2).err


def test_an_outlier_gets_no_suggestion_and_keeps_its_label():
    data = world(150, noise=0, signal=5)
    data.features[0] = [20, 0, 0, 20, -20]
    labels = np.where(data.items.index == 0, "Vision", data.truth)
    dataset = labelkin.Dataset(data.features, labels)
    plain, careful = (labelkin.audit(dataset, top=1, issues=asked) for asked in (False, True))
    assert plain.findings.loc[0, ["id", "suggested"]].tolist() == ["0", "Theory"]
    assert careful.findings.loc[0, ["id", "suggested"]].tolist() == ["0", ""]
    assert np.isnan(careful.findings.loc[0, "confidence"])
    assert careful.cleaned(apply_suggestions=True)[1][0] == "Vision"
    for result in (plain, careful):
        assert result.issues.query("issue == 'outlier'")["id"].iloc[0] == "0"
    assert "far from the items of every class" in careful._repr_html_()


def test_no_other_class_is_said_to_stand_out_for_an_outlier():
    labels, sure = Labels.unreviewed(np.zeros(2, int)), np.full(2, 0.9)
    detection = Detection(sure, sure > 0, np.array([[1, 0]] * 2), least=sure, clarity=sure)
    findings = without_suggestions(
        conclude(Encoded(["a", "b"], labels), detection), np.arange(2) > 0
    )
    assert list(kinds(labels, detection, findings)) == ["likely wrong", "hard to label"]


def test_near_copies_do_not_vouch_for_each_other():
    data = world(200, noise=0.1)
    items = data.items
    wrong = items[items["id"].isin(data.wrong)]
    echoes = [
        wrong.assign(id=wrong["id"] + word, text=wrong["text"] + word) for word in (" a", " b")
    ]
    dataset = labelkin.Dataset(pd.concat([items, *echoes]), text="text")
    plain, careful = (
        labelkin.audit(dataset, issues=asked).findings.set_index("id")["score"][wrong["id"]].mean()
        for asked in (False, True)
    )
    assert careful > 0.5 > plain
