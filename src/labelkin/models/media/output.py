"""What has been extracted, as the tables and features that an audit reads."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Floats
from labelkin.errors import InputError, log
from labelkin.io.writing import prepare_folder, replacing, write_table
from labelkin.models.media.jobs import Extracted, Listing
from labelkin.models.media.models import Models
from labelkin.wording import count

SKIPPED = "skipped.csv"
FILES = ("items.csv", "attributes.csv", "features.npy", SKIPPED)
STILLS = ".stills"  # hidden, so that a later listing of class folders passes over it
MOST_NOTES = 20


def tables(
    listing: Listing, results: list[Extracted], models: Models, folder: Path
) -> tuple[dict[str, pd.DataFrame], Floats | None]:
    """The rows that could be read, with paths that start at `folder`, and their features."""
    faulty = [place for place, result in enumerate(results) if result.fault]
    for place in faulty[:MOST_NOTES]:
        log.warning("Skipped %s: %s.", listing.jobs[place].path, results[place].fault)
    good = [place for place, result in enumerate(results) if not result.fault]
    if not good:
        raise InputError(f"None of the {count(len(results), 'file')} could be read.")
    paths = [_relative(listing.jobs[place].path, folder) for place in good]
    items = listing.items.iloc[good].assign(**{listing.column: paths})
    if results[good[0]].still and "image" not in items:
        items["image"] = [_save_still(results[place].still, folder, place) for place in good]
    found = {"items": items}
    if models.detector:
        owners = zip(items["id"], good, strict=True)
        rows = [(name, *pair) for name, place in owners for pair in results[place].objects]
        found["attributes"] = pd.DataFrame(rows, columns=["id", "attribute", "confidence"])
    return found, np.array([results[place].features for place in good]) if models.features else None


def write_skipped(listing: Listing, results: list[Extracted], folder: Path) -> int:
    """Write the rows that were left out, whole, each with its `fault`, and give their number."""
    rows = listing.items.assign(fault=[result.fault for result in results]).query("fault != ''")
    (folder / SKIPPED).unlink(missing_ok=True)
    if len(rows):
        write_table(rows, folder / SKIPPED)
    return len(rows)


def _relative(path: Path, folder: Path) -> str:
    return os.path.relpath(path.resolve(), folder.resolve()).encode(errors="replace").decode()


def _save_still(jpeg: bytes, folder: Path, place: int) -> str:
    prepare_folder(folder / STILLS, [], [])
    with replacing(folder / STILLS / f"{place}.jpg") as draft:
        draft.write_bytes(jpeg)
    return f"{STILLS}/{place}.jpg"
