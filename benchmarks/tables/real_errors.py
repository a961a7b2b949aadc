"""Errors that crowds, rules and language models really made."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks import ours, scores
from benchmarks.peers import models, verdicts
from benchmarks.run import Run
from benchmarks.sets import Set
from benchmarks.table import Row, Rows, Table, percent

SETS = [
    "cora-llm",
    "music-crowd",
    "noisyag-news",
    "noisebench-crowd",
    "noisebench-distant",
    "ud-ewt-pos",
]
REVIEWS = 200
WORTH_A_REFIT = 0.001  # fewer corrections, as a share of the labels, leave a classifier as it was


def rows(run: Run, sets: list[str] = SETS) -> Rows:
    for data in run.sets(*sets):
        yield from variants(run, data)


def variants(run: Run, data: Set) -> Rows:
    for reviews in (0, REVIEWS):
        reviewed = data.spot_checks(reviews)
        labels = np.where(reviewed, data.truth, data.real)
        refit = np.mean(labels != data.real) >= WORTH_A_REFIT or set(labels) != set(data.real)
        fitted = run.peer(models.predictions, data, labels if refit else data.real)
        plain = run.peer(verdicts.judge, data, labels, fitted["plain"])
        efforts = [run.peer(verdicts.judge, data, labels, fitted["expert"])]
        if reviews:
            efforts.append(verdicts.from_reviews(data, fitted["expert"], reviewed))
        yield partial(row, data, reviewed, False, efforts, plain)
        if data.opinions.shape[1]:
            more = run.peer(verdicts.with_opinions, data, labels, fitted["expert"])
            yield partial(row, data, reviewed, True, efforts + more, plain)


def row(
    data: Set,
    reviewed: np.ndarray,
    opinions: bool,
    efforts: list[pd.DataFrame],
    plain: pd.DataFrame,
) -> Row:
    audit, findings = ours.audit(data, data.real, reviewed=reviewed, opinions=opinions)
    wrong = data.real != data.truth
    sides = [findings, scores.best(efforts, wrong, ~reviewed), plain]
    aids = [f"{REVIEWS} reviews"] * bool(reviewed.any()) + ["opinions"] * opinions
    return {
        "Set": data.name,
        "With": " and ".join(aids) or "nothing more",
        **scores.compare(sides, data.real, data.truth, ~reviewed),
        "Wrong": percent(wrong.mean()),
        "Estimated": percent(audit.error_rate),
    }


TABLE = Table(
    "Real errors",
    "Cells are labelkin / expert / cleanlab on the unreviewed items, with CROWDLAB where there are "
    "votes. Without reviews, labelkin says that the rate is not known. The peers take the "
    "random reviews as corrections, and the expert gets the best, with hindsight, of cleanlab on "
    "context features, a model fitted on the reviews, and two ways to count opinions as votes.",
    rows,
    group="With",
    remark=scores.in_sum,
)
