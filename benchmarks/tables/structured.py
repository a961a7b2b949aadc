"""Injected errors in sets of labels, and in named entities."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import labelkin
from benchmarks import ours, scores, timing
from benchmarks.peers import structured
from benchmarks.run import Run
from benchmarks.sets import Set
from benchmarks.table import Row, Rows, Table, percent

SETS, CORPUS = ["multilabel/goemotions", "multilabel/reuters21578"], "tokens/uner-ewt"
OF_ITEMS, OF_ENTITIES = 0.15, 0.2
NEW_DOCUMENT = "-DOCSTART-"


def rows(run: Run) -> Rows:
    for data in run.sets(*SETS):
        truth = pd.Series(data.truth).str.get_dummies("|").astype(bool)
        given = spoil_sets(truth)
        peer = run.peer(structured.label_sets, data.content["text"], given)
        yield partial(label_sets, data, truth, given, peer)
    if run.has(CORPUS):
        path = run.folder / CORPUS / "items.conll"
        words = read_words(path)
        given = spoil_entities(words["tag"].to_numpy(object))
        yield partial(entities, path, words, given, run.peer(structured.tags, words, given))


def spoil_sets(table: pd.DataFrame) -> pd.DataFrame:
    """Common classes are gained more often. A last label is never lost: that would be no label."""
    rng, truth = np.random.default_rng(0), table.to_numpy()
    marks, sizes = truth.copy(), truth.sum(axis=0)
    for item in np.flatnonzero(rng.random(len(marks)) < OF_ITEMS):
        slip = rng.choice(["gained", "swapped"] + ["lost"] * int(truth[item].sum() > 1))
        others = sizes * ~truth[item]
        marks[item, rng.choice(np.flatnonzero(truth[item]))] = slip == "gained"
        marks[item, rng.choice(len(others), p=others / others.sum())] = slip != "lost"
    return pd.DataFrame(marks, columns=table.columns)


def label_sets(data: Set, truth: pd.DataFrame, marks: pd.DataFrame, peer: pd.DataFrame) -> Row:
    given = structured.joined(marks)
    findings = ours.audit(data, given, multi_label=True)[1]
    findings["suggested"] = structured.joined(findings["suggested"].str.get_dummies("|"))
    return row(data.name, [findings, peer], given, structured.joined(truth))


def read_words(path: Path) -> pd.DataFrame:
    """A row a word of a CoNLL file of `WORD TAG` lines, under the id that labelkin gives it."""
    words, sentence, place = [], 0, 0
    for number, line in enumerate(path.read_text("utf-8").split("\n")):
        place = place + 1 if line and not line.startswith(NEW_DOCUMENT) else 0
        sentence += place == 1
        if place:
            words.append((f"{sentence}:{place}", number, sentence, *line.rsplit(" ", 1)))
    return pd.DataFrame(words, columns=["id", "line", "sentence", "word", "tag"])


def spoil_entities(truth: np.ndarray) -> np.ndarray:
    rng, tags = np.random.default_rng(0), truth.copy()
    types = {tag[2:] for tag in truth if tag != "O"}
    for start in np.flatnonzero([tag.startswith("B-") for tag in truth]):
        end, kind = start + 1, truth[start][2:]
        while end < len(truth) and truth[end].startswith("I-"):
            end += 1
        if rng.random() >= OF_ENTITIES:
            continue
        slip = rng.choice(["missed", "retyped", "cut short"])
        if slip == "retyped":
            other = rng.choice(sorted(types - {kind}))
            tags[start:end] = [tag.replace(kind, other) for tag in truth[start:end]]
        else:
            tags[start if slip == "missed" else end - 1 : end] = "O"
    return tags


def entities(path: Path, words: pd.DataFrame, given: np.ndarray, peer: pd.DataFrame) -> Row:
    lines = np.array(path.read_text("utf-8").split("\n"), object)
    lines[words["line"]] = words["word"].to_numpy(object) + " " + given
    with timing.scratch() as folder:
        (folder / path.name).write_text("\n".join(lines), "utf-8")
        findings = labelkin.audit(labelkin.Dataset(folder / path.name)).findings
    sides = [ours.in_order(findings, words["id"].to_numpy()), peer]
    return row(path.parent.name, sides, given, words["tag"].to_numpy(object))


def row(name: str, sides: list[pd.DataFrame], given: np.ndarray, truth: np.ndarray) -> Row:
    wrong = percent(np.mean(given != truth))
    return {"Set": name, "Wrong": wrong, **scores.compare(sides, given, truth)}


TABLE = Table(
    "Several labels an item, and entities",
    f"In one draw, {OF_ITEMS:.0%} of the items gain a label, lose one or have one swapped, and "
    f"{OF_ENTITIES:.0%} of the entities are missed, retyped or cut short; figures count whole sets "
    "of labels, or words, and Left takes every flag's suggestion. "
    "Cells are labelkin / cleanlab, which has five-fold logistic regression: "
    "one a class on TF-IDF, or on each word, its shape and its neighbours.",
    rows,
    means=False,
)
