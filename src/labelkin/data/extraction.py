"""`labelkin extract`: from pictures or videos to the tables and features that an audit reads."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Floats
from labelkin.data.ids import item_ids
from labelkin.errors import InputError, Notes, log
from labelkin.io.outputs import prepare_folder, remove, replacing
from labelkin.io.pictures import list_folder
from labelkin.io.reading import read_table
from labelkin.io.table import Table
from labelkin.io.writing import write_table
from labelkin.models import pictures, videos
from labelkin.models.batches import Fault
from labelkin.models.pictures import clip_frames
from labelkin.models.pretrained import Model, require
from labelkin.models.videos import Extracted, Segment
from labelkin.wording import check_choice, count

SKIPPED = "skipped.csv"
FILES = ("items.csv", "attributes.csv", "features.npy", SKIPPED)
STILLS = ".stills"  # hidden, so that a later listing of class folders passes over it
MOST_NOTES = 20


@dataclass(frozen=True)
class Extraction:
    """The items that could be read, as the files of a data set that are still to be written."""

    tables: dict[str, pd.DataFrame]  # "items", and "attributes" if there was a detector
    features: Floats | None
    path_column: str
    skipped: int
    by_video_model: bool


def extract(
    kind: str,
    source: Path,
    out: Path,
    model: str | None,
    detector: str | None,
    *,
    path_column: str | None = None,
    seconds: bool = False,
    device: str = "auto",
    scheduler: str | None = None,
) -> Extraction:
    """Run the models over each "image" or "video" of `source`: class folders, or a table of paths.

    Files that cannot be read are listed in `out`, which also gets a thumbnail of each video.
    """
    check_choice("device", device, ["auto", "cpu", "cuda"])
    if model is None and detector is None:
        raise InputError("With both --model and --detector off, there is nothing to extract.")
    require("media", *(["av"] if kind == "video" else []))
    if source.is_dir():
        items, column = list_folder(source, kind), kind
        files = [Segment(source.resolve().parent / path) for path in items[kind]]
    else:
        items, column, files = _listed_in_table(source, kind, path_column, seconds)
    prepare_folder(out, FILES, [source])

    describing, detecting = (Model.find(name) if name else None for name in (model, detector))
    run = videos.extract if kind == "video" else _extract_pictures
    results = run(describing, detecting, files, device, scheduler)

    _report_faults(items, files, results, source, out)
    found = {at: one for at, one in enumerate(results) if isinstance(one, Extracted)}
    items = items.iloc[list(found)].assign(**{column: [_relative(files[at], out) for at in found]})
    if kind == "video" and "image" not in items:
        items["image"] = [_save_still(one.still, files[at], out, at) for at, one in found.items()]
    tables = {"items": items}
    if detecting:
        owners = zip(items["id"], found.values(), strict=True)
        rows = [(name, *pair) for name, one in owners for pair in one.objects]
        tables["attributes"] = pd.DataFrame(rows, columns=["id", "attribute", "confidence"])
    features = np.array([one.features for one in found.values()]) if describing else None
    by_video_model = kind == "video" and describing is not None and clip_frames(describing)
    return Extraction(tables, features, column, len(results) - len(found), bool(by_video_model))


def _extract_pictures(
    model: Model | None,
    detector: Model | None,
    files: list[Segment],
    device: str,
    scheduler: str | None,
) -> list[Extracted | Fault]:
    """Features and objects are cached apart, so `--embed` and `extract` share the features."""
    paths = [file.path for file in files]
    described = pictures.describe(model, paths, device, scheduler) if model else None
    detected = pictures.detect(detector, paths, device, scheduler) if detector else None
    results: list[Extracted | Fault] = []
    for at in range(len(paths)):
        features = described[at] if described else np.zeros(0, np.float32)
        objects = detected[at] if detected else []
        if isinstance(features, Fault):
            results.append(features)
        else:
            results.append(objects if isinstance(objects, Fault) else Extracted(features, objects))
    return results


def _listed_in_table(
    source: Path, kind: str, named: str | None, seconds: bool
) -> tuple[pd.DataFrame, str, list[Segment]]:
    """The table with its ids first, the column of paths, and each row's file or segment."""
    table = read_table(source, "items", [named or kind, "path", "label"], Notes())
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    named = named or table.find(kind) or table.find("path") or kind
    column, id_column = (
        table.require(named, "Name the column of paths with --path."),
        table.find("id"),
    )
    items = table.frame.drop(columns=id_column or []).reset_index(drop=True)
    items.insert(0, "id", item_ids(table, id_column).array)
    paths = [(source.parent / text).absolute() for text in table.text(column)]
    if kind != "video":
        return items, column, list(map(Segment, paths))
    spans = zip(paths, _bounds(table).tolist(), strict=True)
    return items, column, [Segment(path, start, end, seconds) for path, (start, end) in spans]


def _bounds(table: Table) -> Floats:
    """Each row's start and end. A missing one stands for that of the whole video."""
    bounds = np.tile([0, np.inf], (len(table), 1))
    for place, name in enumerate(("start", "end")):
        if column := table.find(name):
            values = table.numbers(column)
            bounds[:, place] = np.where(np.isnan(values), bounds[:, place], values)
            impossible = (bounds[:, 1] < bounds[:, 0]) | np.isinf(values) | (values < 0)
            table.check(impossible, column, "makes no segment.")
    return bounds


def _report_faults(
    items: pd.DataFrame,
    files: list[Segment],
    results: list[Extracted | Fault],
    source: Path,
    out: Path,
) -> None:
    """Name the first files that could not be read, and write all their rows with the causes."""
    faults = {at: one.reason for at, one in enumerate(results) if isinstance(one, Fault)}
    for at in list(faults)[:MOST_NOTES]:
        log.warning("Skipped %s: %s.", files[at].path, faults[at])
    if len(faults) == len(results):
        raise InputError(f"None of the {count(len(results), 'file')} could be read.")
    remove(out / SKIPPED)
    if faults:
        rows = items.iloc[list(faults)].assign(fault=list(faults.values()))
        write_table(rows, out / SKIPPED, sources=[source])


def _relative(file: Segment, folder: Path) -> str:
    return os.path.relpath(file.path.resolve(), folder.resolve()).encode(errors="replace").decode()


def _save_still(jpeg: bytes, video: Segment, out: Path, place: int) -> str:
    prepare_folder(out / STILLS, [], [])
    with replacing(out / STILLS / f"{place}.jpg", [video.path]) as draft:
        draft.write_bytes(jpeg)
    return f"{STILLS}/{place}.jpg"
