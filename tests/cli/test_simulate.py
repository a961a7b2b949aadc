from pathlib import Path

import joblib
import pandas as pd
import pytest
from made_up import CLASSES, world

DATA = "items.csv --links links.csv --split part --runs 2 --batches 3 --out results"


@pytest.fixture(autouse=True)
def _files():
    data = world(200, noise=0)
    data.items["part"] = ["train", "train", "train", "Test"] * 50
    data.save()


def test_detect_on_all_cores(cli):
    pd.DataFrame([[0.7, 0.3, 0], [0, 1, 0], [0, 0, 1]], CLASSES, CLASSES).to_csv("matrix.csv")
    ran = cli(
        f"simulate detect {DATA} --noise ncar:0.2 --noise nar --noise pair:0.3 --noise matrix.csv"
    )
    rows = pd.read_csv("results/detect.csv")
    assert len(rows) == 4 * 2 * 6
    assert rows.groupby(["noise", "run"])["wrong"].nunique().max() == 1
    rows = rows.query("wrong > 0")
    assert list(rows["er2"]) == pytest.approx(list(1 - rows["nep"]))
    assert list(rows["er1"]) == pytest.approx(
        list(rows["wrong"] * rows["er2"] / (1 - rows["wrong"]))
    )
    assert f"{rows.groupby('method')['nep'].mean().max():.2f}" in ran.out


@pytest.mark.parametrize(
    ("name", "figures", "variants"), [("loop", 2, 16), ("pseudo", 1, 4), ("beta", 1, 3)]
)
def test_the_campaigns(cli, name, figures, variants):
    with joblib.parallel_config("sequential"):
        found = cli(f"simulate {name} {DATA} --noise ncar:0.3 --json").json
    rows = pd.read_csv(f"results/{name}.csv")
    assert (rows["round"] == 2).sum() == 2 * variants
    assert rows["accuracy"].mean() > 0.6
    assert "points" in found["conclusion"]
    assert [path.read_bytes()[1:4].decode() for path in Path("results").glob("*.png")] == [
        "PNG"
    ] * figures


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--noise ncar:40", "--noise takes"),
        ("--split id", "must say 'test'"),
        ("--batches 999", "cannot make 999 parts"),
    ],
)
def test_mistakes(cli, options, message):
    assert message in cli(f"simulate detect {DATA} {options}", code=2).err
