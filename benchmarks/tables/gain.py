"""The gain that `Audit.gain` reports, beside the true gain on held-out items."""

from functools import partial

import numpy as np

import labelkin
from benchmarks.peers import learners
from benchmarks.run import Run
from benchmarks.sets import Set
from benchmarks.table import Row, Rows, Table
from benchmarks.tables.robust import TEST, split

SETS = ["tables/airline-satisfaction", "tables/bank-marketing", "tables/hpc-jobs", "noisyag-news"]
TRAIN = 2_000


def rows(run: Run) -> Rows:
    for data in run.sets(*SETS):
        train, test = split(data, TRAIN)
        if train.real is not None:
            yield partial(row, "real", train, train.real, test)
        else:
            yield partial(row, "10% uniform", train, labelkin.noise.ncar(train.truth, 0.1), test)
            yield partial(row, "30% in pairs", train, labelkin.noise.pair(train.truth, 0.3), test)


def row(noise: str, train: Set, given: np.ndarray, test: Set) -> Row:
    audit = labelkin.audit(labelkin.Dataset(learners.inputs(train), given))
    gain, low, high = audit.gain(learners.model(train)).table.iloc[-1][["gain", "low", "high"]]
    repaired = audit.cleaned(apply_suggestions=True)[1]
    true = learners.accuracy(train, repaired, test) - learners.accuracy(train, given, test)
    return {
        "Set": train.name,
        "Noise": noise,
        "Reported": f"{100 * gain:+.1f}",
        "90% interval": f"{100 * low:+.1f} to {100 * high:+.1f}",
        "True": f"{100 * true:+.1f}",
        "Holds": "yes" if low <= true <= high else "no",
    }


TABLE = Table(
    "The measured gain of cleaning",
    f"Points of accuracy gained by repairing the flagged labels of {TRAIN:,} items, as `gain` "
    f"reports it from those noisy labels alone. The true gain is on up to {TEST:,} other items "
    "with their true labels.",
    rows,
    means=False,
)
