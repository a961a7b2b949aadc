"""What people said about items, besides the label column: reviews, and annotators' votes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask, one_hot
from labelkin.data.classes import NO_CLASS_FITS, Classes, label_text, unlisted
from labelkin.data.encoded import NONE, UNNAMED, Labels, Votes
from labelkin.data.files.escaping import unescape
from labelkin.data.files.reading import TableLike, read_table
from labelkin.data.formats import labelstudio
from labelkin.data.ids import id_text, locate, places_of
from labelkin.data.table import Table
from labelkin.errors import InputError, Notes
from labelkin.wording import count, did_you_mean, quote, some

Reader = Callable[[Table, str], pd.Series]  # of a column of labels


def read_reviews(
    source: TableLike, id_column: str | None, notes: Notes, read: Reader = label_text
) -> Table:
    """A table of `id, label, random`, from a list of verified labels or a filled review sheet."""
    table = read_table(source, "reviewed", ["verdict", "label"], notes)
    table = labelstudio.annotations(table) or table
    fix = "Reviews have the columns id,label[,random], or are a filled review sheet."
    verdict = table.find("verdict")
    ids = id_text(table, id_column, fix)
    labels = read(table, answer_column(table, fix))
    if verdict and table.separator:
        ids, labels = unescape(ids), unescape(labels)
    marks = table.find("random")
    random = table.flags(marks) if marks else np.zeros(len(table), bool)
    filled = (labels != "").to_numpy(bool)
    if not filled.any():
        notes.add(f"{table.name} holds no verdicts.")
    if (random & filled).any() and (random & ~filled)[: np.flatnonzero(filled)[-1]].any():
        notes.add(
            f"{table.name}: some spot checks were passed over. If those were the hard ones, "
            "the error rate comes out too low."
        )
    return table.holding(id=ids, label=labels, random=random).only(filled)


def answer_column(table: Table, fix: str) -> str:
    """In a review sheet, `label` is what is on trial, and must never pass for the verdict."""
    if table.find("suggested") and table.find("reason"):
        return table.require("verdict", "A review sheet needs that column, under that name.")
    return table.find("verdict") or table.require("label", fix)


def with_reviews(labels: Labels, tables: list[Table], ids: pd.Series, classes: Classes) -> Labels:
    """Apply the verdicts. Of two files that rule on one item, the later wins."""
    verified, reviewed = labels.verified.copy(), labels.reviewed.copy()
    random, set_aside = labels.random.copy(), labels.set_aside.copy()
    for table in tables:
        item = places_of(table, ids)
        aside = sets_aside(table.frame["label"])
        codes = np.where(aside, NONE, classes.codes(table.frame["label"]))
        verified[item], reviewed[item], set_aside[item] = codes, True, aside
        table.check(verified[item] != codes, "id", "has two different verdicts. Keep one.")
        random[item[table.frame["random"].to_numpy(bool)]] = True
    return replace(labels, verified=verified, reviewed=reviewed, random=random, set_aside=set_aside)


def sets_aside(verdicts: pd.Series) -> Mask:
    return (verdicts.str.lower() == NO_CLASS_FITS).to_numpy(bool)


def read_votes(
    source: TableLike, id_column: str | None, notes: Notes, read: Reader = label_text
) -> Table:
    """A table of `id, annotator, label`."""
    table = read_table(source, "annotations", ["label", "annotator"], notes)
    table = labelstudio.annotations(table) or table
    fix = "Annotations have the columns id,annotator,label."
    return table.holding(
        id=id_text(table, id_column, fix),
        annotator=table.text(table.require("annotator", fix)),
        label=read(table, table.require("label", fix)),
    )


def encode_votes(table: Table, ids: pd.Series, classes: Classes, notes: Notes) -> Votes:
    """Several votes an item. Of one annotator's votes on one item, the last stands."""
    table = table.only(
        (table.frame["label"] != "").to_numpy(bool) & ~sets_aside(table.frame["label"])
    )
    (item,), known = locate(table, ["id"], ids, notes)
    rows = table.frame[known].assign(id=item)
    repeats = rows.duplicated(["id", "annotator"], keep="last") & (rows["annotator"] != "")
    rows = rows[~repeats].sort_values(["id", "annotator"], kind="stable")
    if rows.empty:
        raise InputError(f"{table.name} holds no votes.")
    who, names = _annotators(rows["annotator"])
    return Votes(names, rows["id"].to_numpy(), who, classes.codes(rows["label"]), sole=False)


def authors_as_votes(authors: pd.Series, given: Ints) -> Votes | None:
    """One vote an item: its label, from the annotator named beside it."""
    item = np.flatnonzero(given != NONE)
    if (authors.iloc[item] == "").all():
        return None
    who, names = _annotators(authors.iloc[item])
    return Votes(names, item, who, given[item], sole=True)


def _annotators(names: pd.Series) -> tuple[Ints, list[str]]:
    codes, distinct = pd.factorize(names.mask(names == "", UNNAMED), sort=True)
    return codes, list(distinct)


def encode_opinions(
    items: Table, columns: Sequence[str], classes: Classes, notes: Notes
) -> dict[str, Ints]:
    """Each column's class for each item. A blank abstains, and so does what is no known class."""
    opinions = {}
    for column in columns:
        said = unlisted(items, column).text(column)
        codes = classes.codes(said)
        unknown = said[(codes == NONE) & (said != "").to_numpy(bool) & ~sets_aside(said)]
        if len(unknown):
            common = unknown.value_counts().index
            notes.add(
                f"The opinion {quote(column)} names no known class for "
                f"{count(len(unknown), 'item')}, and abstains there: {some(common, 3)}."
                + did_you_mean(common[0], classes.names)
            )
        if (codes != NONE).any():
            opinions[column] = codes
        elif not len(unknown):
            notes.add(f"The opinion {quote(column)} is empty.")
    return opinions


def majority(votes: Votes, items: int, classes: int) -> Ints:
    """Each item's commonest vote. A tie goes to the annotators who agree most with the others."""
    ballots, owners = one_hot(votes.label, classes), one_hot(votes.item, items).T.tocsr()
    allies = (owners @ ballots)[votes.item, votes.label] - 1
    others = np.bincount(votes.item, minlength=items)[votes.item] - 1
    record = np.bincount(votes.annotator, allies) / (np.bincount(votes.annotator, others) + 1)
    best_last = np.lexsort((record[votes.annotator], allies))
    winners = np.full(items, NONE)
    winners[votes.item[best_last]] = votes.label[best_last]
    return winners
