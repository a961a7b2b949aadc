import pandas as pd
import pytest
from made_up import read, saved

from labelkin import Dataset, InputError

FRAME = pd.DataFrame({"id": ["007", "7", "x"], "label": ["cat", "dog", "cat"]})
ROWS = FRAME.to_dict("records")
LABELS = {"007": "cat", "7": "dog", "x": "cat"}
LAYOUTS = {
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "array.jsonl": FRAME.to_json(orient="records", indent=2),
    "data.json": {"version": 2, "data": ROWS, "errors": [{"code": 1}]},
    "other key.json": {"count": 3, "items": ROWS},
    "lists.json": FRAME.to_dict("list"),
    "keyed.json": FRAME.set_index("id").to_json(orient="index"),
    **{
        f"{orient}.json": FRAME.to_json(orient=orient)
        for orient in ("columns", "index", "split", "table")
    },
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(name):
    assert read(saved(name, LAYOUTS[name]))[0] == LABELS


def test_rows_with_a_field_named_data_are_no_tasks():
    assert read(saved("a.json", [row | {"data": {"a": 1}} for row in ROWS]))[0] == LABELS


def test_several_tables_are_refused():
    with pytest.raises(InputError, match="several tables: 'train', 'test'"):
        Dataset(saved("a.json", {"train": ROWS, "test": ROWS}))


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet"])
@pytest.mark.parametrize("names", [("big, old", "é"), (3, 10)])
def test_label_lists_of_one_element_or_none(suffix, names):
    frame = FRAME.assign(label=[[names[0]], [names[1]], []])
    getattr(frame, f"to_{suffix}")(f"a.{suffix}")
    assert read(f"a.{suffix}")[0] == {"007": str(names[0]), "7": str(names[1]), "x": ""}


def test_columns_that_are_numbered_in_pandas_split_layout():
    frame = pd.DataFrame({0: [0.5, 1.5], "label": ["a", "b"]})
    table = Dataset(saved("a.json", frame.to_json(orient="split"))).sources.items
    assert list(table.numbers("0")) == [0.5, 1.5]
