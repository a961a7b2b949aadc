"""An item's content as a person should see it."""

import base64
from pathlib import Path

import pandas as pd

from labelkin.arrays import Ints
from labelkin.data import cells
from labelkin.data.columns import ContentColumns
from labelkin.data.sources import Sources

MOST_FIELDS = 12


def fields(
    sources: Sources, used: ContentColumns, items: Ints, width: int, paths: bool = False
) -> pd.DataFrame:
    """The columns that were used as evidence, as text of at most `width` characters.

    Other columns stay out: one may hold a second label, which would sway a reviewer. So may
    an image's path, which is given only with `paths`, where the picture cannot be shown.
    """
    roles = sources.roles
    context = [*roles.group, *roles.tags, roles.sequence, roles.start, roles.end]
    names = [roles.image if paths else None, *used.text, *context, *used.categories, *used.numbers]
    rows = sources.items.frame.iloc[items].reset_index(drop=True)
    shown = pd.DataFrame(index=rows.index)
    for name in list(dict.fromkeys(filter(None, names)))[:MOST_FIELDS]:
        text = cells.as_text(rows[name])
        shown[name] = text.where(text.str.len() <= width, text.str[: width - 1] + "…")
    return shown


def picture(sources: Sources, folder: Path, item: int, size: int) -> bytes | None:
    """The item's image as a JPEG of at most `size` pixels a side; None if it has none to show."""
    from labelkin.data.files.pictures import UNREADABLE, as_jpeg, open_picture

    if sources.roles.image is None:
        return None
    path = folder / str(sources.items.frame[sources.roles.image].iloc[item]).strip()
    try:
        return as_jpeg(open_picture(path, size))
    except UNREADABLE:
        return None


def as_address(jpeg: bytes | None) -> str | None:
    return None if jpeg is None else f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
