"""Turn a file of answers into rows to store: read it, check it, and drop what is already held."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from labelkin.arrays import Mask
from labelkin.campaign.state import OCCASION, State
from labelkin.data.classes import RARE_SPELLING, find_classes, known_classes
from labelkin.data.encoded import NONE
from labelkin.data.reviews import answer_column, sets_aside
from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.cells import unescape
from labelkin.io.reading import TableLike, read_table
from labelkin.io.table import Table
from labelkin.wording import near_spelling, quote

COLUMNS = ["id", "label", "annotator", "round", "trusted", "model"]


def read_answers(
    source: TableLike, state: State, annotator: str | None, trusted: bool, notes: Notes
) -> tuple[Table, int]:
    """The rows that hold an answer, and how many were blank. An unknown round is NONE."""
    table = read_table(source, "answers", ["verdict", "label"], notes)
    fix = "Answers have the columns id,label[,round][,annotator]."
    ids = table.text(table.require("id", fix))
    labels = state.task.text(table, answer_column(table, fix))
    if table.separator and (table.find("round") or table.find("verdict")):  # a sheet of ours
        ids, labels = unescape(ids), unescape(labels)
    rounds = np.full(len(table), float(NONE))
    if column := table.find("round"):
        rounds = np.nan_to_num(table.numbers(column), nan=NONE)
        table.check((rounds < NONE) | (rounds > 1e9) | (rounds % 1 != 0), column, "is not a round.")
    if np.isin(rounds, state.on_sheets["round"].unique()).any():
        if not table.find("annotation_id"):  # Label Studio's export has the verdict as its label
            table.require("verdict", "A review sheet needs that column, under that name.")
        if not trusted:
            raise InputError(f"{table.name} is a review sheet. Give its verdicts with --trusted.")
    who = table.find("annotator")
    answers = table.holding(
        id=ids,
        label=labels,
        annotator=annotator.strip() if annotator else table.text(who) if who else "",
        round=rounds.astype(int),
        trusted=trusted,
    )
    filled = (~labels.isin(["", "[]"])).to_numpy(bool)
    return answers.only(filled), int((~filled).sum())


def not_yet_held(
    table: Table, state: State, declared: list[str], model: bool, notes: Notes
) -> pd.DataFrame:
    """The answers that the project does not hold yet, as rows with `COLUMNS`.

    An answer without a round belongs to the last round in which its item was asked. If it was never
    asked, the answer opens a new round, unless it corrects what its annotator said in round 0.
    An answer without a name repeats anyone's like answer in its round, and the other way round.
    """
    table.check(state.places(table.frame["id"]) == NONE, "id", "is not the id of an item.")
    table.check(table.frame["round"] > state.last_round, "round", "is a round not yet asked.")
    rows = table.frame.assign(label=in_known_classes(state, table, declared, notes))
    rows = _with_known_annotators(rows, state, model)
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
    known |= among(held[held["annotator"] == ""], anyone) & ~rows["model"].to_numpy()
    known |= among(held, anyone) & (rows["annotator"] == "").to_numpy(bool)
    unasked = unnumbered & (rows["round"] == 0).to_numpy() & ~among(state.answers, OCCASION)
    rows = rows.assign(round=rows["round"].mask(unasked, state.last_round + 1))
    return rows[~(known | repeated)][COLUMNS]


def known_name(name: str, known: Iterable[str]) -> str:
    """The `known` annotator whose name differs from this one in case or spacing at most."""
    known = list(known)
    if name in known:
        return name
    words = name.casefold().split()
    return next((other for other in known if other.casefold().split() == words), name)


def _with_known_annotators(rows: pd.DataFrame, state: State, model: bool) -> pd.DataFrame:
    """Spell each annotator's name as the project does, and mark the answers of models.

    A name is a model's or a person's for good, so that a model's answer cannot pass for a person's.
    """
    is_model, spelt = dict(state.annotators), {}
    for typed in rows["annotator"].unique():
        name = spelt[typed] = known_name(typed, is_model)
        if model and not (name and is_model.get(name, True)):
            raise InputError(
                "Give the model a name that no person in the project has, with --annotator."
            )
        if is_model.setdefault(name, model) and rows["trusted"].any():
            raise InputError(
                f"{quote(name)} is a model, and a model's answers are never trusted. "
                "Leave out --trusted."
            )
    names = rows["annotator"].map(spelt).astype(cells.TEXT)
    return rows.assign(annotator=names, model=names.map(is_model).astype(bool))


def in_known_classes(state: State, table: Table, declared: list[str], notes: Notes) -> pd.Series:
    """The column `label` as the project stores it, with "" where no class fits.

    Each class must be known, `declared` or marked as new. With several labels an item, that goes
    for each label of an answer.
    """
    known = [*state.choices, *declared]
    named = state.task.split(table, "label", known)
    each = Table(table.name, named.set_axis(table.frame.index[named.index]).to_frame("label"))
    classes = known or _first_classes(named, notes)
    spelt = known_classes(each, "label", classes, notes, ", or give --class NAME")
    labels = spelt.mask(sets_aside(spelt), "").set_axis(named.index)
    if not labels.index.is_unique:
        labels = labels.groupby(level=0).agg(lambda own: state.task.joined(set(own) - {""}))
    labels = labels.reindex(range(len(table)), fill_value="")
    return labels.astype(cells.TEXT).set_axis(table.frame.index)


def _first_classes(labels: pd.Series, notes: Notes) -> list[str]:
    """The classes of a project that has none yet: those that its first answers name.

    A name that resembles a much commoner one is left out, and so is refused as a slip.
    """
    labels = labels[~sets_aside(labels) & ~labels.str.match(r"(?i)new\s*:")]
    found = find_classes(labels, labels[:0], notes)
    codes = found.codes(labels)
    sizes = dict(zip(found.names, np.bincount(codes[codes != NONE]), strict=True))

    def is_slip(name: str) -> bool:
        commoner = [other for other in sizes if sizes[name] <= RARE_SPELLING * sizes[other]]
        return near_spelling(name, commoner) is not None

    return [name for name in sizes if not is_slip(name)]
