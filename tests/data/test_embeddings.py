"""What is said about embeddings where no model runs. The models are in `media/`."""

import pandas as pd
import pytest
from made_up import read

from labelkin.cli.terminal import _with_bar
from labelkin.data import embeddings

SHORT = ["lost my card", "card was stolen", "open an account"] * 4


@pytest.mark.parametrize(
    ("texts", "absent", "times"),
    [
        (SHORT, ["onnx"], 1),
        (SHORT, [], 0),
        ([text * 9 for text in SHORT], ["onnx"], 0),
        (["AB-12", "AB-13"] * 6, ["onnx"], 0),
    ],
)
def test_short_texts_without_the_extra_get_one_note(monkeypatch, texts, absent, times):
    monkeypatch.setattr(embeddings, "missing", lambda extra: absent)
    items = pd.DataFrame({"title": texts, "body": texts, "label": ["a", "b"] * 6})
    assert read(items, text=["title", "body"])[1].count('".[embed]"') == times


def test_a_scheduler_that_has_nothing_to_do_is_named():
    items = pd.DataFrame({"size": [1, 5, 2, 9], "label": ["a", "b"] * 2})
    assert "--scheduler was not used" in read(items, scheduler="unused")[1]


def test_a_counted_step_has_a_bar():
    (bar,) = _with_bar("Embedding the text: 256 of 1024").columns[1].cells
    assert bar.percentage_completed == 25
