"""A task that is defined here, and listed in one line, gets all that the built-in ones have."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import labelkin
from labelkin.data.encoded import NONE
from labelkin.detect import jury
from labelkin.tasks import TASKS
from labelkin.tasks.results import Results
from labelkin.tasks.task import Judgement, Task


class Ratings(Task):
    """One to five stars. A label that is one star off is a matter of taste, and so is right."""

    name = "ratings"
    title = "ratings in stars"

    def recognise(self, given):
        labels = given.table.find("label")
        is_stars = labels and given.table.text(labels).str.fullmatch(r"★*").all()
        return self.read(given) if is_stars else None

    def judge(self, data, settings):
        found, stars = jury.detect(data, settings), np.array(list(map(len, data.classes)))
        far = abs(stars[found.candidates] - stars[data.labels.given, None]) > 1
        score = (found.chances * far).sum(axis=1) * (data.labels.given != NONE)
        return Judgement(replace(found, score=score, flagged=score > 0.5), data.classes)

    def results(self, found, sources, encoding, options):
        findings = options.conclude(encoding.arrays, found.detection)
        return RatingResults(sources, encoding, options.settings.seed, found.detection, findings)


class RatingResults(Results):
    def reasons(self, items):
        given, suggested = self.data.labels.given[items], self.findings.suggested[items]
        gaps = (self.names(given).str.len() - self.names(suggested).str.len()).abs()
        return np.where(self.findings.flagged[items], gaps.astype(str) + " stars off", "")


@pytest.fixture(autouse=True)
def _listed(monkeypatch):
    monkeypatch.setitem(TASKS, Ratings.name, Ratings())


def reviews(size=200, prefix="r"):
    """Every 20th label, from the first, is three stars off. Each next one is one star off."""
    rows, rng = np.arange(size), np.random.default_rng(size)
    truth = 1 + rows // 20 % 2 * 3 + rng.integers(0, 2, size)
    given = np.where(rows % 20 == 0, (truth + 2) % 6 + 1, truth)
    given[rows % 20 == 1] = 3
    truth[rows % 20 == 1] = given[rows % 20 == 1] - 1
    return pd.DataFrame(
        {
            "id": [f"{prefix}{row}" for row in rows],
            "praise": truth + rng.normal(0, 0.1, size),
            "label": ["★" * stars for stars in given],
        }
    ), pd.Series(["★" * stars for stars in truth], [f"{prefix}{row}" for row in rows])


def test_it_is_audited_reviewed_cleaned_and_reported(cli):
    items, truth = reviews()
    items.to_csv("items.csv", index=False)
    cli("audit items.csv --out found.csv --sheet sheet.csv --spot-checks 30 --report report.html")
    flagged = pd.read_csv("found.csv").query("flagged")
    assert set(flagged["id"]) == set(items["id"][::20])
    assert set(flagged["reason"]) == {"3 stars off"}

    sheet = pd.read_csv("sheet.csv", dtype=str, encoding="utf-8-sig")
    sheet.assign(verdict=truth[sheet["id"]].to_numpy()).to_csv("sheet.csv", index=False)
    line = "audit items.csv --task ratings --reviewed sheet.csv --cleaned cleaned.csv --json"
    summary = cli(line).json
    assert (summary["spot_checks"], summary["error_basis"]) == (30, "spot check")
    cleaned = pd.read_csv("cleaned.csv", index_col="id")["label"]
    assert cleaned[sheet["id"]].tolist() == truth[sheet["id"]].tolist()


def test_it_checks_a_delivery_and_compares_versions():
    (old, truth), (new, _) = reviews(), reviews(60, "n")
    found = labelkin.audit(old).check(new).findings.query("flagged")
    assert set(found["id"]) == {"n0", "n20", "n40"}
    assert labelkin.diff(old, old.assign(label=truth.array)).summary()["relabelled"] == 20


def test_a_project_holds_it():
    items, _ = reviews()
    labelkin.Project.create("stars.labelkin", labelkin.Dataset(items))
    suspects = labelkin.Project.open("stars.labelkin").status()["suspects"]
    assert {row["reason"] for row in suspects} == {"3 stars off"}


def test_what_needs_a_plain_class_is_refused_by_the_tasks_title():
    with pytest.raises(labelkin.InputError, match="--method cnld cannot work on ratings in stars"):
        labelkin.audit(reviews()[0], method="cnld")
    with pytest.raises(labelkin.InputError, match="choose from entities, .*, ratings"):
        labelkin.Dataset(reviews()[0], task="stars")


def test_its_own_judge_is_heard_even_if_a_classifier_can_learn_its_labels(monkeypatch):
    def judge(self, data, settings):
        found = jury.detect(data, settings)
        sizes.append(len(data))
        return Judgement(
            replace(found, score=0 * found.score, flagged=found.score > 1), data.classes
        )

    sizes = []
    monkeypatch.setattr(Ratings, "has_classifier", True)
    monkeypatch.setattr(Ratings, "judge", judge)
    audit = labelkin.audit(reviews()[0])
    assert not audit.check(reviews(60, "n")[0]).findings["flagged"].any()
    assert audit.gain().table["gain"][1] == 0  # nothing was flagged, and so nothing was dropped
    assert sizes[:2] == [200, 200 + 60]
    assert sum(sizes[2:]) == 4 * 200  # each item is in the training set of four of the five folds
