"""Copies and strays, planted among real items."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import labelkin
from benchmarks import embeddings, ours
from benchmarks.peers import datalab, features
from benchmarks.run import Run
from benchmarks.sets import Set, read_csv
from benchmarks.table import Row, Rows, Table, plain

# Each table with the column in which its copies differ, and each set of texts with its strays.
TABLES = {"tables/letter-recognition": "x.box", "tables/telecom-churn": "account_length"}
TEXTS = {
    "intents/banking77": "intents/clinc150/out-of-scope.csv",
    "intents/clinc150": "intents/clinc150/out-of-scope.csv",
    "cora-text": "noisyag-news/items.csv",
}
ITEMS, PLANTED = 2_000, 60


def rows(run: Run) -> Rows:
    for data in [*planted_tables(run), *planted_texts(run)]:
        if data.has_text:
            X = run.peer(embeddings.embed, data.content["text"])
        else:
            X = features.of_columns(data.content)
        yield partial(row, data, run.peer(datalab.flags, data.truth, X))


def distinct(data: Set) -> Set:
    alone = replace(data, links=None).take(np.flatnonzero(~data.content.duplicated()))
    return alone.sample(ITEMS)


def planted(data: Set, copies: pd.DataFrame, strays: pd.DataFrame) -> Set:
    """The items, then the copies of the first ones, then strays with the labels of the last."""
    items = np.arange(len(data))
    grown = data.take(np.concatenate([items, items[:PLANTED], items[-PLANTED:]]))
    content = pd.concat([data.content, copies, strays], ignore_index=True)
    return replace(grown, ids=np.arange(len(grown)), content=content)


def planted_tables(run: Run) -> Iterator[Set]:
    for name, column in TABLES.items():
        for data in map(distinct, run.sets(name)):
            rng, copies = np.random.default_rng(0), data.content[:PLANTED].copy()
            copies[column] += 1
            strays = {key: rng.choice(cells, PLANTED) for key, cells in data.content.items()}
            yield planted(data, copies, pd.DataFrame(strays))


def planted_texts(run: Run) -> Iterator[Set]:
    for name, source in TEXTS.items():
        if run.has(source) and run.can_import(*embeddings.MODULES):
            for data in map(distinct, run.sets(name)):
                rng = np.random.default_rng(0)
                copies = data.content[:PLANTED].map(edited, rng=rng)
                strays = read_csv(run.folder / source)[["text"]].drop_duplicates()
                yield planted(data, copies, strays.sample(PLANTED, random_state=rng))


def edited(text: str, rng: np.random.Generator) -> str:
    lost = rng.integers(len(text))
    shouted, misspelt = f"{text.upper()} !", text[:lost] + text[lost + 1 :]
    return str(rng.choice([shouted, misspelt, "Re: " + text, "  ".join(text.split(" "))]))


def f1_of_copies(flags: np.ndarray) -> float:
    """Over pairs: a flag on either half finds one, and two other flags make a false one."""
    halves = flags[:PLANTED], flags[-2 * PLANTED : -PLANTED]
    return f1(np.any(halves, axis=0).sum(), (flags.sum() - np.sum(halves)) / 2)


def f1_of_strays(flags: np.ndarray) -> float:
    return f1(flags[-PLANTED:].sum(), flags[:-PLANTED].sum())


def f1(right: float, false: float) -> float:
    return 2 * right / (PLANTED + right + false)


def row(data: Set, peer: pd.DataFrame) -> Row:
    model = embeddings.MODEL if data.has_text else None
    issues = labelkin.audit(ours.dataset(data, data.truth, embed=model), issues=True).issues
    cells: Row = {"Set": data.name}
    for issue, measure in (("duplicate", f1_of_copies), ("outlier", f1_of_strays)):
        flags = np.isin(ours.aliases(data), issues["id"][issues["issue"] == issue].tolist())
        cells[f"`{issue}`"] = plain(measure(flags), measure(peer[issue].to_numpy()))
    return cells


TABLE = Table(
    "Copies and outliers",
    f"The F1 of the flags on {ITEMS:,} random items with {PLANTED} lightly edited copies and "
    f"{PLANTED} strays planted among them: rows of shuffled cells, or texts from another set. "
    "Cells are labelkin / Datalab, both at their defaults and with MiniLM embeddings of text.",
    rows,
)
