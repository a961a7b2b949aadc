import numpy as np
import pytest
from made_up import world
from scipy.stats import binomtest

import labelkin
from labelkin.data.encoded import Labels
from labelkin.detect.detection import Detection
from labelkin.findings.ranking import Findings
from labelkin.findings.rates import error_rates, wilson


def test_wilson_against_scipy_and_a_full_census():
    found = wilson(np.array([7.0, 7]), np.array([40.0, 40]), np.array([1e12, 40]))
    np.testing.assert_allclose(
        np.transpose(found)[0], binomtest(7, 40).proportion_ci(0.9, "wilson"), atol=1e-4
    )
    np.testing.assert_allclose(np.transpose(found)[1], 7 / 40)


@pytest.mark.parametrize("rate", [0.05, 0.3])
def test_a_spot_checks_interval_holds_the_truth_nine_times_in_ten(rate):
    rng, size, held = np.random.default_rng(0), 1_000, []
    given, wrong = np.zeros(size, int), np.arange(size) < rate * size
    detection = Detection(np.zeros(size), wrong, np.zeros((size, 2), int))
    findings = Findings(np.arange(size), np.zeros(size), wrong, given, np.zeros(size))
    for _ in range(600):
        checked = rng.permutation(size) < 150
        labels = Labels(given, np.where(checked, wrong, -1), checked, checked, checked & False)
        rates = error_rates(labels, detection, findings, given, 1)
        held.append(rates.low[0] <= rate <= rates.high[0])
    assert 0.86 < np.mean(held) < 0.95


def test_reviews_of_suspects_alone_do_not_pass_for_a_spot_check():
    data = world(600)
    suspects = np.flatnonzero(data.items["label"] != data.truth)[:40]
    audit = labelkin.audit(data.dataset(reviewed=data.reviews(suspects, random=False)))
    assert audit.error_basis == "lower bound"
    assert 40 / 600 <= audit.error_interval[0] <= audit.error_rate < 0.12


def test_the_rates_of_the_classes_add_up():
    audit = labelkin.audit(world(600).dataset())
    classes = audit.classes
    assert classes["error_rate"] @ classes["items"] / 600 == pytest.approx(audit.error_rate)
    assert classes["flagged"].sum() == audit.findings["flagged"].sum() == audit.summary()["flagged"]


def test_every_count_of_wrong_labels_is_the_sum_of_the_scores():
    data = world(600, signal=1.8)
    items = data.items[["id", "label"]].assign(who=np.arange(600) % 3)
    for reviewed in (None, data.reviews(range(0, 600, 10))):
        dataset = labelkin.Dataset(
            items, features=data.features, annotator="who", reviewed=reviewed
        )
        audit = labelkin.audit(dataset)
        total, summary, people = audit.findings["score"].sum(), audit.summary(), audit.annotators
        confused = audit._results.joint.sum() - audit._results.joint.trace()
        counts = [600 * audit.error_rate, people["labels"] @ people["error_rate"], confused]
        np.testing.assert_allclose(counts, total, atol=0.01)
        assert summary["wrong"] == round(total)
        assert f"About {round(total)} " in summary["headline"][1]


def test_a_spot_check_does_not_speak_for_items_added_since():
    data = world(1200, noise=0.13)
    data.items.loc[:299, "label"] = data.truth[:300]
    audit = labelkin.audit(data.dataset(reviewed=data.reviews(range(0, 300, 3))))
    assert audit.error_basis == "lower bound"
    assert audit.error_rate == pytest.approx(len(data.wrong) / 1200, abs=0.03)
    assert "added after a check" in " ".join(audit.summary()["notes"])
    assert audit.summary()["next_step"]["action"] == "spot check"
