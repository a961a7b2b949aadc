"""Guards on quality: what says nothing must change nothing, and right labels are not accused."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from made_up import CLASSES, audit, world
from sklearn.datasets import load_digits


@cache
def digits():
    """Part of scikit-learn's digits, with 15% of the labels wrong, and its plain audit."""
    pixels, truth = (part[:600] for part in load_digits(return_X_y=True))
    rng = np.random.default_rng(0)
    wrong = rng.random(600) < 0.15
    given = np.where(wrong, (truth + rng.integers(1, 10, 600)) % 10, truth)
    items = pd.DataFrame(pixels[:, 16:48]).add_prefix("pixel").assign(label=given)
    return items, truth, wrong, in_order(audit(items))


def in_order(result):
    return result.findings.astype({"id": int}).sort_values("id", ignore_index=True)


def nuisances(items, truth, wrong):
    rng, place = np.random.default_rng(1), items.groupby("label").cumcount()
    mended = np.flatnonzero(wrong)[:30]
    return {
        "a stratified split": ({"part": np.where(place % 5, "train", "test")}, {}),
        "balanced batches": ({"lot": place % 20}, {"group": "lot"}),
        "one group": ({"site": "main"}, {"group": "site"}),
        "random numbers": ({name: rng.normal(size=600) for name in "abcdefgh"}, {}),
        "random annotators": ({"who": rng.choice(list("abcde"), 600)}, {"annotator": "who"}),
        "one vote": ({}, {"annotations": items[:1].assign(id=0, annotator="a")}),
        "corrections alone": (
            {},
            {"reviewed": pd.DataFrame({"id": mended, "label": truth[mended]})},
        ),
        "a random opinion": ({"other": rng.integers(10, size=600)}, {"opinion": "other"}),
        "a constant opinion": ({"other": 3}, {"opinion": "other"}),
        "a copy as an opinion": ({"other": items["label"]}, {"opinion": "other"}),
    }


@pytest.mark.parametrize(
    "name", list(nuisances(pd.DataFrame({"label": [0] * 600}), *np.ones((2, 600), int)))
)
def test_a_nuisance_moves_neither_the_ranking_nor_the_flags(name):
    items, truth, wrong, plain = digits()
    columns, options = nuisances(items, truth, wrong)[name]
    changed = in_order(audit(items.assign(**columns), **options))
    scored = (changed["kind"] != "overruled").to_numpy()

    def caught(findings):
        return wrong[findings["score"][scored].nlargest(wrong[scored].sum()).index].mean()

    assert caught(changed) >= caught(plain) - 0.04
    assert changed["flagged"][scored].sum() == pytest.approx(
        plain["flagged"][scored].sum(), rel=0.1
    )


def test_links_split_among_meaningless_types_flag_as_many():
    data = world(300)
    typed = data.links.assign(type=np.random.default_rng(0).choice(list("abcdefgh"), 900))
    whole, split = (audit(data.items[["id", "label"]], links=one) for one in (data.links, typed))
    assert split.summary()["flagged"] == pytest.approx(whole.summary()["flagged"], rel=0.3)


def test_many_right_labels_are_not_accused_by_one_noisy_number():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=20_000)
    number = rng.normal(size=(20_000, 1)) + 0.2 * truth[:, None]
    result = audit(pd.DataFrame({"label": truth}), features=number)
    assert result.findings["flagged"].mean() < 0.01


def test_scores_are_calibrated():
    rng, scored = np.random.default_rng(0), []
    for seed in range(40):
        data = world(300, noise=rng.uniform(0.03, 0.35), seed=seed, signal=rng.uniform(2, 4))
        findings = audit(data.items[["id", "label"]], features=data.features).findings
        scored.append(findings.assign(wrong=findings["id"].isin(data.wrong)))
    scored = pd.concat(scored).query("score > 0.2")
    bins = scored.groupby(scored["score"] // 0.2001)[["score", "wrong"]].sum()
    assert (bins["score"] - bins["wrong"]).abs().sum() / len(scored) < 0.06


def test_trees_find_what_no_line_can_with_categories_dates_and_gaps():
    rng = np.random.default_rng(0)
    plan, day = rng.choice(list("abcd"), 800), rng.integers(400, size=800)
    calls = np.where(rng.random(800) < 0.2, np.nan, rng.normal(size=800))
    truth = np.where(np.isnan(calls), 2, np.isin(plan, ["a", "c"]) ^ (day > 200))
    wrong = rng.random(800) < 0.1
    labels = np.array(CLASSES)[(truth + wrong * rng.integers(1, 3, 800)) % 3]
    joined = (np.datetime64("2020-01-01") + day).astype(str)
    items = pd.DataFrame({"label": labels, "plan": plan, "joined": joined, "calls": calls})
    flagged = in_order(audit(items))["flagged"]
    assert (flagged & wrong).sum() > 0.9 * max(flagged.sum(), wrong.sum())


def test_a_copy_does_not_vouch_for_its_twin():
    data = world(300, noise=0.1)
    twins = data.items[data.items["id"].isin(data.wrong)]
    items = pd.concat([data.items, *(twins.assign(id=twins["id"] + end) for end in "ab")])
    flagged = set(audit(items, text="text").findings.query("flagged")["id"])
    assert len(flagged & data.wrong) > 2 / 3 * len(data.wrong)


def test_two_classes_under_heavy_noise_are_not_taken_for_one():
    data = world(4000, CLASSES[:2], noise=0.42, signal=5)
    result = audit(data.items[["id", "label"]], features=data.features)
    assert result.summary()["inseparable"] == []
    assert result.error_rate == pytest.approx(0.42, abs=0.05)
