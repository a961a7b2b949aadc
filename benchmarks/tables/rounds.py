"""What an expert's reviews find, in rounds with a new audit after each."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import ours, scores
from benchmarks.peers import models, verdicts
from benchmarks.run import Run
from benchmarks.sets import Set
from benchmarks.table import Row, Rows, Table, percent, whole
from benchmarks.tables.real_errors import SETS

ROUNDS, BATCH = 8, 50
MOST = 0.2  # of a small set is reviewed, so that the choice of items still matters


def rows(run: Run) -> Rows:
    for data in run.sets(*SETS):
        fitted = run.peer(models.predictions, data, data.real)
        lists = [run.peer(verdicts.judge, data, data.real, fitted[k]) for k in ("expert", "plain")]
        yield partial(row, data, fitted["expert"], *lists)


def review(data: Set, random: np.ndarray, audit: Callable[[np.ndarray], pd.DataFrame]) -> pd.Series:
    """After the `random` round, each takes the top suspects of `audit(reviewed)`."""
    wrong, reviewed, forecast = data.real != data.truth, random.copy(), 0.0
    for _ in range(ROUNDS - 1):
        suspects = audit(reviewed)["score"][~reviewed].nlargest(random.sum())
        reviewed[suspects.index] = True
        forecast += suspects.sum()
    left = (scores.repaired(audit(reviewed), data.real) != data.truth) & ~reviewed
    return pd.Series(
        {
            "found": wrong[reviewed & ~random].sum(),
            "forecast": forecast,
            "removed": 1 - left.sum() / wrong.sum(),
        }
    )


def row(data: Set, chances: np.ndarray, expert: pd.DataFrame, plain: pd.DataFrame) -> Row:
    random = data.spot_checks(min(BATCH, int(MOST * len(data) / ROUNDS)))
    play = partial(review, data, random)
    efforts = [
        play(lambda _: expert),
        play(lambda _: expert.assign(flagged=False)),
        play(partial(verdicts.from_reviews, data, chances)),
    ]
    sides = [
        play(lambda reviewed: ours.audit(data, data.real, reviewed=reviewed, random=random)[1]),
        pd.DataFrame(efforts).max(),
        play(lambda _: plain),
    ]
    return {
        "Set": data.name,
        "Errors": whole((data.real != data.truth).sum()),
        "Suspects reviewed": whole((ROUNDS - 1) * random.sum()),
        "Forecast": whole(sides[0]["forecast"]),
        "Found": whole(*(side["found"] for side in sides)),
        "Errors removed": percent(*(side["removed"] for side in sides)),
    }


TABLE = Table(
    "Reviews in rounds",
    f"{BATCH} random reviews, then {ROUNDS - 1} rounds of the {BATCH} top suspects (a fifth of a "
    "small set in all): Forecast sums labelkin's scores of the suspects as it chose them, Found "
    "counts the errors among them, and Errors removed is net, with all reviews and the last flags "
    "applied. Cells are labelkin / expert / cleanlab's list read from the top; the expert has the "
    "best, with hindsight, of its own list, with or without its suggestions, and a model refitted "
    "on the reviews each round.",
    rows,
)
