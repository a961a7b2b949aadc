"""Two versions of a labelled table, with their rows matched and their classes spelt alike."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.data import reviews
from labelkin.data.classes import Classes
from labelkin.data.encoded import NONE, Labels
from labelkin.data.ids import positions
from labelkin.data.keys import Identities
from labelkin.data.roles import names
from labelkin.data.sources import Sources
from labelkin.errors import InputError, Notes, quietly
from labelkin.io import cells
from labelkin.io.pictures import is_picture_folder
from labelkin.tasks.dataset import Dataset
from labelkin.tasks.task import Task, check_label_column
from labelkin.wording import count, quote, some

# The keywords of `Dataset` that say where the labels are. The others describe the evidence.
LABEL_KEYWORDS = ("worksheet", "id", "label", "multi_label", "task", "annotator", "votes")


@dataclass(frozen=True)
class Versions:
    """Every item of either version: the rows of `data`, and then those that only the other has.

    Attributes:
        data: The version that supplies the content and context.
        ids: Each item's id. Without ids, its row in `data`, or else in the other version.
        old: Each item's old label, or blank. Several labels are joined into one text.
        new: The same for the new version.
        in_old: Which items the old version has.
        in_new: The same for the new version.
        matched_by: How the rows were matched: by "id", "content" or "position".
    """

    data: Dataset
    ids: pd.Series
    old: pd.Series
    new: pd.Series
    in_old: Mask
    in_new: Mask
    matched_by: str

    @cached_property
    def kinds(self) -> pd.Series:
        """What happened to each item. It is blank if nothing did."""
        cases = {
            "added": ~self.in_old,
            "removed": ~self.in_new,
            "": self.old == self.new,
            "labelled": self.old == "",
            "unlabelled": self.new == "",
        }
        tests = [np.asarray(one, bool) for one in cases.values()]
        return pd.Series(np.select(tests, list(cases), "relabelled"), dtype=cells.TEXT)


def read_versions(old: Any, new: Any, old_label: str | None, describe: dict[str, Any]) -> Versions:
    """Read and match both versions. Notes on either go to those of `Versions.data`.

    The evidence is the new version's, unless only the old one has the content.
    """
    if is_picture_folder(old) or is_picture_folder(new):
        raise InputError(
            "In a folder of pictures, a new label changes a picture's id. List each version in a "
            "table of id,label,image, with ids that stay the same, and give --image."
        )
    for_new = {name: describe[name] for name in LABEL_KEYWORDS if name in describe}
    for_old: dict[str, Any] = for_new | ({"label": old_label} if old_label else {})
    with quietly():
        try:
            before = Dataset(old, **for_old)
        except InputError as error:
            option = "--old-label" if old_label else "--label, or give --old-label"
            raise InputError(str(error).replace("Check --label", f"Check {option}")) from None
        after = Dataset(new, **for_new)
        old_labels, new_labels = _labels(before), _labels(after)
    if old_label and after.sources.items.find(old_label) not in (None, after.sources.roles.label):
        describe = describe | {"ignore": [*names(describe.get("ignore")), old_label]}
    from_old = _only_old_has_content(before, after, describe)
    data = Dataset(old, **describe | for_old) if from_old else Dataset(new, **describe)
    for note in (*before.notes, *after.notes):
        data.notes.add(note)

    old_labels = _spelt_like(old_labels, new_labels)
    other, own, others = (
        (after, old_labels, new_labels) if from_old else (before, new_labels, old_labels)
    )
    places, matched_by = _match(data, other, own, others)
    rest = np.setdiff1d(np.arange(len(other)), places)
    rows = np.append(places, rest)
    ids = pd.concat([data.sources.ids, other.sources.ids.take(rest)], ignore_index=True)
    own = own.reindex(ids.index, fill_value="")
    others = others.take(rows).reset_index(drop=True).where(rows != NONE, "")
    in_own, in_other = np.arange(len(ids)) < len(data), rows != NONE
    if from_old:
        return Versions(data, ids, own, others, in_own, in_other, matched_by)
    return Versions(data, ids, others, own, in_other, in_own, matched_by)


def named_labels(task: Task, sources: Sources, notes: Notes) -> tuple[pd.Series, Labels]:
    """The name of each code, with a last, blank one for NONE; and the labels as those codes."""
    classes, labels, _ = task.read_labels(sources, notes)
    return pd.Series([*classes.names, ""], dtype=cells.TEXT), labels


def _labels(data: Dataset) -> pd.Series:
    if not data.task.is_tabular:
        raise InputError(
            f"labelkin diff compares labels of whole items, and not {data.task.title}."
        )
    check_label_column(data.sources)
    known, labels = named_labels(data.task, data.sources, data.notes)
    return known.take(labels.given).reset_index(drop=True)


def _spelt_like(labels: pd.Series, model: pd.Series) -> pd.Series:
    """`labels` in the spelling of `model`, so that "Cat" for "cat" or 7.0 for 7 is no change."""
    known = pd.Series(model.unique(), dtype=cells.TEXT)
    codes = Classes.named(list(known)).codes(labels)
    return labels.where(codes == NONE, known.take(codes).array)


def _only_old_has_content(old: Dataset, new: Dataset, describe: dict[str, Any]) -> bool:
    if any(describe.get(name) is not None for name in ("features", "probs")):
        return False  # an array is in the order of the new version's rows
    named = [*names(describe.get("text")), *names(describe.get("image"))]
    if any(old.sources.items.find(name) and not new.sources.items.find(name) for name in named):
        return True
    return bool(_content_columns(old)) and not _content_columns(new)


def _content_columns(data: Dataset) -> list[str]:
    return list(reviews.identities(data.sources).columns)


def _match(data: Dataset, other: Dataset, labels: pd.Series, others: pd.Series) -> tuple[Ints, str]:
    """The row of `other` for each row of `data`, or NONE; and what they were matched by."""
    one, two = data.sources, other.sources
    both = f"{two.items.name} and {one.items.name}"
    shared = [name for name in _content_columns(data) if name in two.items.columns]

    def digests(columns: list[str]) -> tuple[pd.Series, pd.Series]:
        own, known = (Identities(side.items, side.ids, columns, True) for side in (one, two))
        return own.contents, known.contents

    if one.roles.id and two.roles.id:
        places = positions(one.ids, two.ids)
        if (places == NONE).all():
            raise InputError(
                f"{both} have no id in common: theirs look like {quote(two.ids.iloc[0])} and "
                f"{quote(one.ids.iloc[0])}. Check --id."
            )
        if shared:
            _check_ids(one, places, *digests(shared), both, data.notes)
        return places, "id"

    if not shared:
        if len(data) != len(other) or one.roles.id or two.roles.id:
            raise InputError(f"{both} share neither ids nor content. Give both a column of ids.")
        return np.arange(len(data)), "position"
    # A column that numbers the rows, such as a saved index, is no content if it was made anew.
    lasting = [name for name in shared if not _numbers_rows(one, name)]
    choices = [shared, lasting] if 0 < len(lasting) < len(shared) else [shared]
    pairings = (_by_content(*digests(columns), labels, others) for columns in choices)
    places = max(pairings, key=lambda found: int((found != NONE).sum()))
    advice = (
        f"Without ids, rows are matched by {some(shared)}. If one of those was edited, leave it "
        "out with --ignore, or name a column of ids with --id."
    )
    if (matched := int((places != NONE).sum())) == 0:
        raise InputError(f"{both} have no row in common. {advice}")
    if matched < min(len(data), len(other)):
        data.notes.add(f"An edited row counts as one removed and one added. {advice}")
    return places, "content"


def _by_content(own: pd.Series, known: pd.Series, labels: pd.Series, others: pd.Series) -> Ints:
    """Pair rows of equal content. Among copies, those that kept their label are paired first."""
    if own.equals(known):
        return np.arange(len(own))
    places = np.array(reviews.pair_off(own + labels, known + others))
    left, free = np.flatnonzero(places == NONE), np.setdiff1d(np.arange(len(known)), places)
    places[left] = np.append(free, NONE)[reviews.pair_off(own.take(left), known.take(free))]
    return places


def _numbers_rows(sources: Sources, column: str) -> bool:
    values = replace(sources.items, notes=Notes(silent=True)).plain(column)
    return values is not None and bool((np.diff(values) == 1).all())


def _check_ids(
    sources: Sources, places: Ints, own: pd.Series, known: pd.Series, both: str, notes: Notes
) -> None:
    """Note the ids whose content was edited. Refuse ids that were dealt out anew."""
    edited = np.flatnonzero((own.to_numpy() != known.take(places).to_numpy()) & (places != NONE))
    if not len(edited):
        return
    example = quote(sources.ids.iloc[edited[0]])
    moved = int(own.take(edited).isin(known.drop_duplicates(keep=False)).sum())
    if moved > max(len(edited) / 2, 1):
        raise InputError(
            f"{both} have the same content under different ids in {count(moved, 'row')}. Were the "
            "rows numbered anew? Then remove the column of ids, to match the rows by content."
        )
    notes.add(
        f"The content differs under {count(len(edited), 'id')}, such as {example}. Both labels "
        f"are judged on the content in {sources.items.name}."
    )
