"""An item's content as a person should see it."""

import base64
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from labelkin.arrays import Ints
from labelkin.data.columns import ContentColumns
from labelkin.data.encoded import NONE
from labelkin.data.ids import positions
from labelkin.data.sources import Sources
from labelkin.io import cells, limits
from labelkin.wording import unused_name

# More numbered columns than this, such as x0 to x383, are a vector that nobody reads column by
# column. A questionnaire has fewer.
LONGEST_SERIES = 30
MOST_NUMBERS = 16_000  # a workbook has 16,384 columns, and text and context need some


def fields(
    sources: Sources,
    used: ContentColumns,
    items: Ints,
    width: int,
    paths: bool = False,
    first: Sequence[str] = (),
) -> pd.DataFrame:
    """The columns that were used as evidence, as text of at most `width` characters a field.

    Columns come in the order of `first`, and then the others. After them come the attributes, and
    last each long series of numbered columns, as one field. A column of a series also stands by
    itself if it is text or context.

    Unused columns are left out, since one may hold a second label that would sway a reviewer. A
    picture's path often names a class too. It is included only with `paths`, for a sheet, where the
    picture itself cannot be shown.
    """
    roles, series = sources.roles, _series(used)
    context = [*roles.group, *roles.tags, roles.sequence, roles.start, roles.end]
    named = [roles.image if paths else None, *used.text, *context]
    names = [*named, *roles.position, *used.categories, *used.numbers]
    single = set(names).difference(*series.values()).union(named)
    rows = sources.items.frame.iloc[items].reset_index(drop=True)
    shown = {
        name: cells.as_text(rows[name])
        for name in dict.fromkeys([*first, *filter(None, names)])
        if name in single
    }
    if sources.attributes:
        name = "attributes found" if "attributes" in shown else "attributes"
        shown[unused_name(name, shown)] = _attributes(sources, items)
    for name, columns in series.items():
        numbers = rows[columns].astype(cells.TEXT).fillna("").to_numpy(object)
        shown[unused_name(name, shown)] = pd.Series(list(map(", ".join, numbers)), dtype=cells.TEXT)
    cut = {
        name: text.where(text.str.len() <= width, text.str[: width - 1] + "…")
        for name, text in shown.items()
    }
    return pd.DataFrame(cut, rows.index)


def whole_items(
    sources: Sources, used: ContentColumns, items: Ints, first: Sequence[str]
) -> list[dict[str, Any]]:
    """For a page: each item's filled fields by name. Long series of numbers come as `folded`."""
    table = fields(sources, used, items, limits.CELL_CHARACTERS, first=first)
    plain = len(table.columns) - len(_series(used))
    rows = (list(zip(table.columns, texts, strict=True)) for texts in table.to_numpy(object))
    return [
        {"content": [pair for pair in row[:plain] if pair[1]], "folded": row[plain:]}
        for row in rows
    ]


def _series(used: ContentColumns) -> dict[str, list[str]]:
    """Long runs of columns such as x0, x1, x2, each under a name for the whole run."""
    runs = defaultdict(list)
    for name in used.numbers:
        runs[re.sub(r"\d+", "0", name)].append(name)
    long = [run for run in runs.values() if len(run) > LONGEST_SERIES]
    others = [name for run in runs.values() if len(run) <= LONGEST_SERIES for name in run]
    if len(others) > MOST_NUMBERS:
        long.append(others)
    return {f"{run[0]} to {run[-1]}": run for run in long}


def _attributes(sources: Sources, items: Ints) -> pd.Series:
    """Each item's attributes on a line, the surest first, with how often each was found."""
    ids = sources.ids.take(items)
    frames = (table.frame for table in sources.attributes)
    rows = pd.concat(frame[positions(frame["id"], ids) != NONE] for frame in frames)
    found = rows[rows["confidence"] > 0].groupby(["id", "attribute"])["confidence"]
    tallies = found.agg(["max", "size"]).sort_values("max", ascending=False, kind="stable")
    lines = defaultdict(list)
    for (owner, name), best, times in tallies.itertuples():
        sure = f" ({best:.2f})" if round(best, 2) < 1 else ""
        lines[owner].append(f"{times} \N{MULTIPLICATION SIGN} " * (times > 1) + name + sure)
    return pd.Series([", ".join(lines[name]) for name in ids], dtype=cells.TEXT)


def picture(sources: Sources, folder: Path, item: int, size: int) -> bytes | None:
    """The item's image as a JPEG of at most `size` pixels a side; None if it has none to show."""
    from labelkin.io.pictures import UNREADABLE, as_jpeg, open_picture

    if sources.roles.image is None:
        return None
    path = folder / str(sources.items.frame[sources.roles.image].iloc[item]).strip()
    held = None if sources.pictures is None else sources.pictures.iloc[item]
    try:
        return as_jpeg(open_picture(io.BytesIO(held) if held else path, size))
    except UNREADABLE:
        return None


def picture_paths(sources: Sources, folder: Path) -> list[Path]:
    """The files from which the items' pictures come."""
    if sources.roles.image is None:
        return []
    return [folder / name for name in sources.items.text(sources.roles.image).unique() if name]


def as_address(jpeg: bytes | None) -> str | None:
    """A picture as a data URL, so that a page needs no second file."""
    return None if jpeg is None else f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
