import pandas as pd
import pytest
from made_up import world


def fill(data, name):
    sheet = pd.read_csv(name, dtype=str, keep_default_na=False)
    truth = pd.Series(data.truth, data.items["id"])
    sheet.assign(verdict=truth[sheet["id"]].to_numpy()).to_csv(name, index=False)


@pytest.mark.parametrize(("noise", "code", "passed"), [(0.01, 0, True), (0.3, 1, False)])
def test_the_gate_waits_for_spot_checks_and_its_own_sheet_settles_it(cli, noise, code, passed):
    data = world(600, noise=noise).save()
    line = "audit items.csv --fail-above 0.05 --out out.csv --json"
    first = cli(line, "--sheet", "review.csv", code=3).json
    assert first["gate"]["passed"] is first["error_interval"] is None
    assert pd.read_csv("review.csv")["random"].sum() == first["gate"]["spot_checks"]
    assert len(pd.read_csv("out.csv")) == 600
    fill(data, "review.csv")
    assert cli(line, "--reviewed", "review.csv", code=code).json["gate"]["passed"] is passed


@pytest.mark.parametrize("method", ["jury", "cnld"])
def test_no_evidence_passes_a_gate_by_itself(cli, method):
    world(150, noise=0).save()
    said = cli(f"audit items.csv --links links.csv --method {method} --fail-above 0.9", code=3).out
    assert "not known yet" in " ".join(said.split())


def test_reviewed_suspects_can_fail_a_gate_but_not_pass_it(cli):
    data = world(300, noise=0.1).save()
    data.reviews(data.items.index[data.items["label"] != data.truth], False).to_csv("wrong.csv")
    data.reviews(data.items.index[data.items["label"] == data.truth][:200], False).to_csv("ok.csv")
    cli("audit items.csv --fail-above 0.05 --reviewed wrong.csv", code=1)
    cli("audit items.csv --fail-above 0.05 --reviewed ok.csv", code=3)
