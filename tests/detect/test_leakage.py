"""Columns that record the labelling must not hide wrong labels, and honest ones must stay."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from made_up import CLASSES, audit, encoded, notes, world
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import labelkin
from labelkin.detect.jury import leakage
from labelkin.witnesses.panel import hold_out


@cache
def table(noise=0.1, signal=3.5):
    data = world(600, noise=noise, signal=signal)
    return data, data.items[["id", "label"]].join(pd.DataFrame(data.features).add_prefix("x"))


def leaks(items, **options):
    arrays = encoded(items, **options)
    return leakage.find(arrays, hold_out(arrays, 0))


def written_from(label):
    rng, serial = np.random.default_rng(0), label.index.astype(str).str.zfill(4)
    turn = label.rank(method="first").to_numpy()
    slips = label.mask(label.index.isin([5, 50, 300]), "Theory").map(
        dict(zip(CLASSES, "QRS", strict=True))
    )
    return {
        "a folder": "my scans/" + label.str.upper() + "/" + serial + ".png",
        "the middle of a file name": "img_" + serial + "_" + label.str[:2] + "_raw.png",
        "a time of entry": pd.Timestamp("2024-01-01") + pd.to_timedelta(turn * 61, "min"),
        "a ticket number": 7 * turn + rng.integers(5, size=len(label)),
        "a cell filled for one class": pd.Series(rng.normal(size=len(label))).where(
            label == "Vision"
        ),
        "a remark on one class": ("it was sent back on day " + serial).where(label == "Vision", ""),
        "a finer code": label.str[0] + rng.integers(4, size=len(label)).astype(str),
        "a code with slips": slips.mask(label.index % 97 == 1, "S"),
    }


@pytest.mark.parametrize("kind", list(written_from(pd.Series(["Theory"] * 400))))
def test_a_column_written_from_the_label_is_left_out(kind):
    items = table()[1]
    assert leaks(items.assign(extra=written_from(items["label"])[kind])).columns == ("extra",)


def test_several_such_columns_together_hide_nothing_and_are_named():
    data, items = table()
    extra = written_from(items["label"])
    result = audit(items.assign(**extra))
    assert data.caught(result) > 0.9
    assert all(name in " ".join(result.summary()["notes"]) for name in extra)


@pytest.mark.parametrize(("noise", "signal"), [(0.005, 3.5), (0.03, 0.5), (0.1, 3.5)])
def test_a_column_that_follows_the_truth_stays(noise, signal):
    data, items = table(noise, signal)
    assert not leaks(items.assign(code=pd.Series(data.truth).str[0] + "1")).columns


@pytest.mark.parametrize("role", ["category", "number", "day", "group"])
def test_a_bad_batch_is_found_and_named_but_not_repaired_unseen(role):
    data, items = table(0)
    batch = np.random.default_rng(1).integers(5, size=600)
    items = items.assign(label=items["label"].mask(batch == 3, "Vision"))
    name = {"number": "3", "day": "2024-05-04"}.get(role, "lot 3")
    values = {"number": batch, "day": np.datetime64("2024-05-01") + batch}
    items["source"] = values.get(role, np.char.add("lot ", batch.astype(str)))
    result = audit(items, group="source" if role == "group" else None)
    wrong = items["label"] != data.truth
    assert result.findings["flagged"].reindex(items.index)[wrong].mean() > 0.85
    assert f"Where 'source' is '{name}'" in " ".join(result.summary()["notes"])
    assert (result.cleaned(apply_suggestions=True)["label"] == items["label"])[batch == 3].all()


def test_an_honest_cause_that_moves_only_borderline_items_is_no_bad_batch():
    rng = np.random.default_rng(0)
    number, plan = rng.normal(size=2000), rng.choice(["basic", "plus"], 2000)
    label = np.where(number + 0.6 * (plan == "plus") > 0.3, "stays", "leaves")
    assert not leaks(pd.DataFrame({"label": label, "x": number, "plan": plan})).columns


def test_a_group_with_a_rule_of_its_own_is_no_bad_batch():
    rng = np.random.default_rng(0)
    (fee, day), plan = rng.normal(size=(2, 800)), rng.choice(["a", "b", "b", "b"], 800)
    label = np.where(plan == "a", fee > 0, day > 0) ^ (rng.random(800) < 0.05)
    assert not leaks(pd.DataFrame({"label": label, "fee": fee, "day": day, "plan": plan})).columns


def test_measurements_that_set_a_class_wholly_apart_stay():
    flowers = load_iris(as_frame=True).frame.rename(columns={"target": "label"})
    assert not leaks(flowers).columns


def test_long_codes_that_differ_in_their_last_digit_are_told_apart():
    items = table(0)[1]
    batch = np.random.default_rng(1).integers(5, size=600)
    items = items.assign(label=items["label"].mask(batch == 3, "Vision"), lot=4006381333930 + batch)
    assert "Where 'lot' is '4006381333933'" in leaks(items).notes[0]


def test_a_leak_does_not_reach_the_users_pipeline():
    data, items = table()
    items = items.assign(code=written_from(items["label"])["a finer code"])
    encode = make_column_transformer((OneHotEncoder(), ["code"]), remainder="passthrough")
    pipeline = make_pipeline(encode, LogisticRegression())
    assert data.caught(labelkin.audit(labelkin.Dataset(items), classifier=pipeline)) > 0.9


def test_a_column_written_from_a_set_of_labels_is_left_out_too():
    rng = np.random.default_rng(0)
    has = rng.random((600, 4)) < 0.4
    has[~has.any(axis=1), 0] = True
    given, spoilt = has.copy(), np.flatnonzero(~has[:, 3])[:40]
    given[spoilt, 3] = True
    items = pd.DataFrame(4 * has + rng.normal(size=has.shape)).add_prefix("x")
    items["label"] = ["|".join(np.array(list("abcd"))[row]) for row in given]
    items["shelf"] = 100 * (given @ 2 ** np.arange(4)) + rng.random(600)
    result = audit(items, multi_label=True)
    assert "'shelf' follows the labels" in notes(result)
    assert result.findings.index[:40].isin(spoilt).mean() > 0.7
    assert "follows" not in notes(audit(items.iloc[:, :5], multi_label=True))


@pytest.mark.parametrize("spared", range(3))
def test_a_column_is_found_whichever_class_has_no_wrong_labels(spared):
    rng, truth = np.random.default_rng(0), np.arange(600) % 3
    given = np.where((truth == (spared + 1) % 3) & (rng.random(600) < 0.3), (spared + 2) % 3, truth)
    items = pd.DataFrame(8 * np.eye(3)[truth] + rng.normal(size=(600, 3))).add_prefix("x")
    items = items.assign(label=np.array(CLASSES)[given], shelf=100 * given + rng.random(600))
    assert leaks(items).columns == ("shelf",)
