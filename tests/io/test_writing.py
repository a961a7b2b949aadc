import os
import resource
import stat
from datetime import date
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from made_up import world

from labelkin import InputError, auditing
from labelkin.io.writing import TABLE_SUFFIXES, replacing, write_table

ITEMS = world(60).items


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_a_full_disk_is_named_and_spares_the_old_file(suffix):
    (path := Path(f"a{suffix}")).write_text("old")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, before[1]))
    try:
        with pytest.raises(InputError, match="Cannot write"):
            write_table(ITEMS, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [(file, file.read_text()) for file in Path().iterdir()] == [(path, "old")]


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
@pytest.mark.parametrize("rights", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions(suffix, rights):
    (path := Path(f"a{suffix}")).touch()
    path.chmod(rights)
    write_table(ITEMS, path)
    assert path.stat().st_size
    assert mode(path) == rights


def test_the_draft_of_a_private_file_is_private_and_a_new_file_is_not():
    was = os.umask(0o022)
    try:
        write_table(ITEMS, "a.csv")
        assert mode("a.csv") == 0o644
        Path("a.csv").chmod(0o600)
        with replacing("a.csv") as draft:
            draft.write_text("secret")
            assert mode(draft) == 0o600
    finally:
        os.umask(was)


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
