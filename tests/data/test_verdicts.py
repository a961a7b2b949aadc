import pandas as pd
import pytest

from labelkin.data.verdicts import UnknownClassError, known_class, known_classes
from labelkin.errors import InputError, Notes
from labelkin.io.table import Table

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
