"""Measure labelkin beside its peers, and write the tables of docs/benchmarks.md as Markdown.

FOLDER has a folder for each set: `cora`, `tables/hpc-jobs`, `intents/banking77` and so on, as the
modules in benchmarks/tables name them. A set that is missing is skipped with a note. A set is
items.csv (`id`, `label`, its content, and `true_label` if its errors are real) and any of
features.npy, features.npz, links.csv, attributes.csv, annotations.csv and opinions.csv. To measure
one set of your own, give its folder with `--only own_data`.

A run that was stopped resumes from the out folder. Timings are always taken anew.
"""

import argparse
import logging
import sys
import time
import traceback
import warnings
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import machine, tables
from benchmarks.run import Run
from benchmarks.table import Table


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=tables.DEFAULT + tables.ON_REQUEST,
        metavar="NAME",
        help=f"by default: {' '.join(tables.DEFAULT)}\nalso: {' '.join(tables.ON_REQUEST)}",
    )
    parser.add_argument("--out", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--peers-only", action="store_true", help="only store the peers' results")
    asked = parser.parse_args()
    if not asked.folder.is_dir():
        parser.error(f"{asked.folder} is not a folder")
    return asked


def make(name: str, run: Run, peers_only: bool) -> str:
    """The table's Markdown, which is also written to its own file."""
    table: Table = import_module(f"benchmarks.tables.{name}").TABLE
    # Small fits lose time to threads. What is timed runs in other processes, without this limit.
    # cleanlab prints remarks, which are no part of the page.
    with threadpool_limits(1), redirect_stdout(None):
        if peers_only:
            list(table.rows(run))
            return ""
        text = table.markdown(run) if table.timed else run.finished(name, table.markdown)
    (run.out / f"{name}.md").write_text(f"{text}\n{machine.describe()}\n", "utf-8")
    return text


def main() -> int:
    asked = arguments()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    run, page, failed = Run(asked.folder.resolve(), asked.out), [machine.describe() + "\n"], []
    for name in asked.only or tables.DEFAULT:
        start, work = time.perf_counter(), time.process_time()
        try:
            page.append(make(name, run, asked.peers_only))
        except Exception:  # the other tables are still worth having
            traceback.print_exc()
            failed.append(name)
        seconds, worked = time.perf_counter() - start, time.process_time() - work
        print(f"{name}: {seconds:.0f} s ({worked:.0f} s of this process's CPU)", file=sys.stderr)
    if not asked.peers_only:
        print(*page, sep="\n")
    if failed:
        print("Failed:", *failed, file=sys.stderr)
    elif not (asked.peers_only or asked.only):
        (run.out / "benchmarks.md").write_text("\n".join(page), "utf-8")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(int(main()))
