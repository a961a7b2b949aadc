"""cleanlab on sets of labels, and on the tags of words."""

import numpy as np
import pandas as pd
from cleanlab import multilabel_classification as multilabel
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import OneHotEncoder

from benchmarks.peers import features, models, verdicts


def joined(marks: pd.DataFrame) -> np.ndarray:
    """Each row's classes, as a label cell lists them."""
    return np.array(["|".join(marks.columns[row]) for row in marks.to_numpy(bool)], object)


def label_sets(texts: pd.Series, marks: pd.DataFrame) -> pd.DataFrame:
    model, Y = OneVsRestClassifier(models.regression(C=10)), marks.to_numpy(bool)
    chances = cross_val_predict(
        model, features.of_text(texts), Y, cv=models.FOLDS, method="predict_proba"
    )
    lists = [np.flatnonzero(row).tolist() for row in Y]
    return verdicts.findings(
        1 - multilabel.get_label_quality_scores(lists, chances),
        multilabel.filter.find_label_issues(lists, chances, n_jobs=1),
        joined(pd.DataFrame(chances > 0.5, columns=marks.columns)),
    )


def tags(words: pd.DataFrame, given: np.ndarray) -> pd.DataFrame:
    """The clues are each word's ends, and the spelling and shape of the five words around it."""
    lower, sentence = words["word"].str.lower(), words["sentence"]
    shape = words["word"].replace({"[A-Z]+": "X", "[a-z]+": "x"}, regex=True)
    around = [one.groupby(sentence).shift(at) for one in (lower, shape) for at in range(-2, 3)]
    clues = pd.concat([lower.str[:3], lower.str[-3:], *around], axis=1).fillna("")
    X = OneHotEncoder().fit_transform(clues.to_numpy(object))
    classes, codes = np.unique(given, return_inverse=True)
    splits = GroupKFold(5).split(X, groups=sentence)
    chances = models.predict(models.regression(C=10), X, codes, splits, len(classes))
    return verdicts.confident_learning(given, chances)
