"""Serve a project on this machine alone, at one address for annotators and one for reviewers.

The functions at the end, which listen on a port and refit in the background, also serve Label
Studio's backend.
"""

import secrets
import socket
import threading
from collections.abc import Awaitable, Callable
from time import monotonic

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from labelkin.campaign.project import Project
from labelkin.errors import InputError, log
from labelkin.web.queue import Queue
from labelkin.web.routes import create_app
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

POLL_SECONDS = 0.3
RETRY_SECONDS = 5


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


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Cannot use port {port} of {host}: {error.strerror}. Give another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_for(app: FastAPI) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False, ws="none"))


def is_within(request: Request, most_bytes: int) -> bool:
    """Whether the request states the length of its body, and that is at most `most_bytes`."""
    size = request.headers.get("content-length", "0")
    stated = "transfer-encoding" not in request.headers and size.isdecimal()
    return stated and int(size) <= most_bytes


def keep_up(
    catch_up: Callable[[], object],
    stopped: threading.Event,
    report: Callable[[str], None] = lambda fault: None,
) -> None:
    """Call `catch_up` again and again, until `stopped` is set.

    A failure does not end the loop, since answers can be stored without a refit. It is logged
    once. After each call, `report` gets its message, or "" if all went well.
    """
    fault, pause = "", 0.0
    while not stopped.wait(pause):
        began = monotonic()
        try:
            catch_up()
        except Exception as error:
            message = str(error) or type(error).__name__
            if message != fault:
                log.warning(f"{message} Trying again every {RETRY_SECONDS} seconds.")
            fault, pause = message, RETRY_SECONDS
        else:
            # Resting as long as the work took leaves processor time for people's requests.
            fault, pause = "", min(max(POLL_SECONDS, monotonic() - began), RETRY_SECONDS)
        report(fault)
