import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from made_up import read, world
from pyarrow import parquet

from labelkin import Dataset, InputError, Project

FRAME = pd.DataFrame({"label": ["cat", "dog", "cat"]})
NAMES = ["neg", "pos"]


def hugging_face(labels, first=0, names=NAMES):
    info = {"info": {"features": {"label": {"names": names, "_type": "ClassLabel"}}}}
    table = pa.table({"id": range(first, first + len(labels)), "label": labels})
    return table.replace_schema_metadata({"huggingface": json.dumps(info)})


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(1000, 1006, 2, name="id"),
        pd.Index([9, 4, 70], name="ID"),
        pd.Index(["b", "a", "c"]),
    ],
)
def test_ids_in_the_index(index):
    FRAME.set_axis(index).to_parquet("a.parquet")
    assert list(read("a.parquet")[0]) == list(map(str, index))


def test_numbers_in_an_index_without_a_name_may_be_left_from_a_filter():
    FRAME.set_axis([9, 4, 70]).to_parquet("a.parquet")
    labels, notes = read("a.parquet")
    assert list(labels) == ["0", "1", "2"]
    assert "index without a name" in notes


def test_text_stored_as_bytes():
    stored = pa.table({"id": [b"a", b"\xff\x00"], "label": ["é".encode(), None]})
    parquet.write_table(stored, "a.parquet")
    assert read("a.parquet")[0] == {"a": "é", "ff00": ""}


def test_class_names_and_no_label():
    stored = hugging_face([1, -1, 0])
    parquet.write_table(stored, "a.parquet")
    with pa.ipc.new_stream("a.arrow", stored.schema) as stream:
        stream.write_table(stored)
    for source in ("a.parquet", "a.arrow", stored):
        assert read(source)[0] == {"0": "pos", "1": "", "2": "neg"}
    assert read(stored.replace_schema_metadata())[0] == {"0": "1", "1": "-1", "2": "0"}


def test_other_tables_may_give_the_codes():
    probs = pd.DataFrame({"id": [0, 1], 0: [0.2, 0.4], 1: [0.8, 0.6]})
    reviewed = pd.DataFrame({"id": [0], "label": [0]})
    data = Dataset(hugging_face([1, 0]), probs=probs, reviewed=reviewed).encoding.arrays
    assert data.classes == ["pos", "neg"]
    assert data.probs[:, 0] == pytest.approx([0.8, 0.6])
    assert data.labels.verified.tolist() == [1, -1]


def test_a_project_that_began_with_codes_keeps_them():
    def batch(first):
        text = pa.array(world(12).items["text"])
        return hugging_face([0, 1] * 6, first).append_column("text", text)

    project = Project.create("p", Dataset(batch(0).replace_schema_metadata(), text="text"))
    project.add(Dataset(batch(12)))
    assert project.export()["label"].tolist() == ["0", "1"] * 12


def test_a_folder_of_parts(cli):
    Path("train").mkdir()
    Path("train/_SUCCESS").touch()
    Path("train/.part-1.parquet").touch()
    for part in (10, 2):
        parquet.write_table(hugging_face([1, -1], part), f"train/part-{part}.parquet")
    labels, _ = read("train")
    assert list(labels.items()) == [("2", "pos"), ("3", ""), ("10", "pos"), ("11", "")]
    assert "part of an input" in cli("audit train --out train/part-2.parquet", code=2).err

    FRAME.to_parquet("train/other.parquet")
    with pytest.raises(InputError, match="not parts of one table"):
        Dataset("train")


def test_folders_that_stand_for_a_column():
    pd.DataFrame({"id": [1, 2], "label": ["007", "a b"]}).to_parquet("a", partition_cols=["label"])
    assert read("a")[0] == {"1": "007", "2": "a b"}
