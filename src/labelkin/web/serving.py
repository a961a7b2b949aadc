"""What the pages' server and Label Studio's backend do alike: listen, and refit meanwhile."""

import socket
import threading
from collections.abc import Callable
from time import monotonic

import uvicorn
from fastapi import FastAPI, Request

from labelkin.errors import InputError, log

POLL_SECONDS = 0.3
RETRY_SECONDS = 5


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
