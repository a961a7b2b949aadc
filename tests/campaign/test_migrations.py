"""The upgrade of a real project, through made-up later formats."""

import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from release.scenarios import RELEASES

from labelkin import InputError, Project
from labelkin.campaign import store
from labelkin.campaign.store import migrations

PATH, BACKUP = Path("p.labelkin"), Path("p.format-1.labelkin")


@pytest.fixture(autouse=True)
def first_format(_in_a_fresh_folder):
    shutil.copy(RELEASES[0] / "campaign.labelkin", PATH)
    return dump(PATH)


def dump(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0], list(connection.iterdump())


def edit_setup(change):
    with closing(sqlite3.connect(PATH)) as file, file, migrations.stored_setup(file) as setup:
        change(setup)


def add_table(connection):
    connection.execute("CREATE TABLE steps AS SELECT 'first' AS step")


def add_row(connection):
    connection.execute("INSERT INTO steps VALUES ('second')")


@pytest.fixture
def later(monkeypatch):
    """Become a later release, with these steps after the real ones."""
    real = migrations.STEPS
    return lambda *steps: monkeypatch.setattr(migrations, "STEPS", [*real, *steps])


def steps_run():
    with store.transaction(PATH) as opened:
        return [step for (step,) in opened.rows("SELECT step FROM steps")]


def test_steps_run_once_and_in_order_after_a_backup(later, first_format, caplog):
    PATH.chmod(0o640)
    later(add_table, add_row)
    assert steps_run() == steps_run() == ["first", "second"]
    assert dump(PATH)[0] == migrations.latest_format()
    assert (dump(BACKUP), BACKUP.stat().st_mode & 0o777) == (first_format, 0o640)
    assert caplog.text.count(BACKUP.name) == 1


def test_a_project_gets_only_the_steps_that_it_lacks(later):
    later(add_table)
    assert steps_run() == ["first"]
    later(add_table, add_row)
    assert steps_run() == ["first", "second"]


def test_programs_that_open_it_at_once_upgrade_it_once(later):
    later(add_table, add_row)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: steps_run(), range(4))) == [["first", "second"]] * 4
    assert set(Path().iterdir()) == {PATH, BACKUP}


def test_a_failed_step_changes_nothing(later, first_format):
    later(add_table, add_row, add_table)
    with pytest.raises(InputError, match="Nothing was changed"):
        Project.open(PATH)
    assert (dump(PATH), list(Path().iterdir())) == (first_format, [PATH])


def test_a_crash_in_mid_upgrade_changes_nothing(first_format):
    script = """
import os, pathlib
from labelkin.campaign import store
from labelkin.campaign.store import migrations
spill = ["PRAGMA cache_size = 1", "UPDATE files SET content = zeroblob(99999)"]
migrations.STEPS += [lambda file: list(map(file.execute, spill)), lambda file: os._exit(9)]
with store.transaction(pathlib.Path("p.labelkin")): pass
"""
    size = PATH.stat().st_size
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert PATH.stat().st_size > size
    assert dump(PATH) == dump(BACKUP) == first_format


def test_a_backup_replaces_no_file(later, first_format):
    BACKUP.write_text("mine")
    later(add_table)
    Project.open(PATH)
    assert (BACKUP.read_text(), dump("p.format-1-2.labelkin")) == ("mine", first_format)


def test_a_step_can_rename_a_setting(later):
    def rename(connection):
        with migrations.stored_setup(connection) as setup:
            setup["policy"] = setup.pop("rule")

    edit_setup(lambda setup: setup.update(rule=setup.pop("policy")))
    later(rename)
    project = Project.open(PATH)
    assert project.state().setup.policy == "repair"
    assert list(project.history()["id"]) == list(pd.read_csv(RELEASES[0] / "history.csv")["id"])


def test_a_setting_that_a_project_predates_takes_its_default():
    edit_setup(lambda setup: setup["roles"].pop("tags"))
    assert not Project.open(PATH).state().setup.roles.tags


def test_a_later_releases_setting_is_refused_only_if_it_is_in_use():
    edit_setup(lambda setup: setup["roles"].update(colours=[], mood=None, loud=False))
    assert len(Project.open(PATH).waiting()) == 3
    edit_setup(lambda setup: setup["roles"].update(mood=0))
    with pytest.raises(InputError, match="setting 'mood'.*Upgrade labelkin"):
        Project.open(PATH)
