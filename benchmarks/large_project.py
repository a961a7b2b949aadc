"""Time a campaign on many made-up items: `ask`, `answer`, and keystrokes in the browser.

    python benchmarks/large_project.py [--items 100000] [--labelled 0.5]

Commands are whole processes, and are set beside five-fold logistic regression on the labelled items
in the same run. A keystroke is a request that saves an answer and returns the next item, while the
server refits in the background; it is set beside a bare SQLite commit.
"""

import argparse
import http.client
import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, closing
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import labelkin

CLASSES, WIDTH, KEYSTROKES = 20, 128, 200
LABELKIN = [sys.executable, "-m", "labelkin"]


def seconds(work, *arguments, **keywords):
    start = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - start


def command(line):
    return seconds(subprocess.run, LABELKIN + line.split(), check=True, capture_output=True)


def make(size, labelled):
    rng = np.random.default_rng(0)
    truth = np.arange(size) % CLASSES
    features = 0.15 * rng.normal(size=(CLASSES, WIDTH))[truth] + rng.normal(size=(size, WIDTH))
    source = rng.integers(size, size=5 * size)
    kin = (source + CLASSES * rng.integers(size // CLASSES, size=len(source))) % size
    links = np.array(
        [source, np.where(rng.random(len(source)) < 0.4, kin, rng.permutation(source))]
    )
    given, known = labelkin.noise.ncar(truth, 0.2).astype(str), rng.random(size) < labelled
    items = pd.DataFrame({"label": np.where(known, given, "")})
    labelkin.Project.create("big.labelkin", labelkin.Dataset(items, features=features, links=links))
    return given, features[known], given[known]


def keystrokes(given):
    call = [*LABELKIN, "serve", "big.labelkin", "--port", "0"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, text=True) as server:
        address = urlsplit(next(line for line in server.stdout if "http://" in line).strip())
        connection = http.client.HTTPConnection(address.netloc)
        cookie = f"labelkin-{address.port}={address.query.removeprefix('token=')}"

        def post(route, **fields):
            body = json.dumps({"tab": "benchmark", "mode": "review", **fields})
            connection.request(
                "POST", route, body, {"Cookie": cookie, "Content-Type": "application/json"}
            )
            return json.load(connection.getresponse())["item"]

        try:
            item = post("/api/next")
            for key in range(KEYSTROKES):
                time.sleep(0.15)
                start = time.perf_counter()
                item = post(
                    "/api/answer", key=str(key), id=item["id"], label=given[int(item["id"])]
                )
                yield time.perf_counter() - start
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--labelled", type=float, default=0.5)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        given, *known = make(asked.items, asked.labelled)
        peer = seconds(cross_val_predict, LogisticRegression(), *known, n_jobs=-1)
        times = {"ask -n 500": command("ask big.labelkin -n 500")}
        batch = pd.read_csv("batch.csv")
        batch.assign(label=given[batch["id"]]).to_csv("batch.csv", index=False)
        times["answer"] = command("answer big.labelkin batch.csv")
        for name, taken in times.items():
            print(f"{name}: {taken:.1f} s, {taken / peer:.1f} times logistic regression")
        median, slow = np.percentile(list(keystrokes(given)), [50, 95])
        with closing(sqlite3.connect("bare.db", isolation_level=None)) as bare:
            bare.execute("CREATE TABLE rows (value)")
            commit = np.median(
                [seconds(bare.execute, "INSERT INTO rows VALUES (1)") for _ in range(50)]
            )
        print(
            f"keystroke: median {1000 * median:.0f} ms, {median / commit:.0f} times a bare commit; "
            f"95th percentile {1000 * slow:.0f} ms"
        )


if __name__ == "__main__":
    main()
