"""Label Studio 1.23, replayed from `recording.json`. `tests/live/record.py` tells its story."""

import json
import re
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import pytest

from labelkin import Project
from labelkin.web.studio.backend import Backend
from labelkin.web.studio.client import Studio, authorization
from labelkin.web.studio.server import listening

RECORDING = Path(__file__).with_name("recording.json")


class Replay:
    """`replies` are by kind of call, such as "GET /api/tasks/". `made` are the calls so far."""

    def __init__(self, stack):
        self.steps, self._stack = json.loads(RECORDING.read_text()), stack
        self.replies = self.steps["created"]["made"] | self.steps["start"]["made"]
        self.made, self.during_listing, self.transport = [], None, httpx.MockTransport(self._reply)
        self.remote = self.replies["GET /api/projects/N/"]["reply"]
        self.url = f"http://studio.invalid/projects/{self.remote['id']}/data?tab=1"
        self.numbers = [task["id"] for task in self.tasks]

    @property
    def tasks(self):
        return self.replies["GET /api/tasks/"]["reply"]["tasks"]

    def reach(self, step):
        """From now on, answer as Label Studio did in this step."""
        self.replies |= self.steps[step]["made"]

    def _reply(self, request):
        kind = f"{request.method} {re.sub('[0-9]+', 'N', request.url.path)}"
        self.made.append((kind, request))
        recorded = self.replies[kind]
        reply = recorded["reply"]
        if kind == "GET /api/tasks/N/" and recorded["status"] == 200:
            number = int(request.url.path.split("/")[-2])
            reply = reply | next(task for task in self.tasks if task["id"] == number)
        if kind == "GET /api/tasks/" and self.during_listing:
            self.during_listing()
        return httpx.Response(recorded["status"], json=reply, headers=recorded.get("headers"))

    def sent(self, kind):
        """The path and body of each call of this kind, which is then forgotten."""
        found = [request for made, request in self.made if made == kind]
        self.made = [call for call in self.made if call[0] != kind]
        return [(one.url.path, json.loads(one.content or "null")) for one in found]

    def connect(self):
        self.studio = self._stack.enter_context(closing(Studio(self.url, "key", self.transport)))
        self.backend, self.secret = (
            Backend(Project("p.labelkin"), self.studio, None),
            "a-secret-for-tests",
        )
        self._address = None
        return self.backend

    def call(self, method, path, body=None, **options):
        """Call the real server, with the secret unless there are other `headers`."""
        if self._address is None:
            server = listening(self.backend, self.secret, "127.0.0.1", 0)
            self._address = self._stack.enter_context(server)
            self._http = self._stack.enter_context(httpx.Client(trust_env=False, verify=False))
        options = {"headers": {"Authorization": authorization(self.secret)}} | options
        return self._http.request(method, self._address + path, json=body, **options)

    def play(self, *steps):
        """Make the calls that Label Studio made in these steps, and give the last reply."""
        for step in steps:
            for call in self.steps[step]["received"]:
                response = self.call(**call)
                assert response.status_code == 200, response.text
        return response.json()

    def answers(self, place=None):
        """Those in force, as (the place of the task, who, label); or only about one task."""
        rows = Project("p.labelkin").history().query("not undone")
        places = {str(number): at for at, number in enumerate(self.numbers)}
        found = [
            (places.get(name, name), who.removesuffix("@example.com"), label)
            for name, who, label in zip(rows["id"], rows["annotator"], rows["label"], strict=True)
        ]
        return found if place is None else [one[1:] for one in found if one[0] == place]


@pytest.fixture
def replay():
    with ExitStack() as stack:
        yield Replay(stack)


@pytest.fixture
def synced(replay):
    replay.connect().sync()
    return replay
