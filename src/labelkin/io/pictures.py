"""Open a picture as people see it."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from labelkin.io import limits

UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def open_picture(path: Path | io.BytesIO, size: int) -> Image.Image:
    """Upright RGB on white, at most `size` pixels a side. Raises one of `UNREADABLE`."""
    if isinstance(path, Path) and not path.is_file():
        raise ValueError("no such file")
    with warnings.catch_warnings(action="ignore"), Image.open(path) as stored:
        check_size(*stored.size)
        stored.draft(None, (size, size))
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGBA")
    image.thumbnail((size, size))
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    return flat


def check_size(width: int, height: int) -> None:
    if width * height > limits.PIXELS:
        raise ValueError(f"{width} x {height} is over the limit of {limits.PIXELS:,} pixels")
    if min(width, height) < 4 or max(width, height) > limits.ASPECT * min(width, height):
        raise ValueError(f"{width} x {height} is too thin to be a picture")


def as_jpeg(image: Image.Image) -> bytes:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=75)
    return jpeg.getvalue()
