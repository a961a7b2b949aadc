from pathlib import Path

import numpy as np
import pytest
from made_up import HOSTILE, audit, world
from PIL import Image
from playwright.sync_api import expect

import labelkin
from labelkin.views import report


def opened(page, result):
    result.to_html("report.html")
    page.goto(Path("report.html").resolve().as_uri())
    return page.locator("details")


@pytest.mark.parametrize("method", ["jury", "cnld", "majority"])
def test_a_suspect_opens_on_its_content_evidence_and_kin(page, method):
    data, requests = world(), []
    page.on("request", lambda request: requests.append(request.url))
    result = labelkin.audit(data.dataset(), method=method)
    first = opened(page, result).first
    first.locator("summary").click()
    item = data.items.set_index("id").loc[result.findings["id"][0]]
    expect(first).to_contain_text(item["text"])
    expect(first).to_contain_text("Dissimilarity" if method == "cnld" else "What the evidence says")
    expect(first.locator("svg rect")).to_have_count(
        data.attributes.query("id == @item.name")["attribute"].nunique()
    )
    expect(page.locator("h1")).to_contain_text(f"{result.findings['flagged'].sum()} of 240")
    assert len(requests) == 1


def test_search_and_filters(page):
    result = labelkin.audit(world(noise=0.2).dataset())
    rows, flagged = opened(page, result), result.findings.query("flagged and score >= 0.5")
    page.get_by_label("Kind").select_option("wrong")
    page.get_by_label("Given label").select_option("Vision")
    expect(page.get_by_role("status")).to_contain_text(
        f"of {(flagged['label'] == 'Vision').sum()}."
    )
    page.get_by_label("Search").fill("no such words")
    expect(rows).to_have_count(0)


def test_users_text_stays_text_and_fits_a_phone(page):
    data = world(120, HOSTILE)
    data.items["text"] += HOSTILE[1] + "<!--<script>" + "x" * 300
    data.items[HOSTILE[2]] = HOSTILE[1] + data.truth
    page.set_viewport_size({"width": 375, "height": 700})
    result = labelkin.audit(data.dataset(group=HOSTILE[2], annotator=HOSTILE[2]), top=20)
    first = opened(page, result).first
    first.locator("summary").click()
    expect(first).to_contain_text(HOSTILE[1])
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_it_displays_itself_in_a_notebook(page):
    page.set_content(labelkin.audit(world(120, HOSTILE).dataset())._repr_html_())
    expect(page.frame_locator("iframe").locator("details").first).to_be_visible()


def test_pictures_are_shown_and_a_missing_one_is_no_fault(page):
    items = world(60).items
    Image.new("CMYK", (900, 300)).save("wide.jpg")
    for name, shown in (("wide.jpg", 1), ("gone.jpg", 0)):
        first = opened(page, audit(items.assign(file=name), image="file")).first
        first.locator("summary").click()
        expect(first.locator("h3").first).to_be_visible()
        assert first.locator("img").count() == shown


def test_classes_that_nothing_separates_are_named_and_their_items_are_hard_not_wrong():
    data = world(900, noise=0, signal=5)
    twins = np.where(data.items.index % 2, "Vision", "Sight")
    items = data.items[["id"]].assign(label=np.where(data.truth == "Vision", twins, data.truth))
    result = audit(items, features=data.features)
    (pair,) = result.summary()["inseparable"]
    assert {pair["one"], pair["other"]} == {"Vision", "Sight"}
    page = report.render(result._results)
    assert "Nothing separates" in page
    assert page.count('"kind":"wrong"') < 10


def test_a_long_list_does_not_call_right_labels_likely_wrong():
    result = labelkin.audit(world(signal=5).dataset(), top=150)
    page = report.render(result._results)
    assert 0 < page.count('"kind":"wrong"') <= (result.findings["score"] >= 0.5).sum()
    assert page.count('"kind":"maybe"') > 100


def test_the_list_is_capped(monkeypatch):
    monkeypatch.setattr(report, "MOST_FLAGGED", 5)
    page = report.render(labelkin.audit(world().dataset(), top=30)._results)
    assert "Another 25 flagged labels" in page
