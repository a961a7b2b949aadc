"""Screen new answers: give each a score, a weight and a fate, which never change afterwards."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Floats
from labelkin.campaign.answer_files import COLUMNS
from labelkin.campaign.state import State, shown_names
from labelkin.campaign.store import store
from labelkin.campaign.store.store import Store
from labelkin.io import cells

RESULTS = ["score", "weight", "fate"]  # the columns that screening fills in
FEWEST_FOR_CNLD = 20  # CNLD always rejects the worst of a batch, however small the batch


@dataclass(frozen=True)
class Receipt:
    """What became of the answers that were just given.

    Attributes:
        answers: A row per answer recorded, the most doubted first, with the columns
            `id, label, annotator, round, fate, score, suggested, reason`. The fate is "accepted",
            "doubted", "trusted" or "set aside".
        repeated: How many the project already held, and did not count again.
        blank: How many rows held no answer.
        model_labelled: How many of those recorded are a model's.

    Examples:
        >>> import pandas as pd
        >>> import labelkin
        >>> data = labelkin.Dataset(pd.DataFrame({"text": ["it purrs", "it barks"]}))
        >>> project = labelkin.Project.create("pets.labelkin", data, classes=["cat", "dog"])
        >>> receipt = project.answer(pd.DataFrame({"id": [0, 1], "label": ["Cat", ""]}))
        >>> receipt.answers[["label", "fate"]].values.tolist(), receipt.blank
        ([['cat', 'accepted']], 1)
    """

    answers: pd.DataFrame
    repeated: int = 0
    blank: int = 0
    model_labelled: int = 0


def screen(state: State) -> pd.DataFrame:
    """The unscreened rows of `state.answers` with their `RESULTS`, and a reason for each doubt."""
    rows = state.answers[state.answers["weight"].isna()]
    score, doubted = np.full(len(rows), np.nan), np.zeros(len(rows), bool)
    suggested, reason = (np.full(len(rows), "", object) for _ in range(2))
    item = state.places(rows["id"])
    weight: Floats = np.ones(len(rows))
    trusted, aside = rows["trusted"].to_numpy(), (rows["label"] == "").to_numpy(bool)
    if (~trusted & ~aside).any():
        _, screening = state.campaign.screened()
        weight = screening.weights[item]
        if (detection := screening.detection) is not None:
            results = state.results(detection)
            labels, names = results.data.labels, np.array([*results.data.classes, ""], object)
            findings, said = results.findings, rows["label"].to_numpy(object)
            is_label = said == names[labels.given[item]]
            differs = said != names[findings.suggested[item]]
            doubted = np.where(is_label, findings.flagged[item], differs) & ~trusted & ~aside
            if detection.chances is not None:
                own = names[detection.candidates[item]] == said[:, None]
                score = np.where(aside, np.nan, 1 - (detection.chances[item] * own).sum(axis=1))
            score[is_label] = findings.score[item[is_label]]
            suggested[doubted] = names[findings.suggested[item[doubted]]]
            reason[doubted] = "another answer about this item is better supported"
            reason[doubted & is_label] = results.reasons(item[doubted & is_label])
    if (outvoted := aside & ~trusted).any():
        outvoted &= ~state.campaign.data.labels.set_aside[item]
        aside, doubted = aside & ~outvoted, doubted | outvoted
        reason[outvoted] = "the item keeps the class that another answer gave it"
    return rows.assign(
        score=np.where(trusted, 0, score),
        weight=np.where(trusted, 1, weight),
        fate=np.select([aside, trusted, doubted], ["set aside", "trusted", "doubted"], "accepted"),
        suggested=pd.array(suggested, cells.TEXT),
        reason=pd.array(reason, cells.TEXT),
    )


def save(opened: Store, event: int, screened: pd.DataFrame) -> None:
    """Add the new answers, and fill in the results of those that were stored unscreened."""
    new = screened["answer"] == 0
    opened.insert_frame("answers", screened[new][COLUMNS + RESULTS].assign(event=event))
    opened.connection.executemany(
        "UPDATE answers SET score = ?, weight = ?, fate = ? WHERE answer = ? AND fate IS NULL",
        screened[~new][[*RESULTS, "answer"]].itertuples(index=False),
    )


def screen_stored(path: Path, state: State) -> None:
    """Screen the answers that a browser stored unscreened, both in the file and in `state`."""
    fewest = FEWEST_FOR_CNLD if state.setup.policy in ("cnld", "probabilistic") else 1
    if state.answers["weight"].isna().sum() < fewest:
        return
    screened = screen(state)
    with store.transaction(path, write=True) as opened:
        save(opened, 0, screened)
    state.answers.loc[screened.index, RESULTS] = screened[RESULTS]


def receipt(screened: pd.DataFrame, repeated: int = 0, blank: int = 0) -> Receipt:
    new = screened[screened["answer"] == 0]
    new = new.assign(annotator=new["annotator"].mask(new["model"], shown_names(new)))
    rows = new[["id", "label", "annotator", "round", "fate", "score", "suggested", "reason"]]
    rows = rows.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    return Receipt(rows, repeated, blank, int(new["model"].sum()))
