"""Projects with several labels an item or with entities, and their pages."""

import pandas as pd
import pytest
from playwright.sync_api import expect
from structured_data import joined, sentences, stories

from labelkin import Dataset, InputError, Project

ITEMS = joined(stories())
ITEMS.loc[180:, "label"] = ""


def test_a_campaign(cli):
    ITEMS[:190].to_csv("items.csv", index=False)
    joined(stories(), ";")[190:].to_csv("more.csv", index=False)
    cli("init p.labelkin items.csv --multi-label --text text")
    cli("add p.labelkin more.csv")
    project = Project.open("p.labelkin")
    assert len(project.ask(5, out="batch.xlsx")) == 5
    answers = pd.DataFrame({"id": ["s180", "s181"], "label": ["Wheat, grain", '["oil", "trade"]']})
    receipt = project.answer(answers).answers.set_index("id")
    assert receipt["label"].to_dict() == {"s180": "grain|wheat", "s181": "oil|trade"}
    assert receipt.loc["s181", "reason"].startswith("trade is extra")
    assert project.answer(answers).repeated == 2
    with pytest.raises(InputError, match="'whaet'.*Did you mean 'wheat'"):
        project.answer(pd.DataFrame({"id": ["s185"], "label": ["grain|whaet"]}))
    exported = project.export().set_index("id")
    assert exported.loc["s3", ["status", "predicted"]].tolist() == ["doubted", "trade"]
    assert exported.loc["s183", ["status", "predicted"]].tolist() == ["unlabelled", "trade"]
    project.answer(pd.DataFrame({"id": ["s3"], "label": ["oil|ship|wheat"]}), trusted=True)
    assert project.export()["predicted"][3] == "oil|ship|wheat"
    assert list(project.predict(Dataset(ITEMS[["text"]][8:10]))["predicted"]) == ["trade", "grain"]
    assert project.status()["mistakes"]["title"] in cli("status p.labelkin").out
    assert "value or random" in cli("ask p.labelkin --strategy margin", code=2).err
    with pytest.raises(InputError, match="CNLD"):
        Project.create("q.labelkin", Dataset(ITEMS, multi_label=True), policy="cnld")


def test_a_page_takes_a_set_of_known_classes(serve):
    server = serve.of(ITEMS, multi_label=True, text="text")
    assert server.answer("ann", "s180", "grain|rice", status=409)["typed"] == "rice"
    server.answer("ann", "s180", "Wheat, grain")
    assert server.said() == [("s180", "grain|wheat")]


def test_classes_are_ticked_and_saved_together(serve, page):
    server = serve.of(ITEMS, multi_label=True, text="text")
    assert b'id="mistakes"' in server.request("/overview")[1]
    page.goto(server.addresses["reviewer"])
    page.goto(f"http://127.0.0.1:{server.port}/label")
    page.get_by_label("Your name").fill("ann")
    page.keyboard.press("Enter")
    page.wait_for_selector("#work[data-ready=true]")
    item = page.get_attribute("#item", "data-id")
    rows = page.get_by_role("option").all()
    before = [row.bounding_box() for row in rows]
    for row in [*rows, *rows]:
        row.click()
        assert [row.bounding_box() for row in rows] == before
    for typed in ("oi", "Wheat, grain", "oi"):
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#tally")).to_contain_text("1 saved")
    assert server.said() == [(item, "grain|wheat")]

    page.goto(f"http://127.0.0.1:{server.port}/review")
    page.wait_for_selector("#work[data-ready=true] #item:not([data-id=''])")
    label = ITEMS.set_index("id")["label"][page.get_attribute("#item", "data-id")]
    assert page.locator("[aria-checked=true]").all_inner_texts() == label.split("|")


def test_entities_are_marked_word_by_word(serve, page):
    items = pd.DataFrame(sentences(120), columns=["tokens", "ner_tags"])
    project = Project.create("p.labelkin", Dataset(items), strategy="random")
    project.add(Dataset(pd.DataFrame({"text": ["Zed Quux saw Oslo"]})), classes=["PET"])
    server = serve.start(project)
    assert "is no answer" in server.answer("ann", "120", "[Zed]PER", status=409)["message"]
    assert b'id="mistakes"' in server.request("/overview")[1]
    page.goto(server.addresses["annotator"])
    page.get_by_label("Your name").fill("ann")
    page.keyboard.press("Enter")
    page.wait_for_selector("#work[data-ready=true] #item[data-id='120']")
    for words, kind in ((["Quux", "Zed"], "pet"), (["saw"], "org"), (["saw", "Oslo"], "loc")):
        for word in words:  # the second click on "saw" unmarks it
            page.locator("#words").get_by_text(word).click()
        page.keyboard.type(kind)
        page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#tally")).to_contain_text("1 saved")
    assert server.said() == [("120", "[Zed Quux]PET saw [Oslo]LOC")]

    page.goto(server.addresses["reviewer"])
    page.wait_for_selector("#work[data-ready=true] #words")
    item = page.get_attribute("#item", "data-id")
    label = project.export().set_index("id")["label"][item]
    page.click("#save")
    expect(page.locator("#tally")).to_contain_text("1 saved")
    assert server.said()[-1] == (item, label)
