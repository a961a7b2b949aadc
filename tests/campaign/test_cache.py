"""The cached fit saves a fit, and changes no result."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from made_up import world
from sklearn.naive_bayes import GaussianNB

from labelkin import Dataset, Project
from labelkin.detect import jury

DATA = world(200, noise=0.2)
PATH = "p.labelkin"


@pytest.fixture
def fits(monkeypatch):
    calls, detect = [], jury.detect
    monkeypatch.setattr(jury, "detect", lambda *given: calls.append(1) or detect(*given))
    return calls


def start():
    items = DATA.items.assign(label=DATA.items["label"].where(DATA.items.index < 120, ""))
    project = Project.create(PATH, Dataset(items, links=DATA.links))
    batch = project.ask(20)
    project.answer(batch.assign(label=DATA.items["label"].iloc[0]), annotator="b")
    return project


def drop_fits():
    with closing(sqlite3.connect(PATH)) as file, file:
        return file.execute("DELETE FROM files WHERE name LIKE 'fit-%'").rowcount


def seen():
    project = Project.open(PATH)
    return project.export(), project.state().audit.table, project.status()


def assert_same_without_the_fit():
    with_it = seen()
    assert drop_fits() == 1
    without = seen()
    pd.testing.assert_frame_equal(with_it[0], without[0])
    pd.testing.assert_frame_equal(with_it[1], without[1])
    assert repr(with_it[2]) == repr(without[2])


def test_only_new_answers_call_for_a_fit(fits):
    start()
    assert len(fits) == 2
    Project.open(PATH).ask(5)
    Project.open(PATH).export()
    assert len(fits) == 2
    assert_same_without_the_fit()


def test_a_fit_is_not_used_once_its_answers_are_undone():
    start().undo()
    assert_same_without_the_fit()


def test_a_fit_is_not_used_once_its_links_are_undone():
    project = start()
    project.add(links=DATA.links.assign(type="other").iloc[::2])
    project.undo()
    assert_same_without_the_fit()


def test_ones_own_classifier_is_fitted_anew(fits):
    start()
    Project.open(PATH, classifier=GaussianNB()).export()
    assert len(fits) == 3
