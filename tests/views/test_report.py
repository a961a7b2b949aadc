from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from made_up import HOSTILE, audit, world
from PIL import Image
from playwright.sync_api import expect

import labelkin
from labelkin.tasks.cases import Kin
from labelkin.views import report


def opened(page, result):
    result.to_html("report.html")
    page.goto(Path("report.html").resolve().as_uri())
    return page.locator(".suspect")


@pytest.mark.parametrize("method", ["jury", "cnld", "majority"])
def test_a_suspect_opens_on_its_content_evidence_and_kin(page, method):
    data, requests = world(), []
    page.on("request", lambda request: requests.append(request.url))
    result = labelkin.audit(data.dataset(), method=method)
    first = opened(page, result).first
    first.locator("summary").click()
    item = data.items.set_index("id").loc[result.findings["id"].iloc[0]]
    expect(first).to_contain_text(item["text"])
    expect(first).to_contain_text("Dissimilarity" if method == "cnld" else "What the evidence says")
    expect(first.locator(".attributes td:first-child")).to_have_count(
        data.attributes.query("id == @item.name")["attribute"].nunique()
    )
    expect(page.locator("h1")).to_contain_text(f"{result.findings['flagged'].sum()} of 240")
    assert set(requests) <= {page.url}


def test_the_filters_and_the_list_stay_in_step_after_back(page):
    result = labelkin.audit(world(noise=0.2).dataset())
    rows = opened(page, result)
    page.get_by_label("Kind").select_option("likely wrong")
    page.get_by_label("Given label").select_option("Vision")
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_label("Given label")).to_have_value("Vision")
    wanted = result.findings.query("kind == 'likely wrong' and label == 'Vision'")
    expect(rows.locator(".id")).to_have_text(list(wanted["id"]))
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


def test_no_table_runs_off_a_phone(page):
    data = world(330, [f"account_and_billing_question_{at}" for at in range(11)], noise=0.2)
    data.items["who"] = [f"annotator-{at}@example.com" for at in range(3)] * 110
    page.set_viewport_size({"width": 360, "height": 700})
    data = data.dataset(annotator="who", reviewed=data.reviews(range(40)))
    opened(page, labelkin.audit(data, issues=True)).first.locator(".id").click()
    page.locator(".case").wait_for()
    too_wide = "(all) => all.filter((one) => one.scrollWidth > one.clientWidth + 1)"
    boxes = page.locator("html, .card, .scroll")
    assert boxes.evaluate_all(too_wide + ".map((one) => one.innerText.slice(0, 40))") == []


def test_it_displays_itself_in_a_notebook(page):
    page.set_content(labelkin.audit(world(120, HOSTILE).dataset())._repr_html_())
    frame = page.frame_locator("iframe")
    expect(frame.locator(".suspect").first).to_be_visible()
    frame.get_by_label("Search").fill("no such words")
    expect(frame.locator(".suspect")).to_have_count(0)


def test_a_picture_can_be_enlarged_and_one_that_cannot_be_read_is_named(page):
    items = world(60).items
    Image.new("CMYK", (900, 300)).save("wide.jpg")
    Path("corrupt.jpg").write_text("no picture")
    for name in ("gone.jpg", "corrupt.jpg", "wide.jpg"):
        first = opened(page, audit(items.assign(file=name), image="file")).first
        first.locator("summary").click()
        if name != "wide.jpg":
            expect(first).to_contain_text(f"The picture {name} is missing or cannot be read.")
    first.get_by_title("Enlarge").click()
    assert page.locator("dialog img").bounding_box()["width"] > 1000


def test_classes_that_nothing_separates_are_named_and_their_items_are_hard_not_wrong():
    data = world(900, noise=0, signal=5)
    twins = np.where(data.items.index % 2, "Vision", "Sight")
    items = data.items[["id"]].assign(label=np.where(data.truth == "Vision", twins, data.truth))
    result = audit(items, features=data.features)
    (pair,) = result.summary()["inseparable"]
    assert {pair["one"], pair["other"]} == {"Vision", "Sight"}
    assert "Nothing separates" in report.render(result._results)
    assert (result.findings["kind"] == "likely wrong").sum() < 10


def test_a_long_list_does_not_call_right_labels_likely_wrong():
    findings = labelkin.audit(world(signal=5).dataset(), top=150).findings
    assert list(findings["kind"] != "") == list(findings["flagged"])
    assert findings.query("kind == 'likely wrong'")["score"].min() >= 0.5
    assert (findings["kind"] == "worth a look").sum() > 100


def test_what_does_not_fit_in_the_report_is_counted(page, monkeypatch):
    monkeypatch.setattr(report, "MOST_LISTED", 5)
    result = labelkin.audit(world(noise=0.2).dataset(), top=70)
    expect(opened(page, result)).to_have_count(5)
    expect(page.get_by_role("status")).to_contain_text("Another 65 are only in the")


def test_the_whole_item_is_shown_and_searched(page):
    data, voters = world(60), [f"voter{number}" for number in range(15)]
    items = data.items.assign(
        text=data.items["text"] + " padding" * 200 + " end-of-" + data.items["id"] + "."
    )
    rng = np.random.default_rng(0)
    named = [f"column {letter}" for letter in "abcdefghijklmnopqrs"]
    items[named + [f"x{number}" for number in range(40)]] = rng.random((60, 59)).round(2)
    things = pd.DataFrame({"id": items["id"].repeat(14), "attribute": list("abcdefghijklmn") * 60})
    votes = pd.DataFrame({"id": items["id"].repeat(15), "annotator": voters * 60})
    result = audit(
        items,
        text="text",
        use=["column *", "x*"],
        attributes=things.assign(attribute="thing-" + things["attribute"]),
        annotations=votes.assign(label=data.truth.repeat(15)),
    )
    rows, name = opened(page, result), result.findings["id"].iloc[0]
    page.get_by_label("Search").fill(f"end-of-{name}. thing-n voter14")
    expect(rows).to_have_count(1)
    rows.locator("summary").click()
    expect(rows.locator("dt")).to_have_count(len(named) + 2)
    first, *columns, last = rows.locator("dt").all_text_contents()
    assert (first, sorted(columns), last) == ("text", named, "attributes")
    expect(rows).to_contain_text("Labelled by (15)")
    expect(rows.locator(".more p")).to_be_hidden()
    rows.get_by_role("button", name="Show 4 more").click()
    expect(rows.locator(".attributes td:first-child")).to_have_count(14)


def test_the_kin_of_the_suggested_class_come_first_however_few():
    data = world()
    results = labelkin.audit(data.dataset())._results
    labels, kin = data.items.set_index("id")["label"], Kin(results)
    for name, suggested in results.table.query("flagged")[["id", "suggested"]].to_numpy():
        ends = data.links[(data.links == name).any(axis=1)].to_numpy().ravel()
        linked = labels[list(set(ends) - {name})].value_counts().to_dict()
        shown = kin.of(int(name[1:]))
        assert dict(shown["linked"]) == linked
        assert suggested not in linked or shown["links"][0]["label"] == suggested


def test_with_many_classes_the_commonest_confusion_leads_and_no_bar_is_clipped(page):
    data = world(600, [f"class {number}" for number in range(20)], noise=0.03, signal=7)
    confused = np.flatnonzero(data.truth == "class 19")[:7]
    data.items.loc[confused, "label"] = "class 18"
    table, known = data.items[["id", "label"]], data.reviews(confused, random=False)
    opened(page, audit(table, features=data.features, reviewed=known))
    expect(page.locator(".pairs tr").nth(1).locator("bdi")).to_have_text(["class 18", "class 19"])
    checked = data.reviews(range(0, 600, 10))
    opened(page, audit(table, features=data.features, reviewed=checked))
    margins = "(bars) => bars.flatMap(({ style }) => [style.left, style.right]).map(parseFloat)"
    assert min(page.locator(".meter u").evaluate_all(margins)) >= 0


def test_a_right_to_left_name_does_not_turn_its_reason_round(page):
    names = ("\u05e1\u05e4\u05d5\u05e8\u05d8", "\u0631\u064a\u0627\u0636\u0629", "\u4f53\u80b2")
    result = labelkin.audit(world(120, names).dataset())
    reasons = opened(page, result).locator(".why")
    expect(reasons.first).to_have_text(result.findings["reason"].iloc[0])
    assert set(reasons.locator("bdi").all_inner_texts()) == set(names[:2])
    expect(page.locator(".heat thead bdi").first).to_have_css("transform", "none")


def test_no_card_touches_the_one_before_it(page):
    data = world(noise=0)
    data.items.loc[np.flatnonzero(data.truth == "Vision")[:12], ["label", "who"]] = "Theory", "bo"
    opened(page, labelkin.audit(data.dataset(annotator="who"), top=12, issues=True))
    expect(page.locator("#families")).to_be_visible()
    boxes = [one.bounding_box() for one in page.locator("main > :is(.card, .grid, .tiles)").all()]
    gaps = {round(low["y"] - top["y"] - top["height"]) for top, low in pairwise(boxes)}
    assert gaps == {16}


def test_a_count_in_a_reason_opens_the_items_that_it_counts(page):
    data = world()
    result = audit(data.items[["id", "label"]], links=data.links)
    first, top = opened(page, result).first, result.findings.iloc[0]
    first.get_by_title("Show these items").first.click()
    ends = data.links[(data.links == top["id"]).any(axis=1)].to_numpy().ravel()
    linked = data.items.set_index("id")["label"][list(set(ends) - {top["id"]})]
    listed = page.locator("dialog .items").first.locator("td:first-child").all_inner_texts()
    assert set(listed) == set(linked.index[linked == top["suggested"]])
    expect(page.locator("dialog tr")).to_have_count(len(linked))
    page.get_by_role("button", name="Close").click()
    expect(page.locator("dialog")).to_have_count(0)
    expect(first.locator(".case")).to_have_count(0)


def test_the_search_finds_an_id_first_and_text_however_it_is_quoted(page):
    items = world().items.assign(id=range(240))
    items["text"] += " no " + items["id"].astype(str) + ' isn\u2019t "caf\u00e9  talk"'
    result = audit(items, text="text")
    names = result.findings.query("flagged")["id"]
    rows, name = opened(page, result), min(names, key=len)
    search = page.get_by_label("Search")
    search.fill(name)
    expect(rows.first.locator(".id")).to_have_text(name)
    for query in (f'"no {name} isn\'t"', f"\u201cno {name} isn\u2019t cafe talk\u201d"):
        search.fill(query)
        expect(rows.locator(".id")).to_have_text([name])
    search.fill('"talk cafe"')
    expect(rows).to_have_count(0)


def test_a_pattern_opens_its_members(page):
    data = world(noise=0.03)
    misled = np.flatnonzero(data.truth == "Vision")[:12]
    data.items.loc[misled, ["label", "who"]] = "Theory", "bo"
    rows = opened(page, labelkin.audit(data.dataset(annotator="who"), top=25))
    page.locator("#families").get_by_role("button").first.click()
    assert set(rows.locator(".id").all_inner_texts()) == set(data.items["id"][misled])


def test_a_note_with_right_to_left_names_reads_from_left_to_right(page):
    names = ("\u05e1\u05e4\u05d5\u05e8\u05d8 1", "\u0631\u064a\u0627\u0636\u0629", "plain")
    items = world(90, names, noise=0).items
    twins = items[:1].assign(id="\u05d0", label=names[0]), items[:1].assign(label=names[1])
    twins = pd.concat([twins[0], twins[1].assign(id="\u05d1"), items[1:]])
    opened(page, audit(twins))
    quoted = page.locator("#notes p", has_text="conflict").locator("bdi")
    assert quoted.all_inner_texts() == ["\u05d0", names[0], "\u05d1", names[1]]
    places = [(round(box["y"] / 10), box["x"]) for box in (q.bounding_box() for q in quoted.all())]
    assert places == sorted(places)


@pytest.mark.parametrize("full", [True, False])
def test_no_report_names_the_folder_of_its_input(cli, full):
    data, folder = world(60), Path("client acme")
    folder.mkdir()
    folder = folder.resolve() if full else folder
    items = data.items.assign(file=str(folder / "gone.jpg"), text=data.items["text"] + " \u00e9")
    items.to_csv(folder / "items.csv", index=False, encoding="cp1252")
    data.reviews(range(3)).assign(label="").to_csv(folder / "reviews.csv", index=False)
    given = [folder / "items.csv", "--reviewed", folder / "reviews.csv"]
    ran = cli("audit --text text --image file --report a.html --sheet", folder / "s.csv", *given)
    assert "acme" in ran.err  # a note names a file
    text = Path("a.html").read_text("utf-8")
    assert "reviews.csv" in text
    assert "acme" not in text
    assert Path.cwd().name not in text


def test_a_bad_batch_is_named_above_the_list(page):
    data = world(600, noise=0.02, signal=5)
    items = data.items.assign(batch=[f"b{at % 6}" for at in range(600)])
    items.loc[(items["batch"] == "b2") & (data.truth == "Vision"), "label"] = "Theory"
    opened(page, audit(items, text="text", use="batch"))
    expect(page.locator("#notes")).to_contain_text("'b2'")
    assert page.locator("#notes").bounding_box()["y"] < page.locator("#list").bounding_box()["y"]


def test_the_votes_are_among_the_evidence(page):
    data, rng = world(120), np.random.default_rng(0)
    votes = pd.DataFrame({"id": data.items["id"].repeat(3), "annotator": ["ann", "bo", "cy"] * 120})
    said = np.where(rng.random(360) < 0.75, data.truth.repeat(3), rng.choice(data.truth, 360))
    items = data.items.drop(columns="label")
    opened(page, audit(items, text="text", annotations=votes.assign(label=said)))
    assert "the votes" in page.inner_text("#evidence")
