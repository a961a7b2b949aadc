"""Serve the protocol in one thread, and keep up with Label Studio in another."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from labelkin.errors import log
from labelkin.web.serving import listen, server_for
from labelkin.web.studio.backend import Backend
from labelkin.web.studio.guard import Guard
from labelkin.web.studio.routes import create_app

POLL_SECONDS = 0.3
RETRY_SECONDS = 5


@contextmanager
def listening(backend: Backend, guard: Guard, host: str, port: int) -> Iterator[str]:
    """Answer calls while the block lasts. Gives the address."""
    listener, server = listen(host, port), server_for(create_app(backend, guard))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"
    with listener:
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def follow(backend: Backend, stopped: threading.Event) -> None:
    """Sync and refit whenever one is due, until `stopped` is set."""
    fault, pause = "", 0.0
    while not stopped.wait(pause):
        began = monotonic()
        try:
            if backend.sync_due.is_set():
                backend.sync()
            if backend.is_behind():
                backend.refit()
        except Exception as error:  # webhooks can still be stored, so the server must live on
            if str(error) != fault:
                log.warning(f"{error} Trying again every {RETRY_SECONDS} seconds.")
            fault, pause = str(error), RETRY_SECONDS
        else:
            # Resting as long as the work took leaves Label Studio time for its annotators.
            fault, pause = "", min(max(POLL_SECONDS, monotonic() - began), RETRY_SECONDS)
