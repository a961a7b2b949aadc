"""The speed of a large project: `ask`, `answer`, and verdicts in the browser."""

import http.client
import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from benchmarks import made_up, timing
from benchmarks.run import Run
from benchmarks.table import Figures, Row, Rows, Table, plain
from benchmarks.tables.speed import OF_MADE_UP

ITEMS, BATCH, VERDICTS = 100_000, 500, 200
PAUSE = 0.15  # seconds between verdicts, faster than any reviewer


def rows(_: Run) -> Rows:
    with timing.scratch() as folder:
        steps = Steps(folder)
        yield from (steps.ask, steps.answer, steps.serve)


class Steps:
    """Each goes on with the project as the one before left it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.timed = partial(timing.timed, folder=folder)

    def ask(self) -> Row:
        made_up.write(self.folder, ITEMS)
        self.labels = pd.read_csv(self.folder / "items.csv", index_col="id")["label"]
        self.labels.where(np.arange(ITEMS) % 2 == 0).to_csv(self.folder / "items.csv")
        self.audit = self.timed(OF_MADE_UP)
        self.timed(
            timing.ours("init p.labelkin items.csv --features features.npy --links links.csv")
        )
        asked = self.timed(timing.ours(f"ask p.labelkin -n {BATCH} --out batch.csv"))
        return timing.beside(f"`ask -n {BATCH}`", asked, "an audit", self.audit)

    def answer(self) -> Row:
        batch = pd.read_csv(self.folder / "batch.csv")
        batch["label"] = batch["id"].map(self.labels)
        batch.to_csv(self.folder / "batch.csv", index=False)
        answered = self.timed(timing.ours("answer p.labelkin batch.csv"))
        return timing.beside("`answer`", answered, "an audit", self.audit)

    def serve(self) -> Row:
        median, slow = np.percentile(list(verdicts(self.folder, self.labels)), [50, 95])
        commit = np.median(list(commits(self.folder)))
        return {
            "Case": f"a verdict in the browser (95th percentile {1000 * slow:.0f} ms)",
            "Beside": "a bare SQLite commit",
            "Ratio": plain(median / commit),
            "Seconds": Figures((median, commit), "{:.4f}"),
        }


def verdicts(folder: Path, labels: pd.Series) -> Iterator[float]:
    call, variables = timing.ours("serve p.labelkin --port 0"), os.environ | timing.SOURCE
    with subprocess.Popen(
        call, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = urlsplit(next(line for line in server.stdout if "http://" in line).strip())
            connection = http.client.HTTPConnection(address.netloc)
            cookie = f"labelkin-{address.port}={address.query.removeprefix('token=')}"
            headers = {"Cookie": cookie, "Content-Type": "application/json"}

            def post(route: str, **fields: str) -> dict[str, Any]:
                body = json.dumps({"tab": "benchmark", "mode": "review", **fields})
                connection.request("POST", route, body, headers)
                return json.load(connection.getresponse())["item"]

            item = post("/api/next")
            for key in range(VERDICTS):
                time.sleep(PAUSE)
                start = time.perf_counter()
                item = post("/api/answer", key=str(key), id=item["id"], label=labels[item["id"]])
                yield time.perf_counter() - start
        finally:
            server.terminate()


def commits(folder: Path) -> Iterator[float]:
    with closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare:
        bare.execute("CREATE TABLE rows (value)")
        for _ in range(VERDICTS):
            start = time.perf_counter()
            bare.execute("INSERT INTO rows VALUES (1)")
            yield time.perf_counter() - start


TABLE = Table(
    "Speed of a project",
    f"Whole processes on {ITEMS:,} made-up items, of which half are labelled. A verdict is a "
    "request that saves an answer and returns the next item while the server refits, as the median "
    f"of {VERDICTS}.",
    rows,
    timed=True,
    means=False,
)
