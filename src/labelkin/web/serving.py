"""What both servers do alike: listen at a port, and bound the size of a request."""

import socket

import uvicorn
from fastapi import FastAPI, Request

from labelkin.errors import InputError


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
    """By the headers alone. A body that does not state its length is not."""
    size = request.headers.get("content-length", "0")
    stated = "transfer-encoding" not in request.headers and size.isdecimal()
    return stated and int(size) <= most_bytes
