"""False alarms: audits of well-kept sets as they are."""

from functools import partial

import pandas as pd

from benchmarks import ours
from benchmarks.peers import models, verdicts
from benchmarks.run import Run
from benchmarks.sets import Set
from benchmarks.table import Row, Rows, Table, percent

SETS = ["tables/hpc-jobs", "tables/telecom-churn", "intents/banking77", "intents/clinc150", "cora"]
ITEMS, EARLY, SURE = 6_000, 600, 0.9


def rows(run: Run) -> Rows:
    for whole in run.sets(*SETS):
        data = whole.sample(ITEMS)
        fitted = run.peer(models.predictions, data, data.truth)
        peers = [verdicts.judge(data, data.truth, fitted[side]) for side in ("expert", "plain")]
        yield partial(row, data, peers)


def row(data: Set, peers: list[pd.DataFrame]) -> Row:
    findings, early = ours.audit(data, data.truth)[1], data.sample(EARLY)
    return {
        "Set": data.name,
        "Flagged": percent(*(side["flagged"].mean() for side in [findings, *peers])),
        f"Scored {SURE} or more": percent((findings["score"] >= SURE).mean()),
        f"Flagged of {EARLY} items": percent(ours.audit(early, early.truth)[1]["flagged"].mean()),
    }


TABLE = Table(
    "Well-kept sets",
    f"Up to {ITEMS:,} random items of each set with no noise added; the first column of figures is "
    "labelkin / expert / cleanlab, and the others are labelkin's. A few of these labels really are "
    "wrong, so no figure need reach 0.",
    rows,
)
