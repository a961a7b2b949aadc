"""Sheets as people really treat them: a spot check counts only where it is sound."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import notes, world
from scipy.stats import hypergeom

import labelkin

DATA = world(500, noise=0.3, signal=1)
ITEMS = DATA.items[["id", "label"]].assign(x=DATA.features[:, 0], y=DATA.features[:, 1])
TRUTH = pd.Series(DATA.truth, DATA.items["id"])


def audit(*sheets, items=ITEMS, **options):
    """The plainest detector is the quickest, and no statement may depend on the detector."""
    method = {"method": "probabilistic"} if "x" in items else {}
    return labelkin.audit(items, reviewed=list(sheets), **method, **options)


def sheet_of(result, **sizes):
    result.to_sheet("sheet.csv", **sizes)
    sheet = pd.read_csv("sheet.csv", keep_default_na=False)
    return sheet.assign(verdict=TRUTH[sheet["id"]].to_numpy())


@pytest.fixture
def first():
    return sheet_of(audit(), suspects=20, spot_checks=80)


def test_sorting_splitting_and_repeating_a_sheet_change_nothing(first):
    def stated(*sheets):
        result = audit(*sheets, target=0.2)
        return result.summary()["spot_checks"], result.certificate.high

    halves = (
        first.assign(verdict=first["verdict"].where(first.index % 2 == odd)) for odd in (0, 1)
    )
    assert stated(first)[0] == 80
    assert stated(first) == stated(first.sort_values("verdict")) == stated(first, first)
    assert stated(first) == stated(*halves)


@pytest.mark.parametrize("keys", [True, False])
def test_a_sheet_says_nothing_of_other_labels(first, keys):
    better = ITEMS.assign(label=ITEMS["label"].mask(ITEMS["id"].isin(first["id"]), DATA.truth))
    result = audit(first if keys else first.drop(columns="labelkin_key"), items=better)
    assert result.error_interval is None
    assert "other labels" in notes(result)


def test_it_says_nothing_once_labels_that_it_never_showed_have_changed_or_come(first):
    spoilt = ITEMS.assign(label=ITEMS["label"].where(ITEMS["id"].isin(first["id"]), "Vision"))
    more = pd.concat([ITEMS, ITEMS[:5].assign(id=list("abcde"))], ignore_index=True)
    assert [audit(first, items=one).error_interval for one in (spoilt, more)] == [None, None]


def test_a_list_of_verdicts_does_not_vouch_for_the_table_that_it_corrected(first):
    listed = first[["id", "verdict", "random"]].rename(columns={"verdict": "label"})
    assert audit(listed, items=audit(listed).cleaned()).error_interval is None


def test_a_corrected_table_gets_a_new_draw(first):
    again = sheet_of(audit(items=audit(first).cleaned()), suspects=0, spot_checks=80)
    assert again["id"].isin(first["id"][first["random"]]).sum() < 25


@pytest.mark.parametrize("delete", [False, True])
def test_dropping_the_hard_rows_cannot_pass_a_set(first, delete):
    easy = first["verdict"] == first["label"]
    sheet = first[easy] if delete else first.assign(verdict=first["verdict"].where(easy))
    result = audit(sheet, target=0.15)
    assert result.error_interval[0] < 0.1 < 0.27 < result.error_interval[1]
    assert not result.certificate.met
    if not delete:
        asked = set(sheet_of(result, suspects=0)["id"])
        assert set(first["id"][:-10][first["random"] & ~easy]) <= asked


def test_stopping_halfway_down_is_a_smaller_spot_check(first):
    result = audit(first.assign(verdict=first["verdict"].where(first.index < 50)))
    assert result.summary()["spot_checks"] == first["random"][:50].sum()
    assert "no verdict" not in notes(result)


def test_a_later_sheet_needs_the_earlier_ones_in_any_order(first):
    second = sheet_of(audit(first), suspects=0, spot_checks=130)
    assert audit(second, first).summary()["spot_checks"] == 130
    assert audit(second).error_interval is None
    assert "every earlier sheet" in notes(audit(second))


def test_a_sheet_drawn_after_a_plain_list_counts_wherever_the_list_is_given():
    listed = DATA.reviews(range(60), random=False)
    sheet = sheet_of(audit(listed), suspects=0, spot_checks=40)
    assert audit(sheet, listed).summary()["spot_checks"] == 40


def test_a_suspect_cannot_be_passed_off_as_a_spot_check(first):
    assert audit(first.assign(random=True)).summary()["spot_checks"] == 80


def test_keys_come_back_from_label_studio():
    audit().to_sheet("tasks.json", suspects=5, spot_checks=30)
    tasks = json.loads(Path("tasks.json").read_text())[::-1]
    for number, task in enumerate(tasks, 1):
        value = {"choices": [TRUTH[task["data"]["item_id"]]]}
        result = {"from_name": "verdict", "to_name": "content", "type": "choices", "value": value}
        task |= {"id": number, "annotations": [{"id": number, "result": [result]}]}
    Path("answers.json").write_text(json.dumps(tasks))
    assert audit("answers.json").summary()["spot_checks"] == 30
    assert audit("answers.json", items=ITEMS.assign(label=DATA.truth)).error_interval is None


def test_the_record_is_enough_to_redo_the_sum(first):
    """By the likelihood ratio that an even draw without a plan comes to, worked out anew."""
    result = audit(first, target=0.2)
    record = result.record
    drawn, gaps = record[record["random"]], [1, 0.85, 0.7, 0.55, 0.4, 0.3, 0.2, 0.12, 0.06, 0.03]
    assert list(drawn["id"]) == list(first["id"][first["random"]])
    assert list(record["wrong"]) == list(record["label"] != record["verdict"])

    def chance(errors):
        return hypergeom.pmf(drawn["wrong"].sum(), drawn["pool"].max(), errors, len(drawn))

    possible = np.arange(record["wrong"].sum() + 1, 400)
    wealth = np.mean([chance(possible - np.ceil(gap * possible)) for gap in gaps], axis=0)
    most = possible[wealth < 20 * chance(possible)].max()
    assert result.certificate.high == pytest.approx((most - record["wrong"].sum()) / 500)


def until_certified(items, truth, target, **options):
    sheets = []
    while not (result := audit(*sheets, items=items, target=target, **options)).certificate.met:
        result.to_sheet("sheet.csv")
        sheet = pd.read_csv("sheet.csv", keep_default_na=False)
        sheets.append(sheet.assign(verdict=truth(sheet)))
        assert len(sheets) < 12
    return result


def test_several_labels_an_item_are_certified():
    extra = np.where(DATA.features[:, 3] > 0, "|Long", "")
    items, truth = DATA.items.assign(label=DATA.items["label"] + extra), TRUTH + extra
    result = until_certified(items, lambda sheet: truth[sheet["id"]].array, 0.15, multi_label=True)
    pairs = zip(result.cleaned()["label"], truth, strict=True)
    left = np.mean([set(one.split("|")) != set(true.split("|")) for one, true in pairs])
    assert left <= result.certificate.high <= 0.15
    assert result.certificate.reviews < 400
    long = result.shares.set_index("label").loc["Long"]
    assert long["low"] <= (extra != "").mean() <= long["high"]


def test_entities_are_certified_by_sentence_and_follow_their_sentences():
    missed = np.arange(300) % 5 == 0
    tokens = [["to", f"Town{row % 7}", "on", f"day{row}"] for row in range(300)]
    tags = [["O", "O" if miss else "B-LOC", "O", "O"] for miss in missed]
    items = pd.DataFrame({"tokens": tokens, "ner_tags": tags})
    sheets = []

    def truth(sheet):
        verdicts = sheet["sentence"].str.replace(r"(Town\d)", r"[\1]LOC", regex=True)
        sheets.append(sheet.assign(verdict=verdicts))
        return verdicts

    result = until_certified(items, truth, 0.1)
    left = np.mean([row[1] == "O" for row in result.cleaned()["ner_tags"]])
    assert left <= result.certificate.high <= 0.1
    assert "cleaned sentences" in repr(result)
    turned = audit(*sheets, items=items[::-1].reset_index(drop=True), target=0.1)
    assert turned.certificate.high == result.certificate.high
    assert list(turned.cleaned()["ner_tags"])[::-1] == list(result.cleaned()["ner_tags"])


def test_a_missing_earlier_sheet_is_noticed_without_spot_checks_too(first):
    assert "corrections are missing" in notes(
        audit(sheet_of(audit(first), suspects=9, spot_checks=0))
    )


def test_corrections_typed_over_the_labels_are_refused(first):
    with pytest.raises(labelkin.InputError, match="'label' was edited"):
        audit(first.assign(label=first["verdict"], verdict=""))


def test_a_row_deleted_since_its_review_loses_only_its_own_verdict(first):
    result = audit(first, items=ITEMS[ITEMS["id"] != first["id"][0]])
    assert "1 verdict on rows" in notes(result)
    assert result.summary()["next_step"]["reviews"] == len(first) - 1
