"""The largest input that labelkin accepts. Each limit is set well above real use."""

import zipfile
from pathlib import Path

from labelkin.errors import InputError

CLASSES = 10_000
ENTITY_TYPES = 100
SENTENCE_WORDS = 10_000
CELL_CHARACTERS = 1_000_000
ROW_BYTES = 1 << 26
NESTING = 32
XLSX_BYTES = 1 << 30
GZIP_BYTES = 1 << 30
NPZ_BYTES = 8 << 30
PIXELS = 120_000_000
ASPECT = 50


def check_unpacked_size(path: Path, limit: int) -> None:
    """Refuse a zip-based file that would unpack to more than `limit` bytes."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > limit:
        raise InputError(
            f"{path} unpacks to {size / 2**30:.1f} GiB; the limit is {limit / 2**30:g} GiB."
        )


def check_nesting(values: list[object], name: str) -> None:
    """Refuse parsed JSON that is nested too deeply."""
    level = values
    for _ in range(NESTING + 1):
        containers = [node for node in level if isinstance(node, dict | list)]
        if not containers:
            return
        level = [
            child
            for node in containers
            for child in (node.values() if isinstance(node, dict) else node)
        ]
    raise too_deep(name)


def too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested more deeply than the limit of {NESTING} levels.")
