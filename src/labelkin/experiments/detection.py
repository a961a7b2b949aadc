"""Tables I and II: with one trusted batch, find the wrong labels in the test set."""

from typing import Any

import numpy as np
import pandas as pd

from labelkin import measures
from labelkin.data.encoded import NONE, Labels
from labelkin.detect import DETECTORS
from labelkin.detect.detection import Settings
from labelkin.detect.paper.pool import Pool
from labelkin.experiments.protocol import Noise, Run, Truth, in_parallel

REFERENCE = "1 - p(label)"


def compare(runs: list[Run], truth: Truth, noises: list[Noise]) -> pd.DataFrame:
    """A row per noise, run and method. As many labels are removed as are wrong."""
    return in_parallel(one_run, [(run, truth, noise) for noise in noises for run in runs])


def one_run(run: Run, truth: Truth, noise: Noise) -> list[dict[str, Any]]:
    given, trusted = np.full(len(run.evidence), NONE), np.zeros(len(run.evidence), bool)
    given[run.batches[0]], trusted[run.batches[0]] = truth.answers(run, run.batches[0], None), True
    given[run.test] = truth.answers(run, run.test, noise)
    data = run.evidence.relabelled(Labels.unreviewed(given, trusted))

    methods = ["majority", "consensus", "probabilistic", "cnld", "jury"]
    if not data.relations and not data.attributes:
        methods.remove("cnld")
    scores = {
        name: DETECTORS[name](data, Settings(seed=run.seed)).score[run.test] for name in methods
    }
    predicted = Pool.of(data, run.seed).predictions(None)
    scores[REFERENCE] = 1 - predicted[run.test, given[run.test]]

    wrong, rows = truth.wrong(run.test, given[run.test]), []
    for method, score in scores.items():
        removed = measures.top(score, int(wrong.sum()), seed=run.seed)
        rows.append(
            {
                "noise": noise.kind,
                "rate": noise.rate,
                "run": run.number,
                "method": method,
                "wrong": wrong.mean(),
                "er1": measures.er1(wrong, removed),
                "er2": measures.er2(wrong, removed),
                "nep": measures.nep(wrong, removed),
                "average_precision": measures.average_precision(wrong, score),
            }
        )
    return rows
