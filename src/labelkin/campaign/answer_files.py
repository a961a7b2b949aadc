"""Answers as rows: taken from a file or a new batch, checked, and told from those already held."""

import numpy as np
import pandas as pd

from labelkin.arrays import Mask
from labelkin.campaign.spelling import spelt_for
from labelkin.campaign.state import OCCASION, State
from labelkin.data.classes import label_text
from labelkin.data.encoded import NONE, Labels, Votes
from labelkin.data.reviews import answer_column
from labelkin.errors import Notes
from labelkin.io.escaping import unescape
from labelkin.io.formats import labelstudio
from labelkin.io.reading import TableLike, read_table
from labelkin.io.table import Table

COLUMNS = ["id", "label", "annotator", "round", "trusted", "random"]


def from_labels(
    ids: pd.Series, names: list[str], labels: Labels, votes: Votes | None
) -> pd.DataFrame:
    """The labels, votes and reviews that come with a batch, in the order that lets them stand."""
    spelt = np.array([*names, ""], object)
    people = np.array([*(votes.annotators if votes else []), ""], object)
    item = label = who = np.zeros(0, int)
    if votes is not None:
        item, label, who = votes.item, votes.label, votes.annotator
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
    source: TableLike, annotator: str | None, trusted: bool, notes: Notes, multi_label: bool = False
) -> tuple[Table, int]:
    """The rows that hold an answer, and how many were blank. An unknown round is NONE."""
    table = read_table(source, "answers", ["verdict", "label"], notes)
    table = labelstudio.annotations(table) or table
    fix = "Answers have the columns id,label[,round][,annotator]."
    ids = table.text(table.require("id", fix))
    labels = (Table.text if multi_label else label_text)(table, answer_column(table, fix))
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
    filled = (~labels.isin(["", "[]"])).to_numpy(bool)
    return answers.only(filled), int((~filled).sum())


def not_yet_held(table: Table, state: State, declared: list[str], notes: Notes) -> pd.DataFrame:
    """The answers that the project does not hold yet.

    An answer without a round belongs to the last round in which its item was asked. If there is
    none it opens a new one, unless it corrects what its annotator said in round 0.
    One without a name is a repeat of anyone's like answer in its round, and the other way round.
    """
    table.check(state.places(table.frame["id"]) == NONE, "id", "is not the id of an item.")
    table.check(table.frame["round"] > state.last_round, "round", "is a round not yet asked.")
    rows = table.frame.assign(label=spelt_for(state, table, declared, notes))
    last_asked = rows["id"].map(state.asks.groupby("id")["round"].max()).fillna(0).astype(int)
    unnumbered = (rows["round"] == NONE).to_numpy()
    rows = rows.assign(round=rows["round"].mask(unnumbered, last_asked))
    repeated = rows.duplicated([*OCCASION, "label"]).to_numpy()
    torn = rows.duplicated(OCCASION).to_numpy() & ~repeated
    table.check(torn, "id", "has two different answers from one annotator. Keep one.")

    def among(held: pd.DataFrame, keys: list[str]) -> Mask:
        return pd.MultiIndex.from_frame(rows[keys]).isin(pd.MultiIndex.from_frame(held[keys]))

    def last_said(keys: list[str]) -> Mask:
        return among(state.answers.drop_duplicates(keys, keep="last"), [*keys, "label"])

    known = np.where(unnumbered, last_said(["id", "annotator", "trusted"]), last_said(OCCASION))
    held, anyone = state.counted, ["id", "round", "trusted", "label"]
    known |= among(held[held["annotator"] == ""], anyone)
    known |= among(held, anyone) & (rows["annotator"] == "").to_numpy(bool)
    unasked = unnumbered & (rows["round"] == 0).to_numpy() & ~among(state.answers, OCCASION)
    rows = rows.assign(round=rows["round"].mask(unasked, state.last_round + 1))
    return rows[~(known | repeated)][COLUMNS]
