"""Patterns, the choice of reviews, and the next step."""

import shlex

import numpy as np
import pandas as pd
import pytest
from made_up import audit, world

import labelkin
from labelkin.cli import main


def test_the_largest_family_is_named_with_true_counts():
    data = world(600, noise=0.03)
    family = (data.truth == "Theory") & (data.items.index % 8 == 0)
    data.items.loc[family, "label"] = "Vision"
    items = data.items.assign(who=np.where(data.items.index % 8 == 0, "hasty", "careful"))
    result = audit(items, text="text", links=data.links, annotator="who")
    members = result.findings.merge(items).query("who == 'hasty' and label == 'Vision'")
    suspects = members.query("flagged and suggested == 'Theory'")
    first = result.summary()["patterns"][0]
    assert len(suspects) > 0.8 * family.sum()
    assert first["text"] == (
        f"{len(suspects)} of {len(members)} items labelled Vision by hasty look like Theory"
    )
    assert first["examples"] == suspects["id"][:3].tolist()


def test_following_the_commands_leads_to_a_stop_and_a_clean_file_without_a_repeat(capsys):
    data = world(700, noise=0.3).save()
    truth, sheets = pd.Series(data.truth, data.items["id"]), []
    words = ["audit", "items.csv", "--text", "text", "--links", "links.csv"]
    for _ in range(12):
        with pytest.raises(SystemExit) as ended:
            main(words)
        assert not ended.value.code
        said = capsys.readouterr().out
        if "--sheet" in words:
            name = words[words.index("--sheet") + 1]
            sheets.append(sheet := pd.read_excel(name, engine="calamine"))
            sheet.assign(verdict=truth[sheet["id"]].to_numpy()).to_excel(name, index=False)
        if "labelkin audit" not in said:
            break
        words = shlex.split(said.splitlines()[-1])[1:]
    assert "Stop" in said
    assert len(sheets) > 1
    assert [sheet["random"].sum() for sheet in sheets] == [100] + [0] * (len(sheets) - 1)
    assert pd.concat(sheets)["id"].is_unique
    assert (pd.read_csv("cleaned.csv")["label"] != data.truth).sum() < 0.05 * len(data.wrong)


def test_the_forecast_holds_and_chosen_reviews_leave_the_rate_alone():
    data = world(2000, noise=0.25, signal=2)
    items, checked = data.items[["id", "label"]], data.reviews(range(0, 2000, 20))
    before = audit(items, features=data.features, reviewed=checked)
    before.to_sheet("sheet.csv")
    ids, step = pd.read_csv("sheet.csv")["id"], before.summary()["next_step"]
    assert (step["action"], step["batch"], step["reviews"]) == ("review", len(ids), 100)
    assert step["expected"] == pytest.approx(ids.isin(data.wrong).sum(), rel=0.15)
    chosen = data.reviews(ids.str[1:].astype(int), random=False)
    after = audit(items, features=data.features, reviewed=[checked, chosen])
    assert after.error_rate == pytest.approx(0.25, abs=0.04)


def test_a_project_asks_for_random_checks_and_then_for_suspects():
    data = world(600, noise=0.2)
    truth = pd.Series(data.truth, data.items["id"])
    project = labelkin.Project.create("p.labelkin", data.dataset())
    first = project.ask(110, review=True)
    assert first["random"].sum() == 100
    project.answer(first.assign(verdict=truth[first["id"]].to_numpy()), trusted=True)
    assert project.status()["error_basis"] == "spot check"
    second = project.ask(50, review=True)
    assert not second["random"].any()
    assert set(second["id"]) <= data.wrong - set(first["id"])
