"""Label Studio's ML backend protocol."""

from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from labelkin.errors import InputError, Notes
from labelkin.web.studio.backend import Backend
from labelkin.web.studio.client import TITLE
from labelkin.web.studio.control import Control
from labelkin.web.studio.guard import Guard
from labelkin.web.studio.records import Annotation, Record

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


def create_app(backend: Backend, guard: Guard) -> FastAPI:
    app, notes = FastAPI(openapi_url=None), Notes()

    @app.middleware("http")
    async def check(
        request: Request, proceed: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        if (refusal := guard.refusal(request)) is None:
            return await proceed(request)
        if (refusal.status_code, request.url.path) == (413, "/webhook"):
            backend.sync_due.set()  # it had the secret, and will not be sent again
        return refusal

    @app.exception_handler(InputError)
    def object_to(request: Request, error: InputError) -> Response:
        notes.add(str(error))  # Label Studio shows its user only the status
        return JSONResponse({"error": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    def misread(request: Request, error: RequestValidationError) -> Response:
        """The usual reply quotes the body, with its token."""
        place = ".".join(map(str, error.errors()[0]["loc"]))
        return JSONResponse({"error": f"The request is not as the protocol has it: {place}."}, 422)

    def check_project(named: object, own: object) -> None:
        if named != own:
            raise InputError(
                f"This backend serves project {backend.remote.id} of Label Studio, and another "
                "has called it. Start one backend for each."
            )

    def version(event: int) -> str:
        return f"{TITLE}-{event}"

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "UP"}

    @app.post("/setup")
    async def setup(call: Setup) -> dict[str, str]:
        check_project(call.project, backend.remote.uid)
        if Control.read(call.configuration, backend.control_name) != backend.control:
            backend.sync_due.set()
        return {"model_version": version(backend.forecast.event)}

    @app.post("/predict")
    def predict(call: Predict) -> dict[str, list[Any]]:
        check_project(call.project, backend.remote.uid)
        forecast, control = backend.forecast, backend.control

        def predictions(task: int) -> list[dict[str, Any]]:
            choice, score = forecast.guesses.get(task, ("", 0))
            own = {"score": score, "model_version": version(forecast.event)}
            return [own | {"result": [control.result(choice)]}] * (choice in control.choices)

        return {"results": [predictions(task.id) for task in call.tasks]}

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
