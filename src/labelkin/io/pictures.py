"""Open a picture as people see it, and list a folder that has a subfolder for each class."""

import io
import os
import warnings
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from labelkin.errors import InputError
from labelkin.io import limits

if TYPE_CHECKING:
    from PIL import Image

UNREADABLE = (OSError, ValueError, SyntaxError)

# Pillow cannot read HEIC by itself. Such photos are listed, so that they do not go missing unseen.
SUFFIXES = {
    "image": {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
    | {".ppm", ".pgm", ".heic", ".heif"},
    "video": {".mp4", ".avi", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".m4v"},
}
SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev", "eval"}
_TABLE_PARTS = {".parquet", ".pq", ".arrow"}  # a folder with these is a table that is kept in parts


def open_picture(path: Path | io.BytesIO, size: int) -> "Image.Image":
    """Upright RGB on white, at most `size` pixels a side. Raises one of `UNREADABLE`."""
    from PIL import Image, ImageOps

    if isinstance(path, Path) and not path.is_file():
        raise ValueError("no such file")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as stored:
            check_size(*stored.size)
            stored.draft(None, (size, size))
            image = ImageOps.exif_transpose(stored)
    except Image.DecompressionBombError as error:
        raise ValueError(error) from None
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGBA")
    image.thumbnail((size, size))
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    return flat


def check_size(width: int, height: int) -> None:
    """Raise a ValueError for a picture that is too large, or too thin to show anything."""
    if width * height > limits.PIXELS:
        raise ValueError(f"{width} x {height} is over the limit of {limits.PIXELS:,} pixels")
    if min(width, height) < 4 or max(width, height) > limits.ASPECT * min(width, height):
        raise ValueError(f"{width} x {height} is too thin to be a picture")


def as_jpeg(image: "Image.Image") -> bytes:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=75)
    return jpeg.getvalue()


def is_picture_folder(source: object) -> bool:
    """Whether `source` is the path of a folder that holds pictures, and is no table in parts."""
    if not isinstance(source, str | os.PathLike) or not Path(source).expanduser().is_dir():
        return False
    suffixes = {path.suffix.lower() for path in _files(Path(source).expanduser())}
    return bool(suffixes & SUFFIXES["image"]) and not suffixes & _TABLE_PARTS


def list_folder(folder: Path, kind: str = "image") -> pd.DataFrame:
    """A row for each "image" or "video" file: `id`, `label`, and a column named for the kind.

    The id is the file's path inside the folder. The label is the subfolder that it lies in, and a
    file in no subfolder is unlabelled. If the subfolders are splits such as `train` and `test`,
    the classes are one level further down, and the table gains a column `split`. The paths in
    the last column start beside the folder, as those of a table start beside its file.
    """
    files = sorted(path for path in _files(folder) if path.suffix.lower() in SUFFIXES[kind])
    if not files:
        raise InputError(f"{folder} holds no {kind} files ({', '.join(sorted(SUFFIXES[kind]))}).")
    nested = [path.parts for path in files if len(path.parts) > 1]
    is_split = all(parts[0].lower() in SPLITS for parts in nested)
    depth = int(is_split and any(len(parts) > 2 for parts in nested))
    columns = {
        "id": [str(path) for path in files],
        "label": ["".join(path.parts[:-1][depth : depth + 1]) for path in files],
        **({"split": ["".join(path.parts[:-1][:1]) for path in files]} if depth else {}),
        kind: [str(folder.resolve().name / path) for path in files],
    }
    # A file name that is not valid Unicode cannot be held in a table as it is.
    return pd.DataFrame(columns, dtype=object).map(lambda c: c.encode(errors="replace").decode())


def _files(folder: Path) -> Iterator[PurePosixPath]:
    """The files below `folder`, relative to it. Hidden files and macOS's extras are left out."""
    visited = set[str]()
    for place, subfolders, names in os.walk(folder, followlinks=True):
        visited.add(os.path.realpath(place))  # a link may lead back up, and is then not followed
        subfolders[:] = [
            name
            for name in filter(_is_visible, subfolders)
            if os.path.realpath(Path(place, name)) not in visited
        ]
        inside = PurePosixPath(*Path(place).relative_to(folder).parts)
        yield from (inside / name for name in filter(_is_visible, names))


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "__MACOSX"))
