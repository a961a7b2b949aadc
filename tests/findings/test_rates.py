import numpy as np
import pytest
from made_up import world

import labelkin


def test_reviews_of_suspects_alone_do_not_pass_for_a_spot_check():
    data = world(600)
    suspects = np.flatnonzero(data.items["label"] != data.truth)[:40]
    audit = labelkin.audit(data.dataset(reviewed=data.reviews(suspects, random=False)))
    assert audit.error_basis == "evidence"
    assert audit.error_interval is audit.cleaned_interval is None
    assert "not known" in audit.summary()["headline"][-1]
    assert audit.classes["low"].isna().all()
    assert audit.shares["low"].isna().all()


def test_the_rates_of_the_classes_add_up():
    audit = labelkin.audit(world(600).dataset())
    classes = audit.classes
    assert classes["error_rate"] @ classes["items"] / 600 == pytest.approx(audit.error_rate)
    assert classes["flagged"].sum() == audit.findings["flagged"].sum() == audit.summary()["flagged"]


def test_without_spot_checks_every_count_of_wrong_labels_is_the_sum_of_the_scores():
    audit = labelkin.audit(world(600, signal=1.8).dataset())
    total, summary = audit.findings["score"].sum(), audit.summary()
    assert 600 * audit.error_rate == pytest.approx(total, abs=0.01)
    assert summary["wrong"] == round(total)
    assert f"about {round(total)} wrong" in summary["headline"][1]


def test_once_all_is_reviewed_every_figure_is_the_count_itself():
    data = world(120, noise=0.2)
    items = data.items.assign(model=np.where(data.items.index < 30, "Theory", data.truth))
    audit = labelkin.audit(items, opinion="model", reviewed=data.reviews(range(120), random=False))
    assert audit.error_interval == pytest.approx((0.2, 0.2))
    assert audit.cleaned_interval == (0, 0)
    shares = audit.shares.set_index("label")
    for end in ("share", "low", "high"):
        assert shares[end].tolist() == pytest.approx([1 / 3] * 3)
    assert shares["given"].to_dict() == items["label"].value_counts(normalize=True).to_dict()
    assert audit.annotators["high"][0] == pytest.approx((items["model"] != data.truth).mean())


def test_a_consistent_mistake_shows_only_in_the_spot_checks():
    """Every Theory item of one kind is called Vision, by the label and by two opinions alike."""
    data = world(900, noise=0)
    fooled = (data.truth == "Theory") & (data.items.index % 2 == 0)
    said = np.where(fooled, "Vision", data.truth)
    items = data.items.assign(label=said, kind=said, one=said, two=said, faultless=data.truth)
    options = {"use": "kind", "opinion": ["one", "two", "faultless"]}
    blind = labelkin.audit(items, **options)
    assert blind.annotators["error_rate"].isna().all()
    assert blind.summary()["comparison"]["better"] is None

    rows = np.random.default_rng(0).permutation(900)[:250]
    audit = labelkin.audit(items, reviewed=data.reviews(rows), **options)
    people, shares = audit.annotators.set_index("annotator"), audit.shares.set_index("label")
    assert people.index[-1] == audit.summary()["comparison"]["better"] == "faultless"
    assert people["low"]["one"] <= fooled.mean() <= people["high"]["one"]
    assert shares["given"]["Theory"] < shares["low"]["Theory"] <= 1 / 3 <= shares["high"]["Theory"]
    left = (fooled.sum() - fooled[rows].sum()) / 900
    assert audit.cleaned_interval[0] <= left <= audit.cleaned_interval[1] < audit.error_interval[1]


def test_nobody_is_told_to_stop_while_most_items_have_no_label():
    data = world(400, noise=0)
    items = data.items.assign(label=data.items["label"].where(data.items.index < 100, ""))
    audit = labelkin.audit(items, reviewed=data.reviews(range(100)))
    assert audit.summary()["next_step"]["action"] == "label"


def test_the_statement_covers_suggestions_only_by_counting_them_as_wrong(caplog):
    data = world(600, noise=0.15)
    rows = np.random.default_rng(0).permutation(600)[:100]
    plain = labelkin.audit(data.dataset(reviewed=data.reviews(rows)), target=0.2)
    covering = plain.aimed(apply_suggestions=True)
    replaced = (covering.cleaned(apply_suggestions=True)["label_change"] == "suggested").sum()
    assert replaced > 30
    assert covering.certificate.high == pytest.approx(plain.certificate.high + replaced / 600)
    assert "do not cover" not in caplog.text
    plain.cleaned(apply_suggestions=True)
    assert "do not cover" in caplog.text


def test_a_spot_check_does_not_speak_for_items_added_since():
    data = world(1200, noise=0.13)
    data.items.loc[:299, "label"] = data.truth[:300]
    audit = labelkin.audit(data.dataset(reviewed=data.reviews(range(0, 300, 3))))
    assert audit.error_basis == "evidence"
    assert audit.error_rate == pytest.approx(len(data.wrong) / 1200, abs=0.03)
    assert "added after a check" in " ".join(audit.summary()["notes"])
    assert audit.summary()["next_step"]["action"] == "spot check"


def test_a_method_that_has_run_out_of_flags_does_not_stop_while_many_labels_are_wrong():
    data = world(600, noise=0.4)
    checked = data.reviews(np.random.default_rng(0).permutation(600)[:100])
    audit = labelkin.audit(data.dataset(reviewed=checked), method="consensus", top=0)
    assert audit.summary()["next_step"]["action"] == "review"
