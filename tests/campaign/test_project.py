from pathlib import Path

import pandas as pd
import pytest
from made_up import CLASSES, HOSTILE, world
from projects import DATA, GIVEN, filled, start

from labelkin import Dataset
from labelkin.io.writing import write_table


@pytest.mark.parametrize(
    ("labelled", "policy"),
    [(0, "repair"), (3, "repair"), (100, "keep"), (0, "probabilistic"), (3, "iwmlr"), (0, "cnld")],
)
def test_a_campaign_from_any_start_ends_with_good_predictions(labelled, policy):
    project, asked = start(labelled, policy=policy, strategy="entropy", classes=CLASSES), []
    assert project.status()["labelled"] == labelled
    for number in (1, 2):
        batch = project.ask(60)
        assert list(batch) == ["id", "round", "label", "text"]
        assert set(batch["round"]) == {number}
        assert len(project.answer(filled(batch)).answers) == 60
        asked += list(batch["id"])
    assert len(set(asked) - set(GIVEN.index[:labelled])) == 120
    export = project.export()
    assert list(export)[:6] == ["id", "label", "status", "score", "predicted", "confidence"]
    assert (export["predicted"] == DATA.truth).mean() > 0.85
    assert (
        (export["status"] == "unlabelled").sum() == (export["label"] == "").sum() == 180 - labelled
    )
    assert [row["answers"] for row in project.status()["rounds"]][-2:] == [60, 60]


def test_a_batch_larger_than_the_pool_is_the_rest_with_a_note(caplog):
    project = start(290, strategy="margin")
    assert len(project.ask(6)) == 6
    assert len(project.ask(50)) == 4
    assert "Only 4 items left to ask; 6 await an answer." in caplog.text
    assert project.ask(5).empty


@pytest.mark.parametrize("name", ["batch.csv", "batch.xlsx"])
def test_the_commands(cli, name):
    data = world(120, HOSTILE)
    data.items["id"] = [f"{number:03}" for number in range(120)]
    data.items[:80].assign(label="").to_csv("items.csv", index=False)
    data.items[80:].to_csv("more.csv", index=False)
    cli("init p.labelkin items.csv --text text")
    assert "already exists" in cli("init p.labelkin items.csv", code=2).err
    assert cli("add p.labelkin more.csv --json").json["items"] == 40
    cli(f"ask p.labelkin -n 30 --strategy random --out {name}")

    batch = Dataset(name).sources.items.frame
    batch["label"] = data.truth[batch["id"].str.lstrip("'").astype(int)]
    write_table(batch, f"filled {name}", sources=[])
    Path(f"filled {name}").replace(name)
    assert "may hold someone's work" in cli(f"ask p.labelkin --out {name}", code=2).err
    assert "Recorded 30 answers" in cli(f"answer p.labelkin {name} --annotator vendor").out
    assert "70 of 120 items labelled" in cli("status p.labelkin").out
    cli(f"ask p.labelkin --out {name}")
    cli("export p.labelkin --out labels.csv")
    export = pd.read_csv("labels.csv", dtype=str).replace("'=1+1", "=1+1")
    assert list(export["id"]) == list(data.items["id"])
    assert set(export["predicted"]) == set(HOSTILE)
    assert "round 2" in cli("undo p.labelkin").out


@pytest.mark.parametrize(
    "edit",
    [{"label": "Theory, Vision"}, {"label": "Theory"}, {"remarks": "ask Jo"}, {"round": None}],
)
def test_no_output_replaces_work_that_the_project_does_not_hold(cli, edit):
    project = start()
    batch = project.ask(5, out="work.csv").assign(label="Vision")
    project.answer(batch)
    batch.assign(**edit).to_csv("work.csv", index=False)
    before = Path("work.csv").read_bytes()
    for command in ["ask", "export"]:
        cli(f"{command} p.labelkin --out work.csv", code=2)
    assert Path("work.csv").read_bytes() == before
