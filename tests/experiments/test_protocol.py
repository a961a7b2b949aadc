"""True labels reach nothing but the simulated annotator, CL and the scoring."""

import numpy as np
import pytest
from made_up import world

from labelkin.experiments import detection
from labelkin.experiments.learning import Variant, rounds
from labelkin.experiments.mistakes import Noise
from labelkin.experiments.protocol import Truth, prepare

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
    assert all(
        (one.lesson.labels[run.test] == -1).all() for one in rounds(run, truth, variant, 0.5)
    )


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
    seen, detectors = [], dict(detection.DETECTORS)
    for name, detect in detectors.items():
        monkeypatch.setitem(
            detection.DETECTORS,
            name,
            lambda data, s, detect=detect: seen.append(data.labels) or detect(data, s),
        )
    rows = detection.one_run(run, truth, NOISE)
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
