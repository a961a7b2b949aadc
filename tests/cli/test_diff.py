from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def versions():
    """A size of 100 or more is large. The old version has the first 60 items wrong."""
    sizes = [*range(100), *range(200, 300)]
    new = pd.DataFrame({"id": [f"i{size}" for size in sizes], "size": sizes})
    new["label"] = ["small"] * 100 + ["large"] * 100
    new.to_parquet("new.parquet")
    new.assign(label=new["label"].mask(new.index < 60, "large"))[:-1].to_csv("old.csv", index=False)


def test_the_printed_commands_settle_it(cli):
    first = cli("diff old.csv new.parquet --out changes.csv --json").json
    assert (first["added"], first["relabelled"], first["evidence"]["new"]) == (1, 60, 60)
    assert (first["better"], len(pd.read_csv("changes.csv"))) == ("unknown", 61)

    second = cli(" ".join(first["next_command"][1:]), "--json").json
    sheet = pd.read_excel("changes.xlsx", engine="openpyxl")
    assert list(sheet) == ["id", "either", "or", "verdict", "size", "labelkin_key"]
    sheet.assign(verdict="small").to_excel("changes.xlsx", index=False, engine="openpyxl")

    last = cli(" ".join(second["next_command"][1:])).out
    assert "50 for the new label" in last
    assert "The new version is better" in last
    assert "Next" not in last
    assert not Path("changes-2.xlsx").exists()


def test_a_typo_is_refused_and_no_work_is_lost(cli):
    cli("diff old.csv new.parquet --sheet sheet.csv")
    pd.read_csv("sheet.csv").assign(verdict="smal").to_csv("sheet.csv", index=False)
    refusal = cli("diff old.csv new.parquet --reviewed sheet.csv", code=2).err
    assert "Did you mean 'small'?" in refusal
    assert "someone's work" in cli("diff old.csv new.parquet --sheet sheet.csv", code=2).err
    assert "is an input" in cli("diff old.csv new.parquet --out old.csv", code=2).err
