"""True labels reach nothing but the simulated annotator, CL and the scoring."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from made_up import world

import labelkin
from labelkin.experiments import simulation
from labelkin.experiments.protocol import Noise, Truth, prepare
from labelkin.experiments.simulation import Variant, rounds

NOISE = Noise("ncar", 0.3)


@pytest.fixture(scope="module")
def prepared():
    (run,), truth = prepare(world(150, noise=0).dataset(), None, runs=1, batches=3, seed=0)
    return run, truth


def trace(run, truth, variant):
    return [
        (one.answers.item.tolist(), one.chances.round(5).tolist())
        for one in rounds(run, truth, variant, 0.5)
    ]


@pytest.mark.parametrize(
    "variant",
    [
        Variant("value", "repair", Noise("nar")),
        Variant("caal", "cnld", NOISE, pseudo="cnld"),
        Variant("batch-rank", "cl", Noise("pair", 0.3)),
        Variant("entropy", "iwmlr", NOISE, pseudo="jury"),
    ],
)
def test_test_labels_never_reach_training(prepared, variant):
    run, truth = prepared
    changed = truth._labels.copy()
    changed[run.test] = (changed[run.test] + 1) % 3
    assert trace(run, truth, variant) == trace(run, Truth(changed), variant)
    for number, one in enumerate(rounds(run, truth, variant, 0.5)):
        assert (one.final_training_set(run.arrived(number)).labels[run.test] == -1).all()


@pytest.mark.parametrize("policy", ["keep", "probabilistic", "iwmlr", "cnld", "repair", "cl"])
def test_given_the_same_answers_only_cl_notices_another_truth(prepared, policy):
    run, truth = prepared

    class Impostor(Truth):
        def answers(self, *arguments):
            return truth.answers(*arguments)

    impostor, variant = Impostor((truth._labels + 1) % 3), Variant("value", policy, NOISE)
    assert (run.evidence.labels.standing == -1).all()
    assert (trace(run, truth, variant) == trace(run, impostor, variant)) == (policy != "cl")


def test_every_detector_sees_only_the_trusted_batch_and_the_noisy_test_labels(
    prepared, monkeypatch
):
    run, truth = prepared
    seen, detectors = [], dict(simulation.DETECTORS)
    for name, detect in detectors.items():
        monkeypatch.setitem(
            simulation.DETECTORS,
            name,
            lambda data, s, detect=detect: seen.append(data.labels) or detect(data, s),
        )
    rows = simulation.score_detectors(run, truth, NOISE)
    assert len(seen) == 5
    for labels in seen:
        assert set(np.flatnonzero(labels.verified >= 0)) == set(run.batches[0])
        assert set(np.flatnonzero(labels.unverified)) == set(run.test)
        assert truth.wrong(run.test, labels.given[run.test]).mean() == rows[0]["wrong"] > 0.15


def test_folds_cover_everything_once_and_keep_sequences_whole():
    data = world(300)
    data.items = data.items.assign(clip=data.items.index // 7, t=data.items.index)
    runs, _ = prepare(data.dataset(sequence="clip", start="t"), None, runs=10, batches=4, seed=0)
    assert sorted(np.concatenate([run.test for run in runs])) == list(range(300))
    for run in runs:
        clips = [set(part // 7) for part in (run.test, *run.batches)]
        assert sum(map(len, clips)) == len(set.union(*clips)) == 43


# Four items of a and two of b train, and one of each is tested. As given, the fourth a is 74 from
# its class's mean and 60 from b's, so it joins b's cluster. At unit length it equals the others.
VECTORS = np.array([[0, 1], [0, 1], [0, 1], [0, 100], [60, 100], [60, 100], [0, 1], [60, 100]], "f")


def nar_matrix(features, **options):
    items = pd.DataFrame(
        {"label": list("aaaabbab"), "split": 6 * ["train"] + 2 * ["test"], "size": VECTORS[:, 0]}
    )
    (run,), truth = prepare(labelkin.Dataset(items, features=features, **options), "split", 1, 2, 0)
    return truth._confusable(run)


@pytest.mark.parametrize("kind", [np.array, sp.csr_array])
def test_nar_clusters_the_features_as_given(kind):
    np.testing.assert_allclose(nar_matrix(kind(VECTORS)), [[1, 0], [1 / 3, 2 / 3]], atol=1e-6)


def test_nar_clusters_the_encoded_content_where_features_have_gaps_or_company():
    """Standardised, the fourth a is 1.5 deviations from its class's mean and 2.07 from b's."""
    gaps = np.column_stack([VECTORS, np.full(len(VECTORS), np.nan)])
    np.testing.assert_allclose(nar_matrix(gaps), np.eye(2), atol=1e-6)
    np.testing.assert_allclose(nar_matrix(VECTORS, use="size"), np.eye(2), atol=1e-6)
