"""Time whole processes, and set one beside another."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import labelkin
from benchmarks import scores
from benchmarks.table import Figures, Row, plain

HERE = Path(__file__).parent
LABELKIN = [sys.executable, "-m", "labelkin"]
# The processes start in other folders, and must find the same labelkin as this one. They may keep
# their bytecode, as an installed package does, or each would be timed compiling it.
SOURCE = {"PYTHONPATH": str(Path(labelkin.__file__).parent.parent), "PYTHONDONTWRITEBYTECODE": ""}


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    top: float | None = None


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory() as name:
        yield Path(name)


def ours(line: str) -> list[str]:
    return LABELKIN + line.split()


def peer(name: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", str(HERE / "peers" / "programs" / f"{name}.py"), *arguments]


def timed(command: list[str], folder: Path, **variables: str) -> Timing:
    """Each run has an empty cache, unless `variables` name one as HF_ASSETS_CACHE."""
    with scratch() as cache:
        done = subprocess.run(
            [sys.executable, "-P", HERE / "stopwatch.py", *command],
            cwd=folder,
            env=os.environ | SOURCE | {"HF_ASSETS_CACHE": str(cache)} | variables,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")
    seconds, peak = map(float, done.stdout.split())
    return Timing(seconds, peak / 2**30)


def audited(command: list[str], folder: Path, wrong: np.ndarray, runs: int = 1) -> Timing:
    """The median run of a command that writes findings.csv for the items of items.csv."""
    timings = sorted((timed(command, folder) for _ in range(runs)), key=lambda one: one.seconds)
    ids = pd.read_csv(folder / "items.csv", usecols=["id"])["id"]
    found = pd.read_csv(folder / "findings.csv", usecols=["id", "score"], index_col="id")
    (folder / "findings.csv").unlink()
    return replace(timings[runs // 2], top=scores.top(found["score"].loc[ids], wrong))


def beside(case: str, ours: Timing, name: str = "", other: Timing | None = None) -> Row:
    sides = [ours] if other is None else [ours, other]
    row: Row = {
        "Case": case,
        "Beside": name,
        "Ratio": "" if other is None else plain(ours.seconds / other.seconds),
        "Seconds": Figures(tuple(side.seconds for side in sides), "{:,.1f}"),
        "GB": plain(*(side.gigabytes for side in sides)),
    }
    return row if ours.top is None else row | {"Top": plain(*(side.top for side in sides))}
