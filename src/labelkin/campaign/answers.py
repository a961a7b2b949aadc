"""Take in answers: read them, check them, drop those already held, and screen the rest.

Screening gives each answer a score, a weight and a fate, which never change afterwards.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from labelkin.arrays import Floats, Mask
from labelkin.campaign import store
from labelkin.campaign.state import OCCASION, State, shown_names
from labelkin.campaign.store import Store, Write
from labelkin.data.classes import RARE_SPELLING, find_classes
from labelkin.data.encoded import NONE
from labelkin.data.reviews import answer_column, sets_aside
from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.cells import unescape
from labelkin.io.reading import TableLike, read_table
from labelkin.io.table import Table
from labelkin.wording import near_spelling, quote

COLUMNS = ["id", "label", "annotator", "round", "trusted", "model"]

RESULTS = ["score", "weight", "fate"]  # the columns that screening fills in
FEWEST_FOR_CNLD = 20  # CNLD always rejects the worst of a batch, however small the batch


@dataclass(frozen=True)
class Receipt:
    """What became of the answers that were just given.

    Attributes:
        answers: A row per answer recorded, the most doubted first, with the columns
            `id, label, annotator, round, fate, score, suggested, reason`. The fate is "accepted",
            "doubted", "trusted" or "set aside".
        repeated: How many the project already held, and did not count again.
        blank: How many rows held no answer.
        model_labelled: How many of those recorded are a model's.

    Examples:
        >>> import pandas as pd
        >>> import labelkin
        >>> data = labelkin.Dataset(pd.DataFrame({"text": ["it purrs", "it barks"]}))
        >>> project = labelkin.Project.create("pets.labelkin", data, classes=["cat", "dog"])
        >>> receipt = project.answer(pd.DataFrame({"id": [0, 1], "label": ["Cat", ""]}))
        >>> receipt.answers[["label", "fate"]].values.tolist(), receipt.blank
        ([['cat', 'accepted']], 1)
    """

    answers: pd.DataFrame
    repeated: int = 0
    blank: int = 0
    model_labelled: int = 0


def plan_answers(
    state: State, answers: Table, blank: int, declared: list[str], model: bool, notes: Notes
) -> Write[Receipt]:
    """Check and screen the `answers` that `read_answers` gave. `declared` are new classes."""
    rows = _not_yet_held(answers, state, declared, model, notes)
    after = state.with_answers(rows, declared)
    screened = screen(after)
    _ = after.campaign.judgement  # fit now, so that the fit is cached for the next command
    unasked = (screened["answer"] == 0) & (screened["round"] > state.last_round)

    def write(opened: Store) -> Receipt:
        screened.loc[unasked, "round"] = opened.last_round() + 1  # pages may have gone on
        if len(rows) or set(declared) - set(state.classes):
            event = opened.add_event("answer", {"classes": declared, "answers": len(rows)})
            opened.insert_frame("asks", screened[unasked][["id", "round"]].assign(event=event))
            save(opened, event, screened)
            after.cache_fit(opened, event)
        return receipt(screened, len(answers) - len(rows), blank)

    return write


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


def _not_yet_held(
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

    Each class must be known, `declared` or marked as new, unless the project has none yet.
    """
    known = [*state.choices, *declared] or _first_classes(
        state.task.split(table, "label", []), notes
    )
    return state.task.as_stored(table, state.items.sources, known, notes)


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


def screen(state: State) -> pd.DataFrame:
    """The unscreened rows of `state.answers` with their `RESULTS`, and a reason for each doubt."""
    rows = state.answers[state.answers["weight"].isna()]
    score, doubted = np.full(len(rows), np.nan), np.zeros(len(rows), bool)
    suggested, reason = (np.full(len(rows), "", object) for _ in range(2))
    item = state.places(rows["id"])
    weight: Floats = np.ones(len(rows))
    trusted, aside = rows["trusted"].to_numpy(), (rows["label"] == "").to_numpy(bool)
    if (~trusted & ~aside).any():
        _, screening = state.campaign.screened()
        weight = screening.weights[item]
        if (detection := screening.detection) is not None:
            results = state.results(detection)
            labels, names = results.data.labels, np.array([*results.data.classes, ""], object)
            findings, said = results.findings, rows["label"].to_numpy(object)
            is_label = said == names[labels.given[item]]
            differs = said != names[findings.suggested[item]]
            doubted = np.where(is_label, findings.flagged[item], differs) & ~trusted & ~aside
            if detection.chances is not None:
                own = names[detection.candidates[item]] == said[:, None]
                score = np.where(aside, np.nan, 1 - (detection.chances[item] * own).sum(axis=1))
            score[is_label] = findings.score[item[is_label]]
            suggested[doubted] = names[findings.suggested[item[doubted]]]
            reason[doubted] = "another answer about this item is better supported"
            reason[doubted & is_label] = results.reasons(item[doubted & is_label])
    if (outvoted := aside & ~trusted).any():
        outvoted &= ~state.campaign.data.labels.set_aside[item]
        aside, doubted = aside & ~outvoted, doubted | outvoted
        reason[outvoted] = "the item keeps the class that another answer gave it"
    return rows.assign(
        score=np.where(trusted, 0, score),
        weight=np.where(trusted, 1, weight),
        fate=np.select([aside, trusted, doubted], ["set aside", "trusted", "doubted"], "accepted"),
        suggested=pd.array(suggested, cells.TEXT),
        reason=pd.array(reason, cells.TEXT),
    )


def save(opened: Store, event: int, screened: pd.DataFrame) -> None:
    """Add the new answers, and fill in the results of those that were stored unscreened."""
    new = screened["answer"] == 0
    opened.insert_frame("answers", screened[new][COLUMNS + RESULTS].assign(event=event))
    opened.connection.executemany(
        "UPDATE answers SET score = ?, weight = ?, fate = ? WHERE answer = ? AND fate IS NULL",
        screened[~new][[*RESULTS, "answer"]].itertuples(index=False),
    )


def screen_stored(path: Path, state: State) -> None:
    """Screen the answers that a browser stored unscreened, both in the file and in `state`."""
    fewest = FEWEST_FOR_CNLD if state.setup.policy in ("cnld", "probabilistic") else 1
    if state.answers["weight"].isna().sum() < fewest:
        return
    screened = screen(state)
    with store.transaction(path, write=True) as opened:
        save(opened, 0, screened)
    state.answers.loc[screened.index, RESULTS] = screened[RESULTS]


def receipt(screened: pd.DataFrame, repeated: int = 0, blank: int = 0) -> Receipt:
    """Report on those of the `screened` answers that are new."""
    new = screened[screened["answer"] == 0]
    new = new.assign(annotator=new["annotator"].mask(new["model"], shown_names(new)))
    rows = new[["id", "label", "annotator", "round", "fate", "score", "suggested", "reason"]]
    rows = rows.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    return Receipt(rows, repeated, blank, int(new["model"].sum()))
