import http.client
import json
import re
import threading
import time
import uuid
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from labelkin import Dataset, Project
from labelkin.web.server import Server


class Served:
    """The real server, in a thread."""

    def __init__(self):
        self.port, self._thread = 0, None

    def start(self, project):
        """A second start is at the port of the first."""
        self.stop()
        self.project, self._server = project, Server(Project.open(project.path), self.port)
        self._thread = threading.Thread(target=self._server.run)
        self._thread.start()
        self.addresses = self._server.addresses
        self.port = urlsplit(self.addresses["reviewer"]).port
        self.identity = re.search(rb'data-project="(\w+)"', self.request("/label")[1])[1].decode()
        return self

    def of(self, items, name="p.labelkin", target=None, **options):
        return self.start(Project.create(name, Dataset(items, **options), target=target))

    def stop(self):
        if self._thread is not None:
            self._server.stop()
            self._thread.join()

    def request(self, path, body=None, role="reviewer", **headers):
        token = self.addresses[role].partition("=")[2]
        usual = {"Cookie": f"labelkin-{self.port}={token}", "Content-Type": "application/json"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(
                "POST" if body else "GET", path, body and json.dumps(body), usual | headers
            )
            response = connection.getresponse()
            return response.status, response.read()

    def post(self, route, who, mode="label", status=200, role="reviewer", **fields):
        """As the page of `who`."""
        visit = {"tab": who, "annotator": who, "mode": mode, "key": str(uuid.uuid4())}
        code, body = self.request(
            f"/api/{route}", visit | {"project": self.identity} | fields, role
        )
        assert code == status, body
        return json.loads(body) if code in (200, 409) else body.decode()

    def answer(self, who, id, label, mode="label", **fields):
        return self.post("answers", who, mode, answers=[{"id": id, "label": label}], **fields)

    def item(self, who, mode="label", **fields):
        """The next item for this person, after any refit; None if there is none."""
        while (turn := self.post("next", who, mode, **fields))["updating"]:
            time.sleep(0.1)
        return turn["item"]

    def said(self, who="ann"):
        """The ids and labels of this person's answers that are in force."""
        rows = self.project.history().query("annotator == @who and not undone")
        return list(zip(rows["id"], rows["label"], strict=True))


@pytest.fixture
def serve():
    served = Served()
    yield served
    served.stop()
