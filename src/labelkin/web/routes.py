"""The routes. They serve labelkin's own pages, and are no public interface."""

import io
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from pydantic import BaseModel, Field, StringConstraints

from labelkin.data.files.writing import write_delimited
from labelkin.errors import InputError
from labelkin.project.page_answers import PageAnswer
from labelkin.project.project import Project
from labelkin.views.pages import templates
from labelkin.web.guard import Guard
from labelkin.web.queue import Mode, Queue

Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]


class Visit(BaseModel):
    tab: Name
    mode: Mode
    annotator: Name = ""
    skip: str | None = None


class Answer(Visit):
    """An empty label says that no class fits. A new class must be marked `new`."""

    key: Name
    id: str
    label: str
    new: bool = False
    random: bool = False
    drawn: list[str] = []


class Undo(Visit):
    event: int | None = Field(ge=0, lt=2**63)
    item: dict[str, Any]


def create_app(queue: Queue, guard: Guard) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(guard)
    pages = templates("labelkin.web")

    def page(name: str, **values: object) -> HTMLResponse:
        return HTMLResponse(
            pages.get_template(name).render(title=queue.project.path.name, **values)
        )

    def turn(visit: Visit, **more: object) -> dict[str, Any]:
        item = queue.next(visit.tab, visit.mode, visit.annotator, visit.skip)
        return {
            "item": item,
            "classes": queue.snapshot.classes,
            "pictures": queue.snapshot.pictures,
            "updating": item is None and not queue.fault and queue.is_behind(),
            "fault": queue.fault,
            **more,
        }

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> Response:
        return PlainTextResponse(str(error), 400)

    @app.get("/")
    def home() -> Response:
        return RedirectResponse("/review" if queue.snapshot.suspects else "/label", 303)

    @app.get("/review")
    def review() -> Response:
        return page("work.html", mode="review")

    @app.get("/label")
    def label() -> Response:
        return page("work.html", mode="label")

    @app.get("/overview")
    def overview() -> Response:
        behind = not queue.fault and queue.is_behind()
        return page("overview.html", mode="overview", behind=behind, **queue.snapshot.overview)

    @app.get("/assets/{name}")
    def asset(name: Literal["look.css", "work.css", "case.js", "work.js"]) -> Response:
        kind = "text/css" if name.endswith(".css") else "text/javascript"
        return Response(pages.get_template(name).render(), media_type=kind)

    @app.get("/picture")
    def picture(id: str) -> Response:
        jpeg = queue.picture(id)
        return Response(jpeg, 404 if jpeg is None else 200, media_type="image/jpeg")

    @app.get("/labels.csv")
    def download() -> Response:
        file = io.BytesIO()
        write_delimited(Project(queue.project.path).export(), file)
        attached = {"Content-Disposition": 'attachment; filename="labels.csv"'}
        return Response(file.getvalue(), headers=attached, media_type="text/csv")

    @app.post("/api/next")
    def next_item(visit: Visit) -> dict[str, Any]:
        return turn(visit)

    @app.post("/api/answer")
    def answer(given: Answer) -> dict[str, Any]:
        reviewing = given.mode == "review"
        label = queue.snapshot.checked(given.id, given.label, given.new)
        stored = PageAnswer(
            given.key,
            given.id,
            label,
            given.annotator,
            reviewing,
            reviewing and given.random,
            given.drawn,
        )
        return turn(given, event=queue.record(given.tab, given.mode, stored))

    @app.post("/api/undo")
    def undo(undone: Undo) -> dict[str, Any]:
        queue.snapshot.checked(str(undone.item.get("id")), "", new=False)
        queue.take_back(undone.tab, undone.mode, undone.event, undone.item)
        return turn(undone)

    return app
