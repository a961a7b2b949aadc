import os
import stat
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from made_up import world

import labelkin
from labelkin.models.batches import cache_folder
from labelkin.witnesses import memo


@pytest.fixture(autouse=True)
def _keep_everything(monkeypatch):
    monkeypatch.setattr(memo, "FEWEST_SECONDS", 0)


@pytest.fixture
def doubled():
    @memo.remembered
    def double(matrix, more):
        double.calls += 1
        return 2 * (matrix if isinstance(matrix, np.ndarray) else matrix.toarray()) + more

    double.calls = 0
    return double


def kept():
    return sorted((cache_folder() / "witnesses").iterdir())


def test_only_the_very_same_arguments_recall_a_result(doubled):
    square = np.arange(4.0).reshape(2, 2)
    others = [square.T, square.reshape(1, 4), square.view(int), sp.csr_array(square)]
    for _ in range(2):
        assert doubled(square, 0).tolist() == [[0, 2], [4, 6]]
        assert doubled(square, 1).tolist() == [[1, 3], [5, 7]]
        assert doubled(square.T, 0).tolist() == [[0, 4], [2, 6]]
        for other in others:
            doubled(other, 0)
        assert doubled.calls == 6


@pytest.mark.parametrize("damage", ["empty", "cut short", "one byte"])
def test_a_damaged_file_is_computed_again(doubled, damage):
    doubled(np.ones(100), 0)
    (path,) = kept()
    whole = path.read_bytes()
    changed = whole.replace(np.float64(2).tobytes(), np.float64(3).tobytes(), 1)
    path.write_bytes({"empty": b"", "cut short": whole[:500], "one byte": changed}[damage])
    assert (doubled(np.ones(100), 0) == 2).all()
    assert doubled.calls == 2


def test_a_folder_that_cannot_be_made_costs_only_time(doubled, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "file"))
    assert doubled(np.ones(1), 0) == 2


def test_the_results_are_private_and_those_used_longest_ago_make_room(doubled, monkeypatch):
    paths = []
    for more in (0, 1):
        doubled(np.ones(100), more)
        paths += [path for path in kept() if path not in paths]
        os.utime(paths[-1], (more, more))
    doubled(np.ones(100), 0)
    monkeypatch.setattr(memo, "MOST_KEPT_BYTES", 2 * paths[0].stat().st_size)
    doubled(np.ones(100), 2)
    assert [path.exists() for path in paths] == [True, False]
    for path in (*kept(), paths[0].parent):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


def test_a_round_of_reviews_grows_no_tree_and_finds_what_a_cold_start_finds(tmp_path, monkeypatch):
    data = world(300)
    table = pd.DataFrame(data.features).add_prefix("x").join(data.items[["id", "label"]])
    table.to_csv("items.csv", index=False)
    verdicts = table[["id"]].assign(label=data.truth)[:100]
    assert (verdicts["label"] != table["label"][:100]).any()
    verdicts.to_csv("reviews.csv", index=False)
    labelkin.audit("items.csv")
    program = """
import sys, labelkin
labelkin.audit("items.csv", reviewed="reviews.csv").findings["score"].to_pickle("scores.pickle")
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "cold"))
    cold = labelkin.audit("items.csv", reviewed="reviews.csv").findings["score"]
    pd.testing.assert_series_equal(pd.read_pickle("scores.pickle"), cold, check_exact=True)
