"""Whatever happens, the project opens and holds every answer that was acknowledged."""

import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from made_up import world

from labelkin import Dataset, InputError, Project

SIZE = 400
# Gives all the items an answer under a new name, again and again, and says so each time.
WRITER = f"""
import sys, pandas as pd, labelkin
project = labelkin.Project.open("p.labelkin")
answers = pd.DataFrame({{"id": [f"p{{row}}" for row in range({SIZE})], "label": "Theory"}})
for number in range(int(sys.argv[2])):
    name = f"{{sys.argv[1]}}-{{number}}"
    if len(project.answer(answers, annotator=name, trusted=True).answers):
        print(name, flush=True)
"""


@pytest.fixture
def project():
    return Project.create("p.labelkin", Dataset(world(SIZE).items.drop(columns="label")))


def writer(name, times, before=""):
    call = [sys.executable, "-c", before + WRITER, name, str(times)]
    return subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def held(project):
    """The annotators whose answers are there; each must be there whole."""
    sizes = Project.open(project.path).history()["annotator"].value_counts()
    assert (sizes == SIZE).all()
    return set(sizes.index)


def test_kills_at_random_moments_and_in_mid_write(project):
    rng, journal, acknowledged, torn = random.Random(0), Path("p.labelkin-journal"), set(), 0
    for attempt in range(30):
        process = writer(f"kill{attempt}", 10_000)
        acknowledged.add(process.stdout.readline().strip())
        time.sleep(rng.uniform(0, 0.1))
        while attempt >= 3 and not journal.exists() and process.poll() is None:
            pass
        process.send_signal(signal.SIGKILL)
        acknowledged.update(process.communicate()[0].split())
        torn += journal.exists()
        assert acknowledged <= held(project)
        if attempt >= 4 and torn:
            break
    assert torn


def test_a_failed_write_changes_nothing(project):
    room = project.path.stat().st_size + 60_000
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))\n"
    acknowledged, errors = writer("full", 100, limit).communicate()
    assert "InputError: Cannot use the project" in errors
    assert set(acknowledged.split()) == held(project) != set()


def test_two_writers_at_once_lose_nothing_and_count_nothing_twice(project):
    writers = [writer(name, 12) for name in ("one", "other", "other")]
    said = [name for process in writers for name in process.communicate()[0].split()]
    assert [process.returncode for process in writers] == [0, 0, 0]
    assert sorted(said) == sorted(held(project))
    assert len(said) == 24


def test_a_newer_format_and_other_files_are_refused(project):
    with closing(sqlite3.connect(project.path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    Path("notes.txt").write_text("not a database, though long enough to be taken for one" * 9)
    for name, message in (
        ("p.labelkin", "format 99.*Upgrade"),
        ("notes.txt", "not a labelkin project"),
        ("gone", "no project at"),
    ):
        with pytest.raises(InputError, match=message):
            Project.open(name)
