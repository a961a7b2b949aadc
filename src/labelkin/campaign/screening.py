"""Screen the answers that have no fate yet, and store them with it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from labelkin.arrays import Floats
from labelkin.campaign.answer_files import COLUMNS
from labelkin.campaign.state import State
from labelkin.campaign.store.store import Store
from labelkin.io import cells

RULING = ["score", "weight", "fate"]


@dataclass(frozen=True)
class Receipt:
    """What became of the answers that were just given.

    Attributes:
        answers: A row per answer recorded, the most doubted first, with the columns
            `id, label, annotator, round, fate, score, suggested, reason`. The fate is "accepted",
            "doubted", "trusted" or "set aside".
        repeated: How many the project already held, and did not count again.
        blank: How many rows held no answer.
    """

    answers: pd.DataFrame
    repeated: int = 0
    blank: int = 0


def screen(state: State) -> pd.DataFrame:
    """The unscreened rows of `state.answers`, with a ruling and, where doubted, a reason."""
    rows = state.answers[state.answers["weight"].isna()]
    score, doubted = np.full(len(rows), np.nan), np.zeros(len(rows), bool)
    suggested, reason = (np.full(len(rows), "", object) for _ in range(2))
    item = state.places(rows["id"])
    weight: Floats = np.ones(len(rows))
    trusted, aside = rows["trusted"].to_numpy(), (rows["label"] == "").to_numpy(bool)
    if (~trusted & ~aside).any():
        _, screening = state.campaign.screened()
        labels, names = state.campaign.data.labels, np.array([*state.campaign.names, ""], object)
        weight = screening.weights[item]
        if screening.detection is not None:
            results = state.results(screening.detection)
            findings, said = results.findings, rows["label"].to_numpy(object)
            stands = said == names[labels.given[item]]
            # An answer that another has replaced is doubted if the best class is not its own.
            differs = said != names[findings.suggested[item]]
            doubted = np.where(stands, findings.flagged[item], differs) & ~trusted & ~aside
            score[stands] = findings.score[item[stands]]
            suggested[doubted] = names[findings.suggested[item[doubted]]]
            reason[doubted] = "another answer about this item differs"
            reason[doubted & stands] = results.reasons(item[doubted & stands])
    if (unheeded := aside & ~trusted).any():
        unheeded &= ~state.campaign.data.labels.set_aside[item]
        aside, doubted = aside & ~unheeded, doubted | unheeded
        reason[unheeded] = "the item keeps the class that another answer gave it"
    return rows.assign(
        score=np.where(trusted, 0, score),
        weight=np.where(trusted, 1, weight),
        fate=np.select([aside, trusted, doubted], ["set aside", "trusted", "doubted"], "accepted"),
        suggested=pd.array(suggested, cells.TEXT),
        reason=pd.array(reason, cells.TEXT),
    )


def save(store: Store, event: int, screened: pd.DataFrame) -> None:
    """Add the new answers, and fill in the rulings of those that were already stored."""
    new = screened["answer"] == 0
    store.insert_frame("answers", screened[new][COLUMNS + RULING].assign(event=event))
    store.connection.executemany(
        "UPDATE answers SET score = ?, weight = ?, fate = ? WHERE answer = ? AND fate IS NULL",
        screened[~new][[*RULING, "answer"]].itertuples(index=False),
    )


def receipt(screened: pd.DataFrame, repeated: int = 0, blank: int = 0) -> Receipt:
    columns = ["id", "label", "annotator", "round", "fate", "score", "suggested", "reason"]
    rows = screened[screened["answer"] == 0][columns]
    return Receipt(
        rows.sort_values("score", ascending=False, kind="stable", ignore_index=True),
        repeated,
        blank,
    )
