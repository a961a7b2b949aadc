"""cleanlab as a whole process, from items.csv to findings.csv in the current folder.

With features.npy it fits logistic regression, and otherwise boosted trees on the table's columns.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

items = pd.read_csv("items.csv")
codes = pd.factorize(items["label"])[0]
if Path("features.npy").exists():
    model, X, jobs = LogisticRegression(), scale(np.load("features.npy")), -1
else:  # the trees use all cores themselves
    model, jobs = HistGradientBoostingClassifier(early_stopping=True, random_state=0), 1
    X = pd.get_dummies(items.drop(columns=["id", "label"]))
chances = cross_val_predict(model, X, codes, method="predict_proba", n_jobs=jobs)
findings = items[["id"]].assign(
    score=1 - chances[np.arange(len(codes)), codes],
    flagged=find_label_issues(codes, chances, n_jobs=1),
)
findings.to_csv("findings.csv", index=False)
