import numpy as np
import pandas as pd
import pytest
from made_up import CLASSES, audit, notes, world

import labelkin


@pytest.fixture(scope="module")
def habit():
    """Labels with a mistake that the features partly explain, and two other labellers' classes."""
    data, rng = world(900, noise=0, signal=3), np.random.default_rng(0)
    moved = (data.truth == "Theory") & (rng.random(900) < 0.4)
    data.items.loc[moved, "label"] = "Vision"
    data.features[moved, -1] += 1
    for name in ("vendor", "model"):
        said = np.where(rng.random(900) < 0.15, rng.choice(CLASSES, 900), data.truth)
        data.items[name] = np.where(rng.random(900) < 0.1, "", said)
    return data


def heard(data, *opinions, **columns):
    return audit(data.items.assign(**columns), features=data.features, opinion=opinions)


def test_opinions_expose_a_consistent_mistake_and_are_cited_and_rated(habit):
    alone, helped = heard(habit), heard(habit, "vendor", "model")
    assert habit.caught(helped) > max(0.85, habit.caught(alone) + 0.15)
    flagged = helped.findings.query("flagged").merge(habit.items, on="id")
    both = (flagged["vendor"] == flagged["suggested"]) & (flagged["model"] == flagged["suggested"])
    assert both.any()
    assert flagged["reason"].str.startswith("vendor and model say ").tolist() == both.tolist()
    rated = helped.annotators.set_index("annotator")
    assert rated["labels"]["vendor"] == (habit.items["vendor"] != "").sum()
    assert rated["disagreement"]["vendor"] == pytest.approx(0.1, abs=0.05)


def test_an_opinion_given_twice_counts_once(habit):
    once, twice = (
        heard(habit, "vendor"),
        heard(habit, "vendor", "again", again=habit.items["vendor"]),
    )
    assert twice.error_rate == pytest.approx(once.error_rate, abs=0.01)
    assert habit.caught(twice) == pytest.approx(habit.caught(once), abs=0.02)


def test_bad_opinions_that_agree_do_not_outvote_a_good_label():
    data, rng = world(600, noise=0.05), np.random.default_rng(0)
    bad = np.where(rng.random(600) < 0.6, rng.choice(CLASSES, 600), data.truth)
    alike = {name: np.where(rng.random(600) < 0.1, data.truth, bad) for name in "abc"}
    assert data.caught(heard(data, *alike, **alike)) >= data.caught(heard(data)) - 0.04


def test_a_second_label_and_an_unknown_class_get_a_note():
    data = world()
    items = data.items.assign(gpt=data.truth)
    for options in ({}, {"text": "text"}):
        assert "--opinion" in notes(audit(items, **options))
    items.loc[:4, "gpt"] = "Theroy"
    said = notes(audit(items, opinion="gpt"))
    assert "no known class for 5 items" in said
    assert "Did you mean 'Theory'?" in said


def test_a_project_keeps_its_opinions_and_a_later_batch_may_lack_them():
    data = world()
    first = data.items[:200].assign(gpt=data.truth[:200])
    labelkin.Project.create("p.labelkin", labelkin.Dataset(first, text="text", opinion="gpt"))
    project = labelkin.Project.open("p.labelkin")
    project.add(labelkin.Dataset(data.items[200:]))
    rated = pd.DataFrame(project.status()["annotators"]).set_index("annotator")
    assert rated["labels"]["gpt"] == 200
    assert rated["disagreement"]["gpt"] < 0.03


def test_an_opinion_on_the_suspects_alone_counts_for_what_it_knows_and_not_for_being_asked():
    data, rng = world(900, noise=0.1, signal=2), np.random.default_rng(0)
    before = heard(data).findings["score"].sort_index()
    asked, wrong = before.rank(ascending=False) <= 150, data.items["label"] != data.truth
    guessed, known = (
        heard(data, "model", model=np.where(asked, said, "")).findings["score"].sort_index()
        for said in (rng.choice(CLASSES, 900), data.truth)
    )
    assert (guessed - before).abs().mean() < 0.03
    assert (known - before)[~asked].abs().mean() < 0.02
    assert known[asked & wrong].mean() > before[asked & wrong].mean() + 0.1
    assert known[asked & ~wrong].mean() < before[asked & ~wrong].mean() / 2


def test_rules_that_are_the_labels_own_source_hide_nothing():
    data = world(600, noise=0.1, signal=3)
    rules = {f"rule{n}": data.items["label"].where(data.items.index % 3 != n, "") for n in range(3)}
    flagged = set(heard(data, *rules, **rules).findings.query("flagged")["id"])
    assert len(flagged & data.wrong) > 0.75 * max(len(flagged), len(data.wrong))
