"""Serve a project on this machine alone, at one address for annotators and one for reviewers."""

import secrets
import threading
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from labelkin.campaign.project import Project
from labelkin.web.queue import Queue
from labelkin.web.routes import create_app
from labelkin.web.serving import is_within, keep_up, listen, server_for
from labelkin.web.snapshot import Follower

MOST_BYTES = 1 << 20
FIRST_PAGES = {"annotator": "/label", "reviewer": "/review"}  # by role
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Server:
    """A project's pages. They are answered once the server runs.

    Attributes:
        addresses: The address for an "annotator", and the one for a "reviewer".
    """

    def __init__(self, project: Project, port: int) -> None:
        self._listener = listen("127.0.0.1", port)
        try:
            self._follower = Follower(project)
            self._queue = Queue(self._follower)
            self._queue.release_all()  # pages that are still open take their items again at once
        except BaseException:
            self._listener.close()
            raise
        guard, origin = Guard(), f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.addresses = {
            role: f"{origin}{FIRST_PAGES[role]}?token={token}"
            for role, token in guard.tokens.items()
        }
        app = create_app(self._queue)
        app.middleware("http")(guard)
        self._uvicorn = server_for(app)

    def run(self) -> None:
        """Serve until the process is interrupted, or `stop` is called."""
        follower, stopped = self._follower, threading.Event()
        loop = follower.caught_up, stopped, follower.report
        threading.Thread(target=keep_up, args=loop, daemon=True).start()
        try:
            with self._listener:
                self._uvicorn.run([self._listener])
        finally:
            stopped.set()
            self._queue.release_all()

    def stop(self) -> None:
        self._uvicorn.should_exit = True


class Guard:
    """Lets in only the server's own pages, in a browser that has opened one of its addresses.

    Each role has a secret token. Opening an address moves its token into a cookie, so a browser
    has the role of the address that it opened last. The routes read it from `request.state.role`.
    """

    def __init__(self) -> None:
        self.tokens = {role: secrets.token_urlsafe(24) for role in FIRST_PAGES}

    async def __call__(
        self, request: Request, proceed: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = self._intercept(request) or await proceed(request)
        response.headers.update(HEADERS)
        return response

    def _intercept(self, request: Request) -> Response | None:
        # Checking the name keeps out a site that points its own name at this machine. Any port
        # will do, since a tunnel may have another at its near end.
        host = request.headers.get("host", "")
        name, _, port = host.rpartition(":")
        if name not in ("127.0.0.1", "localhost", "[::1]") or not port.isdecimal():
            return PlainTextResponse("This server answers only at its own address.", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This server answers only its own pages.", 403)
        cookie = f"labelkin-{port}"  # a browser shares a host's cookies among all its ports
        if request.method == "GET" and (role := self._role(request.query_params.get("token", ""))):
            welcome = RedirectResponse(FIRST_PAGES[role], 303)  # the token leaves the address bar
            welcome.set_cookie(cookie, self.tokens[role], httponly=True, samesite="lax")
            return welcome
        request.state.role = self._role(request.cookies.get(cookie, ""))
        if request.state.role is None:
            message = "Open the address that labelkin serve printed. It is new at each start."
            return PlainTextResponse(message, 403)
        if not is_within(request, MOST_BYTES):
            return PlainTextResponse("The request is too large.", 413)
        return None

    def _role(self, offered: str) -> str | None:
        for role, token in self.tokens.items():
            if secrets.compare_digest(offered.encode(errors="replace"), token.encode()):
                return role
        return None
