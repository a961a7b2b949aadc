"""The real server, without a browser."""

import time

import pytest
from made_up import HOSTILE, world
from PIL import Image

from labelkin.campaign.store import holds
from labelkin.web import follower

DATA = world(240, HOSTILE, noise=0.2)
TRUTH = dict(zip(DATA.items["id"], DATA.truth, strict=True))
ITEMS = DATA.items.assign(label=DATA.items["label"].where(DATA.items.index < 200, ""))


@pytest.fixture
def server(serve):
    return serve.of(ITEMS, links=DATA.links)


def test_spot_checks_make_the_error_rate_trustworthy(server):
    item = server.post("next", "ann", "review")["item"]
    for _ in range(90):
        echo = {name: item[name] for name in ("id", "random", "drawn") if name in item}
        item = server.post("answer", "ann", "review", label=TRUTH[item["id"]], **echo)["item"]
    status, wrong = server.project.status(), (DATA.items["label"] != DATA.truth)[:200].mean()
    assert len(dict(server.said())) == 90
    assert status["error_basis"] == "spot check"
    assert status["error_interval"][0] <= wrong <= status["error_interval"][1]


def test_pages_and_the_command_line_never_get_the_same_item(server):
    before = set(server.project.ask(30)["id"])
    held = [server.post("next", who)["item"]["id"] for who in "abca"]
    held.append(server.post("next", "d", "review")["item"]["id"])
    after = set(server.project.ask(240)["id"])
    assert held[0] == held[3]
    assert len(set(held) - before - after) == 4


def test_an_expired_hold_passes_on_and_the_later_answer_is_queried(server, monkeypatch):
    item = server.post("next", "ann")["item"]
    known = {"id": item["id"], "seen": item["seen"]}
    with monkeypatch.context() as later:
        later.setattr(holds, "HOLD_SECONDS", 0)
        assert server.post("next", "bob")["item"]["id"] == item["id"]
    assert server.post("watch", "ann", **known)["lost"] == {}
    server.post("answer", "bob", id=item["id"], label=HOSTILE[0])
    late = {"answers": [{"id": item["id"], "label": HOSTILE[1]}], "seen": item["seen"]}
    assert server.post("answers", "ann", status=409, **late)["meanwhile"]["annotator"] == "bob"
    assert server.said("ann") == []


def test_many_verdicts_are_one_change_that_only_its_owner_takes_back(server):
    verdicts = [{"id": name, "label": TRUTH[name]} for name in ("p1", "p2", "p3")]
    for _ in range(2):
        event = server.post("answers", "ann", "review", answers=verdicts, key="once")["event"]
    assert "someone else's" in server.post("undo", "bob", "review", status=400, event=event)
    assert len(server.said()) == 3
    for _ in range(2):
        assert server.post("undo", "ann", "review", event=event)["item"]["id"] == "p1"
    server.post("answers", "ann", "review", answers=verdicts, key="once")  # a retry that came late
    assert server.said() == []


def test_a_change_with_one_faulty_answer_stores_none(server):
    verdicts = [{"id": name, "label": HOSTILE[0]} for name in ("p1", "ghost")]
    server.post("answers", "ann", "review", status=409, answers=verdicts)
    assert server.said() == []


def test_an_undone_item_comes_next_even_after_a_second_opinion(server):
    name = server.post("next", "ann")["item"]["id"]
    event = server.post("answer", "ann", id=name, label=HOSTILE[0])["event"]
    server.post("answer", "bob", id=name, label=HOSTILE[1])
    assert server.post("undo", "ann", event=event)["item"]["id"] == name


def test_no_class_fits_as_a_second_opinion_leaves_the_first_label(server):
    server.post("answer", "ann", id="p220", label=HOSTILE[0])
    for name in ("p220", "p221"):
        server.post("answer", "bob", id=name, label="")
    export = server.project.export().set_index("id")
    assert (export["label"]["p220"], export["status"]["p221"]) == (HOSTILE[0], "set aside")


def test_skipping_goes_on_past_the_items_that_were_ranked_ahead(serve, monkeypatch):
    monkeypatch.setattr(follower, "AHEAD", 3)
    server, skipped = serve.of(ITEMS[:8].assign(label="")), set()
    turn = server.post("next", "ann")
    while turn["item"] or turn["updating"]:
        name = turn["item"]["id"] if turn["item"] else time.sleep(0.05)
        skipped.add(name)
        turn = server.post("next", "ann", skip=name)
    assert len(skipped - {None}) == turn["skipped"] == 8


def test_the_requests_of_the_first_release_get_the_replies_that_they_did(server):
    turn = server.post("next", "ann", "review")
    item = turn["item"]
    assert {"item", "classes", "pictures", "updating", "fault"} <= set(turn)
    assert (item["kind"], item["content"][0][0]) == ("wrong", "text")
    assert set(item["kin"]["links"][0]) == {"id", "label", "via"}
    assert server.post("next", "ann", "review", skip=item["id"])["item"]["id"] != item["id"]
    assert server.post("undo", "ann", "review", event=None, item=item)["item"]["id"] == item["id"]
    turn = server.post("answer", "ann", "review", id=item["id"], label="=1+2", new=True)
    assert "=1+2" in turn["classes"]
    turn = server.post("undo", "ann", "review", event=turn["event"], item=item)
    assert (turn["item"]["id"], server.said()) == (item["id"], [])


def test_the_guards(serve):
    Image.new("RGB", (8, 8)).save("photo.png")
    server = serve.of(ITEMS[:20].assign(file="photo.png"), image="file")
    answer = {"tab": "t", "mode": "label", "key": "k", "id": "p2", "label": HOSTILE[0]}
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
    assert len(server.project.history()) == 20
    assert server.request("/api/answer", answer)[0] == server.request("/picture?id=p1")[0] == 200
