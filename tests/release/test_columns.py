"""Every column that a program could read by name in a release's batch or sheet is still there."""

import json

import numpy as np
import pandas as pd
import pytest
from release.scenarios import RELEASES, handed_out, tables

import labelkin
from labelkin.views import content


@pytest.mark.parametrize("name", tables())
def test_batches_and_sheets_keep_their_columns(name):
    items, options = tables()[name]
    for kind, table in handed_out(name, items, options).items():
        rows = items.set_index("id").loc[table["id"]]
        assert len(rows)
        for release in RELEASES:
            promised = json.loads((release / "columns.json").read_text())[f"{name}: {kind}"]
            assert not set(promised) - set(table)
            own = 7 if kind == "sheet" else 3  # these come first, and then the user's
            assert list(table)[:own] == promised[:own]
            for column in promised[own:]:
                given = rows[column.removeprefix("content: ")]
                assert list(table[column].astype(given.dtype)) == list(given)


def test_a_page_gets_the_first_columns_of_a_run_by_name_and_all_of_it_folded():
    items, _ = tables()["a run among others"]
    data = labelkin.Dataset(items)
    (item,) = content.whole_items(data._sources, data._encoding.content.columns, np.array([4]), [])
    assert float(dict(item["content"])["x8"]) == items["x8"][4]
    assert set(dict(item["content"])) - set(item["repeated"]) == {"note", "shade", "age"}
    numbers = dict(item["folded"])["x0 to x39"].split(", ")
    assert list(map(float, numbers)) == list(items.loc[4, "x0":"x39"])


def test_more_numbers_than_a_workbook_has_columns_are_folded(monkeypatch):
    monkeypatch.setattr(content, "MOST_NUMBERS", 20)
    names = list("ABCDEFGHIJKLMNOPQRSTU")
    items = pd.DataFrame(np.random.default_rng(0).random((5, 21)), columns=names)
    batch = labelkin.Project.create("p.labelkin", labelkin.Dataset(items)).ask(1)
    assert list(batch) == ["id", "round", "label", *names[:12], "A to U"]
