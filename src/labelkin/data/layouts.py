"""Tables in other layouts, brought to the usual one: a row an item, with one column of labels.

Classes may come as a 0/1 column each. Votes may come as a row each, as a column for each annotator,
or in a file of their own.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Mask
from labelkin.data.classes import Reader, label_text, unlisted
from labelkin.data.ids import id_text, item_ids
from labelkin.data.roles import Roles, expand
from labelkin.data.sources import Sources
from labelkin.errors import InputError, Notes
from labelkin.io import cells, lists
from labelkin.io.reading import TableLike, read_table
from labelkin.io.table import Table
from labelkin.wording import quote, some, unused_name

NONE_APPLY = "(none)"  # the class of a row that has a 0 for every class


def as_items(
    table: Table, roles: Roles, labels: Sequence[str], voters: Sequence[str], multi_label: bool
) -> Sources:
    """The items with their ids, their roles resolved, and any votes that the table holds itself.

    `labels` and `voters` are the names or globs that were given as --label and as --votes.
    """
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    read = Table.text if multi_label else label_text
    key = table.require(roles.id, "Check --id.") if roles.id else table.find("id")
    table, label = _with_one_label_column(table, labels, multi_label)
    annotator = None if voters else roles.annotator or table.origin.annotator
    roles, votes = replace(roles, id=key, label=label, annotator=annotator), None
    if voters:
        table, votes = _votes_in_columns(table, roles, voters, read)
    else:
        table, votes = _votes_in_rows(table, roles, read)
    table, image, pictures = _with_picture_paths(table, roles.image)
    withheld = [table.origin.split, *table.origin.bookkeeping]
    ignore = [*roles.ignore, *(name for name in table.columns if name in withheld)]
    annotator = annotator if votes is None else None
    roles = replace(roles, image=image, ignore=ignore, annotator=annotator).resolved(table)
    sources = Sources(table, roles, item_ids(table, roles.id), votes=votes, pictures=pictures)
    if not multi_label:
        sources.labels()  # so that a wrong label column is refused before any large file is read
    return sources


def _with_one_label_column(
    table: Table, patterns: Sequence[str], multi_label: bool
) -> tuple[Table, str | None]:
    """The table, and the name of its column of labels."""
    columns = expand(table, patterns, "label", set())
    if len(columns) > 1:
        return _from_indicator_columns(table, columns, multi_label)
    label = columns[0] if columns else table.find("label")
    if label is None:
        return table, None
    return _from_vectors(table, label) if multi_label else unlisted(table, label), label


def _from_indicator_columns(
    table: Table, columns: list[str], multi_label: bool
) -> tuple[Table, str]:
    ticks, filled = _ticks(table, columns)
    if not multi_label:
        table.check(
            ticks.sum(axis=1) > 1,
            columns[0],
            "is in a row with several classes. That needs --multi-label.",
        )
    if piped := [column for column in columns if lists.JOIN in column]:
        raise InputError(f"{table.name}: rename {quote(piped[0])}, since | separates classes.")
    written = table.frame[columns].to_numpy(object)
    yes = written[ticks][0] if ticks.any() else 1
    no = written[~ticks & filled][0] if (~ticks & filled).any() else None
    label, labels = (
        unused_name("label", table.columns),
        _listed(ticks, np.asarray(filled.any(axis=1)), columns, multi_label),
    )

    def into_columns(cleaned: pd.DataFrame) -> pd.DataFrame:
        now = [_classes(cell, multi_label) for cell in cleaned[label]]
        answered = np.array([bool(own) for own in now])
        # A review may name a class that has no column yet.
        new = sorted(set[str]().union(*now) - {NONE_APPLY, *columns})
        cleaned = cleaned.assign(**dict.fromkeys(new, no))
        was, was_filled = _ticks(Table(table.name, cleaned), [*columns, *new])
        for place, name in enumerate([*columns, *new]):
            has, cell = (
                np.array([name in own for own in now]),
                cleaned[name].to_numpy(object, copy=True),
            )
            anew = (has != was[:, place]) | ~was_filled[:, : len(columns)].any(axis=1)
            cell[anew & has], cell[anew & ~has] = yes, no
            cell[~answered] = None
            cleaned[name] = pd.Series(cell, cleaned.index).infer_objects()
        return cleaned.drop(columns=label)

    items = table.with_origin(bookkeeping=[*table.origin.bookkeeping, *columns])
    return items.rewritten({label: labels}, into_columns), label


def _ticks(table: Table, columns: list[str]) -> tuple[Mask, Mask]:
    """Rows by columns: which cells say yes, and which are not blank."""
    filled = np.column_stack([table.text(column) != "" for column in columns]).astype(bool)
    return np.column_stack([table.flags(column) for column in columns]), filled


def _from_vectors(table: Table, label: str) -> Table:
    """Read cells such as `[0, 1, 1]`, all of one length, as the classes 1 and 2."""
    text = table.text(label)
    filled = (text != "").to_numpy(bool)
    is_vector = text[filled].str.fullmatch(r"\[\s*[01](?:\.0?)?(?:[,\s]+[01](?:\.0?)?)+\s*\]")
    digits = text[filled].str.replace(r"\.0?|\D", "", regex=True)
    if not is_vector.all() or digits.str.len().nunique() != 1:
        return table
    names = list(map(str, range(len(digits.iloc[0]))))
    ticks = np.zeros((len(table), len(names)), bool)
    ticks[filled] = np.array(list(map(list, digits))) == "1"
    model, labels = table.frame[label][filled].iloc[0], _listed(ticks, filled, names, True)
    own_cell = dict(zip(map(frozenset, labels), table.frame[label], strict=True))

    def as_vector(cell: Any) -> Any:
        if (own := frozenset(_classes(cell, multi_label=True))) in own_cell:
            return own_cell[own]
        if new := own - {NONE_APPLY, *names}:
            raise InputError(f"The class {some(new)} has no place in the vectors of {table.name}.")
        return cells.like(model, [int(name in own) for name in names]) if own else None

    def into_vectors(cleaned: pd.DataFrame) -> pd.DataFrame:
        return cleaned.assign(**{label: cleaned[label].map(as_vector)})

    return table.rewritten({label: labels}, into_vectors)


def _listed(ticks: Mask, answered: Mask, names: list[str], multi_label: bool) -> Any:
    """Each row's classes: as lists with `multi_label`, so that names may hold commas."""
    rows = [
        [name for name, tick in zip(names, row, strict=True) if tick] or [NONE_APPLY] * is_answered
        for row, is_answered in zip(ticks.tolist(), answered.tolist(), strict=True)
    ]
    return pd.Series(rows if multi_label else list(map("".join, rows)), dtype=object).to_numpy()


def _classes(cell: Any, multi_label: bool) -> set[str]:
    if cells.is_blank(cell):
        return set()
    listed = cells.parsed(cell) if multi_label else [cell]
    return set(map(str, str(cell).split(lists.JOIN) if listed is None else listed))


def _votes_in_columns(
    table: Table, roles: Roles, patterns: Sequence[str], read: Reader
) -> tuple[Table, Table]:
    """The items, and their votes as `id, annotator, label`. Each column is one annotator's."""
    columns = expand(table, patterns, "votes", {str(roles.id), str(roles.label)})
    ids = item_ids(table, roles.id)
    each = [table.holding(id=ids, annotator=name, label=read(table, name)) for name in columns]
    votes = pd.concat([one.frame for one in each], ignore_index=True)
    items = table.with_origin(bookkeeping=[*table.origin.bookkeeping, *columns])
    return items, Table(table.name, votes[votes["label"] != ""])


def _votes_in_rows(table: Table, roles: Roles, read: Reader) -> tuple[Table, Table | None]:
    """A row for each id; and if some item has several answers, those as `id, annotator, label`.

    The items' own labels are then blank, so that each takes the majority of its votes.
    """
    key, label = roles.id, roles.label
    if not (key and label and roles.annotator) or (ids := table.text(key)).is_unique:
        return table, None
    annotator, labels = table.require(roles.annotator, "Check --annotator."), read(table, label)
    answered = (labels != "").to_numpy(bool)
    table.check(ids == "", key, "is no id. Give every row one.")
    # In a tool's export, rows with the same id are certain to be about the same item.
    varying = [] if table.origin.annotator else _about_the_votes(table, roles, ids, annotator)
    # Each item stands where its first row does, with the cells of its first answer.
    order = np.lexsort((~answered, pd.factorize(ids)[0]))
    items = table.frame.iloc[order[~ids.iloc[order].duplicated().to_numpy(bool)]]
    items = items.drop(columns=varying)
    if ids[answered].is_unique:
        return replace(table, frame=items), None
    votes = table.holding(id=ids, annotator=table.text(annotator), label=labels).only(answered)
    return replace(table, frame=items.drop(columns=annotator).assign(**{label: np.str_("")})), votes


def _about_the_votes(table: Table, roles: Roles, ids: pd.Series, annotator: str) -> list[str]:
    """The columns that differ between the rows of one id, such as the time of each vote.

    If only a few ids repeat, or the content that was asked for differs, then the rows are more
    likely different items that share an id by mistake, which is an error.
    """
    is_rare = 10 * ids.duplicated().sum() < ids.nunique()
    skipped = {roles.id, roles.label, annotator, *table.origin.bookkeeping}
    skipped.update(expand(table, roles.ignore, "ignore", set()))
    own = roles.resolved(table)
    asked = {*own.text, *own.use, *own.named()}
    varying = []
    for column in (name for name in table.columns if name not in skipped):
        text = table.text(column)
        differs = text != text.groupby(ids).transform("first")
        if differs.any() and (is_rare or column in asked):
            first, row = ids.index[ids == ids[differs].iloc[0]][0], ids.index[differs][0]
            raise InputError(
                f"{table.name}: the id {quote(ids[row])} is in both row {first} and row {row}, "
                f"which differ in {quote(column)}. Give each item its own id. If the rows are "
                "votes on one item, leave that column out with --ignore."
            )
        varying += [column] * bool(differs.any())
    if varying:
        table.notes.add(f"Left out {some(varying)}, since the votes on one item differ there.")
    return varying


def _with_picture_paths(
    table: Table, image: str | None
) -> tuple[Table, str | None, pd.Series | None]:
    """Take the pictures out of a Hugging Face data set, which holds each as `bytes` and `path`.

    Gives the table with the paths in their place, the name of that column, and the bytes.
    """
    image = image or next(iter(table.origin.pictures), None)
    if image not in table.origin.pictures or image is None:
        return table, image, None
    column, stored = image, table.frame[image].to_numpy(object)
    paths, files = ([cell and cell[part] for cell in stored] for part in ("path", "bytes"))
    table = table.rewritten({column: paths}, lambda frame: frame.assign(**{column: stored}))
    return table, column, pd.Series(files, dtype=object)


def read_votes(
    source: TableLike, id_column: str | None, notes: Notes, read: Reader = label_text
) -> Table:
    """A file of votes, as a table of `id, annotator, label`."""
    table = read_table(source, "annotations", ["label", "annotator"], notes)
    fix = "Annotations have the columns id,annotator,label."
    return table.holding(
        id=id_text(table, id_column, fix),
        annotator=table.text(table.require("annotator", fix)),
        label=read(table, table.require("label", fix)),
    )
