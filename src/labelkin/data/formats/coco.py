"""Read COCO detections as attributes."""

from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from labelkin.data.table import Table
from labelkin.errors import InputError


def is_coco(document: Any) -> bool:
    if isinstance(document, list):
        return all(isinstance(row, dict) and "category_id" in row for row in document)
    return isinstance(document, dict)


def detections(
    document: Any, companion: Any, name: str, ids: pd.Series, images: pd.Series | None
) -> Table:
    """A table of `id, attribute, confidence` from a results array or an annotation file.

    Pictures are matched to items by whichever fits most: the COCO id, the file name, or its
    stem, against the items' ids or the last part of their image paths.
    """
    names = companion or (document if isinstance(document, dict) else {})
    try:
        found = document["annotations"] if isinstance(document, dict) else document
        categories = {entry["id"]: entry["name"] for entry in names.get("categories", [])}
        files = {
            entry["id"]: PurePosixPath(entry["file_name"]) for entry in names.get("images", [])
        }
        pictures = [row["image_id"] for row in found]
        objects = [categories.get(row["category_id"], row["category_id"]) for row in found]
        scores = [row.get("score", 1) for row in found]
        paths = [files.get(picture, PurePosixPath(str(picture))) for picture in pictures]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{name} is not COCO detections: {error} is missing or wrong.") from None

    owner = dict(zip(ids, ids, strict=True))
    if images is not None:
        last_parts = images.str.replace(r".*[/\\]", "", regex=True)
        unique = ~last_parts.duplicated(keep=False)
        owner |= dict(zip(last_parts[unique], ids[unique], strict=True))
        owner |= dict(zip(images, ids, strict=True))
    spellings = [
        [str(path) for path in paths],
        [path.name for path in paths],
        [path.stem for path in paths],
        [str(picture) for picture in pictures],
    ]
    keys = max(spellings, key=lambda keys: sum(key in owner for key in keys))
    columns = {
        "id": [owner.get(key, key) for key in keys],
        "attribute": objects,
        "confidence": scores,
    }
    return Table(name, pd.DataFrame(columns, index=range(1, len(found) + 1), dtype=object))
