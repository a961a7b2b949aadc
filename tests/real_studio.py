"""A real Label Studio, on loopback and with its telemetry off, and people who use it."""

import os
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager
from xml.sax.saxutils import quoteattr

import httpx

PASSWORD = "only-for-tests-1"
NO_POOL = httpx.Limits(max_keepalive_connections=0)  # leaves no socket to close
SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
}


def configuration(classes):
    choices = "".join(f"<Choice value={quoteattr(name)}/>" for name in classes)
    return (
        '<View><Text name="body" value="$text"/>'
        f'<Choices name="topic" toName="body">{choices}</Choices></View>'
    )


def chosen(name):
    value = {"choices": [name]}
    return [{"from_name": "topic", "to_name": "body", "type": "choices", "value": value}]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It did not come about in time"
        time.sleep(0.2)
    return found


@contextmanager
def running(folder):
    """Gives the address. $LABEL_STUDIO is the program, or the address of a server for tests."""
    if os.environ["LABEL_STUDIO"].startswith("http"):
        yield os.environ["LABEL_STUDIO"]
        return
    port = free_port()
    command = [os.environ["LABEL_STUDIO"], "start", "--no-browser", "--port", str(port)]
    command += ["--internal-host", "127.0.0.1", "--data-dir", str(folder)]
    settings = os.environ | SETTINGS | {"XDG_CONFIG_HOME": str(folder), "PYTHONPATH": ""}

    def is_up():
        assert server.poll() is None, f"Label Studio stopped: see {log.name}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with (
        (folder / "server.log").open("w") as log,
        subprocess.Popen(command, env=settings, stdout=log, stderr=log) as server,
    ):
        try:
            eventually(is_up, 600)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


class Person:
    """Signs up, and then calls the API as Label Studio's own pages do."""

    def __init__(self, address, name):
        self.address, self.email = address, f"{name}@{uuid.uuid4().hex[:6]}.example.com"
        self.http = httpx.Client(base_url=address, timeout=120, trust_env=False, limits=NO_POOL)
        self.http.get("/user/signup/")
        form = {"email": self.email, "password": PASSWORD, "how_find_us": "Other"}
        form["csrfmiddlewaretoken"] = self.http.cookies["csrftoken"]
        assert self.http.post("/user/signup/", data=form).is_redirect
        self.token = self.call("POST", "token/")["token"]

    def call(self, method, path, body=None):
        response = self.http.request(method, f"/api/{path}", json=body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def new_project(self, classes, texts):
        made = {"title": "Topics", "label_config": configuration(classes)}
        project = self.call("POST", "projects/", made)["id"]
        if texts:
            self.call("POST", f"projects/{project}/import", [{"text": text} for text in texts])
        return project

    def tasks(self, project):
        return self.call("GET", f"tasks?project={project}&page_size=5000&fields=all")["tasks"]

    def annotate(self, task, name):
        return self.call("POST", f"tasks/{task}/annotations/", {"result": chosen(name)})["id"]
