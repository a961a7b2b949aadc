"""`--embed` beside sentence-transformers."""

from functools import partial
from pathlib import Path

from benchmarks import timing
from benchmarks.embeddings import MODEL, MODULES
from benchmarks.run import Run
from benchmarks.sets import Set
from benchmarks.table import Row, Rows, Table

TEXTS, WARM_UP = 2_000, 200
AUDIT = timing.ours("audit items.csv --text text")


def rows(run: Run) -> Rows:
    if run.can_import(*MODULES, "sentence_transformers"):
        for data in run.sets("intents/banking77"):
            yield partial(row, data)


def both(data: Set, folder: Path) -> list[timing.Timing]:
    data.content.assign(label=data.truth).to_csv(folder / "items.csv", index=False)
    return [
        timing.timed([*AUDIT, "--embed", MODEL], folder),
        timing.timed(timing.peer("embed", MODEL), folder),
    ]


def row(data: Set) -> Row:
    with timing.scratch() as folder:
        both(data.sample(WARM_UP), folder)  # downloads the model
        ours, peer = both(data.sample(TEXTS), folder)
    case = f"`audit --embed` of {TEXTS:,} texts of {data.name}"
    return timing.beside(case, ours, "sentence-transformers", peer)


TABLE = Table(
    "Speed of embedding",
    f"Whole processes with {MODEL} already downloaded, and no embedding cached. labelkin's time "
    "includes the audit, and the peer only embeds.",
    rows,
    timed=True,
)
