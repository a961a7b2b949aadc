"""The secret, the limits, and where tokens may go."""

import logging
from pathlib import Path
from types import SimpleNamespace

import pytest

from labelkin.errors import InputError
from labelkin.web.studio import client, server

SECRET = "recorded-secret"  # stands for every token and password in the recording


def test_no_call_but_the_health_check_is_taken_without_the_secret(synced):
    before = Path("p.labelkin").read_bytes()
    calls = [call for step in synced.steps.values() for call in step["received"]]
    for headers in ({}, {"Authorization": client.authorization("another")}):
        found = {(one["path"], synced.call(**one, headers=headers).status_code) for one in calls}
        assert found == {("/health", 200), ("/setup", 401), ("/predict", 401), ("/webhook", 401)}
    assert Path("p.labelkin").read_bytes() == before
    assert not synced.backend.sync_due.is_set()


def test_tokens_and_passwords_are_not_logged_stored_or_quoted(synced, caplog):
    caplog.set_level(logging.DEBUG)
    synced.play("start", "predict", "created", "train")
    setup = synced.steps["predict"]["received"][1]
    assert setup["body"]["access_token"] == SECRET
    del setup["body"]["schema"]
    refusal = synced.call(**setup)
    assert (refusal.status_code, "body.schema" in refusal.text) == (422, True)
    kept = caplog.text + refusal.text + Path("p.labelkin").read_text("latin-1")
    assert SECRET not in kept
    assert synced.secret not in kept


def test_a_webhook_past_the_limit_is_refused_and_made_up_for(synced, monkeypatch):
    monkeypatch.setattr(server, "MOST_BYTES", 100)
    assert synced.call(**synced.steps["created"]["received"][0]).status_code == 413
    assert synced.answers(22) == []
    assert synced.backend.sync_due.is_set()
    assert synced.call("POST", "/setup", content=iter([b"{}"])).status_code == 413


def test_another_project_is_not_served(synced):
    webhook = synced.steps["created"]["received"][0]
    webhook["body"]["project"]["id"] += 1
    assert synced.call(**webhook).status_code == 400
    assert synced.answers(22) == []


def test_a_configuration_that_goes_bad_is_named_in_the_terminal(synced, caplog):
    setup = synced.steps["predict"]["received"][1]
    body = setup["body"]
    body["schema"] = body["schema"].replace("<Choices", '<Choices choice="multiple"')
    assert "'topic' (<Choices>) allows several" in synced.call(**setup).json()["error"]
    assert "'topic'" in caplog.text


def test_the_backend_and_its_webhook_get_the_secret(replay):
    replay.connect()
    replay.reach("restart")
    replay.studio.register(replay.replies["GET /api/ml/"]["reply"][0]["url"], replay.secret)
    assert replay.sent("PATCH /api/ml/N")[0][1]["basic_auth_pass"] == replay.secret
    ((_, hook),) = replay.sent("PATCH /api/webhooks/N/")
    assert hook["headers"] == {"Authorization": client.authorization(replay.secret)}
    assert replay.sent("POST /api/ml/") == []


def test_a_blocked_backend_names_both_settings(replay):
    replay.replies["POST /api/ml/"] = {"status": 403, "reply": {"detail": "Not allowed."}}
    with pytest.raises(InputError, match="ML_BLOCK_LOCAL_IP=false and SSRF_PROTECTION_ENABLED"):
        replay.connect().studio.register("http://127.0.0.1:9090", replay.secret)


def test_neither_a_redirect_nor_a_request_leads_to_another_address(synced):
    synced.play("start")  # /setup names a host of its own
    moved = {"status": 302, "reply": None, "headers": {"Location": "http://other.invalid/"}}
    synced.replies["GET /api/users/"] = moved
    with pytest.raises(InputError, match="302"):
        synced.backend.sync()
    assert {request.url.host for _, request in synced.made} == {"studio.invalid"}


@pytest.fixture
def connect(replay, cli, monkeypatch):
    real = client.Studio
    monkeypatch.setattr(client, "Studio", lambda *given: real(*given, replay.transport))
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", SECRET)
    return lambda line, code=0: cli(f"connect p.labelkin {line}", code=code)


def test_once_syncs_and_marks_without_becoming_the_backend(connect, replay):
    assert "from 30 tasks and 23 annotations" in connect(f"--url {replay.url} --once").out
    assert {kind for kind, _ in replay.made if not kind.startswith("GET")} == {
        "PATCH /api/tasks/N/",
        "POST /api/dm/views/",
    }


def test_mistakes_get_a_message(connect, replay, monkeypatch):
    for url in ("studio.invalid", "http://studio.invalid", "http://a:b@studio.invalid/projects/1"):
        assert "such as http://localhost:8080/projects/1" in connect(f"--url {url}", 2).err
    assert "It has: 'topic'" in connect(f"--url {replay.url} --control mood", 2).err
    replay.replies["GET /api/projects/N/"] = {"status": 401, "reply": {"detail": SECRET}}
    error = connect(f"--url {replay.url}", 2).err
    assert ("token is wrong" in error, SECRET in error) == (True, False)
    monkeypatch.delenv("LABEL_STUDIO_API_KEY")
    assert "Set LABEL_STUDIO_API_KEY" in connect(f"--url {replay.url}", 2).err
    assert not Path("p.labelkin").exists()


@pytest.mark.parametrize(
    ("token", "detail", "words"),
    [
        ("Bearer abc", "", "without quotes or a word such as Bearer"),
        ("abc", "legacy token authentication has been disabled", "this is a legacy token"),
    ],
)
def test_a_bad_token_is_told_apart_by_its_cause(connect, replay, monkeypatch, token, detail, words):
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", token)
    replay.replies["GET /api/projects/N/"] = {"status": 401, "reply": {"detail": detail}}
    assert words in connect(f"--url {replay.url}", 2).err


def test_too_many_requests_are_waited_out(replay, monkeypatch):
    users, waits = replay.replies["GET /api/users/"], []
    replay.replies["GET /api/users/"] = {"status": 429, "reply": {}}

    def wait(seconds):
        waits.append(seconds)
        told = {"status": 429, "reply": {}, "headers": {"Retry-After": "7"}}
        replay.replies["GET /api/users/"] = told if len(waits) == 1 else users

    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=wait))
    assert replay.connect().sync() == 23
    assert waits == [1, 7]
