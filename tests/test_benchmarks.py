"""The benchmarks' command, on a small made-up folder."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import make_blobs

ROOT = Path(__file__).parent.parent


def write_set(folder):
    X, y = make_blobs(150, 4, centers=3, random_state=0)
    items = pd.DataFrame(X).add_prefix("x").assign(label=[f"class-{code}" for code in y])
    folder.mkdir(parents=True)
    items.to_csv(folder / "items.csv", index_label="id")


def benchmark(folder, table):
    """The page that it prints, and the cells of its table."""
    command = [sys.executable, "-m", "benchmarks", folder, "--only", table, "--out", folder / "out"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    lines = [line for line in done.stdout.splitlines() if line.startswith("| ")]
    header, *rows = (line.strip("| ").split(" | ") for line in lines)
    return done.stdout, pd.DataFrame(rows, columns=header)


def test_a_table_has_the_sets_that_are_there_and_names_the_others(tmp_path):
    write_set(tmp_path / "tables/hpc-jobs")
    page, table = benchmark(tmp_path, "gain")
    assert table["Set"].tolist() == ["hpc-jobs"] * 2
    assert "noisyag-news is not in the data folder" in " ".join(page.split())
    assert "Measured on" in (tmp_path / "out/gain.md").read_text()


def test_every_side_finds_easy_errors_in_a_set_of_ones_own(tmp_path):
    pytest.importorskip("cleanlab", reason="cleanlab is in the benchmark group")
    write_set(tmp_path / "mine")
    tops = benchmark(tmp_path / "mine", "own_data")[1]["Top"][0].split(" / ")
    assert len(tops) == 3
    assert min(map(float, tops)) > 0.8


def test_the_peer_flags_the_sets_of_labels_that_are_plainly_wrong(monkeypatch):
    pytest.importorskip("cleanlab", reason="cleanlab is in the benchmark group")
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.peers import structured

    texts = pd.Series(["red apple", "blue sky"] * 100)
    marks = pd.get_dummies(texts)
    marks.loc[[50, 151]] = ~marks.loc[[50, 151]]
    flagged = structured.label_sets(texts, marks)["flagged"]
    assert list(flagged.index[flagged]) == [50, 151]
