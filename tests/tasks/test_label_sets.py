import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from structured_data import TOPICS, joined, stories

import labelkin
from labelkin.errors import InputError
from labelkin.io.lists import entries
from labelkin.io.table import Table
from labelkin.tasks.label_sets.slots import LabelSets
from labelkin.views import report


def dataset(frame, **options):
    return labelkin.Dataset(frame, multi_label=True, text="text", **options)


@pytest.fixture(scope="module")
def audit():
    return labelkin.audit(dataset(joined(stories())), top=12)  # as many as are wrong


@pytest.mark.parametrize(
    ("written", "first"),
    [
        (["a|b", "a"], ["a", "b"]),
        (["a; b", "a"], ["a", "b"]),
        (["a, b,", "c"], ["a", "b"]),
        (['["a, b", "c"]', "a, b"], ["a, b", "c"]),
        (["['a', 'b']"], ["a", "b"]),
        (["['a' 'b']"], ["a", "b"]),
        (["[1, 20]"], ["1", "20"]),
        (['{"choices": ["a", "b"]}'], ["a", "b"]),
        (["Arts, crafts|Music", "Music"], ["Arts, crafts", "Music"]),
        (["a,b", "a|b"], ["a", "b"]),
        ([np.array(["a", "b"]), None], ["a", "b"]),
        (["[]", "a"], []),
    ],
)
def test_a_cell_lists_classes(written, first):
    found = entries(Table("t", pd.DataFrame({"label": pd.Series(written, dtype=object)})), "label")
    assert found[found.index == 0].tolist() == first


@pytest.mark.parametrize(
    ("cell", "message"), [('["a", "b', "not a readable"), ('["a|b"]', "Rename")]
)
def test_a_bad_list_is_named(cell, message):
    with pytest.raises(InputError, match=f"row 1.*{message}"):
        entries(Table("t", pd.DataFrame({"label": ["a", cell]})), "label")


def test_slots_hold_each_label_the_verdict_and_the_votes():
    items = pd.DataFrame({"id": ["x", "y"], "label": ["b|a", "c"], "text": ["t", "t"]})
    reviewed = pd.DataFrame({"id": ["x"], "label": ["a, c"], "random": [True]})
    votes = pd.DataFrame({"id": ["y", "y"], "annotator": ["p", "q"], "label": ["c", "c|a"]})
    data = dataset(items, reviewed=reviewed, annotations=votes)
    slots = LabelSets(data.encoding.arrays).as_slots()
    assert slots.classes == ["a", "b", "c", "(no more)"]
    assert slots.labels.given.tolist() == [0, 1, 3, 2, 3]
    assert slots.labels.verified.tolist() == [0, 2, 3, -1, -1]
    assert slots.structure.others.toarray()[:3, :2].tolist() == [[0, 1], [1, 0], [1, 1]]
    assert (slots.votes.item.tolist(), slots.votes.label.tolist()) == ([3, 3, 4, 4], [2, 2, 3, 0])


def test_the_report_finds_a_suspect_under_each_class_that_it_has_or_lacks(audit, page):
    audit.to_html("report.html")
    page.goto(Path("report.html").resolve().as_uri())
    flagged = audit.findings.query("flagged")
    for name in ("wheat", "trade"):
        page.get_by_label("Class").select_option(name)
        wanted = flagged["id"][(flagged["label"] + flagged["suggested"]).str.contains(name)]
        assert page.locator(".suspect .id").all_inner_texts() == list(wanted) != []


def test_it_finds_a_missing_an_extra_and_a_swapped_class(audit):
    found = audit.findings.set_index("id").loc[["s0", "s1", "s3"]]
    assert found["flagged"].all()
    assert found["suggested"].tolist() == ["grain|wheat", "oil", "trade"]
    assert [reason.split(":")[0] for reason in found["reason"]] == [
        "wheat is missing",
        "trade is extra",
        "ship is extra and trade is missing",
    ]
    assert audit.error_rate == pytest.approx(audit.findings["score"].mean(), abs=1e-5)
    assert {row["label"] for row in audit.summary()["mistakes"]["rows"]} == set(TOPICS)


def test_the_counts_in_a_reason_are_those_of_the_file(audit):
    reason, others = audit.findings.set_index("id")["reason"]["s1"], stories().drop(1)["label"]
    oily = [own for own in others if "oil" in own]
    assert (
        f"{sum('trade' in own for own in oily)} of {len(oily)} other items labelled oil" in reason
    )


def test_links_alone_are_evidence():
    items = joined(stories()).drop(columns="text")
    pairs = [(f"s{at}", f"s{(at + step) % 200}") for at in range(200) for step in (5, 10, 15)]
    links = pd.DataFrame(pairs, columns=["source", "target"])
    found = labelkin.audit(labelkin.Dataset(items, multi_label=True, links=links)).findings
    row = found.set_index("id").loc["s3"]
    assert row["suggested"] == "trade"
    assert "linked items have trade" in row["reason"]


def test_probabilities_need_not_sum_to_one():
    items = joined(stories())
    probs = pd.DataFrame({name: 0.03 + 0.9 * items["text"].str.contains(name) for name in TOPICS})
    data = labelkin.Dataset(items[["id", "label"]], multi_label=True, probs=probs)
    assert labelkin.audit(data, top=15).findings.set_index("id")["suggested"]["s0"] == "grain|wheat"


def test_a_sheet_comes_back_into_cells_of_the_same_style(cli):
    joined(stories(), "; ").to_csv("items.csv", index=False)
    cli("audit items.csv --multi-label --sheet sheet.csv --report report.html --top 12")
    sheet = pd.read_csv("sheet.csv")
    sheet.assign(verdict=sheet["suggested"].str.replace("|", ", ")).to_csv("sheet.csv", index=False)
    ran = cli("audit items.csv --multi-label --reviewed sheet.csv --cleaned cleaned.csv --json")
    assert ran.json["error_basis"] == "spot check"
    cleaned = pd.read_csv("cleaned.csv", index_col="id")
    assert cleaned.loc["s0", ["label", "label_change"]].tolist() == ["grain; wheat", "reviewed"]
    assert (cleaned["label"] != cleaned["label_before"]).sum() == ran.json["overruled"]
    assert "Missing, extra and swapped, by class" in Path("report.html").read_text()


def test_lists_stay_lists_and_label_studio_gets_multiple_choices():
    stories().to_parquet("items.parquet")
    found = labelkin.audit(dataset("items.parquet"), top=12)
    found.to_cleaned("cleaned.parquet", apply_suggestions=True)
    assert list(pd.read_parquet("cleaned.parquet")["label"][3]) == ["trade"]
    found.to_sheet("tasks.json", spot_checks=0)
    tasks = {task["data"]["item_id"]: task for task in json.loads(Path("tasks.json").read_text())}
    answer = tasks["s0"]["predictions"][0]
    assert answer["result"][0]["value"]["choices"] == ["grain", "wheat"]
    assert 'choice="multiple"' in Path("tasks.xml").read_text()
    Path("export.json").write_text(json.dumps([tasks["s0"] | {"annotations": [answer]}]))
    data = dataset("items.parquet", reviewed="export.json")
    sets = data.encoding.arrays
    assert sets.classes[sets.labels.verified[0]] == "grain|wheat"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("audit items.csv", "--multi-label"),
        ("audit items.csv --multi-label --method cnld", "cannot work on several labels"),
        ("simulate detect items.csv --multi-label --out x", "cannot work on several labels"),
    ],
)
def test_refusals(cli, line, message):
    joined(stories()).to_csv("items.csv", index=False)
    assert message in " ".join(cli(line, code=2).err.split())


def test_two_sets_that_look_alike_are_not_listed_as_classes_that_overlap():
    items, rng = joined(stories()), np.random.default_rng(0)
    alike = items["label"].isin(["oil", "trade"])
    items.loc[alike, "text"] = [" ".join(rng.choice(TOPICS, 4)) for _ in range(alike.sum())]
    found = labelkin.audit(dataset(items))
    assert found.overlaps.empty
    assert 'id="health"' not in report.render(found._results)


def test_findings_come_with_the_content_and_a_refusal_names_what_was_asked(audit):
    texts = audit.findings_with().set_index("id")["text"]
    assert texts.to_dict() == stories().set_index("id")["text"].to_dict()
    with pytest.raises(InputError, match="^The measure of gain cannot"):
        audit.gain()


def test_copies_with_other_sets_are_in_conflict():
    texts = stories()["text"] + [f" story{at} part{at}" for at in range(200)]
    items = joined(stories()).assign(text=texts)
    items.loc[200] = ["twin", "oil", items["text"][5]]
    found = labelkin.audit(dataset(items), issues=True)
    assert set(found.issues.query("issue == 'conflict' and score == 1")["id"]) == {"s5", "twin"}
    reason = found.findings.set_index("id")["reason"]["twin"]
    assert reason.endswith("item s5 has the same content and is labelled grain|wheat")
