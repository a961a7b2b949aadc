"""Serve Label Studio's ML backend protocol in one thread, and keep up with it in another.

Every call but the health check needs a secret, which is new at each start, is given only to Label
Studio, and is neither shown nor stored.
"""

import secrets
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from labelkin.errors import InputError, Notes
from labelkin.web.server import is_within, keep_up, listen, server_for
from labelkin.web.studio.backend import Backend
from labelkin.web.studio.client import Annotation, Record, authorization
from labelkin.web.studio.tasks import Control

MOST_BYTES = 32 << 20  # Label Studio sends up to 5,000 tasks in one webhook
# The webhook for imported tasks leaves out the annotations that came with them.
NEED_A_SYNC = ("START_TRAINING", "TASKS_CREATED", "TASKS_DELETED", "PROJECT_UPDATED")


class Setup(BaseModel):
    project: str
    configuration: str = Field(alias="schema")


class Predict(BaseModel):
    project: str
    tasks: list[Record]


class Webhook(BaseModel):
    action: str
    project: Record | None = None
    annotation: Annotation | list[Annotation] = []
    annotations: list[Record] = []


def _refusal(request: Request, secret: str) -> Response | None:
    """The reply to a call that may not be made, decided before any of its body is read."""
    if (request.method, request.url.path) == ("GET", "/health"):
        return None
    offered = request.headers.get("authorization", "").encode(errors="replace")
    if not secrets.compare_digest(offered, authorization(secret).encode()):
        return JSONResponse({"error": "This needs the secret that Label Studio has."}, 401)
    if not is_within(request, MOST_BYTES):
        message = f"A request must state its length, of at most {MOST_BYTES >> 20} MiB."
        return JSONResponse({"error": message}, 413)
    return None


def create_app(backend: Backend, secret: str) -> FastAPI:
    app, notes = FastAPI(openapi_url=None), Notes()

    @app.middleware("http")
    async def check(
        request: Request, proceed: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        if (refusal := _refusal(request, secret)) is None:
            return await proceed(request)
        if (refusal.status_code, request.url.path) == (413, "/webhook"):
            backend.sync_due.set()  # it had the secret, and will not be sent again
        return refusal

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> Response:
        notes.add(str(error))  # Label Studio shows its user only the status
        return JSONResponse({"error": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    def misread(request: Request, error: RequestValidationError) -> Response:
        """FastAPI's own reply would quote the body, which holds a token."""
        place = ".".join(map(str, error.errors()[0]["loc"]))
        return JSONResponse({"error": f"The request is not as the protocol has it: {place}."}, 422)

    def check_project(named: object, own: object) -> None:
        if named != own:
            raise InputError(
                f"This backend serves project {backend.remote.id} of Label Studio, and another "
                "has called it. Start one backend for each."
            )

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "UP"}

    @app.post("/setup")
    async def setup(call: Setup) -> dict[str, str]:
        check_project(call.project, backend.remote.uid)
        if Control.read(call.configuration, backend.control_name) != backend.control:
            backend.sync_due.set()
        return {"model_version": backend.forecast.version}

    @app.post("/predict")
    def predict(call: Predict) -> dict[str, list[Any]]:
        check_project(call.project, backend.remote.uid)
        return {"results": [backend.predict(task.id) for task in call.tasks]}

    @app.post("/webhook")
    def webhook(call: Webhook) -> dict[str, str]:
        check_project(call.project.id if call.project else backend.remote.id, backend.remote.id)
        try:
            if call.action in NEED_A_SYNC:
                backend.sync_due.set()
            elif call.action == "ANNOTATIONS_DELETED":
                backend.deleted([one.id for one in call.annotations])
            elif call.action.startswith("ANNOTATION"):
                given = call.annotation
                backend.annotated(given if isinstance(given, list) else [given])
        except InputError:
            backend.sync_due.set()
            raise
        return {"status": "ok"}

    return app


@contextmanager
def listening(backend: Backend, secret: str, host: str, port: int) -> Iterator[str]:
    """Answer calls while the block lasts, at the address that is yielded."""
    listener, server = listen(host, port), server_for(create_app(backend, secret))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
    with listener:
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def follow(backend: Backend, stopped: threading.Event) -> None:
    """Sync and refit whenever one is due, until `stopped` is set."""

    def catch_up() -> None:
        if backend.needs_sync():
            backend.sync()
        if backend.is_behind():
            backend.refit()

    keep_up(catch_up, stopped)
