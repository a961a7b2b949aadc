"""How well findings match the truth. Findings have `score`, `flagged` and `suggested` an item."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from benchmarks.table import Row, percent, plain
from labelkin import measures

# Added to both sides' misses, so that one case that is nearly perfect does not rule their mean.
FLOOR = 0.01


def top(scores: pd.Series, wrong: np.ndarray) -> float:
    """The share of wrong labels among as many top scores as there are wrong labels."""
    return measures.nep(wrong, measures.top(scores, wrong.sum()))


def repaired(findings: pd.DataFrame, given: np.ndarray) -> np.ndarray:
    """labelkin's own repairs if they are there, and else a suggestion for every flagged label."""
    if "repaired" in findings:
        return findings["repaired"].to_numpy(object)
    return np.where(findings["flagged"], findings["suggested"].to_numpy(object), given)


def best(efforts: Iterable[pd.DataFrame], wrong: np.ndarray, among: np.ndarray) -> pd.DataFrame:
    """The findings that rank best. It takes hindsight, so it flatters the peer."""
    return max(efforts, key=lambda findings: top(findings["score"][among], wrong[among]))


def compare(
    sides: list[pd.DataFrame],
    given: np.ndarray,
    truth: np.ndarray,
    among: np.ndarray | slice = slice(None),
) -> Row:
    wrong = (given != truth)[among]
    return {
        "Top": plain(*(top(side["score"][among], wrong) for side in sides)),
        "F1": plain(*(f1_score(wrong, side["flagged"].to_numpy(bool)[among]) for side in sides)),
        "Left": percent(*((repaired(side, given) != truth)[among].mean() for side in sides)),
    }


def in_sum(rows: list[Row]) -> str:
    """For rows with "Top", ours first, and with "Wrong" and "Estimated"."""
    misses = 1 + FLOOR - np.array([row["Top"].values for row in rows])
    ratios = np.exp(np.log(misses[:, :1] / misses[:, 1:]).mean(axis=0))
    gap = np.mean([abs(row["Estimated"].values[0] - row["Wrong"].values[0]) for row in rows])
    peers = "the expert's / cleanlab's" if len(ratios) > 1 else "cleanlab's"
    return (
        f"labelkin's misses ({1 + FLOOR} - top) are {plain(*ratios)} of {peers}, as a geometric "
        f"mean. Its estimate is {100 * gap:.1f} points from the true rate, on average."
    )
