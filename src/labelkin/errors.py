"""The two ways labelkin objects to its input: an error stops the work, a note does not."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

log = logging.getLogger("labelkin")


class InputError(ValueError):
    """A mistake in the user's data or options. The message says where it is and how to mend it.

    Each argument is one line of the message.

    Examples:
        >>> import labelkin
        >>> try:
        ...     labelkin.audit("missing.csv")
        ... except labelkin.InputError as error:
        ...     print("missing.csv" in str(error))
        True
    """

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


class Notes(list[str]):
    """Warnings for the user: logged as they arise, and kept for the summary and the report."""

    def __init__(self, earlier: Iterable[str] = (), silent: bool = False) -> None:
        super().__init__(earlier)
        self.silent = silent

    def add(self, note: str) -> None:
        if note not in self:
            log.log(logging.DEBUG if self.silent else logging.WARNING, note)
            self.append(note)


@contextmanager
def quietly() -> Iterator[None]:
    """Log nothing, during work that repeats what the user has already been told about."""
    was, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was
