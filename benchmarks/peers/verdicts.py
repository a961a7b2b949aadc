"""Findings from probabilities: cleanlab's, CROWDLAB's, and those of a model of the reviews."""

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.multiannotator import get_label_quality_multiannotator
from sklearn.linear_model import LogisticRegression

from benchmarks.sets import Set


def findings(score: np.ndarray, flagged: np.ndarray, suggested: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"score": score, "flagged": flagged, "suggested": suggested})


def confident_learning(labels: np.ndarray, chances: np.ndarray) -> pd.DataFrame:
    classes, codes = np.unique(labels, return_inverse=True)
    doubt = 1 - chances[np.arange(len(codes)), codes]
    flagged = find_label_issues(codes, chances, n_jobs=1)
    return findings(doubt, flagged, classes[chances.argmax(axis=1)])


def crowdlab(labels: np.ndarray, chances: np.ndarray, votes: pd.DataFrame) -> pd.DataFrame:
    """`votes` has a column an annotator. A label is flagged where the consensus is another."""
    classes = np.unique(labels)
    codes = votes.apply(pd.Index(classes).get_indexer).to_numpy()
    result = get_label_quality_multiannotator(
        np.where(codes < 0, np.nan, codes), chances, return_annotator_stats=False, verbose=False
    )["label_quality"]
    consensus = classes[result["consensus_label"].to_numpy(int)]
    quality, differs = result["consensus_quality_score"].to_numpy(), consensus != labels
    return findings(np.where(differs, quality, -quality), differs, consensus)


def judge(data: Set, labels: np.ndarray, chances: np.ndarray) -> pd.DataFrame:
    """cleanlab's usual answer: CROWDLAB if the set has votes."""
    if data.annotations is None:
        return confident_learning(labels, chances)
    votes = data.annotations.groupby(["id", "annotator"])["label"].first().unstack()
    return crowdlab(labels, chances, votes.reindex(data.ids))


def with_opinions(data: Set, labels: np.ndarray, chances: np.ndarray) -> list[pd.DataFrame]:
    """Two uses of other labellers: as CROWDLAB's annotators, and as votes beside the model's."""
    agree = data.opinions.to_numpy(object)[:, :, None] == np.unique(labels)
    pooled = chances + agree.sum(axis=1)
    return [
        crowdlab(labels, chances, data.opinions.assign(label=labels)),
        confident_learning(labels, pooled / pooled.sum(axis=1, keepdims=True)),
    ]


def from_reviews(data: Set, chances: np.ndarray, reviewed: np.ndarray) -> pd.DataFrame:
    """Regress the reviewed items' true class on their given label and log probabilities."""
    # The floor bounds the logarithm, and the factors give both halves about the same spread.
    X = np.hstack([0.5 * np.log(chances + 0.001), 2.0 * pd.get_dummies(data.real).to_numpy()])
    model = LogisticRegression().fit(X[reviewed], data.truth[reviewed])
    doubt = 1 - model.predict_proba(X).sum(axis=1, where=data.real[:, None] == model.classes_)
    return findings(doubt, doubt > 0.5, model.predict(X))
