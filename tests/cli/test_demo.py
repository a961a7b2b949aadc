import re
import shlex
from pathlib import Path

import pandas as pd


def test_the_demo_reports_what_its_files_show_and_its_commands_work(cli):
    ran = cli("demo")
    spoiled, findings = (
        pd.read_csv(f"labelkin-demo/{name}.csv") for name in ("spoiled", "findings")
    )
    caught = findings["id"].head(len(spoiled)).isin(spoiled["id"]).sum()
    assert re.search(rf"text and context +{caught} ", ran.out)
    assert caught > 0.8 * len(spoiled) > 70
    assert Path("labelkin-demo/report.html").exists()
    for line in re.findall(r"^  labelkin ((?!serve).*)", ran.out, re.MULTILINE):
        cli("", *shlex.split(line))


def test_the_demo_leaves_a_folder_of_other_files_alone(cli):
    Path("items.csv").write_text("mine")
    assert "not empty" in cli("demo --out .", code=2).err
    assert Path("items.csv").read_text() == "mine"
