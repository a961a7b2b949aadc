"""An expert's verdicts on labels, from a filled sheet or a list."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from labelkin.arrays import Mask
from labelkin.data.classes import NO_CLASS_FITS, Classes, label_text
from labelkin.data.encoded import NONE, Labels
from labelkin.data.ids import id_text, places_of
from labelkin.errors import Notes
from labelkin.io.escaping import unescape
from labelkin.io.formats import labelstudio
from labelkin.io.reading import TableLike, read_table
from labelkin.io.table import Table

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
