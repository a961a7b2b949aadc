"""Annotations arrive as answers, and each counts once."""

import threading

import pandas as pd
import pytest
from made_up import CLASSES, saved, world

from labelkin import Dataset, Project
from labelkin.errors import InputError
from labelkin.web import server as serving
from labelkin.web.studio import backend, server

TRUTH = world(31).truth


def test_a_project_starts_from_the_tasks_and_the_configuration(synced):
    project = Project.open("p.labelkin")
    assert project.export()["id"].tolist() == list(map(str, synced.numbers))
    assert project.state().classes == list(CLASSES)
    assert synced.answers()[0][:2] == (0, "bob")
    assert synced.answers()[1:] == [(place, "ann", TRUTH[place]) for place in range(22)]


def test_an_annotation_is_followed_through_its_life(synced):
    for step, expected in [
        ("created", [("bob", "Theory")]),
        ("changed", [("bob", "Vision")]),
        ("corrected", [("bob", "Vision"), ("ann", "Systems")]),
        ("deleted", []),
    ]:
        synced.play(step, step)
        assert synced.answers(22) == expected
    synced.play("skipped")
    assert len(synced.answers()) == 23
    assert len(Project("p.labelkin").history()) == 26
    assert not synced.backend.sync_due.is_set()


def test_predictions_that_nobody_opened_are_no_answers_even_once_they_are_deleted(synced):
    synced.backend.refit()
    made = synced.steps["in bulk"]["received"][-1]["body"]["annotation"]
    for one in made:
        one["result"] = synced.backend.predict(one["task"])[0]["result"]
    synced.play("in bulk")
    assert len(synced.answers()) == 23
    for one in made:
        task = synced.tasks[synced.numbers.index(one["task"])]
        task["annotations"] = [one | {"parent_prediction": None}]
    assert synced.connect().sync() == 0


def test_an_accepted_prediction_is_marked_and_counts_once(synced):
    synced.backend.refit()
    made = synced.steps["created"]["received"][0]["body"]["annotation"]
    made |= {"parent_prediction": 1, "lead_time": 2.5}
    made["result"] = synced.backend.predict(made["task"])[0]["result"]
    synced.play("created")
    made |= dict.fromkeys(
        ["completed_by", "updated_by"], synced.tasks[1]["annotations"][0]["completed_by"]
    )
    made["id"] += 1000
    synced.play("created")
    assert synced.answers(22) == [("bob@example.com (shown a prediction)", TRUTH[22])]


def test_a_sync_comes_now_and_then_unasked(synced, monkeypatch):
    assert not synced.backend.needs_sync()
    later = backend.monotonic() + 10**6
    monkeypatch.setattr(backend, "monotonic", lambda: later)
    assert synced.backend.needs_sync()


def test_a_text_may_be_nested_in_the_data(replay):
    replay.remote["label_config"] = replay.remote["label_config"].replace("$text", "$doc.text")
    for task in replay.tasks:
        task["data"] = {"doc": task["data"]}
    last = replay.tasks.pop()
    replay.replies["GET /api/tasks/"]["reply"]["total"] = 29
    replay.connect().sync()
    replay.tasks.append(last)
    replay.backend.sync()
    texts = Project("p.labelkin").state().items.sources.items.text("doc.text")
    assert texts.tolist() == [task["data"]["doc"]["text"] for task in replay.tasks]


def test_a_late_webhook_does_not_bring_back_an_older_state(synced):
    synced.play("changed", "created")
    assert synced.answers(22) == [("bob", "Vision")]
    synced.play("deleted", "changed")
    assert synced.answers(22) == []


def test_a_sync_keeps_what_arrives_during_its_listing(synced):
    synced.during_listing = lambda: synced.play("created")
    assert synced.backend.sync() == 0
    assert synced.answers(22) == [("bob", "Theory")]


def test_a_new_start_catches_what_was_missed_and_counts_nothing_twice(synced):
    synced.play("created")  # and was deleted while nobody listened
    synced.reach("missed")
    synced.connect().sync()
    assert [synced.answers(place) for place in (1, 2, 3, 4, 22)] == [
        [("ann", "Theory")],
        [("ann", "Vision")],
        [],
        [("ann", TRUTH[4])],  # its task was deleted
        [],
    ]
    assert (str(synced.tasks[-1]["id"]), "bob", "Theory") in synced.answers()
    history = Project("p.labelkin").history()
    assert synced.connect().sync() == 0
    pd.testing.assert_frame_equal(Project("p.labelkin").history(), history)


@pytest.mark.parametrize("step", ["train", "imported"])
def test_these_ask_for_a_sync(synced, step):
    synced.play(step)
    assert synced.backend.sync_due.is_set()


def test_an_annotation_by_a_new_user_waits_for_a_sync(synced):
    synced.steps["created"]["received"][0]["body"]["annotation"]["completed_by"] = 999
    synced.play("created")
    assert synced.backend.sync_due.is_set()
    assert synced.answers(22) == []


def test_answers_from_an_export_are_not_counted_again(replay):
    Project.create("p.labelkin", Dataset(saved("export.json", replay.tasks), text="text"))
    before = replay.answers()
    assert replay.connect().sync() == 0
    assert replay.answers() == before
    replay.backend.refit()
    assert replay.backend.doubts[replay.numbers[0]].suggested == TRUTH[0]


def test_our_doubts_in_an_export_are_not_read_as_content(replay):
    for task, name in zip(replay.tasks, TRUTH, strict=False):
        task["data"] |= {"labelkin_suggested": name, "labelkin_reason": "why", "labelkin_doubt": 1}
    columns = Dataset(saved("export.json", replay.tasks)).sources.items.columns
    assert [name for name in columns if name.startswith(("text", "labelkin"))] == ["text"]


def test_tasks_find_their_items_by_item_id_and_classes_keep_their_spelling(replay):
    items = world(31).items.assign(label="")
    Project.create("p.labelkin", Dataset(items, text="text"), classes=["theory"])
    for task, name in zip(replay.tasks, items["id"], strict=False):
        task["data"] = {"item_id": name, "content": "as `ask` writes it"}
    replay.connect().sync()
    replay.play("created")
    assert replay.answers()[-1] == ("p22", "bob", "theory")
    assert Project("p.labelkin").state().classes == ["theory", "Systems", "Vision"]


def test_a_task_is_not_taken_for_an_item_that_has_its_number_by_chance(replay, caplog):
    items = pd.DataFrame({"id": replay.numbers, "text": world(30, seed=1).items["text"]})
    Project.create("p.labelkin", Dataset(items, text="text"))
    replay.connect().sync()
    replay.play("created")
    assert replay.answers() == []
    assert "Left out 30 tasks" in caplog.text


def test_tasks_that_lack_the_projects_content_are_left_out(replay, caplog):
    made = world(31)
    Project.create("p.labelkin", made.dataset(features=made.features))
    replay.connect().sync()
    assert len(Project("p.labelkin").export()) == 31
    assert "Bring them with labelkin add" in caplog.text


def test_a_new_task_needs_no_opinion(replay):
    items = world(31).items.assign(model=TRUTH)
    Project.create("p.labelkin", Dataset(items, text="text", opinion="model"))
    replay.tasks[0]["data"]["model"] = "Vision"
    replay.connect().sync()
    said = Project("p.labelkin").state().items.sources.items.text("model")
    assert said.tolist() == [*TRUTH, "Vision", *[""] * 29]


def test_pictures_alone_start_no_project(replay):
    replay.remote["label_config"] = replay.remote["label_config"].replace("<Text", "<Image")
    with pytest.raises(InputError, match="'topic' labels 'body', which is no text"):
        replay.connect()


def test_the_background_outlives_a_fault(replay, monkeypatch, caplog):
    monkeypatch.setattr(serving, "RETRY_SECONDS", 0)
    following, stopped, users = (
        replay.connect(),
        threading.Event(),
        replay.replies["GET /api/users/"],
    )
    statuses = iter([502, 502, 200])

    def fail_twice():
        users["status"] = next(statuses)
        if users["status"] == 200:
            stopped.set()

    replay.during_listing = fail_twice
    server.follow(following, stopped)
    assert caplog.text.count("list the users: status 502") == 1
    assert len(following.forecast.guesses) == 30
    assert not following.is_behind()
