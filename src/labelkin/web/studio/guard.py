"""Who may call the backend: whoever has the secret that Label Studio was given."""

import secrets
from base64 import b64encode
from dataclasses import dataclass, field

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from labelkin.web.serving import is_within

USER = "labelkin"
MOST_BYTES = 32 << 20  # Label Studio sends up to 5,000 tasks in one webhook


@dataclass(frozen=True)
class Guard:
    """The secret is new at each start, and is neither shown nor stored."""

    secret: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)

    @property
    def authorization(self) -> str:
        return "Basic " + b64encode(f"{USER}:{self.secret}".encode()).decode()

    def refusal(self, request: Request) -> Response | None:
        """By the headers alone, before any of the body is read."""
        headers = request.headers
        if (request.method, request.url.path) == ("GET", "/health"):
            return None
        offered = headers.get("authorization", "").encode(errors="replace")
        if not secrets.compare_digest(offered, self.authorization.encode()):
            return JSONResponse({"error": "This needs the secret that Label Studio has."}, 401)
        if not is_within(request, MOST_BYTES):
            message = f"A request must state its length, of at most {MOST_BYTES >> 20} MiB."
            return JSONResponse({"error": message}, 413)
        return None
