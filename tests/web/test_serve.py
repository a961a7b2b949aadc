"""The real server, in a real browser."""

import http.client
import json
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import pandas as pd
import pytest
from made_up import HOSTILE, world
from PIL import Image
from playwright.sync_api import expect

from labelkin import Dataset, Project

DATA = world(240, HOSTILE, noise=0.2)
TRUTH = dict(zip(DATA.items["id"], DATA.truth, strict=True))
expect.set_options(timeout=30_000)


class Server:
    def start(self, port=0):
        call = [sys.executable, "-m", "labelkin", "serve", "p.labelkin", "--port", str(port)]
        self.process = subprocess.Popen(call, stdout=subprocess.PIPE, text=True)
        self.address = next(line for line in self.process.stdout if "http://" in line).strip()
        self.port, self.token = urlsplit(self.address).port, self.address.partition("=")[2]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def request(self, path, body=None, **headers):
        usual = {"Cookie": f"labelkin-{self.port}={self.token}", "Content-Type": "application/json"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(
                "POST" if body else "GET", path, body and json.dumps(body), usual | headers
            )
            response = connection.getresponse()
            return response.status, response.read()


@pytest.fixture
def project():
    Image.new("RGB", (640, 64), "teal").save("photo.png")  # wide, yet quick to copy 240 times
    items = DATA.items.assign(file="photo.png", text=DATA.items["text"] + HOSTILE[2])
    items.loc[200:, "label"] = ""
    return Project.create("p.labelkin", Dataset(items, image="file", links=DATA.links))


@pytest.fixture
def server(project):
    server = Server()
    server.start()
    yield server
    server.kill()


def enter(page, server, mode, name="tester"):
    page.goto(server.address)
    page.get_by_role("link", name=mode).press("Enter")
    page.wait_for_url(f"**/{mode.lower()}")
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    return shown(page)


def shown(page):
    expect(page.locator("#item[data-id^=p]")).to_be_visible()
    return page.locator("#item").get_attribute("data-id")


def press(page, key, typed=""):
    """Press a key, wait for the page to move on, and give the item that it was pressed for."""
    before = shown(page)
    page.keyboard.type(typed)
    page.keyboard.press(key)
    expect(page.locator("#item")).not_to_have_attribute("data-id", before)
    return before


def given(project):
    return project.history().query("annotator == 'tester' and not undone")


def test_a_labelling_round_by_keyboard(page, server, project):
    enter(page, server, "Label")
    expect(page.locator("#guess")).to_be_hidden()
    page.keyboard.press("?")
    expect(page.locator("#guess")).to_contain_text("The model guesses")
    expect(page.locator("#item dd").last).to_contain_text(HOSTILE[2])
    expect(page.locator("#item img")).to_have_js_property("naturalWidth", 512)
    done = [press(page, "Enter", TRUTH[shown(page)][:3]) for _ in range(8)]
    assert dict(given(project)[["id", "label"]].to_numpy()) == {name: TRUTH[name] for name in done}

    page.keyboard.type("Robotics")
    page.keyboard.press("Enter")  # a new class needs a deliberate choice
    page.keyboard.press("ArrowDown")
    press(page, "Enter")
    assert list(given(project)["label"][8:]) == ["Robotics"]

    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("row").filter(has_text="tester")).to_contain_text("9")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert pd.read_csv(download.value.path()).set_index("id")["label"][done[0]] == TRUTH[done[0]]
    assert given(project)["fate"].notna().all()


def test_a_review_with_an_undo_a_reload_and_a_restart(page, server, project):
    labels = DATA.items.set_index("id")["label"]
    first = enter(page, server, "Review")
    assert first in DATA.wrong
    press(page, "ArrowLeft")
    assert list(given(project)["label"]) == [labels[first]]
    page.reload()
    press(page, "ArrowUp")
    assert (shown(page), len(given(project))) == (first, 0)
    press(page, "ArrowRight")
    assert list(given(project)["label"]) == [TRUTH[first]]

    skipped = press(page, "ArrowDown")
    current, old_port = shown(page), server.port
    server.kill()
    page.keyboard.press("Delete")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert shown(page) == current
    server.start(old_port)
    page.request.get(server.address)  # as when the new address is opened in another tab
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert list(given(project)["fate"]) == ["trusted", "set aside"]
    assert skipped not in set(given(project)["id"])


def test_a_failed_save_can_be_retried_and_counts_once(page, server, project):
    enter(page, server, "Review")
    page.route("**/api/answer", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("ArrowLeft")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    press(page, "Enter")
    assert len(given(project)) == 1


def test_every_page_fits_a_phone(page, server):
    page.set_viewport_size({"width": 360, "height": 700})
    enter(page, server, "Review")
    for name in ("Label", "Overview", "Review"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("h1")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_spot_checks_make_the_error_rate_trustworthy(server, project):
    visit = {"tab": "t", "mode": "review", "annotator": "tester"}
    item = json.loads(server.request("/api/next", visit)[1])["item"]
    for key in range(90):
        answer = {"key": str(key), "label": TRUTH[item["id"]]} | {
            name: item[name] for name in ("id", "random", "drawn") if name in item
        }
        item = json.loads(server.request("/api/answer", visit | answer)[1])["item"]
    status, wrong = project.status(), (DATA.items["label"] != DATA.truth)[:200].mean()
    assert given(project)["id"].is_unique
    assert status["error_basis"] == "spot check"
    assert status["error_interval"][0] <= wrong <= status["error_interval"][1]


def test_two_people_and_the_command_line_never_get_the_same_item(server, project):
    asked = set(project.ask(30)["id"])
    visits = [{"tab": tab, "mode": "label", "annotator": tab} for tab in "abca"]
    held = [json.loads(server.request("/api/next", visit)[1])["item"]["id"] for visit in visits]
    assert held[0] == held[3]
    assert len(set(held) - asked) == 3


def test_the_guards(server, project):
    answer = {"tab": "t", "mode": "label", "key": "k", "id": "p220", "label": HOSTILE[0]}
    refused = [
        server.request("/overview", Cookie=""),
        server.request("/?token=wrong", Cookie=f"labelkin-{server.port}=wrong"),
        server.request("/overview", Host=f"example.org:{server.port}"),
        server.request("/api/answer", answer, Origin="http://127.0.0.1:1"),
        server.request("/api/answer", answer, **{"Content-Length": "9999999"}),
        server.request("/api/answer", answer | {"id": "ghost"}),
        server.request("/api/answer", answer | {"label": "unheard of"}),
        server.request("/api/undo", answer | {"event": 1, "item": {"id": "p1"}}),
        server.request("/picture?id=photo.png"),
        server.request("/assets/frame.html"),
    ]
    assert [status for status, _ in refused] == [403, 403, 403, 403, 413, 400, 400, 400, 404, 422]
    assert len(project.history()) == 200
    assert server.request("/api/answer", answer)[0] == server.request("/picture?id=p1")[0] == 200
