"""What there is to extract, from class folders or a table of paths, and what comes of each."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Floats
from labelkin.data.ids import item_ids
from labelkin.errors import InputError, Notes
from labelkin.io.reading import read_table
from labelkin.models.media.models import Objects


@dataclass(frozen=True)
class Job:
    """A file, or the part of a video from `start` to `end` inclusive, in frames or in seconds."""

    path: Path
    start: float = 0
    end: float = np.inf
    seconds: bool = False


@dataclass(frozen=True)
class Extracted:
    """`still` is a JPEG of a video's frame. With a `fault`, there is nothing else."""

    features: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    objects: Objects = field(default_factory=list)
    still: bytes = b""
    fault: str = ""


@dataclass(frozen=True)
class Listing:
    """`items` has an `id`, and the paths in `column`. There is a job for each row."""

    items: pd.DataFrame
    column: str
    jobs: list[Job]


def from_folders(folder: Path, column: str, suffixes: set[str]) -> Listing:
    """A file's label is the first folder below `folder`; one that lies in none is unlabelled."""
    found = (
        path.relative_to(folder)
        for path in sorted(folder.glob("*")) + sorted(folder.glob("*/**/*"))
    )
    files = [
        path
        for path in found
        if path.suffix.lower() in suffixes
        and not any(part.startswith((".", "__MACOSX")) for part in path.parts)
    ]
    if not files:
        raise InputError(f"{folder} holds no {column} files ({', '.join(sorted(suffixes))}).")
    names = [path.as_posix().encode(errors="replace").decode() for path in files]
    items = pd.DataFrame(
        {
            "id": names,
            "label": [name.partition("/")[0] * ("/" in name) for name in names],
            column: names,
        }
    )
    return Listing(items, column, [Job((folder / path).absolute()) for path in files])


def from_table(
    source: Path, usual: str, column: str | None, segments: bool, seconds: bool, notes: Notes
) -> Listing:
    """Relative paths start at the table's folder. All the other columns pass through."""
    table = read_table(source, "items", [column or usual, "path", "label"], notes)
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    named = column or table.find(usual) or table.find("path") or usual
    column = table.require(named, "Name the column of paths with --path.")
    key = table.find("id")
    items = table.frame.drop(columns=key or []).reset_index(drop=True)
    items.insert(0, "id", item_ids(table, key).array)
    paths = [(source.parent / text).absolute() for text in table.text(column)]
    bounds = np.tile([0, np.inf], (len(paths), 1))
    for place, name in enumerate(("start", "end")):
        if segments and (found := table.find(name)):
            values = table.numbers(found)
            bounds[:, place] = np.where(np.isnan(values), bounds[:, place], values)
            table.check(
                (bounds[:, 1] < bounds[:, 0]) | np.isinf(values) | (values < 0),
                found,
                "makes no segment.",
            )
    spans = zip(paths, bounds.tolist(), strict=True)
    return Listing(items, column, [Job(path, start, end, seconds) for path, (start, end) in spans])
