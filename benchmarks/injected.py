"""The rows of a table of injected errors."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import ours, scores
from benchmarks.peers import models, verdicts
from benchmarks.run import Run
from benchmarks.sets import Set
from benchmarks.table import Row, Rows, percent
from labelkin import noise

NOISES = {
    "10% uniform": partial(noise.ncar, rate=0.1),
    "40% uniform": partial(noise.ncar, rate=0.4),
    "30% in pairs": partial(noise.pair, rate=0.3),
}


def rows(run: Run, sets: Iterable[Set]) -> Rows:
    for data in sets:
        for name, spoil in NOISES.items():
            given = spoil(data.truth)
            fitted = run.peer(models.predictions, data, given)
            peers = [verdicts.judge(data, given, fitted[side]) for side in ("expert", "plain")]
            yield partial(row, {"Noise": name}, data, given, peers)


def row(case: Row, data: Set, given: np.ndarray, peers: list[pd.DataFrame], **options: Any) -> Row:
    audit, findings = ours.audit(data, given, **options)
    return {
        "Set": data.name,
        **case,
        **scores.compare([findings, *peers], given, data.truth),
        "Wrong": percent((given != data.truth).mean()),
        "Estimated": percent(audit.error_rate),
    }
