"""Patterns, the choice of reviews, and the next step."""

import shlex

import numpy as np
import pandas as pd
import pytest
from made_up import audit, world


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


@pytest.mark.parametrize("options", [[], ["--target", "0.03", "--top", "5"]])
def test_following_the_commands_leads_to_a_certified_file_without_a_repeat(cli, options):
    data = world(700, noise=0.3).save()
    truth, sheets = pd.Series(data.truth, data.items["id"]), []
    words = ["audit", "items.csv", *options]
    for _ in range(14):
        said = cli("", *words).out
        if "labelkin audit" not in said:
            break
        words = shlex.split(said.splitlines()[-1])[1:]
        if "fill in the verdict column" in " ".join(said.split()):
            name = words[len(words) - words[::-1].index("--reviewed")]
            sheets.append(sheet := pd.read_excel(name, engine="openpyxl"))
            sheet.assign(verdict=truth[sheet["id"]].to_numpy()).to_excel(name, index=False)
    assert "Certified: at most" in said
    assert pd.concat(sheets)["id"].is_unique
    assert sum(map(len, sheets)) < 450
    target = float(words[words.index("--target") + 1])
    assert (pd.read_csv("cleaned.csv")["label"] != data.truth).mean() <= target <= 0.05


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
    assert after.error_rate == pytest.approx(before.error_rate, abs=0.03)
    assert after.cleaned_rate < before.cleaned_rate - 0.05
