"""Spot checks in a project, whose labels go on changing, and the way to a certificate."""

import shlex

import numpy as np
import pandas as pd
import pytest
from made_up import CLASSES, world

from labelkin import Dataset, InputError, Project

DATA = world(300, noise=0.2)
GIVEN, TRUTH = (pd.Series(list(one), DATA.items["id"]) for one in (DATA.items["label"], DATA.truth))


def start(items=DATA.items, **options):
    return Project.create("p.labelkin", Dataset(items, text="text"), **options)


def judged(sheet):
    return sheet.assign(verdict=TRUTH[sheet["id"]].array)


def review(project, n=1000):
    project.answer(judged(sheet := project.ask(n, review=True)), annotator="di", trusted=True)
    return sheet


def table(labels):
    return labels.rename("label").reset_index()


@pytest.mark.parametrize("target", ["--target 0.1", ""])
def test_the_printed_commands_lead_from_an_empty_project_to_a_certified_set(cli, target):
    DATA.items[:200].assign(label="").to_csv("labels.csv", index=False)
    classes = " ".join(f"--class {name}" for name in CLASSES)
    printed = cli(f"init p.labelkin labels.csv --text text {classes} {target}").out
    for _ in range(30):
        _, command, *words = shlex.split(printed.splitlines()[-1])
        if command == "answer":
            excel = words[1].endswith(".xlsx")
            rows = pd.read_excel(words[1], engine="openpyxl") if excel else pd.read_csv(words[1])
            rows = judged(rows) if excel else rows.assign(label=GIVEN[rows["id"]].array)
            (rows.to_excel if excel else rows.to_csv)(words[1], index=False)
        before, printed = printed, cli(command, *words).out
        if command == "export":
            break
    assert "Certified: at most" in before
    labels = pd.read_csv(words[-1])["label"]
    assert (labels != DATA.truth[:200]).mean() <= Project.open("p.labelkin").status()["target"]


def test_a_sheet_with_spot_checks_shows_neither_them_nor_a_suggestion():
    project = start(target=0.05)
    sheets = [project.ask(30, review=True) for _ in range(2)]
    assert list(sheets[0]) == ["id", "round", "label", "verdict", "text"]
    (drawn,) = project.state().rounds.values()
    assert [*sheets[0]["id"], *sheets[1]["id"]] == drawn.rows[:60]
    assert len(set(np.diff(np.flatnonzero(np.isin(drawn.rows, drawn.spot_checks))))) > 2


def test_an_undo_brings_no_other_draw():
    project = start()
    first = review(project, 40)
    project.undo()
    project.undo()
    assert project.status()["error_interval"] is None
    assert list(project.ask(40, review=True)["id"]) == list(first["id"])


def test_early_spot_checks_do_not_vouch_for_later_labels():
    early = DATA.items.index < 100
    project = start(DATA.items.assign(label=np.where(early, DATA.truth, "")), target=0.1)
    review(project, 60)
    assert project.status()["error_interval"][1] < 0.15
    assert project.status()["next_step"]["action"] == "label"
    project.answer(table(GIVEN[100:]), annotator="crowd")
    status = project.status()
    assert (status["error_interval"], status["certificate"]["met"]) == (None, False)
    review(project)
    low, high = project.status()["error_interval"]
    assert low <= (GIVEN != TRUTH)[100:].sum() / 300 <= high


def test_a_few_new_labels_count_as_wrong_until_they_are_reviewed():
    project = start(DATA.items.assign(label=DATA.truth)[:280], target=0.08)
    while not (before := project.status()["certificate"])["met"]:
        review(project)
    project.add(Dataset(DATA.items[280:]))
    after = project.status()["certificate"]
    assert round(after["high"] * 300) == round(before["high"] * 280) + 20
    assert set(review(project)["id"]) <= set(GIVEN.index[280:])
    assert project.status()["certificate"]["met"]


def test_rows_that_were_passed_over_widen_the_interval_and_come_again():
    project = start()
    sheet = judged(project.ask(1000, review=True))
    easy = sheet["verdict"] == sheet["label"]
    project.answer(sheet[easy], trusted=True)
    assert project.status()["error_interval"][1] >= 0.2
    assert project.status()["next_step"]["options"] == ["--review", "--waiting"]
    assert list(project.waiting(review=True)["id"]) == list(sheet["id"][~easy])
    assert project.waiting().empty


def test_verdicts_that_nobody_drew_are_no_spot_checks():
    project = start()
    project.answer(table(TRUTH[GIVEN == TRUTH][:120]).assign(random=True), trusted=True)
    assert project.status()["error_interval"] is None


def test_a_review_sheet_needs_its_verdicts_and_trust():
    project = start()
    sheet = judged(project.ask(5, review=True))
    with pytest.raises(InputError, match="--trusted"):
        project.answer(sheet)
    with pytest.raises(InputError, match="needs that column"):
        project.answer(sheet.rename(columns={"verdict": "mine"}), trusted=True)


def test_reviews_change_no_label_but_those_reviewed():
    project = start(target=0.05)
    project.answer(
        table(GIVEN.map(dict(zip(CLASSES, np.roll(CLASSES, 1), strict=True)))), annotator="b"
    )
    before, seen = project.export().set_index("id")["label"], review(project)["id"]
    after = project.export().set_index("id")["label"]
    assert after.drop(seen).equals(before.drop(seen))
    assert not project.state().sample.changed.any()
    assert project.status()["overruled"] == (before != TRUTH)[seen].sum()
