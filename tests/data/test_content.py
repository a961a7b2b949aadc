import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from made_up import CLASSES, assert_same_findings, audit, notes, world
from sklearn.feature_extraction.text import TfidfVectorizer

from labelkin import InputError
from labelkin.data.content import Scaler
from labelkin.data.text import TextEncoder
from labelkin.io.table import Table


def test_features_too_large_to_hold_are_scaled_alike(monkeypatch):
    values = np.random.default_rng(0).normal(size=(9_000, 70))
    held = Scaler(values).transform(values)
    monkeypatch.setattr("labelkin.data.content.MOST_HELD_BYTES", 1)
    mapped = Scaler(values).transform(values)
    assert isinstance(mapped.base, np.memmap)
    np.testing.assert_array_equal(mapped, held)


@pytest.mark.parametrize("first", ["\u4e00", "\u0628", "\u0915", "\u0e01", "\u0430"])
def test_text_in_any_script_is_evidence(first):
    data = world(150)
    words = sorted(set(" ".join(data.items["text"]).split()))
    gap = "" if first in "\u4e00\u0e01" else " "
    spelt = {
        word: chr(ord(first) + at // 8) + chr(ord(first) + 3 + at // 2)
        for at, word in enumerate(words)
    }
    data.items["text"] = [gap.join(map(spelt.get, text.split())) for text in data.items["text"]]
    assert data.caught(audit(data.items, text="text")) > 0.7


def test_columns_are_used_by_type_and_echoes_of_the_label_are_left_out():
    data = world(150)
    items = data.items.assign(
        size=data.features[:, 0],
        colour=np.where(data.features[:, 1] > 1, "red", "blue"),
        code=data.items["label"].map({"Theory": 1, "Systems": 2, "Vision": 3}),
        key=data.items["id"],
        gold=data.truth,
    )
    result = audit(items)
    assert result.summary()["used"]["content"] == [
        "'text' as text",
        "'size' as numbers",
        "'colour' as categories",
    ]
    for note in (
        "'code' repeats the label",
        "'key' repeats the id",
        "'gold' looks like a second label",
    ):
        assert note in notes(result)
    assert audit(items, use="si*").summary()["used"]["content"] == ["'size' as numbers"]


def test_gaps_are_handled_and_the_rest_is_named():
    data = world(150)
    items = data.items.assign(size=data.features[:, 0], empty="")
    items.loc[:3, "size"] = [np.nan, np.inf, np.nan, -np.inf]
    items.loc[5, "text"] = None
    data.features[0, 0] = np.nan
    result = audit(items, text=["text", "empty"], use="size", features=data.features)
    assert data.caught(result) > 0.7
    for note in (
        "'size' has 2 cells without a finite",
        "'empty' is empty",
        "1 NaN or infinite value",
    ):
        assert note in notes(result)


def test_features_from_files():
    data = world(60)
    np.save("dense.npy", data.features)
    sp.save_npz("sparse.npz", sp.csr_matrix(data.features > 1))
    np.save("pickled.npy", np.array([[{}]] * 60, object), allow_pickle=True)
    assert_same_findings(
        audit(data.items, features="dense.npy"), audit(data.items, features=data.features)
    )
    assert data.caught(audit(data.items, features="sparse.npz")) > 0.4
    with pytest.raises(InputError, match="Pickled objects are never loaded"):
        audit(data.items, features="pickled.npy")
    with pytest.raises(InputError, match="has 60 rows, but .* has 59 items"):
        audit(data.items[1:], features="dense.npy")


def probabilities(data):
    odds = np.exp(2 * data.features[:, :3])
    return pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=CLASSES).assign(
        id=data.items["id"]
    )


def test_probabilities_are_matched_by_id_and_name():
    data = world(90)
    probs = probabilities(data)
    assert_same_findings(
        audit(data.items, probs=probs.iloc[::-1, ::-1]), audit(data.items, probs=probs)
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda probs: probs.assign(Theory=probs["Theory"].mask(probs.index == 4)),
            "row 4, column 'Theory'",
        ),
        (
            lambda probs: probs.assign(Theory=probs["Theory"] / 2),
            r"row \d+: the probabilities sum to",
        ),
        (
            lambda probs: probs.rename(columns={"Vision": "Other"}),
            "no column for the class 'Vision'",
        ),
        (lambda probs: probs[1:], "no row for the item 'p0'"),
    ],
)
def test_faulty_probabilities(spoil, message):
    data = world(90)
    with pytest.raises(InputError, match=message):
        audit(data.items, probs=spoil(probabilities(data)))


def test_probabilities_that_agree_with_every_label_look_in_sample():
    items = world(90).items
    assert "look in-sample" in notes(audit(items, probs=pd.get_dummies(items["label"]) * 0.7 + 0.1))


@pytest.mark.parametrize(
    "written",
    [
        ["1234.5", "-7", "0.25"],
        ["1,234.5", "(7)", ".25"],
        ["1.234,5", "7-", "0,25"],
        ["1\u00a0234,5", "\u22127", "\uff10,\uff12\uff15"],
    ],
)
def test_numbers_as_people_write_them(written):
    assert list(Table("t", pd.DataFrame({"x": written})).numbers("x")) == [1234.5, -7, 0.25]


def test_a_comma_that_could_mean_either_is_refused():
    with pytest.raises(InputError, match="decimal or a thousands comma"):
        Table("t", pd.DataFrame({"x": ["1,234", "5"]})).numbers("x")


def test_composed_and_decomposed_accents_are_the_same_text():
    items = world(60).items.assign(
        text=lambda frame: frame["text"].str.replace("x", "\u00e9").str[:40]
    )
    mixed = items["text"].where(items.index % 2 == 0, items["text"].str.normalize("NFD"))
    assert_same_findings(audit(items.assign(text=mixed)), audit(items))


def test_columns_are_standardised_over_their_finite_values():
    values = np.array([[1, np.nan, 7, 10], [5, np.nan, 7, np.inf], [np.nan, np.nan, 7, 30]])
    scaled = Scaler(values).transform(values) * 2  # a row is divided by the root of its width
    np.testing.assert_allclose(scaled, [[-1, 0, 0, -1], [1, 0, 0, 0], [0, 0, 0, 1]])


def test_short_texts_are_weighed_as_by_scikit_learn():
    old = pd.Series([*world(60).items["text"], "a a Bb", "a Bb", ""], dtype="string")
    new = pd.Series([old[0] + " unseen", "Bb"], dtype="string")
    styles = {"token_pattern": r"\w+"}, {"analyzer": "char_wb", "ngram_range": (2, 4)}
    peers = [
        TfidfVectorizer(min_df=2, sublinear_tf=True, lowercase=not place, **style).fit(old)
        for place, style in enumerate(styles)
    ]
    encoder = TextEncoder("text")
    for texts, ours in ((old, encoder.fit_transform(old)), (new, encoder.transform(new))):
        theirs = sp.hstack([peer.transform(texts) for peer in peers]) / 2**0.5
        np.testing.assert_allclose(ours.toarray(), theirs.toarray(), atol=1e-6)
    assert encoder.words == list(peers[0].get_feature_names_out())
    assert encoder.transform(pd.Series([""], dtype="string")).nnz == 0
