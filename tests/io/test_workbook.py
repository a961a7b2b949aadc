import pandas as pd
import pytest
from made_up import read, saved

from labelkin import Dataset, InputError


@pytest.fixture(autouse=True)
def _workbook(_in_a_fresh_folder):
    with pd.ExcelWriter("book.xlsx") as book:
        for name, labels in (("Key", ["a", "b"]), ("Data", ["b", "b", "a"])):
            pd.DataFrame({"label": labels}).to_excel(book, sheet_name=name, index=False)


def test_the_named_sheet_is_read():
    assert list(read("book.xlsx", worksheet="data")[0].values()) == ["b", "b", "a"]


def test_without_a_name_the_other_sheets_are_mentioned():
    labels, notes = read("book.xlsx")
    assert list(labels.values()) == ["a", "b"]
    assert "and not 'Data'. For the items, --worksheet chooses" in notes


@pytest.mark.parametrize(("cells", "unsure"), [(["2.319", "5.540"], True), ([2.319, 800], False)])
def test_only_numbers_stored_as_text_can_be_ambiguous(cells, unsure):
    pd.DataFrame({"label": ["a", "b"], "x": cells}).to_excel("a.xlsx", index=False)
    assert ("decimals or thousands" in read("a.xlsx", use="x")[1]) == unsure


def test_faults(cli):
    assert "Did you mean 'Data'" in cli("audit book.xlsx --worksheet Dataa", code=2).err
    with pytest.raises(InputError, match="--worksheet needs"):
        Dataset(saved("a.csv", "label\na\n"), worksheet="Data")
