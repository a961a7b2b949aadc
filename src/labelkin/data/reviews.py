"""A reviewer's verdicts on labels, from a filled sheet or a list.

The table may have been sorted or edited since a sheet was written. So each verdict is matched to
its item by the digest of the content in the sheet's key (see `keys`), and not by its id alone.
"""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from labelkin.arrays import Ints, Mask
from labelkin.data import keys
from labelkin.data.classes import NO_CLASS_FITS, Classes, Reader, known_classes, label_text
from labelkin.data.columns import cleaning_marks
from labelkin.data.encoded import NONE, Labels
from labelkin.data.ids import id_text, places_of, positions
from labelkin.data.keys import Identities
from labelkin.data.sources import Sources
from labelkin.errors import InputError, Notes
from labelkin.io import cells
from labelkin.io.cells import unescape, unescape_formulas
from labelkin.io.formats.corpus import Corpus
from labelkin.io.lists import JOIN, entries
from labelkin.io.reading import TableLike, read_table
from labelkin.io.table import Table
from labelkin.wording import count

_MOVED = (
    "Give the table as it was when the sheet was written. Or, if you are sure that these ids still "
    "name the same items, keep only the sheet's columns id and verdict."
)


@dataclass(frozen=True)
class Reviews(Table):
    """The rows of a file that have a verdict, as `id, label, random`.

    Attributes:
        rows: Every row, filled or not: its `id`, `random`, the label that it `judged` (blank if the
            file does not say), whether it is `filled`, and the parts of its key.
        written: The file as it was read.
    """

    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    written: Table | None = None


def read_reviews(
    source: TableLike, id_column: str | None, notes: Notes, read: Reader = label_text
) -> Reviews:
    """Read a list of verified labels, or a filled review sheet."""
    table = read_table(source, "reviewed", ["verdict", "label"], notes)
    fix = "Reviews have the columns id,label[,random], or are a filled review sheet."
    ids, labels = id_text(table, id_column, fix), read(table, answer_column(table, fix))
    is_sheet, given = table.find("verdict") is not None, table.find("label")
    judged = table.text(given) if is_sheet and given else pd.Series("", ids.index, cells.TEXT)
    if is_sheet and table.separator:
        ids, labels, judged = map(unescape, (ids, labels, judged))
    elif keys.of_other_ids(table, ids).any():  # a CSV sheet keeps its apostrophes in a frame
        ids, labels, judged = (unescape(unescape_formulas(one)) for one in (ids, labels, judged))
    marks, key = table.find("random"), keys.read(table, ids)
    random = table.flags(marks) if marks else np.zeros(len(table), bool)
    if (key["content"] != "").any():  # then only a key can say that a row was drawn
        random = key["place"].to_numpy() > 0
    filled = (labels != "").to_numpy(bool)
    if not filled.any():
        notes.add(f"{table.name} holds no verdicts.")
    rows = key.assign(id=ids, random=random, judged=judged, filled=filled)
    verdicts = pd.DataFrame({"id": ids, "label": labels, "random": random})[filled]
    return Reviews(table.name, verdicts, rows=rows, written=table)


def answer_column(table: Table, fix: str) -> str:
    """The column of verdicts. A review sheet's `label` is the old label, and never the verdict."""
    if table.find(keys.COLUMN) or (table.find("suggested") and table.find("reason")):
        return table.require("verdict", "A review sheet needs that column, under that name.")
    return table.find("verdict") or table.require("label", fix)


def sets_aside(verdicts: pd.Series) -> Mask:
    """Which verdicts say that no class fits the item."""
    return (verdicts.str.lower() == NO_CLASS_FITS).to_numpy(bool)


def checked(
    sources: Sources, multi_label: bool, notes: Notes, known: Iterable[str] = ()
) -> Sources:
    """The sources, with every verdict on the row that it judged, and naming a known class.

    `known` are classes that a verdict may name although no item has them.
    """
    if not sources.reviews:
        return sources
    items, label = sources.items, sources.roles.label
    own = [name for name in (label, *cleaning_marks(items, label, "before")) if name]
    columns = [(items, name) for name in own] + [(sources.votes, "label")] * bool(sources.votes)
    read: Reader = entries if multi_label else Table.text
    classes = [name for table, column in columns if table for name in read(table, column).unique()]
    classes += sources.class_names().values()
    classes += sources.probs.columns[1:] if sources.probs else []
    classes = [name for name in (*classes, *known) if name]

    reviews, labels = [], items.text(label) if label else None
    for table in followed(sources.reviews, identities(sources), labels, notes):
        if multi_label:
            listed = entries(table, "label", set(classes)).replace(sources.class_names())
            each = Table(
                table.name, listed.set_axis(table.frame.index[listed.index]).to_frame("it")
            )
            names = known_classes(each, "it", classes, notes)
            verdicts = names.groupby(level=0).agg(JOIN.join).reindex(table.frame.index).fillna("")
        else:
            names = verdicts = known_classes(table, "label", classes, notes)
        classes += [name for name in names.unique() if name != NO_CLASS_FITS]
        reviews.append(replace(table, frame=table.frame.assign(label=verdicts.astype(cells.TEXT))))
    return replace(sources, reviews=reviews)


def identities(sources: Sources) -> Identities:
    """Choose the columns whose content identifies an item in a sheet's keys.

    If sheets were given, these are the columns that they were written with, which are found by
    trying likely sets of columns against the signature in the keys.
    """
    items, roles = sources.items, sources.roles
    others = {*roles.named(), *cleaning_marks(items, roles.label, "before", "change")}
    spare = [name for name in items.columns if name not in others]
    named = [*roles.text, *roles.use, *filter(None, [roles.image])]
    brought = sources.features is not None or sources.probs is not None
    usual = named or ([] if brought and roles.id else spare)
    if not usual and roles.id is None:  # then only the context can tell the rows apart
        context = [*roles.group, *roles.tags, *roles.position, *roles.opinion]
        usual = [*context, *filter(None, [roles.sequence, roles.start, roles.end])]
    # The options may have changed since a sheet was written, or a column may have been added.
    choices = [usual, spare, *([one] for one in spare)]
    choices += [[name for name in spare if name != one] for one in spare[-50:]]
    signatures, contents = set[str](), set[str]()
    for table in sources.reviews:
        if isinstance(table, Reviews) and table.written is not None:
            choices.append([name for name in spare if name in table.written.columns])
            signatures.update(table.rows["columns"])
            contents.update(table.rows["content"])

    def of(columns: list[str]) -> Identities:
        is_content = set(columns) & {*named, *spare}
        features = None if is_content or roles.id else sources.features
        return Identities(items, sources.ids, columns, roles.id is None, features)

    # A signature is short, so among hundreds of columns a wrong choice can have it by chance.
    signed = [one for one in map(of, choices) if one.signature in signatures]
    if len({tuple(one.columns) for one in signed}) > 1:
        signed.sort(key=lambda one: not one.contents.isin(contents).any())
    return signed[0] if signed else of(usual)


def sentence_identities(corpus: Corpus) -> Identities:
    """A sentence's id, such as 12:1-30, says where it stands and how many words it has."""
    words, starts = corpus.words.tolist(), corpus.starts.tolist()
    spans = list(itertools.pairwise(starts))
    ids = [f"{number}:1-{end - start}" for number, (start, end) in enumerate(spans, 1)]
    text = pd.array([" ".join(words[start:end]) for start, end in spans], cells.TEXT)
    table = Table(corpus.name, pd.DataFrame({"words": text}))
    return Identities(table, pd.Series(ids, dtype=cells.TEXT), ["words"], positional=True)


def followed(
    tables: Iterable[Table], today: Identities, labels: pd.Series | None, notes: Notes
) -> list[Table]:
    """The reviews under the ids that their items have now. A verdict without its item is refused.

    `today` identifies the items as they are now. Their `labels` tell apart rows of equal content.
    """
    placed: list[Table] = []
    ruled: dict[str, int] = {}
    for table in tables:
        assert isinstance(table, Reviews)
        rows, keyed = table.rows, (table.rows["content"] != "").to_numpy(bool)
        if not keyed.any() and today.positional:
            _check_shown_content(table, today)
        if (rows["columns"][keyed] != today.signature).any():
            problem = f"{table.name} was written for other columns than {today.table.name} has now"
            if today.positional:
                raise InputError(f"{problem}, and the table has no ids. {_MOVED}")
            notes.add(f"{problem}, so its verdicts were placed by their ids alone.")
        elif keyed.any():
            ids = rows["id"].copy()
            said = rows.assign(verdict=table.frame["label"]).fillna({"verdict": ""})
            ids[keyed] = _ids_today(Table(table.name, said[keyed]), today, labels, ruled).array
            frame = table.frame.assign(id=ids[table.frame.index])
            # A key checks its id, so an unknown id is no typing slip: its row has been deleted.
            gone = (positions(frame["id"], today.ids) == NONE) & keyed[
                rows["filled"].to_numpy(bool)
            ]
            if gone.any() and not gone.all():
                frame = frame[~gone]
                lost = count(int(gone.sum()), "verdict")
                notes.add(f"{table.name}: {lost} on rows that the table no longer has; skipped.")
            table = replace(table, frame=frame, rows=rows.assign(id=ids))
        placed.append(table)
    return placed


def _ids_today(
    keyed: Table, today: Identities, labels: pd.Series | None, ruled: dict[str, int]
) -> pd.Series:
    """Today's id for each row of a sheet.

    Without ids, `ruled` holds the place that each earlier verdict was given, by its old id and its
    content, and gains those of this sheet. So verdicts on two copies never land on one of them.
    """
    rows, filled = keyed.frame, keyed.frame["filled"].to_numpy(bool)
    places = positions(rows["id"], today.ids)
    same = (today.contents_of(places).to_numpy() == rows["content"].to_numpy()) & (places != NONE)
    if not today.positional:
        changed = ~same & (places != NONE) & filled
        keyed.check(changed, "id", f"has other content than the reviewer saw. {_MOVED}")
        return rows["id"]

    # Copies of one content look alike to a reviewer, so any will do. Each row takes the best free
    # one: its own place if that has its label or its verdict, then any with its label, then any.
    names = rows["id"] + rows["content"]
    first = ~names.duplicated().to_numpy()
    text = today.contents.reset_index(drop=True)
    now = text + (labels.array if labels is not None else "")
    then = rows["content"] + (rows["judged"] if labels is not None else "")
    found = np.array([ruled.get(name, NONE) for name in names])
    there, corrected = now.to_numpy()[places], rows["content"] + rows["verdict"]
    unmoved = same & ((there == then.to_numpy()) | (there == corrected.to_numpy()))
    for stays, wanted, known in ((unmoved, then, now), (same, rows["content"], text)):
        free = ~np.isin(np.arange(len(text)), [*ruled.values(), *found])
        found = np.where((found == NONE) & first & stays & free[places], places, found)
        free[found[found != NONE]] = False
        if (left := (found == NONE) & first).any():
            found[left] = pair_off(wanted[left], known.where(free, ""))
    if (left := (found == NONE) & first).any():  # a second verdict on an item, after a sort
        found[left] = pair_off(rows["content"][left], text)
    places = found[first][positions(names, names[first])]
    keyed.check(
        (places == NONE) & filled, "id", f"is a row that {today.table.name} no longer has. {_MOVED}"
    )
    ruled.update(zip(names[filled], places[filled].tolist(), strict=True))
    return today.ids.take(places).where(places != NONE, "")


def pair_off(wanted: pd.Series, known: pd.Series) -> Ints:
    """The place in `known` of each text's first copy, of its second for the next, and so on."""

    def numbered(text: pd.Series) -> pd.Series:
        return text + "\t" + text.groupby(text).cumcount().astype(cells.TEXT)

    return positions(numbered(wanted), numbered(known))


def _check_shown_content(table: Reviews, today: Identities) -> None:
    """A sheet without keys shows its items' content, by which moved rows can be noticed."""
    assert table.written is not None
    shown, places = table.written, positions(table.rows["id"], today.ids)
    rows, differ = np.flatnonzero(places != NONE), []
    for name in [name for name in today.columns if name in shown.columns]:
        then = Identities(shown, table.rows["id"], [name], True).contents_of(rows)
        differ.append(then != replace(today, columns=[name]).contents_of(places[rows]))
    # A spreadsheet may spoil a few cells, or a whole column of dates, but not a fifth of them all.
    if differ and np.mean(differ) > 0.2 and np.mean(differ, axis=1).min() > 0.05:
        raise InputError(
            f"{table.name} shows other items than {today.table.name} has in those rows, and the "
            f"table has no ids. Was it sorted since? {_MOVED}"
        )


def with_reviews(labels: Labels, tables: list[Table], ids: pd.Series, classes: Classes) -> Labels:
    """Apply the verdicts. Of two files that rule on one item, the later wins.

    A sheet that judged other labels still gives true classes, but is no random sample of these.
    """
    verified, reviewed = labels.verified.copy(), labels.reviewed.copy()
    random, set_aside = labels.random.copy(), labels.set_aside.copy()
    for table in tables:
        item = places_of(table, ids)
        aside = sets_aside(table.frame["label"])
        codes = np.where(aside, NONE, classes.codes(table.frame["label"]))
        verified[item], reviewed[item], set_aside[item] = codes, True, aside
        table.check(verified[item] != codes, "id", "has two different verdicts. Keep one.")
        if isinstance(table, Reviews):
            judged = table.rows["judged"][table.frame.index]
            if ((judged != "") & (classes.codes(judged) != labels.given[item])).any():
                continue
        random[item[table.frame["random"].to_numpy(bool)]] = True
    return replace(labels, verified=verified, reviewed=reviewed, random=random, set_aside=set_aside)


def trusted_rows(sources: Sources) -> Mask:
    """The rows that the user trusts, and those that a reviewer corrected in an earlier cleaning."""
    trusted, corrected = sources.roles.trusted, corrected_rows(sources)
    return corrected | sources.items.flags(trusted) if trusted else corrected


def corrected_rows(sources: Sources) -> Mask:
    """The rows of a cleaned table whose label is a reviewer's, unless the old one was put back."""
    items, label = sources.items, sources.roles.label
    corrected = np.zeros(len(items), bool)
    for change in cleaning_marks(items, label, "change"):
        if label and (before := items.find(re.sub(r"change(_*)$", r"before\1", change))):
            marked = (items.text(change) == "reviewed") & (items.text(before) != items.text(label))
            corrected |= marked.to_numpy(bool)
    return corrected
