"""What a spreadsheet adds to a table, or does to its ids, is named."""

import pandas as pd
import pytest
from made_up import encoded, read, saved

from labelkin import InputError

TABLE = "id,label,amount\na,cat,1.5\nb,dog,2\nc,cat,4\n"


@pytest.mark.parametrize(
    "rows", ["Total,,7.5", ",Grand total,7.5", "Summe,,$7.50", ",,7.5", "Total,,7.5\nAverage,,2.5"]
)
def test_totals_are_left_out(rows):
    labels, notes = read(saved("a.csv", TABLE + rows))
    assert list(labels) == ["a", "b", "c"]
    assert "row 5 looks like totals" in notes


@pytest.mark.parametrize("row", ["total,cat,7.5", "d,,7.5", "d,total,3", "4,total,3", "4,,3"])
def test_items_that_resemble_totals_stay(row):
    assert len(read(saved("a.csv", TABLE + row))[0]) == 4


def test_two_common_spellings_are_two_classes_with_a_note():
    labels, notes = read(pd.DataFrame({"label": ["Billing", "billing"] * 5}))
    assert set(labels.values()) == {"Billing", "billing"}
    assert "'Billing', 'billing' are spelt almost alike" in notes


@pytest.mark.parametrize(
    ("whole", "short"),
    [
        ("00152", "152"),
        ("123456789012", "1.23E+11"),
        ("1234567890123456789", "1234567890123450000"),
    ],
)
@pytest.mark.parametrize("role", ["reviewed", "annotations", "probs", "links"])
@pytest.mark.parametrize("in_items", [False, True])
def test_shortened_ids(whole, short, role, in_items):
    ours, theirs = (short, whole) if in_items else (whole, short)
    other = {
        "reviewed": {"id": [theirs], "label": "a"},
        "annotations": {"id": [theirs], "label": "a", "annotator": "x"},
        "probs": {"id": [theirs], "a": 1.0},
        "links": {"source": [theirs], "target": theirs},
    }
    with pytest.raises(InputError, match="A spreadsheet seems to have taken the ids for numbers"):
        encoded(pd.DataFrame({"id": [ours], "label": "a"}), **{role: pd.DataFrame(other[role])})


def test_ids_rounded_to_the_same():
    with pytest.raises(InputError, match="both row 2 and row 3.*A spreadsheet"):
        read(saved("a.csv", "id,label\n1.23E+11,a\n1.23E+11,b\n"))


@pytest.mark.parametrize("row", [",,kg", "-,-,[kg]", "(text),(class),mg / l", ",,%", ",,m2"])
def test_a_row_of_units_is_left_out(row):
    labels, notes = read(saved("a.csv", TABLE.replace("\n", f"\n{row}\n", 1)))
    assert list(labels) == ["a", "b", "c"]
    assert "row 2 looks like units" in notes


@pytest.mark.parametrize(
    "text",
    [
        "id,label,amount\nz,,tbd\na,cat,1\nb,dog,2\nc,cat,4\n",
        "label,amount\ncat,tbd\ncat,1\ndog,2\ncat,4\n",
        "label,amount\n,n/a\ncat,1\ndog,2\ncat,4\n",
        "label,text,amount\n,hello,tbd\ncat,a,1\ndog,b,2\ncat,c,4\n",
    ],
)
def test_items_that_resemble_units_stay(text):
    assert len(read(saved("a.csv", text))[0]) == 4
