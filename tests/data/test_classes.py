import numpy as np
import pandas as pd
import pytest
from made_up import audit, encoded, notes, world

from labelkin import InputError
from labelkin.data.classes import UnknownClassError, known_class, known_classes
from labelkin.errors import Notes
from labelkin.io.table import Table


@pytest.mark.parametrize(
    "classes",
    [
        ("cat", "dog"),
        ("1", "2"),
        ("0", "5", "26"),
        ("6", "2", "10"),
        ("true", "false"),
        ("NA", "None", "null"),
        ("a", "A"),
        ("007", "7"),
    ],
)
def test_labels_come_back_as_written(classes):
    data = world(90, classes).save()
    findings = audit("items.csv").findings.set_index("id")
    assert list(findings["label"][data.items["id"]]) == list(data.items["label"])
    assert set(findings["suggested"]) == set(classes)


def test_ids_are_kept_exactly_and_matched_across_types():
    ids = ["007", "7", "9007199254740993001", "9007199254740993002"]
    items = world(12).items.assign(id=ids + list("abcdefgh"))
    links = pd.DataFrame({"source": [7], "target": [9007199254740993002]})
    assert list(zip(*encoded(items, links=links).relations[0].weights.nonzero(), strict=True)) == [
        (1, 3),
        (3, 1),
    ]
    items.to_csv("items.csv", index=False)
    assert set(audit("items.csv").findings["id"]) == set(items["id"])


def test_rare_spellings_join_their_class_with_a_note():
    items = world(90, noise=0).items
    rows = items.index[items["label"] == "Theory"][:3]
    items.loc[rows, "label"] = ["theory", "Theory.", "Theory "]
    result = audit(items)
    assert len(result.classes) == 3
    assert all(part in notes(result) for part in ("'theory'", "'Theory.'", "read as 'Theory'"))
    assert "'Theory '" in notes(result)
    assert {"theory", "Theory "} < set(result.findings["label"])


def test_a_class_of_one_is_named_with_its_near_spelling():
    items = world(201, ("Theory", "Systems"), noise=0).items
    items.loc[(items["label"] == "Theory").idxmax(), "label"] = "Thoery"
    result = audit(items)
    assert "'Thoery' has only 1 item. Did you mean 'Theory'?" in notes(result)
    assert result.findings["flagged"].sum() <= 3


def test_reviews_of_unknown_or_doubly_judged_items_are_refused():
    items = world(12).items
    for ids, message in (
        (["nobody"], "not the id of an item"),
        (["p1", "p1"], "two different verdicts"),
    ):
        with pytest.raises(InputError, match=message):
            encoded(
                items, reviewed=pd.DataFrame({"id": ids, "label": ["Theory", "Vision"][: len(ids)]})
            )


def test_of_two_files_of_reviews_the_later_wins():
    files = [pd.DataFrame({"id": ["p1"], "label": [name]}) for name in ("Theory", "Vision")]
    data = encoded(world(12).items, reviewed=files)
    assert data.classes[data.labels.verified[1]] == "Vision"
    np.testing.assert_array_equal(np.flatnonzero(data.labels.reviewed), [1])


def test_no_class_fits_is_never_a_class_and_a_blank_label_is_never_trusted():
    items = pd.DataFrame({"id": list("abc"), "label": ["x", "No class fits", ""], "sure": True})
    votes = pd.DataFrame(
        {"id": list("bcc"), "annotator": list("ppq"), "label": ["x", "y", "no class fits"]}
    )
    data = encoded(items, annotations=votes, trusted="sure")
    assert data.classes == ["x", "y"]
    assert (list(data.labels.standing), list(data.labels.trusted)) == (
        [0, -1, 1],
        [True, False, False],
    )


CLASSES = ["benign", "malignant", "wrong number", "1"]


def column(*typed):
    return Table("review.csv", pd.DataFrame({"label": typed}, range(2, 2 + len(typed))))


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (" MALIGNANT. ", "malignant"),
        ("wrong   number", "wrong number"),
        ("1.0", "1"),
        ("No class fits", "no class fits"),
        ("", ""),
        ("New:cyst", "cyst"),
        ("new: Benign", "benign"),
    ],
)
def test_known_and_deliberately_new_classes_are_stored(typed, stored):
    assert known_class(typed, CLASSES) == stored


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ok", None),
        ("2", None),
        ("new:", None),
        ("malignent", "malignant"),
        ("wro", "wrong number"),
    ],
)
def test_anything_else_is_refused(typed, meant):
    with pytest.raises(UnknownClassError) as refusal:
        known_class(typed, CLASSES)
    assert refusal.value.meant == meant


def test_a_class_whose_name_looks_marked_is_itself():
    assert known_class("new: york", ["new: york", "york"]) == "new: york"


def test_a_class_marked_new_in_one_row_is_known_in_all():
    notes = Notes(silent=True)
    stored = known_classes(column("Cyst", "benign", "new: cyst"), "label", CLASSES, notes)
    assert stored.tolist() == ["cyst", "benign", "cyst"]
    assert notes == ["'cyst' is a new class."]


def test_every_unknown_answer_is_named_however_often_it_was_typed():
    table = column("benign", *["ok"] * 40, "malignent")
    with pytest.raises(InputError, match=r"(?s)row 3 \(and 39 more rows\): 'ok'.*row 43: 'malig"):
        known_classes(table, "label", CLASSES, Notes())
