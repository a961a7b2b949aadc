"""Predictions, the order of tasks, and doubts."""

from made_up import CLASSES, world

from labelkin import Dataset, Project
from labelkin.web.studio import feedback

ISSUE, MOVE = "POST /api/projects/N/import/predictions", "PATCH /api/predictions/N/"
MARK = "PATCH /api/tasks/N/"


def test_there_is_an_entry_for_each_task_and_a_version_for_each_fit(synced):
    *_, setup, predict = synced.steps["predict"]["received"]
    assert synced.play("predict") == {"results": [[]]}
    versions = [synced.call(**setup).json()["model_version"]]
    synced.backend.refit()
    versions.append(synced.call(**setup).json()["model_version"])

    predict["body"]["tasks"] = [{"id": number} for number in [10**6, *synced.numbers]]
    unknown, *results = synced.play("predict")["results"]
    expected = Project("p.labelkin").export()["predicted"].tolist()
    assert unknown == []
    assert [one["result"][0]["value"]["choices"][0] for (one,) in results] == expected
    assert {one["model_version"] for (one,) in results} == {versions[1]}
    assert max(one["score"] for (one,) in results[22:]) < 0.5 < results[5][0]["score"] <= 1

    synced.play("created")
    synced.backend.refit()
    assert len({*versions, synced.call(**setup).json()["model_version"]}) == 3


def test_the_lowest_scores_are_what_ask_would_choose(replay, monkeypatch):
    monkeypatch.setattr(feedback, "AHEAD", 5)
    items = world(31).items[:30].assign(id=replay.numbers, label="")
    Project.create("p.labelkin", Dataset(items, text="text"), strategy="margin")
    replay.connect().sync()
    replay.backend.refit()
    ((_, tickets),) = replay.sent(ISSUE)
    assert [one["task"] for one in tickets] == replay.numbers[22:]
    assert {(one["model_version"], *one["result"]) for one in tickets} == {("labelkin",)}
    first = [str(one["task"]) for one in sorted(tickets, key=lambda one: one["score"])[:5]]
    assert first == Project("p.labelkin").ask(5)["id"].tolist()


def test_a_new_start_moves_the_tickets_that_are_there_and_no_other_prediction(replay, monkeypatch):
    monkeypatch.setattr(feedback, "AHEAD", 3)
    replay.reach("restart")
    scores, tasks = {}, {}
    for task in replay.tasks[22:]:
        (ticket,) = task["predictions"]
        path = f"/api/predictions/{ticket['id']}/"
        scores[path], tasks[path] = ticket["score"], task["id"]
        task["predictions"].insert(0, ticket | {"id": 10**6, "result": [{"type": "choices"}]})
    replay.connect().sync()
    replay.backend.refit()
    scores |= {path: body["score"] for path, body in replay.sent(MOVE)}
    assert scores.keys() == tasks.keys()
    ahead = [tasks[path] for path in sorted(scores, key=scores.get) if scores[path] < 0.99]
    assert ahead == replay.backend.forecast.wants[:3]
    replay.backend.refit()
    assert replay.sent(ISSUE) == replay.sent(MOVE) == []


def test_a_skipped_task_leaves_the_head_of_the_order(synced):
    synced.backend.refit()
    assert synced.numbers[23] in synced.backend.forecast.wants
    synced.play("skipped")
    synced.backend.refit()
    assert set(synced.backend.forecast.wants) == set(synced.numbers[22:]) - {synced.numbers[23]}


def test_with_several_members_only_the_wanted_tasks_keep_a_ticket(replay, monkeypatch):
    monkeypatch.setattr(feedback, "AHEAD", 3)
    replay.reach("restart")
    replay.remote["members_count"] = 2
    replay.replies["DELETE /api/predictions/N/"] = {"status": 204, "reply": None}
    replay.connect().sync()
    replay.backend.refit()
    gone = {int(path.split("/")[-2]) for path, _ in replay.sent("DELETE /api/predictions/N/")}
    kept = {task["id"] for task in replay.tasks[22:] if task["predictions"][0]["id"] not in gone}
    assert kept == set(replay.backend.forecast.wants[:3])


def test_a_project_with_an_order_of_its_own_gets_no_tickets(replay):
    replay.remote["sampling"] = "Sequential sampling"
    replay.connect().sync()
    replay.backend.refit()
    assert replay.sent(ISSUE) == []


def test_a_doubt_is_written_once_and_blanked_when_it_passes(synced):
    first, truth = synced.tasks[0], world(31).truth[0]
    first["data"]["source"] = "s3://bucket/kept.txt"
    synced.backend.refit()
    path = f"/api/tasks/{first['id']}/"
    data = dict(synced.sent(MARK))[path]["data"]
    assert data.items() > first["data"].items()
    assert data["labelkin_suggested"] == truth
    assert data["labelkin_reason"].startswith("bob@example.com chose")
    assert [tab["data"]["title"] for _, tab in synced.sent("POST /api/dm/views/")][-1] == "Doubted"
    read = [request for kind, request in synced.made if kind == "GET /api/tasks/N/"]
    assert {request.url.params["resolve_uri"] for request in read} == {"false"}

    first["data"] = data
    synced.connect().sync()
    synced.backend.refit()
    assert path not in dict(synced.sent(MARK))

    del first["annotations"][0]
    synced.backend.sync()
    synced.backend.refit()
    assert dict(synced.sent(MARK))[path]["data"]["labelkin_suggested"] is None


def test_a_review_overrules_an_annotation_there_too(synced):
    wrong = next(name for name in CLASSES if name != world(31).truth[5])
    review = world(31).items[:1].assign(id=synced.numbers[5], label=wrong)
    Project("p.labelkin").answer(review, trusted=True)
    assert synced.backend.is_behind()
    synced.backend.refit()
    data = dict(synced.sent(MARK))[f"/api/tasks/{synced.numbers[5]}/"]["data"]
    assert (data["labelkin_suggested"], data["labelkin_doubt"]) == (wrong, 1)
