"""The pages, and the requests that their scripts make. None of this is public interface."""

import io
import shlex
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse
from pydantic import BaseModel, Field, StringConstraints

from labelkin.campaign import store
from labelkin.campaign.page_answers import Change, PageAnswer
from labelkin.campaign.project import Project
from labelkin.campaign.status import next_command
from labelkin.errors import InputError
from labelkin.io.writing import write_delimited
from labelkin.views.pages import templates
from labelkin.web.queue import Queue, Refusal, Turn, Visitor
from labelkin.web.snapshot import Mode

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Event = Annotated[int, Field(ge=0, lt=2**63)]
Asset = Literal[
    "look.css", "work.css", "case.js", "link.js", "picker.js", "work.js", "panels.js", "overview.js"
]


class Visit(BaseModel):
    """What every request says: which `tab` asks, on which page, and for whom.

    `project` is the identity of the project that the page was loaded for.
    """

    tab: Name
    mode: Mode
    annotator: Name
    project: str


class Next(Visit):
    """Ask for an item, after skipping the one with the id `skip`, or going back to the skipped."""

    skip: str | None = None
    unskip: bool = False


class Watch(Visit):
    """Ask what has become of the item with this `id`, or of any, since the event `seen`."""

    id: str = ""
    seen: Event


class Answers(Visit):
    """One change, as `Change` describes it."""

    key: Name
    answers: list[PageAnswer] = Field(min_length=1)
    seen: Event | None = None


class Undo(Visit):
    """Take back the change with this `event`, or else the skip of the item with this `id`."""

    event: Event | None
    id: str = ""


class NotAReviewerError(Exception):
    """An annotator's browser has asked for something that only reviewers may see or do."""


def reviewers_only(request: Request) -> None:
    if request.state.role != "reviewer":
        raise NotAReviewerError


def create_app(queue: Queue) -> FastAPI:
    """The app needs the server's guard around it, to set each request's role."""
    app = FastAPI(openapi_url=None)

    @app.exception_handler(InputError)
    def object_to(request: Request, error: InputError) -> Response:
        return PlainTextResponse(str(error), 400)

    @app.exception_handler(NotAReviewerError)
    def forbid(request: Request, error: NotAReviewerError) -> Response:
        message = "This is for reviewers. Open the reviewers' address that labelkin serve printed."
        return PlainTextResponse(message, 403)

    @app.exception_handler(Refusal)
    def refuse(request: Request, error: Refusal) -> Response:
        return JSONResponse({"message": str(error), **error.facts}, 409)

    app.include_router(_pages(queue))
    app.include_router(_api(queue), prefix="/api")
    return app


def _pages(queue: Queue) -> APIRouter:
    router, follower, files = APIRouter(), queue.follower, templates("labelkin.web")
    path, reviewers = follower.project.path, [Depends(reviewers_only)]

    def page(request: Request, name: str, **values: object) -> HTMLResponse:
        frame = {"title": path.name, "project": follower.identity, "role": request.state.role}
        return HTMLResponse(files.get_template(name).render(frame | values))

    def command(step: dict[str, Any]) -> str:
        return shlex.join(next_command(path, step, follower.snapshot.state))

    @router.get("/")
    def home(request: Request) -> Response:
        return RedirectResponse("/review" if request.state.role == "reviewer" else "/label", 303)

    @router.get("/label")
    def label(request: Request) -> Response:
        return page(request, "work.html", mode="label")

    @router.get("/review", dependencies=reviewers)
    def review(request: Request) -> Response:
        return page(request, "work.html", mode="review")

    @router.get("/overview", dependencies=reviewers)
    def overview(request: Request) -> Response:
        behind, figures = not follower.fault and follower.is_behind(), follower.snapshot.overview
        return page(
            request, "overview.html", mode="overview", behind=behind, command=command, **figures
        )

    @router.get("/labels.csv", dependencies=reviewers)
    def download() -> Response:
        file = io.BytesIO()
        write_delimited(Project(path).export(), file)
        attached = {"Content-Disposition": 'attachment; filename="labels.csv"'}
        return Response(file.getvalue(), headers=attached, media_type="text/csv")

    @router.get("/assets/{name}")
    def asset(name: Asset) -> Response:
        kind = "text/css" if name.endswith(".css") else "text/javascript"
        return Response(files.get_template(name).render(), media_type=kind)

    @router.get("/picture")
    def picture(id: str) -> Response:
        with store.transaction(path) as opened:
            found = opened.rows(
                "SELECT jpeg FROM pictures JOIN live USING (event) WHERE id = ?", id
            )
        return Response(found[0][0], media_type="image/jpeg") if found else Response(None, 404)

    return router


def _api(queue: Queue) -> APIRouter:
    router = APIRouter()

    def visitor(request: Request, visit: Visit) -> Visitor:
        if visit.mode == "review":
            reviewers_only(request)
        if visit.project != queue.follower.identity:
            raise InputError("This address now serves another project. Reload the page to open it.")
        return queue.visitor(visit.tab, visit.mode, visit.annotator)

    @router.post("/next")
    def next_item(request: Request, visit: Next) -> Turn:
        return queue.next(visitor(request, visit), visit.skip, visit.unskip)

    @router.post("/watch")
    def watch(request: Request, visit: Watch) -> Turn:
        return queue.watch(visitor(request, visit), visit.id, visit.seen)

    @router.post("/leave")
    def leave(request: Request, visit: Visit) -> None:
        queue.leave(visitor(request, visit))

    @router.post("/answers")
    def answers(request: Request, given: Answers) -> Turn:
        who = visitor(request, given)
        change = Change(given.key, who.annotator, who.mode == "review", given.answers, given.seen)
        return queue.answer(who, change)

    @router.post("/undo")
    def undo(request: Request, undone: Undo) -> Turn:
        return queue.undo(visitor(request, undone), undone.event, undone.id)

    @router.post("/latest")
    def latest(request: Request, visit: Visit) -> Turn:
        return {"latest": queue.latest(visitor(request, visit))}

    @router.post("/patterns", dependencies=[Depends(reviewers_only)])
    def patterns(request: Request, visit: Watch) -> Turn:
        return queue.patterns(visitor(request, visit), visit.seen)

    return router
