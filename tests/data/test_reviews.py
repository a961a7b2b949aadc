"""A verdict lands on the row that it judged, as a known class, or is refused."""

import numpy as np
import pandas as pd
import pytest
from made_up import world

import labelkin
from labelkin import InputError


def table(size=150):
    """Numbers and a category, without ids. The truth is kept beside them."""
    data = world(size, noise=0.2, signal=3)
    items = pd.DataFrame(data.features).add_prefix("x")
    return items.assign(kind=np.arange(size) % 4, label=data.items["label"]), pd.Series(data.truth)


def filled(items, truth, **options):
    labelkin.audit(items, method="probabilistic", **options).to_sheet("review.csv", spot_checks=40)
    sheet = pd.read_csv("review.csv", dtype=str, keep_default_na=False)
    return sheet.assign(verdict=truth[sheet["id"].astype(int)].to_numpy())


def cleaned(items, sheet, **options):
    options = options or {"method": "probabilistic"}  # the quickest
    return labelkin.audit(items, reviewed=sheet, **options).cleaned()["label"]


@pytest.mark.parametrize(
    "change",
    [
        lambda items: items.sort_values("x0"),
        lambda items: items[::-1][items.columns[::-1]],
        lambda items: items.sort_values("label").assign(note="added since"),
        lambda items: pd.concat([items[:9].assign(x0=7.0).set_axis(range(-9, 0)), items]),
    ],
    ids=["sorted", "reversed", "a new column", "rows in front"],
)
def test_without_ids_a_verdict_follows_its_row(change):
    items, truth = table()
    sheet, moved = filled(items, truth), change(items)
    right = moved["label"].mask(moved.index.isin(sheet["id"].astype(int)), truth)
    moved.to_excel("moved.xlsx", index=False)
    assert cleaned("moved.xlsx", sheet.sort_values("label")).tolist() == right.tolist()


def test_copies_of_one_row_each_get_a_verdict_on_their_own_label():
    items, truth = table(60)
    items = pd.concat([items, items.assign(label=truth)], ignore_index=True)
    truth = pd.concat([truth, truth], ignore_index=True)
    sheet, moved = filled(items, truth), items[::-1]
    before, after = (labelkin.audit(one, reviewed=sheet) for one in (items, moved))
    assert after.summary()["overruled"] == before.summary()["overruled"] > 0
    assert after.summary()["spot_checks"] == 40


def test_rows_known_only_by_their_features_are_followed_too():
    items, truth = table()
    features, labels = items.filter(like="x").to_numpy(), items["label"].to_numpy()
    sheet = filled(features, truth, y=labels)
    _, after = labelkin.audit(features[::-1], labels[::-1], reviewed=sheet).cleaned()
    rows = sheet["id"].astype(int)
    assert list(after[::-1][rows]) == truth[rows].tolist()


def test_a_sheet_without_keys_is_refused_once_a_table_without_ids_is_sorted():
    items, truth = table()
    sheet = filled(items, truth).drop(columns="labelkin_key")
    assert labelkin.audit(items, reviewed=sheet).error_basis == "spot check"
    with pytest.raises(InputError, match="Was it sorted since"):
        cleaned(items.sort_values(["label", "x1"]), sheet)


def test_an_id_that_now_names_other_content_is_refused():
    items, truth = table()
    sheet = filled(items.assign(id=items.index), truth)
    with pytest.raises(InputError, match="row .* other content than the reviewer saw"):
        cleaned(items.sort_values("x0").assign(id=range(len(items))), sheet)


def test_a_deleted_row_and_a_half_sorted_sheet_are_refused():
    items, truth = table()
    sheet = filled(items, truth)
    with pytest.raises(InputError, match="no longer has"):
        cleaned(items.drop(int(sheet["id"][3])), sheet)
    with pytest.raises(InputError, match="only some of the columns sorted"):
        cleaned(items, sheet.sort_values("id").assign(labelkin_key=sheet["labelkin_key"].array))


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("typed", ["ok", "Theroy", "2", "correct", "?"])
def test_a_slip_never_becomes_a_class(typed, multi_label):
    verdicts = pd.DataFrame({"id": ["p0", "p1"], "label": ["vision", typed]})
    with pytest.raises(InputError, match="is not one of the classes"):
        labelkin.Dataset(world(30).items, reviewed=verdicts, multi_label=multi_label)


def test_one_of_several_classes_can_be_new_on_purpose():
    verdicts = pd.DataFrame({"id": ["p0", "p1"], "label": ["vision; new: Law", "law"]})
    after = cleaned(world(60).items, verdicts, multi_label=True)
    assert [set(cell.split("|")) for cell in after[:2]] == [{"Vision", "Law"}, {"Law"}]


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_correction_survives_every_later_cleaning(multi_label):
    """The expert's class is one that all the evidence speaks against."""
    data = world(200, noise=0)
    rows = np.flatnonzero(data.truth == "Theory")[:3]
    verdicts = data.reviews(rows, random=False).assign(label="Vision")
    items = labelkin.audit(data.items, reviewed=verdicts, multi_label=multi_label).cleaned()
    for _ in range(2):
        audit = labelkin.audit(items, multi_label=multi_label)
        assert not audit.findings["flagged"][rows].any()
        items = audit.cleaned(apply_suggestions=True)
        assert list(items["label"][rows]) == ["Vision"] * 3


def test_a_blank_sheet_changes_nothing():
    items, truth = table(60)
    assert cleaned(items, filled(items, truth).assign(verdict="")).tolist() == list(items["label"])


def test_without_ids_or_content_a_verdict_follows_its_group_and_label():
    truth = pd.Series(np.resize(["a", "b", "c"], 120))
    items = pd.DataFrame({"team": truth + (truth.index % 2).astype(str), "label": truth})
    items.loc[::10, "label"] = np.roll(truth, 1)[::10]
    labelkin.audit(items, group="team").to_sheet("review.csv", suspects=12, spot_checks=20)
    sheet = pd.read_csv("review.csv", dtype=str, keep_default_na=False)
    sheet["verdict"] = truth[sheet["id"].astype(int)].to_numpy()
    moved = items.sort_values("label", ignore_index=True)
    assert cleaned(moved, sheet, group="team").tolist() == moved["team"].str[0].tolist()


def test_two_sheets_that_correct_two_copies_correct_both_after_a_sort():
    items = table()[0]
    items = pd.concat([items, items[:1]], ignore_index=True)
    labelkin.audit(items, method="probabilistic").to_sheet("all.csv", suspects=151, spot_checks=0)
    sheet = pd.read_csv("all.csv", dtype=str, keep_default_na=False)
    other = next(name for name in items["label"] if name != items["label"][0])
    sheets = [sheet[sheet["id"] == row].assign(verdict=other) for row in ("0", "150")]
    moved = items.sort_values("x1")
    assert cleaned(moved, sheets)[[0, 150]].tolist() == [other, other]
