from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import HOSTILE, world

import labelkin
from labelkin.detect.detection import Detection
from labelkin.findings.issues import find_issues


def sentences(size, seed=0, length=10):
    letters = np.random.default_rng(seed).choice(list("abcdefghijklmnop"), (size, length, 5))
    return [" ".join(map("".join, row)) for row in letters]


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


@pytest.mark.parametrize("jitter", [0, 0.001])
def test_many_copies_neither_make_outliers_nor_hide_one(jitter):
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 3
    points = rng.normal(size=(120, 8)) + 5 * np.eye(3, 8)[labels]
    points[119] = -9
    rows = [*range(120), *[50, 51] * 130]
    data = labelkin.Dataset(points[rows] + jitter * rng.normal(size=(380, 8)), labels[rows])
    arrays = data.encoding.arrays
    no_opinion = Detection(np.zeros(380), np.zeros(380, bool), np.zeros((380, 1), int))
    issues = find_issues(arrays, None, no_opinion, 0)
    assert issues.found["outlier"].item[0] == 119
    assert issues.outliers.sum() <= 3
    assert len(issues.found["duplicate"].item) == 262


def test_an_outlier_comes_with_its_nearest_items():
    points = np.random.default_rng(0).normal(size=(80, 30))
    points[0] = 5 * points[7]
    arrays = labelkin.Dataset(points, np.arange(80) % 2).encoding.arrays
    no_opinion = Detection(np.zeros(80), np.zeros(80, bool), np.zeros((80, 1), int))
    issues = find_issues(arrays, None, no_opinion, 0)
    scaled = arrays.content[0].matrix
    assert issues.found["outlier"].item[0] == 0
    assert list(issues.nearest[0]) == list(
        np.linalg.norm(scaled - scaled[0], axis=1).argsort()[1:4]
    )


def test_near_copies_do_not_vouch_for_each_other():
    data = world(200, noise=0.1)
    items = data.items
    wrong = items[items["id"].isin(data.wrong)]
    echoes = [
        wrong.assign(id=wrong["id"] + word, text=wrong["text"] + word) for word in (" a", " b")
    ]
    dataset = labelkin.Dataset(pd.concat([items, *echoes]), text="text")
    assert labelkin.audit(dataset).findings.set_index("id")["score"][wrong["id"]].mean() > 0.5
