"""Read the annotations of VIRAT Ground 2.0, with the context that the paper's authors used."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Ints
from labelkin.errors import InputError, Notes, log
from labelkin.io.decoding import split_lines
from labelkin.wording import count

EVENTS = {
    1: "loading",
    2: "unloading",
    3: "opening trunk",
    4: "closing trunk",
    5: "getting into vehicle",
    6: "getting out of vehicle",
    7: "gesturing",
    8: "digging",
    9: "carrying",
    10: "running",
    11: "entering facility",
    12: "leaving facility",
}
OBJECTS = dict(enumerate(["person", "car", "other vehicle", "object", "bike"], 1))
NEAR_FRAMES, NEAR_PIXELS = 800, 1_000  # two events of a clip are linked if within both
MOTION_BINS = (25, 50, 200, 500)
MOTIONS = ("under 25", "25 to 50", "50 to 200", "200 to 500", "over 500")
EVENTS_FILE = ".viratdata.events.txt"


def read(folder: Path, notes: Notes) -> tuple[dict[str, pd.DataFrame], None]:
    """`items` (events, timed in frames), their space-time `links` and `attributes`; no features."""
    videos = {path.stem: str(path.resolve()) for path in folder.rglob("*.mp4")}
    events, attributes = [], []
    for path in sorted(folder.rglob(f"*{EVENTS_FILE}")):
        clip = path.name.removesuffix(EVENTS_FILE)
        log.info("Reading %s", clip)
        boxes = _events(path, notes)
        involved = _involved(path.with_name(f"{clip}.viratdata.mapping.txt"), notes)
        tracks = _tracks(path.with_name(f"{clip}.viratdata.objects.txt"), notes)
        for event in np.unique(boxes[:, 0]):
            own, name = boxes[boxes[:, 0] == event], f"{clip}-{event}"
            kind, _, start, end = own[0, 1:5]
            x, y = _centres(own[:, 6:]).mean(axis=0).round(1)
            events.append(
                (name, EVENTS.get(kind, ""), clip, start, end, x, y, videos.get(clip, ""))
            )
            objects = [tracks[number] for number in involved.get(event, []) if number in tracks]
            attributes += [(name, found) for found in _attributes(objects, start, end)]
    if not events:
        raise InputError(f"{folder} holds no events in a CLIP{EVENTS_FILE} file.")
    items = pd.DataFrame(
        events, columns=["id", "label", "sequence", "start", "end", "x", "y", "video"]
    )
    if unknown := int((items["label"] == "").sum()):
        notes.add(f"{count(unknown, 'event')} of no known type came out unlabelled.")
    return {
        "items": items if videos else items.drop(columns="video"),
        "links": _near_pairs(items),
        "attributes": pd.DataFrame(attributes, columns=["id", "attribute"]),
    }, None


def _near_pairs(events: pd.DataFrame) -> pd.DataFrame:
    """Each pair of events that are near in time and in space, once."""
    numbered = events.reset_index()
    pairs = numbered.merge(numbered, on="sequence", suffixes=("", "_other"))
    gap = np.maximum(pairs["start_other"] - pairs["end"], pairs["start"] - pairs["end_other"])
    distance = np.hypot(pairs["x"] - pairs["x_other"], pairs["y"] - pairs["y_other"])
    near = (pairs["index"] < pairs["index_other"]) & (gap <= NEAR_FRAMES)
    pairs = pairs[near & (distance <= NEAR_PIXELS)]
    return pd.DataFrame({"source": pairs["id"].array, "target": pairs["id_other"].array})


def _attributes(tracks: list[Ints], start: int, end: int) -> list[str]:
    """The types of object involved, and how far a person moved.

    Motion comes from the person's track. The event's own box is frozen for most types of event,
    so its motion would give the label away.
    """
    found = sorted({OBJECTS[track[0, 7]] for track in tracks if track[0, 7] in OBJECTS})
    people = (
        track[(start <= track[:, 2]) & (track[:, 2] <= end)] for track in tracks if track[0, 7] == 1
    )
    moved = [
        np.hypot(*np.diff(_centres(track[[0, -1], 3:7]), axis=0)[0])
        for track in people
        if len(track)
    ]
    if moved:
        found.append(f"person moved {MOTIONS[np.digitize(max(moved), MOTION_BINS)]} px")
    return found


def _centres(boxes: Ints) -> Floats:
    return np.asarray(boxes[:, :2] + boxes[:, 2:] / 2)


def _events(path: Path, notes: Notes) -> Ints:
    rows = []
    for line, numbers in _numbers(path, notes):
        if len(numbers) != 10:
            raise InputError(f"{path}, line {line}: expected 10 numbers, not {len(numbers)}.")
        rows.append(numbers)
    return np.array(rows, int).reshape(-1, 10)


def _tracks(path: Path, notes: Notes) -> dict[int, Ints]:
    """Each object's rows, by frame. A frame without a box is three numbers and no line break."""
    rows = []
    for line, numbers in _numbers(path, notes):
        if len(numbers) >= 8 and (len(numbers) - 8) % 3 == 0:
            rows.append(numbers[-8:])
        elif len(numbers) % 3:
            raise InputError(f"{path}, line {line}: expected 8 numbers, not {len(numbers)}.")
    table = np.array(rows, int).reshape(-1, 8)
    table = table[np.argsort(table[:, 2], kind="stable")]
    return {number: table[table[:, 0] == number] for number in np.unique(table[:, 0])}


def _involved(path: Path, notes: Notes) -> dict[int, list[int]]:
    """Each event's objects. The marks start in the seventh column, with object 0."""
    return {row[0]: np.flatnonzero(row[6:]).tolist() for _, row in _numbers(path, notes)}


def _numbers(path: Path, notes: Notes) -> Iterator[tuple[int, list[int]]]:
    if not path.exists():
        notes.add(f"{path} is missing, so the events of that clip have no attributes.")
        return
    for line, cells in split_lines(path, notes).items():
        try:
            yield line, list(map(int, cells))
        except ValueError:
            raise InputError(f"{path}, line {line}: expected whole numbers.") from None
