"""The real server, in a real browser."""

import io
import re
import socket
import socketserver
import threading
from contextlib import suppress

import pandas as pd
import pytest
from made_up import HOSTILE, world
from PIL import Image
from playwright.sync_api import expect

from labelkin import Dataset

CLASSES = ("signal", "linalg", "stats")
DATA = world(90, CLASSES, noise=0.2)
ITEMS = DATA.items.assign(label=DATA.items["label"].where(DATA.items.index < 70, ""))
GIVEN, TEXT = (ITEMS.set_index("id")[column] for column in ("label", "text"))
UPRIGHT, SIDEWAYS = {"width": 360, "height": 700}, {"width": 740, "height": 340}
# The server gets every request at once. Its reply can be delayed, held back or lost.
FAULTY_LINK = """
window.link = { delay: 0, held: false, lost: false };
const direct = window.fetch.bind(window), pause = (ms) => new Promise((go) => setTimeout(go, ms));
window.fetch = async (...request) => {
  const reply = await direct(...request);
  await pause(link.delay);
  while (link.held) await pause(10);
  if (link.lost) throw new TypeError("lost");
  return reply;
};
"""


class Person:
    def __init__(self, page, server, mode, name=None):
        self.page, self.notice = page, page.get_by_role("alert")
        self.item, self.box = page.locator("#item"), page.get_by_role("combobox")
        page.add_init_script(FAULTY_LINK)
        page.goto(server.addresses["reviewer"])
        page.goto(f"http://127.0.0.1:{server.port}/{mode}")
        if name:
            page.get_by_label("Your name").fill(name)
            page.keyboard.press("Enter")

    def sees(self):
        """The id of the item on the screen, once there has been time to read it."""
        self.page.wait_for_function("() => work.dataset.ready === 'true' && !turn.updating")
        return self.item.get_attribute("data-id")

    def press(self, key, typed=""):
        """Gives the item that the key was pressed for."""
        before = self.sees()
        self.page.keyboard.type(typed)
        self.page.keyboard.press(key)
        return before

    def click(self, name):
        self.page.wait_for_timeout(550)  # a button that has only just appeared takes no click
        self.page.get_by_role("button", name=name).first.click()

    def link(self, **faults):
        self.page.evaluate("(faults) => { Object.assign(link, faults); }", faults)

    def looks_again(self):
        """As on coming back to the tab, which spares the wait for the next poll."""
        self.page.evaluate("() => { document.dispatchEvent(new Event('visibilitychange')); }")

    def middle_of(self, selector):
        box = self.page.locator(selector).first.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def server(serve):
    return serve.of(ITEMS, links=DATA.links)


@pytest.fixture
def enter(new_page, serve):
    return lambda mode, name="ann", **options: Person(new_page(**options), serve, mode, name)


def test_a_labelling_round_by_keyboard(serve, enter):
    Image.new("RGB", (640, 64), "teal").save("photo.png")
    data = world(60, HOSTILE)
    items = data.items.assign(file="photo.png", text=data.items["text"] + HOSTILE[2])
    items.loc[40:, "label"] = ""
    serve.of(items, image="file")
    ann = enter("label")
    ann.sees()
    expect(ann.page.locator("#guess")).to_be_hidden()
    ann.press("?")
    expect(ann.page.locator("#guess")).to_contain_text("The model guesses")
    expect(ann.item).to_contain_text(HOSTILE[2])
    expect(ann.item.locator("img")).to_have_js_property("naturalWidth", 512)
    done = [(ann.press("Enter", name[:3]), name) for name in HOSTILE]
    done.append((ann.press("Backspace"), ""))
    done.append((ann.press("Enter", "No class fits"), ""))
    ann.sees()
    assert serve.said() == done

    ann.page.get_by_role("link", name="Overview").click()
    expect(ann.page.locator("#people tr", has_text="ann").last.locator("td")).to_have_text(
        ["ann", "5", "0", "2"]
    )
    address = ann.page.get_by_role("link", name="Download").get_attribute("href")
    labels = pd.read_csv(io.BytesIO(serve.request(address)[1])).set_index("id")["label"]
    assert labels[done[0][0]] == "'" + HOSTILE[0]


@pytest.mark.parametrize(
    ("mode", "button", "delay"),
    [("review", "#keep", 0), ("review", "#keep", 300), ("label", "#options div", 0)],
)
def test_a_double_click_rules_on_one_item_and_space_on_none(server, enter, mode, button, delay):
    ann = enter(mode)
    first, place = ann.sees(), ann.middle_of(button)
    ann.link(delay=delay)
    ann.page.mouse.click(*place)
    ann.page.wait_for_timeout(150)
    ann.page.mouse.click(*place)
    second = ann.press("Space")
    assert ann.sees() == second != first
    assert [name for name, _ in server.said()] == [first]


def test_letters_typed_during_a_slow_save_are_kept_and_the_wait_is_shown(server, enter):
    ann = enter("label")
    ann.sees()
    ann.link(held=True)
    first = ann.press("Enter", "stats")
    ann.page.keyboard.type("sig")
    ann.page.keyboard.press("Enter")
    expect(ann.page.get_by_role("status")).to_contain_text("that was not used")
    expect(ann.notice).to_contain_text("slow to answer")
    ann.link(held=False)
    second = ann.press("Enter", "nal")
    ann.sees()
    assert server.said() == [(first, "stats"), (second, "signal")]


def test_an_answer_whose_reply_is_lost_counts_once_and_one_undo_removes_it(server, enter):
    ann = enter("review")
    ann.sees()
    ann.link(lost=True)
    first = ann.press("ArrowLeft")
    expect(ann.notice).to_contain_text("is not saved yet")
    for key in ("ArrowRight", "ArrowDown"):
        ann.page.keyboard.press(key)
    ann.link(lost=False)
    ann.page.evaluate("() => retryNow()")
    ann.sees()
    assert server.said() == [(first, GIVEN[first])]
    ann.page.reload()
    ann.press("ArrowUp")
    assert (ann.sees(), server.said()) == (first, [])


def test_a_pending_answer_outlives_a_restart_and_goes_to_no_other_project(server, enter):
    ann, project = enter("review"), server.project
    ann.sees()
    server.stop()
    first = ann.press("ArrowLeft")
    expect(ann.notice).to_contain_text("is not saved yet. The server does not answer")

    server.of(ITEMS, "other.labelkin", links=DATA.links)
    other = Person(ann.page.context.new_page(), server, "review")
    other.sees()
    expect(other.page.locator("#undo")).to_be_disabled()
    expect(ann.notice).to_contain_text("another project")
    assert server.said() == []

    other.page.close()
    server.start(project)
    Person(ann.page, server, "review").sees()
    assert server.said() == [(first, GIVEN[first])]


def test_a_second_tab_gets_another_item_and_a_late_answer_is_queried(server, enter):
    ann = enter("review")
    first = ann.sees()
    twin = Person(ann.page.context.new_page(), server, "review")
    second = twin.sees()
    assert second != first
    twin.page.evaluate("() => clearTimeout(polling)")  # as if the answer came between two polls
    server.answer("bob", second, "stats", "review")
    twin.press("Delete")
    expect(twin.notice).to_contain_text("bob has meanwhile answered stats")
    twin.click("Leave theirs")
    assert twin.sees() not in (first, second)
    assert server.said() == []

    twin.page.close()
    server.answer("bob", first, "stats", "review")
    ann.looks_again()
    expect(ann.notice).to_contain_text("bob has meanwhile answered stats")


def test_undo_is_ones_own_and_any_verdict_can_be_taken_back(server, enter):
    ann = enter("review")
    first, second = ann.press("ArrowLeft"), ann.press("ArrowLeft")
    ann.sees()
    ann.page.get_by_text("Your latest verdicts").click()
    expect(ann.page.locator("#own li").last).to_contain_text(TEXT[first])
    ann.page.locator("#own li").last.get_by_role("button").click()
    assert (ann.sees(), server.said()) == (first, [(second, GIVEN[second])])

    ann.page.get_by_title("Change your name").click()
    ann.page.get_by_label("Your name").fill("bob")
    ann.page.keyboard.press("Enter")
    ann.sees()
    expect(ann.page.locator("#undo")).to_be_disabled()


def test_quick_undos_all_count_even_during_a_slow_save(server, enter):
    ann = enter("label")
    first, second = ann.press("Enter", "stats"), ann.press("Enter", "stats")
    ann.sees()
    ann.link(delay=200)
    ann.press("Enter", "stats")
    for key in ("Escape", "ArrowUp", "ArrowUp"):
        ann.page.keyboard.press(key)
    assert (ann.sees(), server.said()) == (second, [(first, "stats")])


def test_a_slip_makes_no_class_and_a_new_one_takes_a_click(server, enter):
    ann = enter("label")
    first = ann.press("Enter", "wro")
    expect(ann.notice).to_contain_text("'wro' is not one of the classes")
    ann.page.wait_for_timeout(550)
    ann.page.keyboard.press("Enter")
    assert ann.press("Enter", "optimize") == first
    ann.click("Add optimize as a new class")
    second = ann.press("Enter", "singal")
    ann.click("Use signal")
    ann.sees()
    assert server.said() == [(first, "optimize"), (second, "signal")]


def test_a_colleague_labels_through_a_forwarded_port(server, page):
    """As `ssh -L` does, the relay passes bytes on unchanged, from a port with another number."""

    def pass_on(source, target):
        with suppress(OSError):
            while part := source.recv(65536):
                target.sendall(part)
            target.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", server.port)) as far:
                threading.Thread(target=pass_on, args=[self.request, far], daemon=True).start()
                pass_on(far, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as tunnel:
        tunnel.daemon_threads = True
        threading.Thread(target=tunnel.serve_forever, daemon=True).start()
        near = f"localhost:{tunnel.server_address[1]}"
        page.goto(server.addresses["annotator"].replace(f"127.0.0.1:{server.port}", near))
        expect(page.get_by_role("navigation")).to_have_text("Label")
        page.get_by_label("Your name").fill("ann")
        page.keyboard.press("Enter")
        page.wait_for_selector("#work[data-ready=true]")
        item = page.get_attribute("#item", "data-id")
        page.get_by_role("option", name="stats").click()
        expect(page.locator("#tally")).to_contain_text("1 saved")
        tunnel.shutdown()
    assert server.said() == [(item, "stats")]


def test_an_empty_page_says_what_is_left_and_follows_the_command_line(serve, enter):
    server = serve.of(ITEMS[:2].assign(label=""))
    held = server.post("next", "bob")["item"]["id"]
    ann = enter("label")
    skipped = ann.press("ArrowDown")
    expect(ann.item).to_contain_text("1 skipped by you; 1 on other people's screens")
    server.project.add(Dataset(ITEMS[2:3].assign(label="")))
    expect(ann.item).to_have_attribute("data-id", "p2")
    ann.click("Go back to 1 skipped")
    assert ann.sees() == skipped

    ann.page.get_by_role("link", name="Overview").click()
    server.project.answer(pd.DataFrame({"id": [held], "label": "no class fits"}), annotator="cy")
    expect(ann.page.locator("#people td")).to_have_text(["cy", "1", "0", "1"])


def test_pictures_alone_are_shown_but_cannot_be_judged(serve, enter):
    Image.new("RGB", (8, 8)).save("photo.png")
    items = ITEMS[["id", "label"]][55:71].assign(file=["photo.png"] * 15 + ["gone.png"])
    serve.of(items, image="file")
    expect(enter("review").item).to_contain_text("pictures alone are no evidence")
    expect(enter("label").item).to_contain_text("picture is missing")


def test_no_key_counts_until_the_picture_has_come(serve, enter):
    Image.new("RGB", (8, 8)).save("photo.png")
    serve.of(ITEMS[:3].assign(label="", file="photo.png"), image="file")
    ann, held = enter("label", None), []
    ann.page.route("**/picture?*", lambda route: held.append(route))
    ann.page.get_by_label("Your name").fill("ann")
    ann.page.keyboard.press("Enter")
    expect(ann.page.get_by_role("status")).to_contain_text("Loading the picture")
    ann.page.wait_for_timeout(550)
    ann.page.keyboard.press("Delete")
    held[0].continue_()
    ann.sees()
    assert serve.said() == []


def test_on_a_phone_a_double_tap_chooses_no_class_and_one_tap_keeps(server, enter, browser):
    ann = enter("review", viewport=UPRIGHT, has_touch=True)
    # Playwright's touches do not reach a stock Firefox.
    tap = (
        ann.page.mouse.click if browser.browser_type.name == "firefox" else ann.page.touchscreen.tap
    )
    first = ann.sees()
    for selector in ("#find", "#options div", "#keep"):
        tap(*ann.middle_of(selector))
    assert ann.sees() != first
    assert server.said() == [(first, GIVEN[first])]


def test_every_page_fits_a_phone_either_way_up(server, enter):
    ann = enter("overview", None)
    ann.page.evaluate("() => localStorage.setItem('annotator', 'ann')")
    for name in ("Review", "Label", "Overview"):
        ann.page.get_by_role("link", name=name, exact=True).click()
        expect(ann.page.locator("h1" if name == "Overview" else "#item h1")).to_be_visible()
        for size in (UPRIGHT, SIDEWAYS):
            ann.page.set_viewport_size(size)
            assert ann.page.evaluate("document.documentElement.scrollWidth") <= size["width"]
            buttons = ann.page.locator("button:visible, .button, [role=option]:visible").all()
            assert min(button.bounding_box()["height"] for button in buttons) >= 43.9
        if name != "Overview":
            item, controls = ann.item.bounding_box(), ann.page.locator("#controls").bounding_box()
            assert item["x"] + item["width"] <= controls["x"]


def test_long_class_names_break_between_their_words_on_a_phone(serve, enter):
    names = ("card_payment_wrong_exchange_rate", "balanceNotUpdatedAfterChequeOrCashDeposit")
    serve.of(world(30, names).items, text="text")
    ann = enter("review", viewport=UPRIGHT)
    ann.sees()
    lines_by_word = ann.page.locator("#keep bdi, #options bdi, #item h1 bdi").evaluate_all(
        """(names) => names.flatMap((name) => [...name.childNodes].filter((part) => part.data))
        .map((word) => {
          const whole = new Range();
          whole.selectNode(word);
          return whole.getClientRects().length;
        })"""
    )
    assert set(lines_by_word) == {1}
    assert len(lines_by_word) > 13


def test_the_overviews_counts_agree(server, enter):
    server.answer("ann", DATA.items["id"][GIVEN.array != DATA.truth].iloc[0], "", "review")
    server.project.answer(DATA.items[["id", "label"]][70:], annotator="bob")
    page = enter("overview", None).page
    expect(page.locator("#people")).to_contain_text("bob")

    def column(table, place):
        return sum(map(int, page.locator(f"{table} td:nth-child({place})").all_inner_texts()))

    tile = page.locator(".tiles .card", has_text="Flagged").inner_text()
    flagged, found, doubted = map(int, re.findall(r"\d+", tile))
    assert flagged == found + doubted == column("#classes", 3)
    exported = (server.project.export()["status"] == "doubted").sum()
    assert doubted == column("#rounds", 4) == exported > 5


def test_a_pattern_is_settled_as_one_change_that_one_undo_takes_back(serve, enter):
    Image.new("RGB", (8, 8)).save("photo.png")
    data = world(300, CLASSES, noise=0)
    data.items.loc[(data.truth == "stats") & (data.items.index % 3 == 0), "label"] = "signal"
    items = data.items.assign(who=(data.items.index % 3).astype(str), file="photo.png")
    server = serve.of(items, text="text", links=data.links, annotator="who", image="file")
    person = enter("review")
    page = person.page
    person.sees()
    page.get_by_text("Patterns: settle many at once").click()
    page.locator(".pattern summary").first.click()
    expect(page.locator(".pattern img").first).to_have_js_property("naturalWidth", 8)
    expect(page.locator("#controls")).to_be_hidden()
    page.wait_for_timeout(550)
    for key in ("ArrowLeft", "Delete"):  # these would rule on the item that is out of sight
        page.keyboard.press(key)

    boxes = page.locator(".pattern").first.get_by_role("checkbox").all()
    _, elsewhere, *settled = (box.get_attribute("value") for box in boxes)
    boxes[0].click()
    server.answer("bob", elsewhere, "signal", "review")
    expect(boxes[1]).to_be_disabled()
    person.click(f"Change {len(settled)} to stats")
    expect(page.locator("#tally")).to_contain_text(f"{len(settled)} saved")
    assert sorted(server.said()) == [(name, "stats") for name in sorted(settled)]
    assert server.project.history().query("annotator == 'ann'")["bulk"].all()
    person.press("ArrowUp")
    expect(page.locator("#tally")).to_contain_text("0 saved")
    assert server.said() == []
