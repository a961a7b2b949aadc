"""The routes. They serve labelkin's own pages, and are part of its public interface."""

import io
import shlex
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse
from pydantic import BaseModel, Field, StringConstraints

from labelkin.campaign.page_answers import Change, PageAnswer
from labelkin.campaign.project import Project
from labelkin.campaign.status import next_command
from labelkin.campaign.store import store
from labelkin.data.classes import NO_CLASS_FITS
from labelkin.errors import InputError
from labelkin.io.writing import write_delimited
from labelkin.views.pages import templates
from labelkin.web.checks import Refusal
from labelkin.web.guard import Guard
from labelkin.web.queue import Queue, Turn, Visitor
from labelkin.web.snapshot import Mode
from labelkin.wording import quote

Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Event = Annotated[int, Field(ge=0, lt=2**63)]
Asset = Literal[
    "look.css",
    "work.css",
    "case.js",
    "work.js",
    "link.js",
    "picker.js",
    "overview.js",
    "patterns.js",
]


class Visit(BaseModel):
    """`project` is the identity of the project that the page was loaded for."""

    tab: Name
    mode: Mode
    annotator: Name = ""
    project: str | None = None


class Next(Visit):
    skip: str | None = None
    unskip: bool = False


class Watch(Visit):
    id: str
    seen: Event


class Answers(Visit):
    """One change. It is refused if one of its items was answered after the event `seen`."""

    key: Name
    answers: list[PageAnswer] = Field(min_length=1)
    seen: Event | None = None
    confirmed: bool = False


class Answer(Visit):
    """A change of one answer, in which a new class must be marked `new`."""

    key: Name
    id: str
    label: str
    new: bool = False
    random: bool = False
    drawn: list[str] = []
    skip: str | None = None


class Undo(Visit):
    """Without an `event`, the skipping of the `item` with that id.

    One who is named as the `annotator` can take back only their own change.
    """

    event: Event | None
    item: dict[str, Any] = {}
    skip: str | None = None


def create_app(queue: Queue, guard: Guard) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(guard)

    @app.exception_handler(InputError)
    def object_to(request: Request, error: InputError) -> Response:
        return PlainTextResponse(str(error), 400)

    @app.exception_handler(Refusal)
    def refuse(request: Request, error: Refusal) -> Response:
        return JSONResponse({"message": str(error), **error.facts}, 409)

    _add_pages(app, queue)
    _add_api(app, queue)
    return app


def _add_pages(app: FastAPI, queue: Queue) -> None:
    follower, pages = queue.follower, templates("labelkin.web")
    path = follower.project.path

    def page(name: str, **values: object) -> HTMLResponse:
        template = pages.get_template(name)
        return HTMLResponse(template.render(title=path.name, project=follower.identity, **values))

    def command(step: dict[str, Any]) -> str:
        return shlex.join(next_command(path, step))

    @app.get("/")
    def home() -> Response:
        return RedirectResponse("/review" if follower.snapshot.suspects else "/label", 303)

    @app.get("/review")
    def review() -> Response:
        return page("work.html", mode="review")

    @app.get("/label")
    def label() -> Response:
        return page("work.html", mode="label")

    @app.get("/overview")
    def overview() -> Response:
        behind = not follower.fault and follower.is_behind()
        return page(
            "overview.html",
            mode="overview",
            behind=behind,
            command=command,
            **follower.snapshot.overview,
        )

    @app.get("/assets/{name}")
    def asset(name: Asset) -> Response:
        kind = "text/css" if name.endswith(".css") else "text/javascript"
        return Response(pages.get_template(name).render(), media_type=kind)

    @app.get("/picture")
    def picture(id: str) -> Response:
        with store.transaction(path) as opened:
            found = opened.rows(
                "SELECT jpeg FROM pictures JOIN live USING (event) WHERE id = ?", id
            )
        return Response(found[0][0], media_type="image/jpeg") if found else Response(None, 404)

    @app.get("/labels.csv")
    def download() -> Response:
        file = io.BytesIO()
        write_delimited(Project(path).export(), file)
        attached = {"Content-Disposition": 'attachment; filename="labels.csv"'}
        return Response(file.getvalue(), headers=attached, media_type="text/csv")


def _add_api(app: FastAPI, queue: Queue) -> None:
    def visitor(visit: Visit) -> Visitor:
        if visit.project not in (None, queue.follower.identity):
            raise InputError("This address now serves another project. Reload the page to open it.")
        return Visitor(visit.tab, visit.mode, visit.annotator)

    def skipping(visit: Answer | Undo, turn: Turn) -> Turn:
        return turn if visit.skip is None else turn | queue.next(visitor(visit), visit.skip)

    @app.post("/api/next")
    def next_item(visit: Next) -> Turn:
        return queue.next(visitor(visit), visit.skip, visit.unskip)

    @app.post("/api/watch")
    def watch(visit: Watch) -> Turn:
        return queue.watch(visitor(visit), visit.id, visit.seen)

    @app.post("/api/leave")
    def leave(visit: Visit) -> None:
        queue.leave(visitor(visit))

    @app.post("/api/patterns")
    def patterns(visit: Visit) -> Turn:
        visitor(visit)
        return {"patterns": queue.follower.caught_up().patterns()}

    @app.post("/api/answers")
    def answers(given: Answers) -> Turn:
        trusted = given.mode == "review"
        fair = trusted and len(given.answers) == 1  # verdicts given in bulk are no spot check
        rows = [replace(one, random=one.random and fair) for one in given.answers]
        change = Change(given.key, given.annotator, trusted, rows, given.seen)
        return queue.answer(visitor(given), change, given.confirmed)

    @app.post("/api/answer")
    def answer(given: Answer) -> Turn:
        follower, label = queue.follower, given.label
        accepted = given.new or label.strip().lower() in ("", NO_CLASS_FITS)
        for name in follower.snapshot.named_in(label):
            known = accepted or name in follower.snapshot.classes
            if not known and name not in follower.caught_up().classes:
                raise InputError(f"There is no class {quote(name)}.")
        one = PageAnswer(given.id, label, given.random, given.drawn)
        try:
            turn = answers(Answers(**given.model_dump(), answers=[one], confirmed=True))
        except Refusal as refusal:
            raise InputError(str(refusal)) from None
        return skipping(given, turn)

    @app.post("/api/undo")
    def undo(undone: Undo) -> Turn:
        name, anyones = str(undone.item.get("id")), "annotator" not in undone.model_fields_set
        return skipping(undone, queue.undo(visitor(undone), undone.event, name, anyones))
