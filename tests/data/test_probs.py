import numpy as np
import pandas as pd
from made_up import read

ITEMS = pd.DataFrame({"label": list("abc") * 10})


def notes(peaks, columns):
    chances = 0.6 * np.eye(len(columns))[peaks] + 0.4 / len(columns)
    return read(ITEMS, probs=pd.DataFrame(chances, columns=list(columns)))[1]


def test_a_class_that_no_item_carries_is_named():
    said = notes([3, 3, 2] + [0, 1, 2] * 9, "abcd")
    assert "probabilities for 'd', which no item is labelled with" in said
    assert "highest in 2 rows" in said


def test_swapped_columns_get_a_hint():
    assert "columns 'a', 'c' of The probs table look swapped" in notes([0, 1, 2] * 10, "cba")
    assert "columns 'a', 'b', 'c'" in notes([0, 1, 2] * 10, "bca")


def test_a_model_that_never_predicts_a_class_gets_none():
    assert "swapped" not in notes([0, 1, 1] * 10, "abc")
