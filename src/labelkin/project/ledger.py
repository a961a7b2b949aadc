"""Answers as rows: taken from a file or a new batch, checked, and told from those already held."""

import re

import numpy as np
import pandas as pd

from labelkin.data import cells, labelstudio, limits
from labelkin.data.answers import sets_aside
from labelkin.data.classes import Classes, label_text
from labelkin.data.encoded import NONE, Labels, Votes
from labelkin.data.escaping import unescape
from labelkin.data.reading import TableLike, read_table
from labelkin.data.table import Table
from labelkin.errors import InputError, Notes
from labelkin.project.state import OCCASION, State
from labelkin.wording import count, near_spelling, quote

COLUMNS = ["id", "label", "annotator", "round", "trusted", "random"]


def from_labels(
    ids: pd.Series, names: list[str], labels: Labels, votes: Votes | None
) -> pd.DataFrame:
    """The labels, votes and reviews that come with a batch, in the order that lets them stand."""
    spelt, people = (
        np.array([*names, ""], object),
        np.array([*(votes.annotators if votes else []), ""], object),
    )
    item, label, who = (
        (votes.item, votes.label, votes.annotator) if votes else [np.zeros(0, int)] * 3
    )
    agrees = label == labels.given[item]
    kept = np.argsort(agrees, kind="stable")
    if votes is not None and votes.sole:
        kept = kept[~labels.trusted[item[kept]]]
    bare = np.setdiff1d(np.flatnonzero((labels.given != NONE) & ~labels.trusted), item[agrees])
    ruled = np.flatnonzero((labels.verified != NONE) | labels.set_aside)
    rows = np.concatenate([item[kept], bare, ruled])
    trusted = np.arange(len(rows)) >= len(rows) - len(ruled)
    columns = {
        "id": ids.array[rows],
        "label": spelt[np.concatenate([label[kept], labels.given[bare], labels.verified[ruled]])],
        "annotator": people[np.append(who[kept], np.full(len(bare) + len(ruled), NONE))],
        "round": 0,
        "trusted": trusted,
        "random": trusted & labels.random[rows],
    }
    return pd.DataFrame(columns)


def read_answers(
    source: TableLike, annotator: str | None, trusted: bool, notes: Notes
) -> tuple[Table, int]:
    """The rows that hold an answer, and how many were blank. An unknown round is NONE."""
    table = read_table(source, "answers", ["verdict", "label"], notes)
    table = labelstudio.annotations(table) or table
    fix = "Answers have the columns id,label[,round][,annotator]."
    ids = table.text(table.require("id", fix))
    labels = label_text(table, table.find("verdict") or table.require("label", fix))
    if table.separator and (table.find("round") or table.find("verdict")):  # a sheet of ours
        ids, labels = unescape(ids), unescape(labels)
    rounds = np.full(len(table), float(NONE))
    if column := table.find("round"):
        rounds = np.nan_to_num(table.numbers(column), nan=NONE)
        table.check((rounds < NONE) | (rounds > 1e9) | (rounds % 1 != 0), column, "is not a round.")
    who, marks = table.find("annotator"), table.find("random")
    answers = table.holding(
        id=ids,
        label=labels,
        annotator=annotator.strip() if annotator else table.text(who) if who else "",
        round=rounds.astype(int),
        trusted=trusted,
        random=trusted and marks is not None and table.flags(marks),
    )
    filled = (labels != "").to_numpy(bool)
    return answers.only(filled), int((~filled).sum())


def spelt_as_known(table: Table, known: list[str], declared: list[str]) -> pd.Series:
    """Labels in the project's own spelling, and "" where no class fits.

    A new class is welcome, unless it looks like a slip for another and was not `declared`.
    """
    labels = table.frame["label"]
    labels = labels.mask(sets_aside(labels), "")
    names = list(dict.fromkeys([*known, *declared]))
    spelling = {"": ""}
    for label, times in labels[labels != ""].value_counts().items():
        (code,) = Classes.named(names).codes(pd.Series([label]))
        if code == NONE:
            near = near_spelling(str(label), names)
            if near and _letters(near) != _letters(str(label)):
                table.refuse(
                    (labels == label).to_numpy(bool),
                    "label",
                    f"is a new class ({count(times, 'answer')}) that looks like a slip for "
                    f"{quote(near)}. Mend it, or confirm it with --class {quote(label)}.",
                )
            names.append(str(label))
        spelling[str(label)] = names[code]
    if len(names) > limits.CLASSES:
        raise InputError(f"That makes {len(names):,} classes; the limit is {limits.CLASSES:,}.")
    return labels.map(spelling).astype(cells.TEXT)


def _letters(name: str) -> str:
    """`room 11` is no slip for `room 1`."""
    return re.sub(r"\d+", "0", name)


def news(table: Table, state: State, declared: list[str]) -> pd.DataFrame:
    """The answers that the project does not hold yet.

    An answer without a round belongs to the last round in which its item was asked, else to 0.
    """
    table.check(state.places(table.frame["id"]) == NONE, "id", "is not the id of an item.")
    rows = table.frame.assign(label=spelt_as_known(table, state.classes, declared))
    last_asked = rows["id"].map(state.asks.groupby("id")["round"].max()).fillna(0).astype(int)
    unnumbered = (rows["round"] == NONE).to_numpy()
    rows = rows.assign(round=rows["round"].mask(unnumbered, last_asked))
    repeated = rows.duplicated([*OCCASION, "label"]).to_numpy()
    torn = rows.duplicated(OCCASION).to_numpy() & ~repeated
    table.check(torn, "id", "has two different answers from one annotator. Keep one.")

    def among(keys: list[str]) -> np.ndarray:
        """Whether each row is what that annotator last said, under these keys."""
        last = state.answers.drop_duplicates(keys, keep="last")[[*keys, "label"]]
        return pd.MultiIndex.from_frame(rows[list(last)]).isin(pd.MultiIndex.from_frame(last))

    known = np.where(unnumbered, among(["id", "annotator", "trusted"]), among(OCCASION))
    return rows[~(known | repeated)][COLUMNS]
