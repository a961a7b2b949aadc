import resource
from datetime import date
from functools import partial
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from made_up import world

import labelkin
from labelkin import InputError, auditing
from labelkin.errors import Notes
from labelkin.io import writing
from labelkin.io.cells import escape, unescape
from labelkin.io.outputs import replacing
from labelkin.io.reading import read_table
from labelkin.io.writing import TABLE_SUFFIXES

ITEMS = world(60).items
write_table = partial(writing.write_table, sources=[])


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_a_full_disk_is_named_and_spares_the_old_file(suffix):
    with replacing(path := Path(f"a{suffix}"), []) as draft:
        draft.write_text("old")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, before[1]))
    try:
        with pytest.raises(InputError, match="Cannot write"):
            write_table(ITEMS, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [(file, file.read_text()) for file in Path().iterdir()] == [(path, "old")]


RISKY = ["=1+1", "'=1+1", "''@a", " -a", "+A1", "-1", "+1", "'+1", "-", "'-", "007", "'05", "it's"]


def read_back(name):
    return read_table(name, "items", ["label"], Notes()).text("label")


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_text_comes_back_as_written(suffix):
    write_table(pd.DataFrame({"label": RISKY}), f"a{suffix}")
    assert read_back(f"a{suffix}").tolist() == [cell.strip() for cell in RISKY]


def test_only_what_a_spreadsheet_would_run_gets_an_apostrophe():
    write_table(pd.DataFrame({"=a": ["=1+1", "@b", "-1", "+1", "-", "007"]}), "a.csv")
    written = Path("a.csv").read_text().replace('"', "").split()
    assert written == ["'=a", "'=1+1", "'@b", "-1", "+1", "-", "007"]


def test_a_sheets_numbers_come_back_as_written_too():
    write_table(pd.DataFrame({"label": escape(pd.Series(RISKY, dtype="string"))}), "a.csv")
    assert {'"\'007"', '"\'+1"', '"-1"'} < set(Path("a.csv").read_text().split())
    assert unescape(read_back("a.csv")).tolist() == [cell.strip() for cell in RISKY]


def test_a_new_version_of_a_table_keeps_its_cells_and_escapes_new_ones():
    Path("items.csv").write_text("@text;label\n@ann hi;'=a\n=B2;b\n")
    table = read_table("items.csv", "items", ["label"], Notes())
    write_table(table.frame.replace({"b": "=typed"}), "a.csv", original=table)
    assert Path("a.csv").read_text().replace('"', "") == "@text;label\n@ann hi;'=a\n=B2;'=typed\n"


@pytest.mark.parametrize(("column", "option"), [("text", "--cleaned"), ("id", "--out")])
def test_a_cell_too_long_for_xlsx_is_refused_before_the_audit(column, option, cli, monkeypatch):
    items = ITEMS.copy()
    items.loc[7, column] = "x" * 32_768
    items.to_csv("items.csv", index=False)
    monkeypatch.delattr(auditing, "audit")
    assert f"row 9, column '{column}'" in cli(f"audit items.csv {option} a.xlsx", code=2).err
    with pytest.raises(InputError, match=f"row 9, column '{column}'.*32,767"):
        write_table(items, "a.xlsx")


def test_dates_before_a_spreadsheets_calendar_are_written_as_text():
    write_table(pd.DataFrame({"day": [date(1598, 1, 1), date(9999, 12, 31)]}), "a.xlsx")
    sheet = openpyxl.load_workbook("a.xlsx").active
    assert (sheet["A2"].value, sheet["A3"].value.date()) == ("1598-01-01", date(9999, 12, 31))


@pytest.mark.parametrize("header", [",label,text", ", label ,", ",label,column 1", " ,label,=x "])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_header_comes_back_as_it_was(header, suffix):
    Path("items.csv").write_text(f"{header}\n0,a,x\n1,b,y\n")
    table = read_table("items.csv", "items", ["label"], Notes())
    write_table(table.frame, f"a{suffix}", original=table)
    read = pd.read_csv if suffix == ".csv" else partial(pd.read_excel, engine="openpyxl")
    written = read(f"a{suffix}", header=None, dtype=str, keep_default_na=False)
    assert written.to_numpy().tolist() == [header.split(","), ["0", "a", "x"], ["1", "b", "y"]]


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_two_columns_without_a_name_are_both_kept_where_names_are_keys(suffix):
    Path("items.csv").write_text(",label,\n0,a,x\n")
    table = read_table("items.csv", "items", ["label"], Notes())
    write_table(table.frame, f"a{suffix}", original=table)
    again = read_table(f"a{suffix}", "items", ["label"], Notes())
    assert again.frame.to_numpy().tolist() == [["0", "a", "x"]]


def test_a_cleaned_frame_has_the_users_own_column_names():
    items = ITEMS[["text", "label"]].set_axis([0, " label"], axis="columns")
    assert list(labelkin.audit(items).cleaned().columns[:2]) == [0, " label"]
