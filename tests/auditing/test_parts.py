"""Sets that are audited or checked a part at a time."""

from collections import Counter
from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import pytest

from labelkin.arrays import dense
from labelkin.auditing.parts import joins
from labelkin.cli import audit as command
from labelkin.data.roles import Roles
from labelkin.errors import Notes, log
from labelkin.io import parts
from labelkin.models.cluster import Cluster
from labelkin.witnesses.panel import kin_of

AUDIT = "audit items --features features.npy --links links.csv --group team"


def save(frame, folder, number=3):
    Path(folder).mkdir()
    for place, rows in enumerate(np.array_split(np.arange(len(frame)), number)):
        frame.iloc[rows].to_parquet(f"{folder}/{place}.parquet", row_group_size=70, index=False)


@pytest.fixture
def world(monkeypatch):
    monkeypatch.setattr(parts, "PIECE_ROWS", 170)
    monkeypatch.setattr(joins, "BUCKET_ROWS", 1000)
    world = made_up.world(600, signal=3)
    world.items["team"] = world.truth + (np.arange(600) % 9).astype(str)
    world.items.loc[::50, "label"] = ""
    save(world.items, "items")
    np.save("features.npy", world.features)
    world.links.to_csv("links.csv", index=False)
    return world


def caught(world, findings):
    wrong = world.wrong & set(findings["id"])
    return findings.nlargest(len(wrong), "score")["id"].isin(wrong).mean()


@pytest.mark.parametrize("streamed", [False, True])
def test_the_joins_find_the_same_kin_as_the_whole_table_gives(world, monkeypatch, streamed):
    monkeypatch.setattr(parts, "WHOLE_BYTES", 0 if streamed else 10**9)
    links = world.links.assign(type=np.resize(["", "cites", "", "cites", "quotes"], 1800))
    pd.concat([links, links[:40], links[:1].assign(target="nobody")]).to_csv(
        "links.csv", index=False
    )
    whole = made_up.encoded(world.items, links=links, group="team", tags="text")
    prior = np.array([0.2, 0.3, 0.5], np.float32)

    pieces, here, notes = parts.pieces(Path("items")), Path.cwd(), Notes(silent=True)
    roles = Roles(id="id", label="label", group=["team"], tags=["text"])
    layout = joins.Layout.of([pieces], parts.pieces(here / "links.csv", here), roles, here)
    counted = sum(map(layout.index_items, range(len(pieces))), Counter())
    assert counted == Counter(world.items["label"])
    classes = joins.Classes.named(whole.classes)
    joined = joins.Joins.of(layout, classes, prior, Cluster(), notes)
    each = [layout.read(place, notes) for place in range(len(pieces))]
    found = [joined.kin(at, one, classes.codes(one.labels())) for at, one in enumerate(each)]

    expected = {key: one for key, one in kin_of(whole, prior).items() if key[0].name != "the text"}
    assert len(expected) == 6
    for key, counts in expected.items():
        ours = np.vstack([dense(kin[key]) for kin in found])
        np.testing.assert_allclose(ours, dense(counts), atol=1e-5)
    assert "1 link of 1,841 with an id that is not among the items, such as 'nobody'" in notes[0]


def test_an_audit_in_parts(cli, world):
    Path("found").mkdir()
    summary = cli(f"{AUDIT} --out found --json").json
    findings = pd.read_parquet("found")
    assert sorted(findings["id"]) == sorted(world.items.query("label != ''")["id"])
    assert caught(world, findings) > 0.95
    assert (summary["items"], summary["labels"], summary["parts"]) == (600, 588, 6)
    assert summary["flagged"] == findings["flagged"].sum() == (findings["reason"] != "").sum()
    assert summary["error_rate"] == pytest.approx((len(world.wrong) - 12) / 588, abs=0.01)

    # A later run with fewer parts leaves none of the earlier ones, and no working files.
    parts.PIECE_ROWS = 200
    assert "Wrote the findings as parts in found" in cli("audit items --group team --out found").out
    assert len(list(Path("found").iterdir())) == 3


def test_no_item_is_scored_by_a_fit_that_saw_its_label(cli):
    """Nearest items, or neighbours that had heard a label, would give these random ones back."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((400, 6)), columns=list("uvwxyz"))
    save(frame.assign(label=rng.choice(["a", "b"], 400)), "noise")
    pd.DataFrame(rng.integers(400, size=(600, 2)), columns=["source", "target"]).to_csv("links.csv")
    assert cli("audit noise --links links.csv --out found --json").json["weak_evidence"]


def test_a_check_in_parts(cli, world, monkeypatch):
    monkeypatch.setattr(command, "LARGE", 100)
    new = world.items[:150].assign(label=np.where(np.arange(150) < 60, "Theory", world.truth[:150]))
    world.items[:150] = new
    save(new, "new")
    save(world.items[150:], "old")
    line = "check new --against old --text text --links links.csv --group team --out found --json"
    (summary,) = cli(line).json["deliveries"]
    findings = pd.read_parquet("found/new")
    assert (len(findings), summary["parts"]) == (150, 3)
    assert caught(world, findings) > 0.95
    assert summary["error_rate"] == pytest.approx(
        (new["label"] != world.truth[:150]).mean(), abs=0.02
    )


def test_a_delivery_in_parts_has_none_of_the_notes_on_another(cli, world, monkeypatch):
    monkeypatch.setattr(command, "LARGE", 100)
    items = world.items.assign(pages=(np.arange(len(world.items)) % 40 + 0.5).astype(str))
    save(items[:60].assign(pages=items["pages"][:60].mask(np.arange(60) == 3, "many")), "first")
    save(items[60:120], "second")
    save(items[120:], "old")
    line = "check first second --against old --text text --use pages --out found --json"
    first, second = (" ".join(one["notes"]) for one in cli(line).json["deliveries"])
    assert "'many'" in first
    assert "'many'" not in second


def test_faults(cli, world):
    assert "--start needs all the items" in cli(f"{AUDIT} --start id --out found", code=2).err
    assert "a part of an input" in cli(f"{AUDIT} --out items/found", code=2).err
    world.items[:1].to_parquet("items/9.parquet", index=False)
    assert "The id 'p0' is in both" in cli("audit items --out found", code=2).err
    world.items[:1].to_parquet("found/mine.parquet")
    assert "may hold someone's work" in cli("audit items --out found", code=2).err
    assert [path.name for path in Path("found").iterdir()] == ["mine.parquet"]


def test_a_cluster_that_loses_a_worker_gives_the_same_findings(cli, world):
    from distributed import LocalCluster

    cli(f"{AUDIT} --out alone")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **options) as cluster:
        victim = cluster.workers[0].process.process

        def kill_midway(record):
            if record.getMessage() == "Scoring the parts: 1 of 6":
                victim.kill()
            return True

        log.addFilter(kill_midway)
        try:
            cli(f"{AUDIT} --out found --scheduler {cluster.scheduler_address}")
        finally:
            log.removeFilter(kill_midway)
        assert victim.exitcode is not None
    pd.testing.assert_frame_equal(pd.read_parquet("found"), pd.read_parquet("alone"))
