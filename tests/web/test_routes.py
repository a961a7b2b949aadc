"""The real server, without a browser."""

import pytest
from made_up import HOSTILE, world
from PIL import Image

from labelkin import InputError
from labelkin.campaign import page_answers
from labelkin.web import snapshot

DATA = world(240, HOSTILE, noise=0.2)
TRUTH = dict(zip(DATA.items["id"], DATA.truth, strict=True))
ITEMS = DATA.items.assign(label=DATA.items["label"].where(DATA.items.index < 200, ""))


@pytest.fixture
def server(serve):
    return serve.of(ITEMS, links=DATA.links)


def test_the_review_page_deals_blind_rounds_until_the_target_is_met(serve):
    server, keys = serve.of(DATA.items, target=0.1, links=DATA.links), set()
    while item := server.item("ann", "review"):
        keys.add((item["blind"], frozenset(item)))
        server.answer("ann", item["id"], TRUTH[item["id"]], "review")
    (blind,) = (names for is_blind, names in keys if is_blind)
    assert not blind & {"suggested", "score", "reason", "kind", "evidence", "random", "hidden"}
    assert server.project.status()["certificate"]["met"]
    assert (server.project.export()["label"] != DATA.truth).mean() <= 0.1
    assert len(server.said()) < 160
    assert b"with 95% confidence" in server.request("/overview")[1]


def test_an_annotators_address_gives_no_trusted_answer_and_takes_none_back(server):
    event = server.answer("di", "p1", HOSTILE[0], "review")["event"]
    for page in ("/review", "/overview", "/labels.csv"):
        assert server.request(page, role="annotator")[0] == 403
    server.answer("di", "p2", HOSTILE[0], "review", role="annotator", status=403)
    server.post("patterns", "di", role="annotator", seen=0, status=403)
    server.post("undo", "di", role="annotator", event=event, status=400)
    server.answer("di", "p3", HOSTILE[0], role="annotator")
    history = server.project.history().query("annotator == 'di' and not undone")
    assert dict(zip(history["id"], history["trusted"], strict=True)) == {"p1": True, "p3": False}
    assert b"/review" not in server.request("/label", role="annotator")[1]


def test_the_command_line_takes_back_a_browsers_answer_only_by_name(server):
    server.answer("Dee", "p220", HOSTILE[0])
    server.answer("dee", "p221", HOSTILE[0])
    with pytest.raises(InputError, match="'p221' by 'Dee', given in the browser.*--annotator Dee"):
        server.project.undo()
    assert len(server.said("Dee")) == 2
    assert "'p221' by 'Dee'" in server.project.undo("dee")
    assert server.said("Dee") == [("p220", HOSTILE[0])]


def test_only_a_known_or_a_deliberately_new_class_is_stored(server):
    for typed in ("wro", "2", "spsp"):
        assert server.answer("ann", "p220", typed, status=409)["typed"] == typed
    assert "Robots" in server.answer("ann", "p220", "new: Robots")["classes"]
    server.answer("bob", "p221", "robots")
    assert server.said() + server.said("bob") == [("p220", "Robots"), ("p221", "Robots")]


def test_nobody_signs_in_under_a_models_name(serve):
    project = serve.of(ITEMS[:5]).project
    project.answer(ITEMS[["id", "label"]][:2], annotator="llm", model=True)
    assert "name of a model" in serve.start(project).post("next", "LLM", status=409)["message"]


def test_a_member_that_was_answered_elsewhere_is_left_out_of_a_verdict_on_many(server):
    seen = server.post("next", "ann")["item"]["seen"]
    server.answer("bob", "p2", HOSTILE[1], "review")
    verdicts = [{"id": name, "label": HOSTILE[0]} for name in ("p1", "p2", "p3")]
    turn = server.post("answers", "ann", "review", answers=verdicts, seen=seen)
    assert turn["left_out"] == [{"id": "p2", "annotator": "bob", "label": HOSTILE[1]}]
    assert list(dict(server.said())) == ["p1", "p3"]


def test_pages_and_the_command_line_never_get_the_same_item(server):
    before = set(server.project.ask(30)["id"])
    held = [server.post("next", who)["item"]["id"] for who in "abca"]
    held.append(server.item("d", "review")["id"])
    after = set(server.project.ask(240)["id"])
    assert held[0] == held[3]
    assert len(set(held) - before - after) == 4


def test_an_expired_hold_passes_on_and_the_later_answer_is_queried(server, monkeypatch):
    item = server.post("next", "ann")["item"]
    known = {"id": item["id"], "seen": item["seen"]}
    with monkeypatch.context() as later:
        later.setattr(page_answers, "HOLD_SECONDS", 0)
        assert server.post("next", "bob")["item"]["id"] == item["id"]
    assert server.post("watch", "ann", **known)["lost"] == {}
    server.answer("bob", item["id"], HOSTILE[0])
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
    event = server.answer("ann", name, HOSTILE[0])["event"]
    server.answer("bob", name, HOSTILE[1])
    assert server.post("undo", "ann", event=event)["item"]["id"] == name


def test_no_class_fits_as_a_second_opinion_leaves_the_first_label(server):
    server.answer("ann", "p220", HOSTILE[0])
    for name in ("p220", "p221"):
        server.answer("bob", name, "")
    export = server.project.export().set_index("id")
    assert (export["label"]["p220"], export["status"]["p221"]) == (HOSTILE[0], "set aside")


def test_skipping_goes_on_past_the_items_that_were_ranked_ahead(serve, monkeypatch):
    monkeypatch.setattr(snapshot, "AHEAD", 3)
    server, skipped = serve.of(ITEMS[:8].assign(label="")), set()
    item = server.item("ann")
    while item:
        skipped.add(item["id"])
        item = server.item("ann", skip=item["id"])
    assert len(skipped) == server.post("next", "ann")["skipped"] == 8


def test_the_guards(serve):
    Image.new("RGB", (8, 8)).save("photo.png")
    server = serve.of(ITEMS[:20].assign(file="photo.png"), image="file")
    answer = {"tab": "t", "mode": "label", "annotator": "ann", "project": server.identity}
    answer |= {"key": "k", "answers": [{"id": "p2", "label": HOSTILE[0]}]}
    refused = [
        server.request("/overview", Cookie=""),
        server.request("/?token=wrong", Cookie=f"labelkin-{server.port}=wrong"),
        server.request("/overview", Host=f"example.org:{server.port}"),
        server.request("/api/answers", answer, Origin="http://127.0.0.1:1"),
        server.request("/api/answers", answer, **{"Content-Length": "9999999"}),
        server.request("/api/answers", answer | {"annotator": " "}),
        server.request("/api/undo", answer | {"event": 1}),
        server.request("/picture?id=photo.png"),
        server.request("/assets/frame.html"),
    ]
    assert [status for status, _ in refused] == [403, 403, 403, 403, 413, 422, 400, 404, 422]
    assert len(server.project.history()) == 20
    assert server.request("/api/answers", answer)[0] == server.request("/picture?id=p1")[0] == 200
