"""`labelkin check`."""

import sys
from contextlib import redirect_stderr
from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import pytest
from structured_data import conll, sentences

DATA = "--against old.csv --text text --links links.csv --attributes attributes.csv"


@pytest.fixture
def world():
    """Old items, a faultless delivery, and one whose first half is wrong."""
    world = made_up.world(500, noise=0).save()
    later = dict(zip(made_up.CLASSES, np.roll(made_up.CLASSES, 1), strict=True))
    world.items.loc[100:149, "label"] = world.items["label"][100:150].map(later)
    for name, rows in {"good": slice(100), "bad": slice(100, 200), "old": slice(200, None)}.items():
        world.items[rows].to_csv(f"{name}.csv", index=False)
    return world


def test_several_deliveries_share_one_file_of_links(cli, world):
    ran = cli(f"check good.csv bad.csv {DATA} --out found --json --fail-above 0.1", code=3)
    good, bad = ran.json["deliveries"]
    assert good["error_rate"] < 0.02
    assert bad["error_rate"] == pytest.approx(0.5, abs=0.03)
    assert set(pd.read_csv("found/bad.csv")["id"][:50]) == world.wrong
    pairs = {frozenset(pair) for pair in world.links.to_numpy()}
    rows = [sorted(int(end[1:]) for end in pair) for pair in pairs]
    assert good["links_to_old"] == sum(one[0] < 100 and one[-1] >= 200 for one in rows)
    assert "skipped" not in ran.err


def test_a_note_stands_under_the_name_of_its_delivery(cli, world):
    bad = pd.read_csv("bad.csv")
    bad.assign(label=bad["label"].mask(bad.index < 10, "novelty")).to_csv("bad.csv", index=False)
    with redirect_stderr(sys.stdout):
        shown = cli(f"check good.csv bad.csv {DATA}").out
    before, after = shown.split("bad.csv, against old.csv")
    assert "No old item has the label 'novelty'" in after
    assert "novelty" not in before


def test_spot_checks_reject_a_delivery(cli, world):
    line = f"check bad.csv {DATA} --fail-above 0.1 --sheet sheet.csv --report report.html --json"
    command = cli(line, code=3).json["deliveries"][0]["next_command"]
    sheet = pd.read_csv("sheet.csv", dtype=str, encoding="utf-8-sig")
    truth = pd.Series(world.truth, world.items["id"])
    sheet.assign(verdict=truth[sheet["id"]].to_numpy()).to_csv("sheet.csv", index=False)
    assert command[:3] == ["labelkin", "check", "bad.csv"]
    cli("", *command[1:], code=1)
    cleaned = pd.read_csv("cleaned.csv", index_col="id")["label"]
    assert len(cleaned) == 100
    assert (cleaned[sheet["id"]] == truth[sheet["id"]]).all()


def test_no_delivery_is_overwritten(cli, world):
    before = Path("bad.csv").read_bytes()
    assert "is an input" in cli(f"check bad.csv {DATA} --out .", code=2).err
    assert "is for one delivery" in cli(f"check good.csv bad.csv {DATA} --sheet s.csv", code=2).err
    assert Path("bad.csv").read_bytes() == before


def test_entities_are_checked_but_have_no_issues(cli):
    found = sentences()
    Path("old.conll").write_text(conll(found[3:]))
    Path("new.conll").write_text(conll(found[:3]))
    line = "check new.conll --against old.conll --out found"
    assert "cannot work on named entities" in cli(line, "--issues", "i.csv", code=2).err
    assert not Path("found/new.csv").exists()
    cli(line)
    assert {"Ada", "Byron"} <= set(pd.read_csv("found/new.csv").query("flagged")["word"])
