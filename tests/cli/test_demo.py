import re
import shlex
from pathlib import Path

import pandas as pd


def test_the_demo_ends_in_a_certificate_that_its_files_bear_out(cli):
    said = cli("demo").out
    spoiled, findings, items, cleaned = (
        pd.read_csv(f"labelkin-demo/{name}.csv", index_col="id", keep_default_na=False)["label"]
        for name in ("spoiled", "findings", "items", "cleaned")
    )
    caught = findings.index[: len(spoiled)].isin(spoiled.index).sum()
    words = " ".join(said.split())
    assert f"hold {caught} of the {len(spoiled)} spoiled" in words
    assert caught > 0.8 * len(spoiled) > 70
    assert "pattern" not in words  # the labels were spoiled at random

    wrong = (cleaned != spoiled.combine_first(items)[cleaned.index]).sum()
    assert "The reviewer is simulated" in words
    assert float(re.search(r"Certified: at most ([\d.]+)%", words)[1]) <= 5
    assert re.search(rf"are wrong \({wrong} labels?\)", words)
    assert "Certified: " in Path("labelkin-demo/report.html").read_text("utf-8")
    for line in re.findall(r"^  labelkin ((?!serve).*)", said, re.MULTILINE):
        cli("", *shlex.split(line))


def test_the_demo_leaves_a_file_of_the_users_alone(cli):
    Path("items.csv").write_text("mine")
    assert "items.csv exists" in cli("demo --out .", code=2).err
    assert [path.read_text() for path in Path().iterdir()] == ["mine"]
