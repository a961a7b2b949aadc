"""The terminal, the JSON, the findings and the report of one audit all give the same numbers."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import world
from playwright.sync_api import expect

import labelkin
from labelkin.cli.terminal import show_summary
from labelkin.findings.ranking import Findings, account


def numbers(cells):
    return [int(text.replace(",", "") or 0) for text in cells.all_text_contents() if text != "·"]


def opened(page, result):
    result.to_html("report.html")
    page.goto(Path("report.html").resolve().as_uri())


@pytest.mark.parametrize(
    ("classes", "reviews", "multi_label"),
    [(5, 0, False), (5, 90, False), (14, 90, False), (5, 90, True)],
)
def test_every_view_of_one_audit_agrees(page, capsys, classes, reviews, multi_label):
    data = world(420, [f"c{at}" for at in range(classes)], noise=0.2)
    drawn = np.random.default_rng(0).permutation(420)[:reviews]
    reviewed = data.reviews(drawn) if reviews else None
    result = labelkin.audit(data.dataset(reviewed=reviewed, multi_label=multi_label))
    summary, findings = result.summary(), result.findings
    wrong, flagged = round(420 * result.error_rate), findings["flagged"].sum()
    assert (summary["wrong"], summary["flagged"]) == (wrong, flagged)
    assert wrong > 20

    show_summary(summary)
    opened(page, result)
    for text in (" ".join(capsys.readouterr().out.split()), page.inner_text("main")):
        assert re.search(rf"{flagged} of 420 labels are flagged.*about {wrong} ", text, re.DOTALL)
    *kinds, unflagged, total = np.reshape(numbers(page.locator("#account td.right")), (-1, 2))
    assert list(sum(kinds) + unflagged) == list(total) == [420, wrong]
    assert sum(kinds)[0] == flagged
    expect(page.get_by_role("status")).to_contain_text(f"of {flagged}.")
    if multi_label:
        assert sum(numbers(page.locator("#mistakes td.right"))) == wrong
        return
    assert sum(numbers(page.locator(".pairs td.right"))) == wrong
    assert sum(numbers(page.locator(".heat td"))) == (wrong if classes == 5 else 0)
    assert sum(numbers(page.locator("#classes td:nth-child(3)"))) == flagged
    by_class = result.classes
    assert (by_class["items"] * by_class["error_rate"]).sum() == pytest.approx(wrong, abs=1)
    assert ("%" in page.inner_text("#classes")) == bool(reviews)


def test_errors_beyond_the_scores_go_to_the_unflagged_and_no_kind_has_more_than_its_labels():
    score = np.array([1.0] * 5 + [0.9] * 10 + [0.01] * 180 + [0.0] * 5)
    kind = np.array(["overruled"] * 5 + ["likely wrong"] * 10 + [""] * 185, object)
    findings = Findings(np.arange(200), score, score > 0.5, np.zeros(200, int), score)
    assert [row["wrong"] for row in account(kind, findings, 60)] == [5, 10, 45]
    assert [row["wrong"] for row in account(kind, findings, 5)] == [5, 0, 0]


def test_the_report_opens_with_the_certificate_and_holds_its_record(page):
    data, sheets = world(400, noise=0.15), []
    truth = pd.Series(data.truth, data.items["id"])
    while not (
        result := labelkin.audit(data.dataset(reviewed=sheets), target=0.05)
    ).certificate.met:
        if not sheets:
            opened(page, result)
            expect(page.locator("h1")).to_contain_text("not met yet")
            expect(page.locator("#plot .ahead")).to_have_count(1)
        result.to_sheet(name := f"review-{len(sheets)}.csv")
        sheet = pd.read_csv(name, dtype=str, keep_default_na=False)
        sheets.append(sheet.assign(verdict=sheet["id"].map(truth)))
    opened(page, result)
    cards = page.locator("main > .card").evaluate_all("(all) => all.map((one) => one.id)")
    assert cards[:2] == ["certificate", "next"]
    expect(page.locator("h1")).to_contain_text("Certified")
    last, target = page.locator("#plot circle").last, page.locator("#plot line.target")
    assert float(last.get_attribute("cy")[:-1]) >= float(target.get_attribute("y1")[:-1])
    expect(page.locator("#record")).to_contain_text(result.summary()["certificate"]["fingerprint"])
    for part in ("Wrong as given", "Wrong after cleaning", "True share of each class"):
        expect(page.locator("main")).to_contain_text(part)

    made = pd.concat(sheets)
    random, wrong = made["random"] == "true", made["verdict"] != made["label"]
    by_round = np.reshape(numbers(page.locator("#rounds td.right")), (-1, 4))
    counted = [random, random & wrong, ~random, ~random & wrong]
    assert by_round.sum(axis=0).tolist() == [one.sum() for one in counted]
    with page.expect_download() as download:
        page.get_by_text("Download every draw").click()
    record = pd.read_csv(download.value.path())
    pairs = (set(zip(one["id"], one["verdict"], strict=True)) for one in (record, made))
    assert next(pairs) == next(pairs)
