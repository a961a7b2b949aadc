"""From a file to its bytes or its text."""

import gzip
import io
import math
import zlib
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from labelkin.errors import InputError, Notes
from labelkin.io import limits

# The first that fits is taken. UTF-32 and UTF-16 fit only after their byte-order marks.
ENCODINGS = ["utf_32", "utf_16", "ascii", "utf_8", "cp1252"]
_GZIP_SUFFIXES = (".gz", ".gzip")


def format_suffix(path: Path) -> str:
    """The suffix that names the format: `.csv` for `items.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _GZIP_SUFFIXES else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """Unpacked, if they are gzip. The name cannot tell: `.parquet.gzip` is often plain Parquet."""
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        with gzip.open(path) as file:
            content = file.read(limits.GZIP_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or cut short: {error}.") from None
    if len(content) > limits.GZIP_BYTES:
        raise InputError(
            f"{path} unpacks to more than the limit of {limits.GZIP_BYTES / 2**30:g} GiB. "
            "Unpack it first."
        )
    return content


def read_text(path: Path, notes: Notes) -> str:
    # No threshold and no declared charset: what the text says must not rule an encoding in or out.
    fits = charset_normalizer.from_bytes(
        read_bytes(path), cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    fit = min(fits, key=lambda fit: ENCODINGS.index(fit.encoding), default=None)
    if fit is None:
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    if "\0" in (text := str(fit)):
        raise InputError(
            f"{path} holds NUL characters, so it is not text in a known encoding. Save it as "
            "UTF-8, without them."
        )
    if fit.encoding == "cp1252":
        notes.add(
            f"{path} is not UTF-8, so it was read as Windows-1252. If its letters look wrong, "
            "save it as UTF-8."
        )
    return text


def lines_of(text: str) -> Iterator[str]:
    """With their ends. `StringIO` would take four bytes a character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def split_lines(path: Path, notes: Notes) -> dict[int, list[str]]:
    """The words of each line that has some, by line number."""
    try:
        lines = read_text(path, notes).splitlines()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return {number: words for number, line in enumerate(lines, 1) if (words := line.split())}
