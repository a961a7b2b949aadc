"""Read COCO detections as attributes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from labelkin.errors import InputError, Notes
from labelkin.io.table import Table
from labelkin.wording import count, quote

PARTS = 5  # of a path: enough to tell split/class/clip/frame.jpg from its namesakes
Owners = dict[str, list[str]]  # the ids of the items that show each picture


def is_coco(document: Any) -> bool:
    """Whether a JSON document is one of COCO's results arrays or annotation files."""
    if isinstance(document, list):
        return all(isinstance(row, dict) and "category_id" in row for row in document)
    return isinstance(document, dict) and bool({"annotations", "images"} & set(document))


def detections(
    document: Any, companion: Any, name: str, ids: pd.Series, images: pd.Series | None, notes: Notes
) -> Table:
    """A table of `id, attribute, confidence` from a results array or an annotation file.

    Pictures are matched to items by file name: against the items' image paths, else against their
    ids. COCO's own image ids are often just a count, so they serve only where no name matches.
    """
    names = companion or (document if isinstance(document, dict) else {})
    try:
        found = document["annotations"] if isinstance(document, dict) else document
        categories = {entry["id"]: entry["name"] for entry in names.get("categories", [])}
        files = {str(entry["id"]): str(entry["file_name"]) for entry in names.get("images", [])}
        pictures = [str(row["image_id"]) for row in found]
        objects = [categories.get(row["category_id"], row["category_id"]) for row in found]
        scores = [row.get("score", 1) for row in found]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{name} is not COCO detections: {error} is missing or wrong.") from None

    owners = _owners(files, pictures, ids, images, name, notes)
    # A picture that matches no item keeps its file name, which may be an older item's id.
    strays = {one: [files.get(one, f"image {one}") if files else one] for one in set(pictures)}
    items = [owners.get(picture) or strays[picture] for picture in pictures]
    columns = {"id": items, "attribute": objects, "confidence": scores}
    frame = pd.DataFrame(columns, index=range(1, len(found) + 1), dtype=object)
    return Table(name, frame.explode("id"), wider=True)


def _owners(
    files: dict[str, str],
    pictures: list[str],
    ids: pd.Series,
    images: pd.Series | None,
    name: str,
    notes: Notes,
) -> Owners:
    numbers = {picture: picture for picture in [*files, *pictures]}
    if not files:  # some detectors write the file's name or stem as its id
        return _match(numbers, ids, ids) or _match(numbers, images, ids)
    if owners := _match(files, images, ids) or _match(files, ids, ids):
        if lost := set(ids).difference(*owners.values()):
            notes.add(
                f"{name} has no picture for {count(len(lost), 'item')}, such as {quote(min(lost))}."
            )
    elif owners := _match(numbers, ids, ids):
        notes.add(
            f"{name}: no file name, such as {quote(next(iter(files.values())))}, is an item's id "
            "or --image, so pictures were matched to items by their COCO ids."
        )
    return owners


def _match(files: dict[str, str], column: pd.Series | None, ids: pd.Series) -> Owners:
    """The items whose cell in `column` is each picture, by the spelling that matches most."""
    if column is None:
        return {}
    items, best = defaultdict(list), Owners()
    for cell, item in zip(column, ids, strict=True):
        items[cell].append(item)
    for suffixed, parts in product((True, False), range(PARTS, 0, -1)):
        # An id is never shortened at a dot, since what follows need not be a file's suffix.
        ours = _keys(items, partial(_tail, parts=parts, suffixed=suffixed or column is ids))
        theirs = _keys(files.values(), partial(_tail, parts=parts, suffixed=suffixed))
        whose = {key: items[cell] for cell, key in ours.items()}
        keys = {picture: theirs.get(file, "") for picture, file in files.items()}
        best = max(best, {one: whose[key] for one, key in keys.items() if key in whose}, key=len)
        if len(best) >= len(items):
            break
    return best


def _keys(paths: Iterable[str], spell: Callable[[str], str]) -> dict[str, str]:
    """Each path as `spell` shortens it, without those that would then be the same as another."""
    keys = {path: spell(path) for path in paths if path}
    uses = Counter(keys.values())
    return {path: key for path, key in keys.items() if uses[key] == 1}


def _tail(path: str, parts: int, suffixed: bool) -> str:
    """The last parts of a path from any system."""
    *folders, name = path.replace("\\", "/").split("/")[-parts:]
    return "/".join([*folders, name if suffixed else name.rsplit(".", 1)[0]])
