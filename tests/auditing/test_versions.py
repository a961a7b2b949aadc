import numpy as np
import pandas as pd
import pytest

from labelkin import InputError, audit, diff
from labelkin.auditing.versions import KINDS

NAMES = np.array(["ant", "bee", "cat"])
TRUE = NAMES[np.arange(300) % 3]
OTHER = NAMES[(np.arange(300) + 1) % 3]


def version(wrong=(), ids=True):
    """300 items in three clear clusters, with a wrong label in the rows `wrong`."""
    points = np.random.default_rng(0).normal(size=(300, 3)) + 6 * np.eye(3)[np.arange(300) % 3]
    table = pd.DataFrame(points.round(3), columns=["x", "y", "z"])
    table["label"] = np.where(np.isin(np.arange(300), wrong), OTHER, TRUE)
    return table.assign(id=[f"i{row}" for row in range(300)]) if ids else table


def counts(result):
    summary = result.summary()
    return {kind: summary[kind] for kind in KINDS if summary[kind]}


def filled(result, name="sheet.csv", **options):
    """A sheet with the true classes, which the content gives away."""
    result.to_sheet(name, **options)
    sheet = pd.read_csv(name)
    return sheet.assign(verdict=NAMES[sheet[["x", "y", "z"]].to_numpy().argmax(axis=1)])


def test_a_hand_worked_case():
    old = pd.DataFrame({"id": list("abcdefg"), "label": ["x", "x", "y", "y", "", "x", "Y"]})
    new = pd.DataFrame({"id": list("hgfecba"), "label": ["z", "y", "", "y", "z", "y", "x"]})
    result = diff(old, new)
    assert set(result.changes[["id", "change", "old", "new"]].itertuples(index=False)) == {
        ("b", "relabelled", "x", "y"),
        ("c", "relabelled", "y", "z"),
        ("d", "removed", "y", ""),
        ("e", "labelled", "", "y"),
        ("f", "unlabelled", "x", ""),
        ("h", "added", "", "z"),
    }
    assert result.classes.to_numpy().tolist() == [
        ["y", 3, 3, 0, 1, 2, 1],
        ["x", 3, 1, 0, 0, 0, 2],
        ["z", 0, 2, 1, 0, 1, 0],
    ]
    assert (result.better, result.gain, result.gain_interval) == ("unknown", None, (-2, 2))


def test_equal_versions():
    result = diff(version(), version().iloc[::-1])
    assert (counts(result), result.better, result.to_sheet("sheet.csv")) == ({}, "equal", 0)


@pytest.mark.parametrize("ids", [True, False])
def test_the_evidence_finds_the_right_label_in_shuffled_rows(ids):
    old, new = version(range(30), ids)[:-5], version(range(20, 40), ids).drop([100, 101])
    result = diff(old, new.sample(frac=1, random_state=0).reset_index(drop=True))
    assert counts(result) == {"added": 5, "removed": 2, "relabelled": 30}
    assert result.moves[["for_new", "for_old"]].sum().tolist() == [20, 10]
    assert result.better == "unknown"


def test_the_evidence_learns_from_neither_version():
    """A cluster that only changed and added items are in must be judged alike either way round."""
    old = version()
    old.loc[:59, ["x", "y", "z"]] -= 20
    old.loc[:59, "label"] = "ant"
    new = old.assign(label=old["label"].mask(old.index < 60, "bee"), before=old["label"])
    old = old.assign(before=old["label"])
    forth, back = diff(old[30:], new).changes[30:], diff(new[30:], old).changes[30:]
    assert forth["new_chance"].tolist() == back["old_chance"].tolist()
    assert forth["new_chance"].notna().all()


def test_a_class_that_only_one_version_has_is_not_judged():
    new = version().replace({"label": {"cat": "lynx"}})
    result = diff(version(), new)
    assert result.summary()["evidence"]["undecided"] == 100
    sheet = filled(result).assign(verdict="Cat")
    assert diff(version(), new, reviewed=sheet).better == "old"


def test_copies_that_kept_their_labels_are_no_changes():
    old = pd.DataFrame({"text": ["hi", "hi", "hi", "yo"], "label": ["a", "b", "b", "a"]})
    new = pd.DataFrame({"text": ["yo", "hi", "hi", "hi"], "label": ["a", "b", "c", "a"]})
    assert diff(old, new).changes[["old", "new"]].to_numpy().tolist() == [["b", "c"]]


def test_a_saved_index_does_not_keep_rows_apart():
    old, new = version([4], ids=False), version(ids=False)[::-1].reset_index(drop=True)
    assert counts(diff(old.reset_index(), new.reset_index())) == {"relabelled": 1}


def test_rows_that_cannot_be_matched_are_refused():
    old = version()
    with pytest.raises(InputError, match="numbered anew"):
        diff(old, old[1:].assign(id=old["id"][:-1].array))
    with pytest.raises(InputError, match="no id in common"):
        diff(old, old.assign(id=range(300)))
    with pytest.raises(InputError, match="no row in common"):
        diff(old.drop(columns="id"), old.assign(x=0.5))


def test_either_version_may_be_bare_labels():
    old, new = version(range(9)), version()
    for pair in ((old[["id", "label"]], new), (old, new[["id", "label"]][::-1])):
        assert diff(*pair, use=["x", "y", "z"]).changes["favours"].tolist() == ["new"] * 9


def test_the_text_may_be_in_the_old_version_alone():
    old = pd.DataFrame({"id": [1, 2], "label": ["a", "b"], "text": ["one", "two"]})
    new = pd.DataFrame({"id": [2, 1], "label": ["a", "a"], "by": ["ann", "bo"]})
    diff(old, new, text="text").to_sheet("sheet.csv")
    assert pd.read_csv("sheet.csv")[["id", "text"]].to_numpy().tolist() == [[2, "two"]]


def test_two_columns_of_one_table():
    table = version().assign(first=version(range(9))["label"])
    result = diff(table, table, old_label="first")
    assert counts(result) == {"relabelled": 9}
    assert "first" not in filled(result)


def test_the_sheet_is_the_same_whichever_version_is_new():
    old, new = version(range(90)), version()
    sheet = filled(diff(old, new))
    pd.testing.assert_frame_equal(sheet, filled(diff(new, old)))
    assert 15 <= (sheet["either"] == sheet["verdict"]).sum() <= 35
    assert (diff(old, new, reviewed=sheet).better, len(sheet)) == ("new", 50)
    assert diff(new, old, reviewed=sheet).better == "old"


@pytest.mark.parametrize("ids", [True, False])
def test_rounds_end_at_the_true_gain(ids):
    old, new, sheets = version(range(62), ids), version(range(62, 122), ids), []
    while (result := diff(old, new, reviewed=sheets[::-1])).better == "unknown":
        assert result.gain_interval[0] <= 2 <= result.gain_interval[1]
        sheets.append(filled(result).sort_values("x"))
        new = new.sample(frac=1, random_state=0)
    assert (result.better, result.gain, result.summary()["spot_checks"]) == ("new", 2, 122)


def test_the_reviews_that_made_a_version_are_no_sample_of_it():
    """The old version is better: 40 labels were mended by reviews, and 80 spoilt."""
    old, new = version(range(0, 280, 7)), version(np.flatnonzero(np.arange(300) % 7 == 1))
    new.loc[2:260:7, "label"] = OTHER[2:261:7]
    made_from = version().loc[0:279:7, ["id", "label"]].assign(random=True)
    result = diff(old, new, reviewed=made_from)
    assert (result.better, result.summary()["spot_checks"]) == ("unknown", 0)


def test_a_sheet_of_other_changes_is_no_sample():
    sheet = filled(diff(version(range(60)), version()))
    result = diff(version(range(60)), version(range(100, 200)), reviewed=sheet)
    assert result.better == "unknown"
    assert "not drawn from these changes" in result.summary()["notes"][0]


def test_a_sheet_of_changes_is_no_sample_for_an_audit():
    sheet = filled(diff(version(range(60)), version()))
    summary = audit(version(range(60)), reviewed=sheet).summary()
    assert (summary["spot_checks"], summary["next_step"]["found"]) == (0, 50)


@pytest.mark.parametrize("ids", [True, False])
def test_a_cleaned_table_as_the_new_version(ids):
    old = version(range(12), ids)
    verdicts = pd.DataFrame({"id": old.get("id", old.index)[:12], "label": TRUE[:12]})
    verdicts.loc[0, "label"] = "no class fits"
    cleaned = audit(old, reviewed=verdicts).cleaned()
    assert diff(old, cleaned, reviewed=verdicts).gain_interval == (11, 11)
    result = diff(old, cleaned)
    assert result.better == "unknown"
    assert "marks 11 changes as reviewed" in result.summary()["notes"][0]
    assert counts(result) == {"relabelled": 11, "unlabelled": 1}
    assert not filled(result).filter(like="label_").size


def test_several_labels_an_item():
    old = pd.DataFrame({"id": list("abc"), "label": ["x|y", "x|w", "y"]})
    new = old.assign(label=["y, x", "x, z", "y"])
    result = diff(old, new, multi_label=True)
    assert result.classes.set_index("label")[["gained", "lost"]].to_dict("index") == {
        "w": {"gained": 0, "lost": 1},
        "z": {"gained": 1, "lost": 0},
        "x": {"gained": 0, "lost": 0},
        "y": {"gained": 0, "lost": 0},
    }
    result.to_sheet("sheet.csv")
    sheet = pd.read_csv("sheet.csv").assign(verdict="x; w")
    assert diff(old, new, multi_label=True, reviewed=sheet).better == "old"


def test_the_class_on_which_the_versions_agree_most_gets_no_head_start():
    """The changed items lie half way between a class of 270 agreed labels and one of 30."""
    rng, labels = np.random.default_rng(0), ["big"] * 270 + ["few"] * 130
    x = np.append(rng.normal(size=300) + np.repeat([-1, 1], [270, 30]), rng.normal(0, 0.3, 100))
    old = pd.DataFrame({"x": x, "label": labels})
    result = diff(old, old.assign(label=labels[:300] + ["big"] * 100))
    assert 0.3 < result.changes["new_chance"].mean() < 0.7  # by the classes' sizes it would be 0.9
