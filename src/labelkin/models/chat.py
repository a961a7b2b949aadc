"""Send many requests to a server that speaks OpenAI's chat protocol, and outlast its faults.

The official client does the talking. Its own retries are off, since they count a rate limit as a
failure, make each thread find that limit for itself, and would send requests past the user's cap.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar
from urllib.parse import urlsplit

from labelkin.errors import InputError, log
from labelkin.models.pretrained import require
from labelkin.wording import shorten

KEY_VARIABLE = "OPENAI_API_KEY"
ATTEMPTS = 4  # for a request that stalls, breaks off or meets a server error
FIRST_WAIT, LONGEST_WAIT = 0.5, 30.0  # seconds before trying again; the wait doubles each time
PATIENCE = 600.0  # seconds of being rate-limited, without any reply, before giving up
FAILURES_IN_A_ROW = 20  # so many failed items mean that the fault is not in the items

_MENDS = {
    401: f"Set {KEY_VARIABLE} to a key for this server.",
    402: "The account needs credit.",
    403: f"Check that the key in {KEY_VARIABLE} may use this model.",
    404: "Check --model, and that --endpoint is the base address, which often ends in /v1.",
    405: "Check that --endpoint is the base address, which often ends in /v1.",
}

Request = dict[str, Any]
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Server:
    """A model at an endpoint, and the limits within which to use it."""

    model: str
    endpoint: str
    parallel: int
    timeout: float
    max_requests: int | None
    parameters: Mapping[str, Any] = field(default_factory=dict)  # more fields for each request

    def __post_init__(self) -> None:
        require("llm")
        try:
            address = urlsplit(self.endpoint)
            is_web = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            is_web = False
        if not is_web:
            raise InputError("--endpoint must be an address such as http://localhost:11434/v1.")
        if address.username or address.password or address.query:
            raise InputError(
                f"--endpoint may hold no password or query. Put the key in {KEY_VARIABLE}."
            )
        if not self.model.strip():
            raise InputError("--model needs the name that the server has for the model.")
        if self.parallel < 1 or not self.timeout > 0 or (self.max_requests or 0) < 0:
            raise InputError(
                "--parallel and --timeout must be above 0, and --max-requests not below it."
            )

    @property
    def base_url(self) -> str:
        return self.endpoint.rstrip("/").removesuffix("/chat/completions")


@dataclass(frozen=True)
class Reply:
    """What the model said. `finish` is "stop" unless the reply was cut short or refused."""

    content: str
    finish: str
    tokens: int


@dataclass(frozen=True)
class Failure:
    """Why a request got no reply. `rejected` means that the server objected to its content."""

    reason: str
    rejected: bool = False


class Conversation:
    """One run of requests. Its threads share the count for the cap, and any wait for the server."""

    def __init__(self, server: Server, has_worked: bool) -> None:
        """`has_worked` says that the server has replied to such requests in an earlier run."""
        import openai

        self.server, self.sent = server, 0
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds characters that no key has.")
        self._client = openai.OpenAI(
            base_url=server.base_url,
            api_key=self._key or "none",  # the client insists on one, and local servers ignore it
            timeout=server.timeout,
            max_retries=0,
            # A redirect would send the items to an address that the user did not name.
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )
        self._has_worked, self._has_replied = has_worked, False
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._error: InputError | None = None
        self._last_reply = self._resume_at = time.monotonic()

    def stop(self, reason: str) -> None:
        """Send no more. `replies` raises the reason once the requests under way have ended."""
        self._error = self._error or InputError(reason)
        self._stopped.set()

    def replies(
        self, items: Mapping[bytes, _Item], request: Callable[[_Item], Request]
    ) -> Iterator[tuple[bytes, Reply | Failure]]:
        """Each item's key and outcome, as they arrive. Items beyond the cap are left out."""
        failures, last = 0, None

        def ask(key: bytes) -> tuple[bytes, Reply | Failure | None]:
            return key, self._ask(request(items[key]))

        # This pool's threads are daemons, so Ctrl-C need not wait for a server that has stalled.
        with self._client, ThreadPool(self.server.parallel) as pool:
            try:
                for key, outcome in pool.imap_unordered(ask, items):
                    if outcome is None:
                        continue
                    yield key, outcome
                    if isinstance(outcome, Reply):
                        failures = 0
                    elif not (outcome.rejected and self._has_worked):
                        failures, last = failures + 1, outcome
                        if failures == FAILURES_IN_A_ROW:
                            self._give_up(last)
            finally:
                self._stopped.set()
        if last and not self._has_worked:
            self._give_up(last)
        if self._error:
            raise self._error

    def _give_up(self, failure: Failure) -> None:
        mend = " It must support structured output; --parameters changes what is sent."
        self.stop(f"{self.server.base_url} fails: {failure.reason}.{mend * failure.rejected}")

    def _ask(self, request: Request) -> Reply | Failure | None:
        """Send one request until it is answered. None if the cap or a stop came first."""
        import openai

        attempts, wait, failure = 0, FIRST_WAIT, None
        while self._take_turn():
            try:
                reply = self._send(request)
            except openai.RateLimitError as error:
                self._hold_everyone(error, wait)
            except openai.APIStatusError as error:
                status, failure = error.status_code, Failure(self._describe(error))
                if status in _MENDS or status < 400:
                    mend = _MENDS.get(status, "Give the address that it redirects to.")
                    self.stop(f"{self.server.base_url} answered {failure.reason}. {mend}")
                    return None
                if status < 500 and status not in (408, 409):
                    return Failure(failure.reason, rejected=True)
                attempts, wait = attempts + 1, min(_retry_after(error) or wait, LONGEST_WAIT)
            except openai.APITimeoutError:
                attempts, failure = attempts + 1, Failure(f"no reply in {self.server.timeout:g} s")
            except openai.APIConnectionError as error:
                attempts, failure = attempts + 1, Failure(self._safe(error.__cause__ or error))
                if attempts == ATTEMPTS and not self._has_replied:
                    self.stop(f"Cannot reach {self.server.base_url}: {failure.reason}.")
            except (ValueError, LookupError, TypeError, AttributeError):
                attempts, failure = attempts + 1, Failure("the reply is no chat completion")
            else:
                self._has_worked = self._has_replied = True
                self._last_reply = time.monotonic()
                return reply
            if attempts == ATTEMPTS:
                break
            self._stopped.wait(wait if failure else 0)
            wait = min(2 * wait, LONGEST_WAIT)
        return failure

    def _send(self, request: Request) -> Reply:
        fields = dict(request)
        completion = self._client.chat.completions.create(
            model=self.server.model, messages=fields.pop("messages"), extra_body=fields
        )
        choice = completion.choices[0]
        finish = "refusal" if choice.message.refusal else choice.finish_reason or "stop"
        tokens = getattr(completion.usage, "total_tokens", None) or 0
        return Reply(str(choice.message.content or ""), str(finish), int(tokens))

    def _take_turn(self) -> bool:
        """Wait while the server has asked for a pause, then count one request against the cap."""
        while (left := self._resume_at - time.monotonic()) > 0 and not self._stopped.wait(left):
            pass
        with self._lock:
            if self._stopped.is_set() or self.sent == self.server.max_requests:
                return False
            self.sent += 1
            return True

    def _hold_everyone(self, error: Any, wait: float) -> None:
        """After a 429, all threads pause for as long as the server asks, or else for `wait`."""
        resume_at = time.monotonic() + (_retry_after(error) or wait)
        with self._lock:
            self.sent -= 1  # a request that is turned away costs nothing
            self._resume_at = max(self._resume_at, resume_at)
        if error.code == "insufficient_quota" or resume_at - self._last_reply > PATIENCE:
            self.stop(f"{self.server.base_url} answered {self._describe(error)}. Try again later.")
        else:
            log.info("Waiting, as the server asks")

    def _describe(self, error: Any) -> str:
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        return f"{error.status_code} ({self._safe(said or error.response.reason_phrase)})"

    def _safe(self, message: object) -> str:
        """A server's words on one line. Some servers repeat the key, which must not be shown."""
        text = str(message).replace(self._key, "[key]") if self._key else str(message)
        return shorten(" ".join(text.split()), 300).rstrip(".")


def _retry_after(error: Any) -> float | None:
    """The seconds that the server's Retry-After header asks for, as a number or as a date."""
    value = error.response.headers.get("retry-after", "").strip()
    try:
        is_number = value.replace(".", "", 1).isdecimal()
        seconds = (
            float(value) if is_number else parsedate_to_datetime(value).timestamp() - time.time()
        )
    except ValueError:
        return None
    return seconds if seconds > 0 else None
