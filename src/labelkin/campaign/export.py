"""Every item's best label and prediction."""

import numpy as np
import pandas as pd

from labelkin.campaign.state import State
from labelkin.data.encoded import NONE
from labelkin.io import cells


def export(state: State) -> pd.DataFrame:
    campaign, names = state.campaign, pd.array([*state.campaign.names, ""], cells.TEXT)
    labels, verdict = campaign.data.labels, campaign.verdict
    score, confidence = np.full((2, len(state.ids)), np.nan)
    predicted, doubted = labels.standing, np.zeros(len(state.ids), bool)
    if verdict is not None and verdict.chances is not None:
        predicted, confidence = verdict.candidates[:, 0], verdict.chances[:, 0]
        doubted = verdict.flagged
        score = np.where(labels.unverified, verdict.score, np.nan)
    if state.setup.policy in ("cnld", "probabilistic"):
        doubted = campaign.kept(unscreened=1).labels == NONE
    if verdict is not None:  # a label that is still the likeliest class is in no doubt
        doubted = doubted & (predicted != labels.standing)
    trusted = labels.verified != NONE
    cases = [labels.set_aside, trusted, labels.standing == NONE, doubted]
    columns = {
        "id": state.ids.array,
        "label": names[labels.standing],
        "status": np.select(cases, ["set aside", "trusted", "unlabelled", "doubted"], "accepted"),
        "score": np.where(trusted, 0, score).astype(float).round(6),
        "predicted": names[np.where(labels.set_aside, NONE, predicted)],
        "confidence": np.where(labels.set_aside, np.nan, confidence).astype(float).round(6),
    }
    return pd.DataFrame(columns)
