"""From a path to the file's bytes or its text."""

import codecs
import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeGuard

import pyarrow as pa
from python_calamine import CalamineError

from labelkin.errors import InputError, Notes
from labelkin.io import limits
from labelkin.io.outputs import PathLike

_GZIP_SUFFIXES = (".gz", ".gzip")
# UTF-32's mark starts like that of UTF-16, and so it comes first.
_BYTE_ORDER_MARKS = {
    "utf-8-sig": (codecs.BOM_UTF8,),
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def is_path(source: object) -> TypeGuard[PathLike]:
    return isinstance(source, str | os.PathLike)


@contextmanager
def opening(source: Any, folders: bool = False) -> Iterator[Path]:
    """Give the path of `source`, and turn a failure to read it into an `InputError`."""
    path = Path(source).expanduser()
    try:
        if path.is_dir() and not folders:
            raise InputError(f"{path} is a folder. Give a file.")
        yield path
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, CalamineError, pa.ArrowException) as error:
        raise InputError(f"{path} is not a readable {path.suffix} file: {error}") from None


def format_suffix(path: Path) -> str:
    """The suffix that names the format: `.csv` for `items.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in _GZIP_SUFFIXES else path).suffix.lower()


def read_bytes(path: Path, most: int = -1) -> bytes:
    """The content, or its first `most` bytes, unpacked if it is gzip.

    The name is no guide to that: a file called `.parquet.gzip` is often plain Parquet.
    """
    with path.open("rb") as stored:
        if not stored.peek(2).startswith(b"\x1f\x8b"):
            return stored.read(most)
    try:
        with gzip.open(path) as file:
            content = file.read(limits.GZIP_BYTES + 1 if most < 0 else most)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or cut short: {error}.") from None
    if len(content) > limits.GZIP_BYTES:
        raise InputError(
            f"{path} unpacks to more than the limit of {limits.GZIP_BYTES / 2**30:g} GiB. "
            "Unpack it first."
        )
    return content


def read_text(path: Path, notes: Notes) -> str:
    """Decode by the byte-order mark; without one, as UTF-8 or else as Windows-1252.

    No other encoding is guessed, since a wrong guess would garble the labels without a word.
    """
    content = read_bytes(path)
    marked = _marked_encoding(content)
    for encoding in [marked] if marked else ["utf-8", "cp1252"]:
        with suppress(UnicodeDecodeError):
            if "\0" not in (text := content.decode(encoding)):
                break
    else:
        raise InputError(
            f"{path} is not text in a known encoding, or holds NUL characters. Save it as UTF-8."
        )
    if encoding == "cp1252":
        _refuse_mixed_encodings(path, content)
        notes.add(
            f"{path} is not UTF-8, so it was read as Windows-1252. If its letters look wrong, "
            "save it as UTF-8."
        )
    return text


def has_utf8_mark(path: Path) -> bool:
    """Whether the file starts with UTF-8's byte-order mark, which a new version of it keeps."""
    return read_bytes(path, len(codecs.BOM_UTF8)) == codecs.BOM_UTF8


def _marked_encoding(content: bytes) -> str | None:
    """The encoding that the content's byte-order mark names, if it has one."""
    named = (name for name, marks in _BYTE_ORDER_MARKS.items() if content.startswith(marks))
    return next(named, None)


def _refuse_mixed_encodings(path: Path, content: bytes) -> None:
    """Read as Windows-1252, a UTF-8 file with a few stray bytes would have every accent garbled."""
    text = content.decode(errors="replace")
    strays = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", "ignore")) > 2 * strays:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise InputError(
            f"{path} is UTF-8, but line {line} is not. Retype it, or save all as UTF-8."
        )


def read_top(path: Path, most: int) -> str:
    """About the first `most` bytes as text, to tell the file's format by."""
    content = read_bytes(path, most)
    return content.decode(_marked_encoding(content) or "utf-8", errors="replace")


def lines_of(text: str) -> Iterator[str]:
    """The lines with their line ends. `StringIO` would take four bytes a character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")


def split_lines(path: Path, notes: Notes) -> dict[int, list[str]]:
    """The words of each line that has some, by line number."""
    with opening(path):
        lines = read_text(path, notes).splitlines()
    return {number: words for number, line in enumerate(lines, 1) if (words := line.split())}
