import datasets
import numpy as np
import pandas as pd
import pytest
from made_up import encoded, read, saved

from labelkin import Dataset, InputError

VOTES = pd.DataFrame(
    {
        "id": list("xxxyyyz"),
        "who": ["ann", "bo", "cy"] * 2 + ["ann"],
        "label": ["a", "b", "b", "a", "", "a", ""],
        "text": list("pppqqqr"),
    }
)
MAJORITY = {"x": "b", "y": "a", "z": ""}


def test_votes_in_rows_and_in_columns_are_the_same_votes():
    wide = VOTES.pivot(index="id", columns="who", values="label").assign(text=list("pqr"))
    long = VOTES.assign(seconds=range(7))
    assert read(long, annotator="who")[0] == read(wide, votes=["ann", "?[oy]"])[0] == MAJORITY
    one, other = encoded(long, annotator="who").votes, encoded(wide, votes=["ann", "?[oy]"]).votes
    assert one.item.tolist() == other.item.tolist() == [0, 0, 0, 1, 1]
    assert one.annotator.tolist() == other.annotator.tolist() == [0, 1, 2, 0, 2]
    assert Dataset(long, annotator="who").sources.items.columns == ["id", "label", "text"]
    assert Dataset(wide, votes=["ann", "?[oy]"]).sources.roles.ignore == ["ann", "bo", "cy"]


def test_different_items_under_one_id_are_no_votes():
    with pytest.raises(InputError, match="'x' is in both row 0 and row 1, which differ in 'text'"):
        Dataset(VOTES.assign(text=range(7)), annotator="who", text="text")
    many = pd.DataFrame({"id": [*range(20), 3], "label": "a", "who": "ann", "x": range(21)})
    with pytest.raises(InputError, match="'3' is in both row 3 and row 20"):
        Dataset(many, annotator="who")
    with pytest.raises(InputError, match="--annotator"):
        Dataset(VOTES)


def with_labels(data, labels):
    frame = data.sources.items.frame.reset_index(drop=True)
    return data.as_given(frame.assign(label=pd.Series(labels, dtype=object)), "label")


def test_a_column_for_each_class_comes_back_as_one():
    name = saved("a.csv", 'id,"a, b",c\n1,yes,no\n2,yes,yes\n3,no,no\n4,,\n')
    data = Dataset(name, label=["a, b", "c"], multi_label=True)
    assert data.sources.items.frame["label"].tolist() == [["a, b"], ["a, b", "c"], ["(none)"], []]
    cleaned = with_labels(data, [["c"], [], ["(none)"], ["c", "new"]]).fillna("")
    assert cleaned.to_csv(index=False, lineterminator=" ") == (
        'id,"a, b",c,new 1,no,yes,no 2,,, 3,no,no,no 4,no,yes,yes '
    )
    with pytest.raises(InputError, match="row 3.*--multi-label"):
        Dataset(name, label=["a, b", "c"])


def test_one_hot_columns_are_single_labels():
    frame = pd.DataFrame({"is_a": [1, 0, 0], "is_b": [0, 1, 1]})
    assert list(read(frame, label="is_*")[0].values()) == ["is_a", "is_b", "is_b"]


def test_vectors_name_their_classes_by_position():
    data = Dataset(pd.DataFrame({"label": [[0, 1, 1], [1, 0, 0]]}), multi_label=True)
    assert data.sources.items.frame["label"].tolist() == [["1", "2"], ["0"]]
    assert with_labels(data, [["2"], ["0"]])["label"].tolist() == [[0, 0, 1], [1, 0, 0]]


NOISE = np.random.default_rng(0).normal(size=3_000)


@pytest.mark.parametrize(
    "labels",
    [
        NOISE[:40],
        NOISE.round(1),
        (NOISE[:300] * 1e4).round(),
        [f"${x:.2f}" for x in NOISE[:99] + 9],
    ],
)
def test_measurements_are_no_classes(labels):
    with pytest.raises(InputError, match="looks continuous"):
        encoded(pd.DataFrame({"label": labels}))


@pytest.mark.parametrize(
    "classes",
    [range(100), np.arange(21) / 2, [f"{a}.{b}" for a in range(1, 9) for b in range(1, 8)]],
)
def test_numbered_classes_are_classes(classes):
    assert len(encoded(pd.DataFrame({"label": [*classes] * 5})).classes) == len(classes)


def test_splits_are_read_alike_from_memory_and_from_disk():
    features = datasets.Features(
        id=datasets.Value("int64"), kind=datasets.ClassLabel(names=["a", "b"])
    )
    splits = datasets.DatasetDict(
        train=datasets.Dataset.from_dict({"id": [0, 1], "kind": [1, 0]}, features),
        test=datasets.Dataset.from_dict({"id": [0], "kind": [-1]}, features),
    )
    splits.save_to_disk("set")
    for source in (splits, "set"):
        assert read(source)[0] == {"train/0": "b", "train/1": "a", "test/0": ""}
        assert Dataset(source).split.test.tolist() == [False, False, True]
    data = Dataset(splits)
    table = data.sources.items.frame.assign(kind=["a", "a", "b"], before="a", change="")
    cleaned = data.as_given(table, "kind")
    assert [list(cleaned[name]["kind"]) for name in ("train", "test")] == [[0, 0], [1]]
    assert list(cleaned["test"]["id"]) == [0]
