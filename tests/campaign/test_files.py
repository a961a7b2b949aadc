"""A project's own file, and the files that it takes in."""

import signal
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import world
from PIL import Image

from labelkin import Dataset, InputError, Project
from labelkin.campaign import store

ITEMS = world(24).items


def started(name="p.labelkin"):
    """With four items to ask about."""
    items = ITEMS.assign(label=ITEMS["label"].where(ITEMS.index < 20, ""))
    return Project.create(name, Dataset(items, text="text"))


@pytest.mark.parametrize(
    "lock", ["BEGIN IMMEDIATE", "BEGIN EXCLUSIVE", "BEGIN; SELECT * FROM asks"]
)
def test_ctrl_c_ends_the_wait_for_a_lock(lock):
    project, held = started(), []
    project.ask(1)

    def interrupt(*_):
        held.append(other.in_transaction)
        raise KeyboardInterrupt

    with closing(sqlite3.connect(project.path, check_same_thread=False)) as other:
        other.executescript(lock)
        give_up = threading.Timer(20, other.rollback)
        give_up.start()
        before = signal.signal(signal.SIGUSR1, interrupt)
        threading.Timer(0.4, signal.raise_signal, [signal.SIGUSR1]).start()
        try:
            with pytest.raises(KeyboardInterrupt):
                project.undo()
        finally:
            give_up.cancel()
            signal.signal(signal.SIGUSR1, before)
    assert held == [True]
    assert len(Project.open(project.path).waiting()) == 1


def test_a_writer_outwaits_a_lock():
    project = started()
    project.ask(1)
    with closing(sqlite3.connect(project.path, check_same_thread=False)) as other:
        other.executescript("BEGIN EXCLUSIVE")
        (release := threading.Timer(0.8, other.rollback)).start()
        project.undo()
        release.join()
    assert project.waiting().empty


def test_a_path_whose_uri_names_a_server(monkeypatch):
    monkeypatch.setattr(Path, "as_uri", lambda path: f"file://server{path}")  # as on a share
    assert len(Project.open(started("a #1?%20.labelkin").path).history()) == 20


@pytest.mark.parametrize("key", ["doc", "id"])
def test_an_added_batch_may_name_its_ids_as_the_project_does(key, cli):
    items = ITEMS.rename(columns={"id": "doc"})
    probs = pd.get_dummies(items["label"]).mul(0.7).add(0.1).assign(doc=items["doc"])
    items[:12].to_csv("first.csv", index=False)
    items[12:].rename(columns={"doc": key}).to_csv("more.csv", index=False)
    probs.to_csv("probs.csv", index=False)
    Path("reviewed.csv").write_text("doc,label\np20,Vision\n")
    cli("init p.labelkin first.csv --id doc --text text --probs probs.csv")
    cli("add p.labelkin more.csv --probs probs.csv --reviewed reviewed.csv")
    row = Project.open("p.labelkin").export().set_index("id").loc["p20"]
    assert (row["label"], row["status"]) == ("Vision", "trusted")


def test_pictures_from_outside_the_folder_are_named(caplog):
    Path("set").mkdir()
    for name in ("set/in.png", "out.png"):
        Image.new("RGB", (8, 8)).save(name)
    Path("set/link.png").symlink_to("../out.png")
    paths = ["../out.png", str(Path("out.png").resolve()), "link.png", "../set/in.png"]
    ITEMS.assign(path=paths + ["in.png"] * 20).to_csv("set/items.csv", index=False)
    Project.create("p.labelkin", Dataset("set/items.csv", text="text", image="path"))
    assert "3 pictures from outside" in caplog.text


def test_a_project_and_its_outputs_are_no_more_readable_than_its_sources(cli):
    ITEMS[:20].to_csv("public.csv", index=False)
    ITEMS[20:].to_csv("private.csv", index=False)
    Path("private.csv").chmod(0o600)
    cli("init one.labelkin private.csv --text text")
    cli("init other.labelkin public.csv --text text")
    cli("add other.labelkin private.csv")
    cli("export other.labelkin")
    cli("ask other.labelkin")
    for name in ("one.labelkin", "other.labelkin", "labels.csv", "batch.csv"):
        assert not Path(name).stat().st_mode & 0o077


def test_export_leaves_a_source_of_the_same_name_alone(cli):
    ITEMS.to_csv("labels.csv", index=False)
    cli("init p.labelkin labels.csv --text text")
    cli("export p.labelkin", code=2)
    assert pd.read_csv("labels.csv").equals(ITEMS.astype(pd.read_csv("labels.csv").dtypes))


def test_damage_anywhere_gives_a_message_or_the_same_labels():
    items = ITEMS[:9].assign(label=["Theory"] * 6 + [""] * 3)
    project = Project.create("p.labelkin", Dataset(items, text="text", features=np.eye(9)))
    project.answer(project.ask(2).assign(label="Theory"), annotator="ann")
    whole, labels, refused = project.path.read_bytes(), project.export()["label"], 0
    used = [at for at in range(0, len(whole), 97) if any(whole[at : at + 40])]
    for damaged in [whole[:9000], *(whole[:at] + bytes(40) + whole[at + 40 :] for at in used)]:
        project.path.write_bytes(damaged)
        try:
            assert Project.open(project.path).export()["label"].equals(labels)
        except InputError:
            refused += 1
    assert refused > len(used) / 2


def test_every_write_reaches_the_disk_on_macos_too():
    with store.transaction(started().path) as opened:
        assert opened.rows("PRAGMA fullfsync") == [(1,)]
