from pathlib import Path

import pandas as pd
from made_up import world
from playwright.sync_api import expect

import labelkin
from labelkin.views.health import differences


def test_a_difference_deep_in_a_long_text_is_kept_and_the_rest_is_cut():
    filler = " ".join(f"word{number}" for number in range(2_000))
    one, other = differences(f"{filler} costs 12.50 today", f"{filler} costs 13.50 today")
    assert [text for text, differs in one + other if differs] == ["12.50", "13.50"]
    assert sum(len(text) for text, _ in one) < 300


def test_copies_stand_side_by_side_and_an_outlier_beside_its_nearest_items(page):
    items = world(150, noise=0).items
    items["text"] += " " + items["text"].str.split().str[::-1].str.join(" ")
    other = next(label for label in items["label"] if label != items["label"][0])
    copy = items[:1].assign(id="copy", label=other, text=items["text"][0] + " indeed")
    stray = items[1:2].assign(id="stray", text="quarterly zebra invoices await gentle plumbing")
    data = labelkin.Dataset(pd.concat([items, copy, stray]), text="text")
    result = labelkin.audit(data, issues=True)
    result.to_html("report.html")
    page.goto(Path("report.html").resolve().as_uri())

    pair = page.locator(".conflict .example")
    marked = {text.strip() for text in pair.locator("mark").all_inner_texts()}
    assert marked == {items["label"][0], other, "indeed"}
    left, right = (side.bounding_box() for side in pair.locator(".sides > div").all())
    assert left["y"] == right["y"]
    expect(page.locator(".conflict summary")).to_contain_text("Conflict: 2 items")
    assert [note[:7] for note in result.summary()["notes"] if "conflict" in note] == ["2 items"]

    names = page.locator(".outlier .example").first.locator("b").all_text_contents()
    assert names[0] == "stray"
    assert len(set(names[1:]) & {*items["id"], "copy"}) == 3
