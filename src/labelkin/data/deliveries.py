"""Encode new items in the terms of old ones, and join the two so that context can cross."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from labelkin.arrays import Mask, Matrix, dense, one_hot
from labelkin.data.classes import Classes
from labelkin.data.context import encode_attributes, encode_links, encode_nearness
from labelkin.data.encode import Encoding, encode_labels, encode_opinions
from labelkin.data.encoded import NONE, Attributes, Block, Columns, Encoded, Labels, Votes
from labelkin.data.features import encode_probs
from labelkin.data.ids import positions
from labelkin.data.sources import Sources
from labelkin.errors import InputError, Notes
from labelkin.io.table import Table
from labelkin.wording import count, quote


@dataclass(frozen=True)
class Delivered:
    """New items, encoded in the terms of old ones.

    Attributes:
        sources: The new items as they were read, under the old ones' column names.
        encoding: The new items by themselves. The old labels keep their codes.
        both: The new items and then the old ones, with the context that joins them.
    """

    sources: Sources
    encoding: Encoding
    both: Encoded


LabelReader = Callable[[Sources, Notes, Classes], tuple[Classes, Labels, Votes | None]]


def encode_like(
    old: Encoding,
    new: Sources,
    notes: Notes,
    read_labels: LabelReader = encode_labels,
    choices: Callable[[list[str]], list[str]] = list,
) -> Encoding:
    """The labels and content of new items, in the classes, terms and scales of the `old`.

    `choices` gives the classes that some labels are made of, which are the columns of `probs`.
    """
    model, items = old.arrays, new.items
    classes, labels, votes = read_labels(new, notes, old.classes)
    single = Classes.named(choices(classes.names))
    for column in [*old.content.columns.text, *old.content.columns.numbers]:
        items.require(column, "The items that it is checked against have one.")
    blocks, start = [], 0
    if model.content:
        matrix = old.content.transform(items, new.features, new.embeddings)
    for block in model.content:
        end = start + block.matrix.shape[1]
        own, start = matrix if len(model.content) == 1 else matrix[:, start:end], end
        blocks.append(replace(block, matrix=own if sp.issparse(block.matrix) else dense(own)))
    arrays = Encoded(
        classes.names,
        labels,
        tuple(blocks),
        None if new.probs is None else encode_probs(new.probs, new.ids, single),
        votes=votes,
        columns=model.columns and _columns_like(model.columns, items),
        opinions=encode_opinions(items, new.roles.opinion, classes, notes),
        texts=tuple(items.text(items.require(name)) for name in old.content.columns.text),
    )
    return Encoding(arrays, classes, old.content)


def _columns_like(old: Columns, items: Table) -> Columns:
    values = np.empty((len(old.names), len(items)))
    for row, name, levels in zip(values, old.names, old.levels, strict=True):
        column = items.require(name)
        if levels:
            codes = positions(items.text(column), pd.Series(levels))
            row[:] = np.where(codes == NONE, np.nan, codes)
        else:
            row[:], unread = items.try_times(column)
            if unread.any():
                items.notes.add(
                    f"{items.name}: the column {quote(name)} has {count(unread.sum(), 'cell')} "
                    f"without a number, such as {quote(items.text(column)[unread].iloc[0])}; read "
                    "as missing."
                )
    return replace(old, values=values.T)


def named_like(old: Encoding, new: Sources) -> Sources:
    """The new items with their content under the old column names, which may differ in case."""
    items, roles, used = new.items, new.roles, old.content.columns
    wanted = [*used.text, *used.numbers, *used.categories]
    to_old = {own: name for name in wanted if (own := items.find(name)) not in (None, name)}
    if not to_old:
        return new
    to_own = {name: own for own, name in to_old.items()}
    items = items.rewritten({}, lambda frame: frame.rename(columns=to_own))
    text, use = ([to_old.get(name, name) for name in own] for own in (roles.text, roles.use))
    items = replace(items, frame=items.frame.rename(columns=to_old))
    return replace(new, items=items, roles=replace(roles, text=text, use=use))


def check_alike(old: Sources, new: Sources) -> None:
    """Refuse new items that lack some of the old ones' content."""
    widths = [None if one.features is None else one.features.shape[1] for one in (old, new)]
    if widths[0] != widths[1] or sp.issparse(old.features) != sp.issparse(new.features):
        raise InputError(
            f"{old.items.name} has {count(widths[0] or 0, 'feature')}, and {new.items.name} has "
            f"{widths[1] or 0:,}. Give the new items' features in the same form: features= in "
            "Python, or --new-features."
        )
    if old.probs and new.probs and not new.probs.by_row and new.probs.frame.equals(old.probs.frame):
        _check_own_ids(old, new)
    if (old.probs is None) != (new.probs is None):
        raise InputError(f"Give probabilities for both {old.items.name} and {new.items.name}.")


def _check_own_ids(old: Sources, new: Sources) -> None:
    if len(shared := new.ids[positions(new.ids, old.ids) != NONE]):
        raise InputError(
            f"{new.items.name} and {old.items.name} both have the id {quote(shared.iloc[0])}, so a "
            "table that names it is ambiguous. Give the new items ids of their own."
        )


def beside(
    old: Sources, known: Encoded, new: Sources, encoding: Encoding, notes: Notes
) -> Delivered:
    """Join the new items to the old, with the links and groups within and between them."""
    fresh = encoding.arrays
    size, roles = len(fresh) + len(known), new.roles
    if new.links:
        _check_own_ids(old, new)
    # Without new links an id may be in both sets, and then means the old item.
    own = new.ids if new.links else pd.Series("\0", new.ids.index, old.ids.dtype)
    ids = pd.concat([own, old.ids])
    links = encode_links([*new.links, *about(old.links, old.ids, True)], ids, roles.directed, notes)
    times = {name: Table.times for name in (roles.start, roles.end) if name}
    readers: dict[str, Any] = times | dict.fromkeys(roles.position, Table.numbers)
    readers |= {roles.sequence: Table.text} if roles.sequence else {}
    columns = {
        name: np.concatenate([read(one.items, one.items.require(name)) for one in (new, old)])
        for name, read in readers.items()
    }
    when = Table(new.items.name, pd.DataFrame(columns, pd.RangeIndex(size)))
    attributes = encode_attributes(new.attributes, new.items, roles, new.ids, notes)
    both = replace(
        stacked_labels(fresh, known),
        content=tuple(map(_stacked, fresh.content, known.content)),
        relations=(*links, *encode_nearness(when, roles)),
        attributes=tuple(_merged(attributes, known.attributes, len(fresh))),
        columns=known.columns
        and fresh.columns
        and replace(known.columns, values=np.vstack([fresh.columns.values, known.columns.values])),
        texts=tuple(map(pd.concat, zip(fresh.texts, known.texts, strict=True))),
    )
    within = replace(both, content=(), columns=None, texts=()).subset(np.arange(len(fresh)))
    fresh = replace(fresh, relations=within.relations, attributes=within.attributes)
    return Delivered(new, replace(encoding, arrays=fresh), both)


def recoded(data: Encoded, classes: Classes) -> Encoded:
    """The labels and probabilities of `data` in the codes of `classes`, which include its own."""
    codes = classes.codes(pd.Series(data.classes))
    given, verified = (
        np.append(codes, NONE)[one] for one in (data.labels.given, data.labels.verified)
    )
    probs = None if data.probs is None else data.probs @ one_hot(codes, len(classes.names))
    return Encoded(classes.names, replace(data.labels, given=given, verified=verified), probs=probs)


def stacked_labels(fresh: Encoded, known: Encoded) -> Encoded:
    """The labels and probabilities of the new items and then of the old ones.

    Only the new items keep their votes and opinions.
    """
    pairs = zip(vars(fresh.labels).values(), vars(known.labels).values(), strict=True)
    silent, probs = np.full(len(known), NONE), None
    if fresh.probs is not None and known.probs is not None:
        more_classes = fresh.probs.shape[1] - known.probs.shape[1]
        probs = np.vstack([fresh.probs, np.pad(known.probs, ((0, 0), (0, more_classes)))])
    return Encoded(
        fresh.classes,
        Labels(*map(np.concatenate, pairs)),
        probs=probs,
        votes=fresh.votes,
        opinions={name: np.append(said, silent) for name, said in fresh.opinions.items()},
    )


def _stacked(first: Block, second: Block) -> Block:
    both = [first.matrix, second.matrix]
    matrix: Matrix = sp.vstack(both, "csr") if sp.issparse(both[0]) else np.vstack(both)
    return replace(first, matrix=matrix)


def _merged(new: list[Attributes], old: Sequence[Attributes], offset: int) -> list[Attributes]:
    """Each kind of attribute that the old items have, with the new items' entries first."""
    merged = []
    for kind in old:
        kind = replace(kind, item=kind.item + offset)
        for more in (one for one in new if one.name == kind.name):
            codes, values = pd.factorize(pd.Series([*kind.values, *more.values]))
            kind = replace(
                kind,
                values=list(values),
                item=np.append(more.item, kind.item),
                value=np.append(codes[len(kind.values) :][more.value], kind.value),
                confidence=np.append(more.confidence, kind.confidence),
            )
        merged.append(kind)
    return merged


def about(tables: list[Table], ids: pd.Series, wholly: bool) -> list[Table]:
    """The rows of links, attributes or votes that name only these ids, or at least one of them."""
    found = (table.only(_names(table, ids, wholly)) for table in tables)
    return [table for table in found if len(table)]


def _names(table: Table, ids: pd.Series, wholly: bool = False) -> Mask:
    ends = ["source", "target"] if "source" in table.frame else ["id"]
    known = np.array([positions(table.frame[end], ids) != NONE for end in ends])
    return np.asarray(known.all(axis=0) if wholly else known.any(axis=0))


def share_out(old: Sources, deliveries: list[Sources]) -> list[Sources]:
    """Give the old items, and then each delivery, its own rows of tables that they all were given.

    A link between two deliveries goes to neither, since each is judged by itself. Rows that name
    no item stay with the old ones, whose audit then reports them.
    """

    for new in deliveries:
        shared = [*old.links, *old.attributes, *filter(None, [old.votes])]
        if any(table.name != old.items.name for table in shared):
            _check_own_ids(old, new)

    def without(tables: list[Table], others: list[Sources]) -> list[Table]:
        for other in others:
            tables = [table.only(~_names(table, other.ids)) for table in tables]
        return [table for table in tables if len(table)]

    def own(one: Sources, tables: list[Table]) -> list[Table]:
        others = [other for other in deliveries if other is not one]
        return without(tables if one is old else about(tables, one.ids, False), others)

    def votes(one: Sources) -> Table | None:
        if one.votes is None or one.votes.name == one.items.name:  # from its own rows or columns
            return one.votes
        return next(iter(own(one, [one.votes])), None)

    return [
        replace(
            one, links=own(one, one.links), attributes=own(one, one.attributes), votes=votes(one)
        )
        for one in (old, *deliveries)
    ]
