"""The time and memory of `labelkin audit`."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks import made_up, timing
from benchmarks.run import Run
from benchmarks.sets import Set
from benchmarks.table import Row, Rows, Table
from labelkin import noise

OF_TABLE = timing.ours("audit items.csv --out findings.csv")
OF_FEATURES = [*OF_TABLE, "--features", "features.npy"]
OF_MADE_UP = [*OF_FEATURES, "--links", "links.csv"]


def rows(run: Run) -> Rows:
    for data in run.sets("tables/airline-satisfaction"):
        yield partial(table, data)
        yield partial(next_round, data)
    yield partial(against_cleanlab, 200_000)
    yield partial(many_classes, 20_000)
    yield partial(alone, 1_000_000)
    yield partial(wide, 5_000, 2_000)


def table(data: Set) -> Row:
    given = noise.ncar(data.truth, made_up.NOISE)
    with timing.scratch() as folder:
        data.content.assign(label=given).to_csv(folder / "items.csv", index_label="id")
        ours, peer = (
            timing.audited(command, folder, given != data.truth, runs=3)
            for command in (OF_TABLE, timing.peer("audit"))
        )
    case = f"{len(data):,} rows of {data.name}"
    return timing.beside(case, ours, "cleanlab, five-fold boosted trees", peer)


def next_round(data: Set, reviews: int = 200) -> Row:
    given, pairs = noise.ncar(data.truth, made_up.NOISE), []
    with timing.scratch() as folder:
        data.content.assign(label=given).to_csv(folder / "items.csv", index_label="id")
        verdicts = pd.DataFrame({"label": data.truth, "random": True}, data.content.index)
        verdicts.sample(reviews, random_state=0).to_csv(folder / "reviews.csv", index_label="id")
        for turn in range(3):
            cache = str(folder / f"cache-{turn}")
            commands = OF_TABLE, [*OF_TABLE, "--reviewed", "reviews.csv"]
            pairs.append([timing.timed(one, folder, HF_ASSETS_CACHE=cache) for one in commands])
    first, later = sorted(pairs, key=lambda pair: pair[1].seconds / pair[0].seconds)[1]
    return timing.beside(f"the same again, with {reviews} reviews", later, "the first audit", first)


def against_cleanlab(size: int) -> Row:
    with timing.scratch() as folder:
        wrong = made_up.write(folder, size)
        ours = timing.audited(OF_MADE_UP, folder, wrong, runs=3)
        peer = timing.audited(timing.peer("audit"), folder, wrong, runs=3)
    return timing.beside(f"{size:,} items", ours, "cleanlab, five-fold logistic regression", peer)


def audit_made_up(size: int, classes: int = 20) -> timing.Timing:
    with timing.scratch() as folder:
        return timing.audited(OF_MADE_UP, folder, made_up.write(folder, size, classes))


def many_classes(size: int, classes: int = 1_000) -> Row:
    many, few = audit_made_up(size, classes), audit_made_up(size)
    return timing.beside(f"{size:,} items in {classes:,} classes", many, "in 20 classes", few)


def alone(size: int) -> Row:
    return timing.beside(f"{size:,} items", audit_made_up(size))


def wide(size: int, width: int) -> Row:
    with timing.scratch() as folder:
        wrong = made_up.write(folder, size, width=width)
        numbers = np.load(folder / "features.npy").round(3)
        np.save(folder / "features.npy", numbers)
        as_array = timing.audited(OF_FEATURES, folder, wrong)
        items = pd.read_csv(folder / "items.csv").join(pd.DataFrame(numbers).add_prefix("x"))
        items.to_csv(folder / "items.csv", index=False)
        as_columns = timing.audited(OF_TABLE, folder, wrong)
    case = f"a CSV of {size:,} rows and {width:,} columns"
    return timing.beside(case, as_columns, "the same numbers in `--features`", as_array)


TABLE = Table(
    "Speed of an audit",
    "Whole processes, once each, or the median of three in the first three rows. Cells are the "
    "case / what it stands beside, and GB is the peak of the largest process. "
    f"{made_up.DESCRIPTION} in 20 classes; cleanlab does not read the links, and the wide CSV has "
    "none.",
    rows,
    timed=True,
    means=False,
)
