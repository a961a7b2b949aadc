import io

import datasets
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from made_up import CLASSES, world
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

import labelkin
from labelkin import Dataset, InputError
from labelkin.tasks.content import picture

DATA = world(90, signal=6)
GIVEN, TRUTH = (pd.Index(CLASSES).get_indexer(one) for one in (DATA.items["label"], DATA.truth))
REVIEWS = pd.DataFrame({"id": range(90), "label": TRUTH})


def quick(data, **options):
    return labelkin.audit(data, method="probabilistic", **options)


@pytest.mark.parametrize(
    ("X", "form"),
    [
        (DATA.features, lambda y: y.astype(np.int8)),
        (sp.csr_matrix(DATA.features), lambda y: y.astype(str)),
        (list(DATA.items["text"]), lambda y: y.tolist()),
        (pd.DataFrame(DATA.features), lambda y: pd.Series(y, range(90, 0, -1), "category", "kind")),
    ],
)
def test_a_pair_comes_back_as_it_came(X, form):
    same, y = quick(Dataset(X, form(GIVEN), reviewed=REVIEWS)).cleaned()
    expected = form(TRUTH)
    assert same is X
    assert type(y) is type(expected)
    pd.testing.assert_series_equal(pd.Series(y), pd.Series(expected))


@pytest.mark.parametrize(
    ("labels", "columns"),
    [([10, 9, 2], ["2", "9", "10"]), (["b", "a", "B2"], ["B2", "a", "b"]), ([2, 0], list("012"))],
)
def test_an_array_of_probabilities_is_in_the_order_of_scikit_learn(labels, columns):
    data = Dataset(np.array(labels), probs=np.full((len(labels), 3), 1 / 3))
    assert data.sources.probs.columns[1:] == columns


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ((DATA.features,), {}, "needs its labels"),
        ((DATA.features, GIVEN[:5]), {}, "90 rows, but y has 5"),
        ((DATA.features, np.eye(3)[GIVEN]), {}, "one label an item"),
        ((DATA.items, "label"), {}, "use label="),
        ((DATA.items, GIVEN), {}, "Leave out one"),
        ((GIVEN,), {"probs": np.full((90, 2), 0.5)}, "2 columns, but the labels have 3"),
        ((datasets.IterableDataset.from_generator(list),), {}, "streamed"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(arguments, options, words):
    with pytest.raises(InputError, match=words):
        Dataset(*arguments, **options)


def test_a_hugging_face_dataset_keeps_its_order_class_names_gaps_and_pictures():
    png = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(png, "PNG")
    columns = {"photo": [{"bytes": png.getvalue(), "path": None}] * 90, "text": DATA.items["text"]}
    kinds = {"photo": datasets.Image(), "text": datasets.Value("string")}
    features = datasets.Features(kinds | {"topic": datasets.ClassLabel(names=list(CLASSES))})
    stored = datasets.Dataset.from_dict(columns | {"topic": [*GIVEN[:-1], -1]}, features)
    backwards = stored.select(range(89, -1, -1))
    result = quick(Dataset(backwards, reviewed=pd.DataFrame({"id": [1], "label": ["new: New"]})))
    assert len(result.findings) == 89
    assert set(result.findings["label"]) == set(CLASSES)
    shown = picture(result._results.sources, result._results.folder, 0, 8)
    assert Image.open(io.BytesIO(shown)).getpixel((4, 4))[0] > 250
    cleaned = result.cleaned()
    assert cleaned.column_names == [*features, "topic_before", "topic_change"]
    assert cleaned.features["topic"].names == [*CLASSES, "New"]
    assert list(cleaned["topic"]) == [-1, 3, *GIVEN[-3::-1]]
    assert cleaned[0]["photo"].size == (8, 8)


@pytest.mark.parametrize(
    ("first", "method"),
    [
        (TfidfVectorizer(), "jury"),
        (make_column_transformer((TfidfVectorizer(), "text"), (StandardScaler(), ["x"])), "cnld"),
        (Normalizer(), "probabilistic"),  # this one needs the encoded content
    ],
)
def test_a_pipeline_gets_the_text_or_the_columns_that_it_takes(first, method):
    DATA.items.assign(x=DATA.features[:, 0]).to_csv("items.csv", index=False)
    data = Dataset("items.csv", text="text", links=DATA.links)
    model = make_pipeline(first, LogisticRegression(C=10))
    assert DATA.caught(labelkin.audit(data, classifier=model, method=method)) > 0.6


def test_a_pipeline_cannot_read_the_label_and_is_told_what_it_got():
    peeking = make_pipeline(
        make_column_transformer((TfidfVectorizer(), "label")), LogisticRegression()
    )
    with pytest.raises(InputError, match="failed on the columns 'text'"):
        quick(Dataset(DATA.items), classifier=peeking)


def test_findings_carry_the_columns_of_their_own_items():
    result = quick(Dataset(DATA.items.assign(score=range(90)), text="text"))
    assert list(result.findings_with()) == [*result.findings, "text"]
    shown = result.findings_with("score", "te*")
    assert list(shown["id"]) == [f"p{row}" for row in shown["score_"]]
    assert list(shown["text"]) == list(DATA.items["text"][shown["score_"]])
