"""An audit in parts, beside the audit in memory and on Dask. It runs only on request."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import made_up, scores, timing
from benchmarks.table import Row, Table

PART_ROWS = 250_000
DATA = "--features features.npy --links links.csv"


def write(folder: Path, size: int) -> np.ndarray:
    """The made-up set, with its items also as Parquet parts. Gives whether each label is wrong."""
    wrong = made_up.write(folder, size)
    (folder / "items").mkdir()
    for place, part in enumerate(pd.read_csv(folder / "items.csv", chunksize=PART_ROWS)):
        part.to_parquet(folder / "items" / f"{place}.parquet", index=False)
    return wrong


def in_parts(folder: Path, wrong: np.ndarray, more: str = "") -> timing.Timing:
    taken = timing.timed(timing.ours(f"audit items {DATA} --out found {more}"), folder)
    found = pd.read_parquet(folder / "found", columns=["id", "score"]).set_index("id")["score"]
    return replace(taken, top=scores.top(found.loc[pd.read_csv(folder / "items.csv")["id"]], wrong))


def beside_memory(size: int) -> Row:
    with timing.scratch() as folder:
        wrong = write(folder, size)
        whole = timing.ours(f"audit items.csv {DATA} --out findings.csv")
        ours, other = in_parts(folder, wrong), timing.audited(whole, folder, wrong)
    return timing.beside(f"{size:,} items in parts", ours, "in memory", other)


def ten_times(size: int) -> Row:
    timings = []
    for items in (10 * size, size):
        with timing.scratch() as folder:
            timings.append(in_parts(folder, write(folder, items)))
    return timing.beside(f"{10 * size:,} items in parts", timings[0], f"{size:,} items", timings[1])


def two_workers(size: int) -> Row:
    from distributed import LocalCluster

    timings, local = [], {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with timing.scratch() as folder:
        wrong = write(folder, size)
        for workers in (2, 1):
            with LocalCluster(n_workers=workers, **local) as cluster:
                timings.append(in_parts(folder, wrong, f"--scheduler {cluster.scheduler_address}"))
    return timing.beside(f"{size:,} items on two workers", timings[0], "on one", timings[1])


TABLE = Table(
    "An audit in parts",
    f"Whole processes, once each. {made_up.DESCRIPTION} in 20 classes. On Dask, GB is that of the "
    "command, without the workers.",
    lambda _: [
        partial(beside_memory, 1_000_000),
        partial(ten_times, 1_000_000),
        partial(two_workers, 4_000_000),
    ],
    timed=True,
    means=False,
)
