"""The round trip: a sheet out, verdicts in, the user's table out."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from made_up import HOSTILE, audit, world

import labelkin

AWKWARD = [
    "007",
    "7",
    "=A1",
    "+x",
    "-y",
    "@z",
    "1e5",
    "1-2",
    "9007199254740993",
    "<r>a</r>",
    "a\tb",
]


def read(path):
    reader = partial(pd.read_excel, engine="openpyxl") if path.endswith("xlsx") else pd.read_csv
    return reader(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("name", ["review.xlsx", "review.csv"])
def test_the_round_trip_mends_what_was_reviewed_and_nothing_else(cli, name):
    data = world(300, noise=0.2)
    data.items["extra"] = "kept, as it is"
    data.items.to_csv("items.csv", sep=";", index=False)
    cli(f"audit items.csv --text text --sheet {name} --spot-checks 60")

    sheet = read(name)
    assert list(sheet) == [
        "id",
        "label",
        "suggested",
        "verdict",
        "random",
        "score",
        "reason",
        "text",
        "labelkin_key",
    ]
    assert (sheet["random"].str.lower() == "true").sum() == 60
    assert (sheet["verdict"] == "").all()
    truth = pd.Series(data.truth, data.items["id"])
    sheet["verdict"] = ["no class fits", *truth[sheet["id"][1:-5]], *[""] * 5]
    sheet.to_excel(name, index=False, engine="openpyxl") if name.endswith("xlsx") else sheet.to_csv(
        name, sep=";", index=False
    )

    summary = cli(f"audit items.csv --text text --reviewed {name} --cleaned out.csv --json").json
    assert summary["error_basis"] == "spot check"
    assert summary["error_interval"][0] < 0.2 < summary["error_interval"][1]
    cleaned = pd.read_csv("out.csv", sep=";", keep_default_na=False)
    pd.testing.assert_frame_equal(
        cleaned[["id", "text", "extra"]], data.items[["id", "text", "extra"]], check_dtype=False
    )
    assert list(cleaned["label_before"]) == list(data.items["label"])
    cleaned = cleaned.set_index("id")
    mended = list(set(sheet["id"][1:-5]) & data.wrong)
    assert cleaned["label_change"][lambda why: why != ""].to_dict() == dict.fromkeys(
        mended, "reviewed"
    ) | {sheet["id"][0]: "set aside"}
    assert list(cleaned["label"][mended]) == list(truth[mended])
    assert (
        summary["changed"] == (cleaned["label"] != cleaned["label_before"]).sum() == len(mended) + 1
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_suggestions_are_applied_only_on_request_and_text_stays_verbatim(cli, suffix):
    data = world(120, HOSTILE)
    data.items.loc[: len(AWKWARD) - 1, "id"] = AWKWARD
    data.save()
    for flag, fewer in (("", 0), ("--apply-suggestions", 6)):
        cli(f"audit items.csv --cleaned out.{suffix} {flag}")
        table = labelkin.Dataset(f"out.{suffix}").sources.items
        assert list(table.text("id")) == list(data.items["id"])
        assert (table.text("label") != data.truth).sum() <= 12 - fewer
        changed = table.text("label") != data.items["label"].array
        assert list(table.text("label_change")) == list(np.where(changed, "suggested", ""))
        assert changed.any() == bool(flag)


def test_a_column_of_numbers_stays_one():
    cleaned = audit(world(120, (3, 1, 20)).items.astype({"label": int})).cleaned(
        apply_suggestions=True
    )
    assert cleaned["label"].dtype == int
    assert (cleaned["label"] != cleaned["label_before"]).any()


@pytest.mark.parametrize("name", ["review.xlsx", "review.csv"])
def test_awkward_ids_and_labels_survive_a_sheet(name):
    items = world(len(AWKWARD) * 3, AWKWARD, noise=0).items
    items.loc[: len(AWKWARD) - 1, "id"] = AWKWARD
    items = items.assign(text="=2+2 " + items["text"])
    audit(items).to_sheet(name)
    sheet = read(name).assign(verdict=lambda rows: rows["label"])
    if name.endswith("csv"):
        sheet.to_csv(filled := "filled.csv", index=False)
    else:
        book = openpyxl.load_workbook(name)
        for row in book["items"].iter_rows(min_row=2):
            row[3].value, row[3].data_type = row[1].value, "s"
        book.save(filled := "filled.xlsx")
    reviews = labelkin.Dataset(items, reviewed=filled).sources.reviews[0].frame
    assert sorted(zip(reviews["id"], reviews["label"], strict=True)) == sorted(
        zip(items["id"], items["label"], strict=True)
    )
    if name.endswith("csv"):
        assert not read(name).stack().str.match("[-=+@]").any()
    else:
        assert {
            cell.data_type for row in openpyxl.load_workbook(name)["items"] for cell in row
        } <= set("snb")


def test_the_verdict_column_has_a_drop_down_of_classes():
    labelkin.audit(world().dataset()).to_sheet("review.xlsx", suspects=7, spot_checks=0)
    book = openpyxl.load_workbook("review.xlsx")
    (rule,) = book["items"].data_validations.dataValidation
    assert (str(rule.sqref), rule.formula1) == ("D2:D8", "classes!$A$2:$A$5")
    assert [cell.value for cell in book["classes"]["A"][1:]] == [
        "Systems",
        "Theory",
        "Vision",
        "no class fits",
    ]


def test_spot_checks_fall_on_suspects_as_often_as_on_the_rest_and_all_along_the_sheet():
    data = world(1_000, noise=0.3)
    labelkin.audit(data.dataset()).to_sheet("review.csv", spot_checks=400)
    sheet = pd.read_csv("review.csv")
    assert sheet["id"].is_unique
    for half in (sheet[: len(sheet) // 2], sheet[len(sheet) // 2 :]):
        assert half["random"].sum() == pytest.approx(200, abs=15)
        assert half["id"][half["random"]].isin(data.wrong).mean() == pytest.approx(0.3, abs=0.08)


def test_python_refuses_to_write_over_an_input():
    world().save()
    before = Path("items.csv").read_bytes()
    with pytest.raises(labelkin.InputError, match="is an input"):
        audit("items.csv").to_sheet("items.csv")
    assert Path("items.csv").read_bytes() == before


def test_a_filled_sheet_is_never_written_over_nor_read_without_its_verdict_column(cli):
    world(60).save()
    for _ in range(2):
        cli("audit items.csv --sheet review.csv")
    sheet = read("review.csv").assign(verdict="Theory")
    sheet.to_csv("review.csv", index=False)
    assert "may hold someone's work" in cli("audit items.csv --sheet review.csv", code=2).err
    sheet.rename(columns={"verdict": "mine"}).to_csv("review.csv", index=False)
    assert "no column 'verdict'" in cli("audit items.csv --reviewed review.csv", code=2).err


def test_a_cleaned_frame_keeps_its_index_takes_a_new_class_and_can_be_audited_again():
    items = world(60, noise=0).items.iloc[::-1]
    items = items.assign(label=items["label"].mask(items.index == 1, items["label"].str.lower()))
    reviews = pd.DataFrame({"id": ["p0"], "label": ["new: Robotics"]})
    cleaned = audit(items.astype({"label": "category"}), reviewed=reviews).cleaned()
    assert list(cleaned.loc[[0, 1, 2], "label_change"]) == ["reviewed", "respelt", ""]
    assert cleaned["label"][0] == "Robotics"
    assert audit(cleaned).summary()["used"]["content"] == ["'text' as text"]


def test_a_column_of_numbers_stays_one_when_a_review_adds_a_class():
    items = pd.DataFrame({"label": [1, 2] * 10, "x": [0.0, 1.0] * 10})
    data = labelkin.Dataset(items, use="x", reviewed=pd.DataFrame({"id": [0], "label": ["new: 3"]}))
    assert labelkin.audit(data).cleaned()["label"].tolist() == [3, 2] + [1, 2] * 9


def test_json_lines_hold_only_what_json_allows(cli):
    items = pd.DataFrame({"label": ["a", "b"] * 10, "x": [0, 1] * 10, "far": float("inf")})
    items.assign(list=[[1.5, float("-inf")]] * 20).to_parquet("items.parquet")
    cli("audit items.parquet --use x --cleaned cleaned.jsonl")
    row = json.loads(Path("cleaned.jsonl").read_text().splitlines()[0])
    assert (row["x"], row["far"], row["list"]) == (0, "inf", [1.5, "-inf"])


def test_the_sheet_has_every_column_with_the_telling_ones_first():
    data, names = world(200), [f"column {letter}" for letter in "abcdefghijklmnopqrs"]
    items = data.items[["id", "label"]].assign(**dict.fromkeys(names, 0.0))
    items[names] = np.random.default_rng(0).random((200, 19))
    items["column q"] += data.truth == "Theory"
    labelkin.audit(labelkin.Dataset(items)).to_sheet("sheet.csv")
    shown = pd.read_csv("sheet.csv").filter(like="column ").columns
    assert (shown[0], sorted(shown)) == ("column q", names)
