import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from made_up import world
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC, LinearSVC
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


DATA = world(90, noise=0.1, signal=8)
X, Y = DATA.features, DATA.items["label"].to_numpy(object)
KEPT = np.arange(90) % 9 > 0


class Recorder(LogisticRegression):
    def fit(self, X, y, sample_weight=None, **others):
        self.given_ = others | {"X": X, "sample_weight": sample_weight}
        return super().fit(X, y)


@pytest.fixture
def dropping(monkeypatch):
    """An audit that leaves out every ninth row, whatever the jury would say."""
    monkeypatch.setattr(RobustClassifier, "_repair", lambda self, X, given: (given, KEPT.copy()))


@pytest.mark.usefixtures("dropping")
def test_weights_follow_their_rows_and_a_validation_set_is_untouched():
    others = {"eval_set": [(X, Y)], "X_val": X, "y_val": Y, "sample_weight_val": np.ones(90)}
    given = RobustClassifier(Recorder()).fit(X, Y, list(range(1, 91)), **others).estimator_.given_
    assert all(given[name] is value for name, value in others.items())
    assert list(given["sample_weight"]) == list(np.flatnonzero(KEPT) + 1)
    assert (given["X"] == X[KEPT]).all()


@pytest.mark.usefixtures("dropping")
def test_no_row_is_left_out_beside_an_unknown_parameter_with_an_entry_for_each():
    model = RobustClassifier(Recorder()).fit(X, Y, costs=np.ones(90))
    assert len(model.estimator_.given_["X"]) == len(model.estimator_.given_["costs"]) == 90


@pytest.mark.usefixtures("dropping")
def test_routed_weights_reach_the_estimator_that_asks_for_them():
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(RobustClassifier(Recorder().set_fit_request(sample_weight="worth")))
        model.fit(X, Y, worth=np.arange(90))
    assert list(model[0].estimator_.given_["sample_weight"]) == list(np.flatnonzero(KEPT))


@pytest.mark.usefixtures("dropping")
def test_a_precomputed_kernel_gives_what_its_features_give():
    kernel = RobustClassifier(SVC(kernel="precomputed")).fit(X @ X.T, Y)
    expected = SVC(kernel="linear").fit(X[KEPT], Y[KEPT]).decision_function(X[:7])
    assert kernel.decision_function(X[:7] @ X.T) == pytest.approx(expected, abs=0.01)


def test_a_precomputed_kernel_is_audited_and_cross_validated():
    model = RobustClassifier(SVC(kernel="precomputed"))
    assert min(cross_val_score(model, X @ X.T, Y, cv=2)) > 0.75


@pytest.mark.usefixtures("dropping")
@pytest.mark.parametrize("listed", [False, True])
def test_an_inner_split_keeps_its_rows(listed):
    split = PredefinedSplit(np.where(np.arange(90) < 60, -1, 0))
    search = GridSearchCV(Recorder(), {"C": [1]}, cv=list(split.split()) if listed else split)
    cv = RobustClassifier(search).fit(X, Y).estimator_.cv
    ((_, test),) = cv if listed else cv.split()
    assert list(np.flatnonzero(KEPT)[test]) == [row for row in range(60, 90) if KEPT[row]]


def test_lists_of_dicts_are_audited():
    rows = [dict(zip("abcde", row, strict=True), town="Oslo") for row in X.tolist()]
    model = RobustClassifier(make_pipeline(DictVectorizer(), KNeighborsClassifier(1)))
    assert model.fit(rows, Y).score(rows, DATA.truth) > 0.97


def test_minus_one_is_no_class_for_a_semi_supervised_estimator():
    y = np.where(np.arange(90) % 4 == 0, -1, Y)
    model = RobustClassifier(SelfTrainingClassifier(LogisticRegression())).fit(X, y)
    assert list(model.classes_) == sorted(set(Y))
    assert (model.labels_[::4] == -1).all()
    assert model.kept_[::4].all()
    assert model.score(X, DATA.truth) > 0.97


@pytest.mark.parametrize(
    ("inner", "options", "words"),
    [
        (LinearRegression(), {}, "must be a classifier"),
        (None, {"sample_weight": [1, 2]}, "sample_weight has 2 entries"),
        (SVC(kernel="precomputed"), {}, "precomputed kernel needs"),
        (GridSearchCV(SVC(), {}, cv=PredefinedSplit([0, 1])), {}, "PredefinedSplit in cv"),
    ],
)
@pytest.mark.usefixtures("dropping")
def test_what_cannot_work_is_refused_by_name(inner, options, words):
    with pytest.raises(ValueError, match=words):
        RobustClassifier(inner).fit(X, Y, **options)
