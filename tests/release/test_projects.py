"""A project that a release stored opens whole, and goes on."""

import io
import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from made_up import world
from PIL import Image
from release.scenarios import RELEASES

from labelkin import Dataset, Project
from labelkin.campaign import store


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def project(release):
    return Project.open(shutil.copy(release / "campaign.labelkin", "."))


def as_text(source):
    if isinstance(source, pd.DataFrame):
        source = io.StringIO(source.to_csv(index=False))
    return pd.read_csv(source, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("name", ["history", "waiting"])
def test_every_answer_and_open_question_is_there(release, project, name):
    then = as_text(release / f"{name}.csv")
    assert len(then)
    pd.testing.assert_frame_equal(as_text(getattr(project, name)())[list(then)], then)


def test_it_exports_the_same_labels(release, project):
    """Which labels are in doubt is a matter of scores, which may improve."""
    then, now = (
        as_text(table).replace({"status": {"doubted": "accepted"}})
        for table in (release / "export.csv", project.export())
    )
    assert set(then) <= set(now)
    pd.testing.assert_frame_equal(*(one[["id", "label", "status"]] for one in (now, then)))
    assert (now["predicted"] == world(70, noise=0.15).truth).mean() > 0.8


def test_all_its_evidence_and_settings_are_there(project):
    state = project.state()
    data, made = state.campaign.data, world(70, noise=0.15)
    content = {"the text", "the numbers", "the categories", "the features"}
    assert {block.name for block in data.content} >= content
    context = {kind.name for kind in (*data.relations, *data.attributes)}
    assert context >= {"", "cites", "order", "attributes", "site"}
    assert state.items.sources.features == pytest.approx(made.features, abs=1e-6)
    assert sum(map(len, state.items.sources.links)) == len(made.links) + 20
    assert (data.probs.shape, "Spare" in state.classes, state.setup.seed) == ((70, 4), True, 3)
    with store.transaction(project.path) as opened:
        pictures = dict(opened.rows("SELECT id, jpeg FROM pictures"))
    assert sorted(pictures) == ["p0", "p1", "p2"]
    assert Image.open(io.BytesIO(pictures["p0"])).size == (8, 8)


def test_it_takes_another_round_and_an_undo(project):
    before = project.history()
    batch = pd.concat([project.waiting(), project.ask(4)]).assign(label="Vision")
    assert list(batch["round"] - before["round"].max()) == [0] * 3 + [1] * 4
    project.answer(batch, annotator="eve", trusted=True)
    assert set(project.export().set_index("id")["label"][batch["id"]]) == {"Vision"}
    assert not len(project.waiting())
    assert project.undo() == "7 trusted answers by 'eve'"
    pd.testing.assert_frame_equal(project.history()[: len(before)], before)


def test_an_upgraded_project_has_the_tables_of_a_new_one(project):
    def tables(path):
        with closing(sqlite3.connect(path)) as file:
            names = file.execute(
                "SELECT name, tbl_name FROM sqlite_master WHERE tbl_name != 'holds'"
            )
            return {name: file.execute(f"PRAGMA table_info({of})").fetchall() for name, of in names}

    new = Project.create("new.labelkin", Dataset(world(5).items))
    assert tables(project.path) == tables(new.path)


def test_spot_checks_that_later_labels_outgrew_become_plain_reviews(project):
    assert project.status()["error_interval"] is None


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
def test_sound_spot_checks_still_count(release):
    project = Project.open(shutil.copy(release / "reviewed.labelkin", "."))
    then = as_text(release / "reviewed-history.csv")
    pd.testing.assert_frame_equal(as_text(project.history())[list(then)], then)
    low, high = project.status()["error_interval"]
    assert low <= 0.2 <= high < 0.4
    assert project.state().sample.spot_checks >= 40


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
def test_several_labels_an_item_stay_so(release):
    project = Project.open(shutil.copy(release / "sets.labelkin", "."))
    then = as_text(release / "sets-history.csv")
    pd.testing.assert_frame_equal(as_text(project.history())[list(then)], then)
    assert list(project.export()["label"]) == list(as_text(release / "sets-export.csv")["label"])
    assert sorted(project.classes) == ["grain", "oil", "ship", "trade", "wheat"]
