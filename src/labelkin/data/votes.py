"""Other people's classes for the items: annotators' votes, and opinions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, one_hot
from labelkin.data.classes import Classes, label_text, unlisted
from labelkin.data.encoded import NONE, UNNAMED, Votes
from labelkin.data.ids import id_text, locate
from labelkin.data.reviews import Reader, sets_aside
from labelkin.errors import InputError, Notes
from labelkin.io.reading import TableLike, read_table
from labelkin.io.table import Table
from labelkin.wording import count, did_you_mean, quote, some


def read_votes(
    source: TableLike, id_column: str | None, notes: Notes, read: Reader = label_text
) -> Table:
    """A table of `id, annotator, label`."""
    table = read_table(source, "annotations", ["label", "annotator"], notes)
    fix = "Annotations have the columns id,annotator,label."
    return table.holding(
        id=id_text(table, id_column, fix),
        annotator=table.text(table.require("annotator", fix)),
        label=read(table, table.require("label", fix)),
    )


def encode_votes(table: Table, ids: pd.Series, classes: Classes, notes: Notes) -> Votes:
    """The votes as arrays. If an annotator voted on an item twice, the later vote counts."""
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
    """Each column's class for each item, or NONE where it is blank or names no known class."""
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
