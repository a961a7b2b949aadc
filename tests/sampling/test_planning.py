import numpy as np
import pytest
from reviewing import planner, reviewed, unreviewed, until_certified
from scipy.stats import binomtest

from labelkin.sampling.certificate import most_left
from labelkin.sampling.draws import draw


def test_at_the_edge_with_a_misled_model_at_most_one_certificate_in_twenty_is_false():
    """The model sees few errors, and is surest of the wrong labels.

    It counts every bound that is too low, whether or not that meets the target.
    """
    false, wrong = 0, np.arange(300) < 40
    scores = np.where(wrong, 0.002, np.linspace(0.005, 0.05, 300))
    for seed in range(1000):
        rng = np.random.default_rng(seed)
        first = reviewed(unreviewed(300), wrong, draw(unreviewed(300), 5, rng, horizon=120))
        sample, _ = until_certified(wrong, scores, 0.1, rng, 1, first)
        false += most_left(sample) < (wrong & sample.open).sum()
    assert false > 0
    assert binomtest(false, 1000, 0.05, alternative="greater").pvalue > 0.05


def test_a_good_set_is_certified_in_two_sheets():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        wrong, scores = rng.random(5000) < 0.005, rng.uniform(0, 0.02, 5000)
        sample, met = until_certified(wrong, scores, 0.05, rng, sheets=2)
        assert met
        assert (~sample.open).sum() < 500


def test_good_scores_save_reviews_and_the_forecast_is_about_right():
    rng = np.random.default_rng(0)
    scores = rng.beta(0.4, 1.6, 2000)
    wrong, costs = rng.random(2000) < scores, []
    for used in (scores, np.full(2000, scores.mean())):
        samples = [until_certified(wrong, used, 0.08, rng)[0] for _ in range(3)]
        costs.append(np.mean([(~sample.open).sum() for sample in samples]))
    assert costs[0] < 0.6 * costs[1]
    forecast = planner(unreviewed(2000), scores).plan(0.08).reviews_left
    assert forecast == pytest.approx(costs[0], rel=0.25)


@pytest.mark.parametrize(("size", "target"), [(10, 0.05), (12, 0.5), (60, 0), (300, 0.001)])
@pytest.mark.parametrize("rate", [0, 0.3, 1])
def test_every_target_is_reached_in_the_end(size, target, rate):
    wrong, rng = np.arange(size) < rate * size, np.random.default_rng(0)
    sample, met = until_certified(wrong, np.zeros(size), target, rng, sheets=12)
    assert met
    assert (wrong & sample.open).mean() <= target


def test_scores_that_keep_promising_errors_do_not_lead_to_endless_sheets():
    wrong, scores = np.arange(1000) < 60, np.linspace(0, 1, 1000) ** 8 / 2
    for seed in range(3):
        assert until_certified(wrong, scores, 0.05, np.random.default_rng(seed), sheets=20)[1]
