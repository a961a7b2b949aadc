import pandas as pd
import pytest
from made_up import world

from labelkin.cli import gate


def test_the_gate_sets_the_exit_code_and_still_writes_the_output(cli):
    world(150, noise=0.2).save()
    failed = cli("audit items.csv --fail-above 0.05 --out out.csv --show text --json", code=1)
    assert not failed.json["gate"]["passed"]
    assert pd.read_csv("out.csv").columns[-1] == "text"
    assert "only a lower bound" in " ".join(cli("audit items.csv --fail-above 0.5").out.split())
    for limit in ("5", "-0.1", "nan"):
        assert "such as 0.05" in cli("audit items.csv --fail-above", limit, code=2).err


@pytest.mark.parametrize(
    ("basis", "interval", "weak", "words"),
    [
        ("flags", None, False, "share of labels flagged"),
        ("spot check", (0.02, 0.08), False, "holds the limit"),
        ("lower bound", (0.02, 0.08), False, "could be up to 8.0%"),
        ("lower bound", (0.0, 1.0), True, "too weak"),
    ],
)
def test_a_pass_says_what_it_rests_on(basis, interval, weak, words):
    summary = {"error_rate": 0.04, "error_basis": basis, "error_interval": interval}
    found = gate.judge(summary | {"weak_evidence": weak}, 0.04)
    assert found["passed"]
    assert words in found["message"]
