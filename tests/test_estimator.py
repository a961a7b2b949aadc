import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from made_up import world
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from labelkin import RobustClassifier
from labelkin.auditing import estimator


@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_checks_of_scikit_learn(monkeypatch):
    monkeypatch.setattr(estimator, "MOST_COLUMNS", 0)  # a hundred audits with trees take too long
    check_estimator(RobustClassifier())


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_it_learns_the_true_classes_from_wrong_labels(form):
    data, unseen = world(200, noise=0.25, signal=5), world(200, seed=1, signal=5)
    X, y, nearest = form(data.features), data.items["label"].to_numpy(), KNeighborsClassifier(1)
    robust = RobustClassifier(nearest).fit(X, y)
    assert not hasattr(nearest, "classes_")
    assert nearest.fit(X, y).score(form(unseen.features), unseen.truth) < 0.85
    assert robust.score(form(unseen.features), unseen.truth) > 0.95
    assert (robust.labels_ == data.truth)[robust.kept_].mean() > 0.97


def test_it_is_searched_over_frames_whatever_their_columns_are_called():
    data = world(120)
    frame = pd.DataFrame({"label": data.items["text"], "id": "same"}).set_axis(range(120, 0, -1))
    model = make_pipeline(make_column_transformer((TfidfVectorizer(), "label")), LinearSVC())
    search = GridSearchCV(RobustClassifier(model), {"estimator__linearsvc__C": [0.5]}, cv=2)
    assert search.fit(frame, data.items["label"]).score(frame, data.truth) > 0.95
    assert not hasattr(search, "predict_proba")


def test_a_class_whose_every_label_is_doubted_keeps_its_column():
    data = world(150, noise=0.1)
    y = np.where(data.items.index < 3, "rare", data.items["label"])
    model = make_pipeline(TfidfVectorizer(), RobustClassifier(LogisticRegression()))
    model.fit(list(data.items["text"]), y, robustclassifier__sample_weight=np.ones(150))
    assert list(model[-1].estimator_.classes_) == ["Systems", "Theory", "Vision", "rare"]
    assert list(model[-1].labels_[:3]) == ["rare"] * 3


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0)])
def test_random_state_is_what_scikit_learn_allows(seed):
    data = world(60, signal=8)
    robust = RobustClassifier(random_state=seed).fit(data.features, data.items["label"])
    assert robust.score(data.features, data.truth) > 0.9
