"""`labelkin extract images` beside a bare loop over the same models."""

from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import timing
from benchmarks.run import Run
from benchmarks.table import Row, Rows, Table

SET, PHOTOS, WARM_UP = "sun-indoor-photos", 96, 2
MODEL, DETECTOR = "facebook/dinov2-small", "facebook/detr-resnet-50"


def rows(run: Run) -> Rows:
    if run.can_import("torch", "transformers", "av") and run.has(SET):
        yield partial(row, run.folder / SET)


def both(source: Path, size: int) -> list[timing.Timing]:
    items = pd.read_csv(source / "items.csv").sample(size, random_state=0)
    items["image"] = [source / path for path in items["image"]]
    models = f"--model {MODEL} --detector {DETECTOR} --device cpu"
    with timing.scratch() as folder:
        items.to_csv(folder / "items.csv", index=False)
        return [
            timing.timed(timing.ours(f"extract images items.csv --out out {models}"), folder),
            timing.timed(timing.peer("extract", MODEL, DETECTOR), folder),
        ]


def row(source: Path) -> Row:
    both(source, WARM_UP)  # downloads the models
    ours, peer = both(source, PHOTOS)
    return timing.beside(f"`extract images` of {PHOTOS} of {SET}", ours, "a bare loop", peer)


TABLE = Table(
    "Speed of extraction",
    f"Whole processes on the processor, with {MODEL} and {DETECTOR} already downloaded. The loop "
    "runs the same two networks on each photo at the same size, and saves nothing.",
    rows,
    timed=True,
)
