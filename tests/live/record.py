"""Record what a real Label Studio and the backend say to each other, for the quick tests to replay.

LABEL_STUDIO=.venv-label-studio/bin/label-studio PYTHONPATH=tests python tests/live/record.py
"""

import json
import re
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import httpx
from made_up import CLASSES, world
from real_studio import Person, chosen, running

from labelkin import Project
from labelkin.web.studio import server
from labelkin.web.studio.backend import Backend
from labelkin.web.studio.client import Studio

RECORDING = Path(__file__).parents[1] / "web" / "studio" / "recording.json"
CREATE_APP = server.create_app
SECRETS = {"access_token", "token", "basic_auth_pass", "Authorization"}


class Recorder(httpx.HTTPTransport):
    """By step: the calls that the backend `received`, and one of each kind that it `made`."""

    def __init__(self):
        super().__init__()
        self.steps = {}

    def step(self, name):
        self.now = self.steps[name] = {"received": [], "made": {}}

    def handle_request(self, request):
        response = super().handle_request(request)
        if "/token/" not in request.url.path:
            reply = json.loads(response.read() or "null")
            self.now["made"][f"{request.method} {re.sub('[0-9]+', 'N', request.url.path)}"] = {
                "sent": json.loads(request.content or "null"),
                "status": response.status_code,
                "reply": reply,
            }
        return response

    def create_app(self, *arguments):
        app = CREATE_APP(*arguments)

        @app.middleware("http")
        async def listen(request, proceed):
            body = json.loads(await request.body() or "null")
            call = {"method": request.method, "path": request.url.path, "body": body}
            self.now["received"].append(call)
            return await proceed(request)

        return app


def act(recorder, ann, bob, folder):
    """Ann labels the first 22 tasks truly, and Bob the first wrongly. Then each step in turn."""
    made = world(31)
    texts = list(made.items["text"])
    project = ann.new_project(CLASSES, texts[:30])
    ann.call("PATCH", f"projects/{project}/", {"task_data_password": "recorded-secret"})
    tasks = [task["id"] for task in ann.tasks(project)]
    bob.annotate(tasks[0], next(name for name in CLASSES if name != made.truth[0]))
    anns = [ann.annotate(task, name) for task, name in zip(tasks[:22], made.truth, strict=False)]

    recorder.step("start")
    with closing(Studio(f"{ann.address}/projects/{project}", ann.token, recorder)) as studio:
        backend, secret = Backend(Project(folder / "p.labelkin"), studio, None), "recorded-secret"
        with server.listening(backend, secret, "127.0.0.1", 0) as address:
            studio.register(address, secret)
            studio.order_by_score()
            backend.sync()
            backend.refit()
            recorder.step("restart")
            studio.register(address, secret)
            studio.tasks()
            recorder.step("predict")
            ann.call("GET", f"projects/{project}/next/")
            recorder.step("created")
            bobs = bob.annotate(tasks[22], "Theory")
            backend.refit()
            recorder.step("changed")
            bob.call("PATCH", f"annotations/{bobs}/", {"result": chosen("Vision")})
            recorder.step("corrected")
            ann.call("PATCH", f"annotations/{bobs}/", {"result": chosen("Systems")})
            recorder.step("deleted")
            bob.call("DELETE", f"annotations/{bobs}/")
            recorder.step("skipped")
            bob.call("POST", f"tasks/{tasks[23]}/annotations/", {"was_cancelled": True})
            recorder.step("in bulk")
            some = {"selectedItems": {"all": False, "included": tasks[24:26]}}
            ann.call("POST", f"dm/actions?project={project}&id=retrieve_tasks_predictions", some)
            version = f"labelkin-{backend.forecast.event}"
            action = f"dm/actions?project={project}&id=predictions_to_annotations"
            ann.call("POST", action, some | {"model_version": version})
            recorder.step("train")
            (model,) = ann.call("GET", f"ml/?project={project}")
            ann.call("POST", f"ml/{model['id']}/train", {})
            recorder.step("imported")
            ann.call("POST", f"projects/{project}/import", [{"text": texts[30]}])

        recorder.step("missed")
        bob.annotate(ann.tasks(project)[30]["id"], "Theory")
        ann.call("PATCH", f"annotations/{anns[1]}/", {"result": chosen("Theory")})
        ann.call("PATCH", f"annotations/{anns[2]}/", {"result": chosen("Vision")})
        ann.call("DELETE", f"annotations/{anns[3]}/")
        ann.call("DELETE", f"tasks/{tasks[4]}/")
        studio.tasks()


def without_secrets(record):
    return {key: "recorded-secret" if key in SECRETS else value for key, value in record.items()}


if __name__ == "__main__":
    recorder = Recorder()
    with tempfile.TemporaryDirectory() as name, running(Path(name)) as address:
        people = [Person(address, who) for who in ("ann", "bob")]
        with patch.object(server, "create_app", recorder.create_app):
            act(recorder, *people, Path(name))
    text = re.sub(r"@\w+\.example", "@example", json.dumps(recorder.steps))
    steps = json.loads(text, object_hook=without_secrets)
    lines = (f"{json.dumps(name)}: {json.dumps(step)}" for name, step in steps.items())
    RECORDING.write_text("{\n" + ",\n".join(lines) + "\n}\n")
