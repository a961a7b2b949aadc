"""A labelling campaign by the usual recipes: random sampling, margin sampling and ActiveLab."""

from typing import Any

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.multiannotator import get_active_learning_scores
from sklearn.ensemble import RandomForestClassifier, VotingClassifier

from benchmarks.peers import features, models
from benchmarks.sets import Set

STRATEGIES = ["random", "margin", "ActiveLab"]


class Campaign:
    """The votes so far, a column a round, and what a classifier makes of them."""

    def __init__(self, data: Set, rounds: int) -> None:
        self.classes, self.rng = np.unique(data.truth), np.random.default_rng(0)
        self.votes = np.full((len(data), rounds), np.nan)
        self.X = features.of_content(data)
        if kinds := features.adjacencies(data):
            self.X = features.side_by_side([self.X, features.smoothed(self.X, kinds)[1]])
        self.model: Any = models.regression(C=30)
        if data.has_columns:
            forest = RandomForestClassifier(min_samples_leaf=3, random_state=0)
            both = [("regression", models.regression(C=1)), ("forest", forest)]
            self.model = VotingClassifier(both, voting="soft")

    def record(self, turn: int, asked: np.ndarray, answers: np.ndarray) -> None:
        self.votes[asked, turn] = np.searchsorted(self.classes, answers[asked])
        self.counts = (self.votes[:, :, None] == np.arange(len(self.classes))).sum(axis=1)
        self.answered = self.counts.any(axis=1)
        self.majority = (self.counts + self.rng.uniform(0, 0.5, self.counts.shape)).argmax(axis=1)

    def chances(self, taught: np.ndarray, folds: bool = True) -> np.ndarray:
        """For the items that were not `taught`; with `folds`, out of sample for those too."""
        rows = np.flatnonzero(taught)
        splits = [(rows, np.flatnonzero(~taught))]
        if folds:
            splits += [(rows[train], rows[test]) for train, test in models.FOLDS.split(rows)]
        return models.predict(self.model, self.X, self.majority, splits, len(self.classes))

    def ranks(self, strategy: str, turn: int) -> np.ndarray:
        """The lowest are asked about next."""
        answered = self.answered
        if strategy == "random":
            return np.where(answered, np.inf, self.rng.random(len(answered)))
        if strategy == "margin" or turn == 1:  # ActiveLab needs two annotators
            second, first = np.sort(self.chances(answered, folds=False))[:, -2:].T
            return np.where(answered, np.inf, first - second)
        chances, ranks = self.chances(answered), np.empty(len(answered))
        ranks[answered], ranks[~answered] = get_active_learning_scores(
            self.votes[answered, :turn], chances[answered], chances[~answered]
        )
        return ranks


def final_classes(
    data: Set, answers: np.ndarray, batch: int, noise: float, strategy: str
) -> list[np.ndarray]:
    """Each item's class in the end, by a model of all answers, and by one without the flagged.

    `answers` has a row a round. The model's prediction is the prior, and the votes count with the
    true rate of `noise`, which labelkin is not told.
    """
    campaign = Campaign(data, len(answers))
    for turn, said in enumerate(answers):
        ranks = campaign.ranks(strategy, turn) if turn else campaign.rng.random(len(data))
        campaign.record(turn, ranks.argsort()[:batch], said)

    answered = campaign.answered
    of_all, unflagged = campaign.chances(answered), answered.copy()
    unflagged[answered] = ~find_label_issues(
        campaign.majority[answered], of_all[answered], n_jobs=1
    )
    evidence = campaign.counts * np.log((1 - noise) * (len(campaign.classes) - 1) / noise)
    return [
        campaign.classes[(np.log(prior) + evidence).argmax(axis=1)]
        for prior in (of_all, campaign.chances(unflagged))
    ]
