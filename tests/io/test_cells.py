"""A list is read alike, whichever program printed it into a cell."""

import numpy as np
import pandas as pd
import pytest

from labelkin.io import cells, lists

PRINTED = ['["a", "b c"]', "['a', 'b c']", "('a', 'b c')", "['a' 'b c']", "['a'\n 'b c']"]


@pytest.mark.parametrize("cell", PRINTED)
def test_every_reader_of_lists_agrees(cell):
    assert cells.parsed(cell) == ["a", "b c"]
    assert lists.literal(cell) == ["a", "b c"]
    assert cells.as_lists(pd.Series([cell], dtype=cells.TEXT)).tolist() == ["a", "b c"]


def test_a_list_stays_one_and_other_cells_are_none():
    assert cells.parsed(np.array([1, 2])) == cells.parsed((1, 2)) == [1, 2]
    assert [cells.parsed(cell) for cell in ("a", "(none)", "[a", "", 3, None)] == [None] * 6


def test_a_tag_keeps_its_own_brackets():
    tags = pd.Series(["(old) car; van (red)"], dtype=cells.TEXT)
    assert cells.as_lists(tags).tolist() == ["(old) car", "van (red)"]
