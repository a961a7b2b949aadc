"""Take in a batch of items: check it against the project, screen its labels, and store it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelkin.campaign import answer_files as answers
from labelkin.campaign import screening
from labelkin.campaign.spelling import spelt_for
from labelkin.campaign.state import Items, State
from labelkin.campaign.store.batches import Batch
from labelkin.campaign.store.setup import Setup
from labelkin.campaign.store.store import Store
from labelkin.data.attributes import read_attributes
from labelkin.data.classes import Classes
from labelkin.data.encode import encode_evidence, encode_labels
from labelkin.data.encoded import Labels, Votes
from labelkin.data.features import check_classes
from labelkin.data.ids import item_ids, locate, positions
from labelkin.data.links import read_links
from labelkin.data.roles import Roles
from labelkin.data.sources import Sources
from labelkin.data.structured.label_sets import encode_sets
from labelkin.data.structured.lists import members
from labelkin.errors import InputError, Notes, log
from labelkin.io import cells
from labelkin.io.table import Table
from labelkin.views.content import picture
from labelkin.wording import count, quote

PICTURE = 512
# The roles that describe one file, and may differ from batch to batch. The rest are fixed.
OWN_ROLES = ("id", "label", "trusted", "annotator", "image", "ignore")


@dataclass(frozen=True)
class CheckedBatch:
    """A checked batch, ready to be stored."""

    batch: Batch
    after: State
    screened: pd.DataFrame
    pictures: list[tuple[str, bytes]]

    def save(self, store: Store, event: int) -> None:
        for name, content in self.batch.files():
            store.put_file(event, name, content)
        store.insert("pictures", ["event", "id", "jpeg"], ((event, *one) for one in self.pictures))
        screening.save(store, event, self.screened)
        self.after.keep_fit(store, event)


def no_items(known: Sources) -> Sources:
    """An empty batch, to carry links and attributes."""
    nobody = np.zeros(len(known.ids), bool)
    return Sources(known.items.only(nobody), known.roles, known.ids[nobody])


def fitted_to(sources: Sources, setup: Setup, known: Sources, notes: Notes) -> Sources:
    """A new batch under the project's roles, where it names none of its own."""
    table, own, fixed = sources.items, sources.roles, setup.roles
    for name, value in vars(own).items():
        if name not in OWN_ROLES and value and value != getattr(fixed, name):
            raise InputError(f"--{name} was fixed when the project started. Leave it out.")
    inherited = {
        name: table.find(column)
        for name in OWN_ROLES[:-1]
        if (column := getattr(fixed, name)) and getattr(own, name) in (None, table.find(name))
    }
    roles: Roles = replace(own, **{name: column for name, column in inherited.items() if column})  # type: ignore[arg-type]
    if fixed.id and not roles.id:
        table.require(fixed.id, "Name the column of ids with --id.")
    if fixed.label and not roles.label and sources.votes is None:
        notes.add(f"{table.name} has no column {quote(fixed.label)}, so its items are unlabelled.")
    ids = item_ids(table, roles.id, first=len(known.ids))
    if (taken := positions(ids, known.ids) >= 0).any():
        raise InputError(
            f"{table.name}, row {ids.index[taken][0]}: the project already has an item "
            f"{quote(ids[taken].iloc[0])}. To label it, use: labelkin answer"
        )
    widths = [None if one.features is None else one.features.shape[1] for one in (known, sources)]
    if widths[0] != widths[1]:
        had, has = (width or "no" for width in widths)
        raise InputError(f"The project's items have {had} --features, and these have {has}.")
    if (known.probs is None) != (sources.probs is None):
        raise InputError("Either every batch of a project has --probs, or none has.")
    links, probs = sources.links, sources.probs
    if own.id is None:  # what was matched by row now goes by the ids that the rows have got
        renamed = dict(zip(sources.ids, ids, strict=True))
        links = [_renamed(table, ["source", "target"], renamed) for table in links]
        probs = probs and _renamed(probs, ["id"], renamed)
    return replace(sources, roles=roles, ids=ids, probs=probs, links=links)


def _renamed(table: Table, columns: list[str], ids: dict[str, str]) -> Table:
    if not table.by_row:
        return table
    renamed = {name: table.frame[name].map(ids).astype(cells.TEXT) for name in columns}
    return replace(table, frame=table.frame.assign(**renamed))


def with_context(
    new: Sources, known: Sources, links: list[Any], attributes: list[Any], notes: Notes
) -> Sources:
    """A new batch with more links and attributes, which may be of its items or of older ones."""
    ids = pd.concat([known.ids, new.ids], ignore_index=True)
    more_links = [read_links(source, ids, notes) for source in links]
    more_attributes = [read_attributes(source, None, ids, None, notes) for source in attributes]
    return replace(new, links=new.links + more_links, attributes=new.attributes + more_attributes)


def read_labels(
    sources: Sources, several: bool, notes: Notes
) -> tuple[Classes, Labels, Votes | None]:
    """With `several` labels an item, the classes are their sets."""
    return encode_sets(sources, notes)[1:] if several else encode_labels(sources, notes)


def receive(
    state: State, sources: Sources, folder: Path, declared: list[str], notes: Notes
) -> CheckedBatch:
    """Anything wrong with the batch comes to light here, before a row is written."""
    several = state.setup.multi_label
    sources = sources if several else sources.in_codes_if(state.classes)
    batch, items = Batch.of(sources, state.setup), state.items
    classes, labels, votes = read_labels(sources, several, notes)
    if sources.probs is not None and several:
        named = Classes.named(members(classes.names))
        check_classes(sources.probs, named, np.arange(len(named.names)))
    elif sources.probs is not None:
        check_classes(sources.probs, classes, labels.given)
    rows = answers.from_labels(sources.ids, classes.names, labels, votes)
    if state.classes:
        places = sources.ids.index[pd.Index(sources.ids).get_indexer(pd.Index(rows["id"]))]
        table = Table(sources.items.name, rows.set_axis(places))
        rows["label"] = spelt_for(state, table, declared, notes).array
    grown = Items(state.setup, [], [*items.batches, batch])
    batch = _with_known_ids(batch, grown.sources.ids, notes)
    grown = replace(grown, batches=[*items.batches, batch])
    vars(grown)["encoded"] = encode_evidence(grown.sources, state.setup.columns, notes)
    after = replace(state, items=grown).with_answers(rows, declared)
    evidence = after.campaign.evidence
    if state.setup.policy == "cnld" and not evidence.relations and not evidence.attributes:
        notes.add("CNLD judges by context, and there is none yet, so it accepts every answer.")
    screened = screening.screen(after)
    return CheckedBatch(batch, after, screened, list(_pictures(sources, folder, notes)))


def _with_known_ids(batch: Batch, ids: pd.Series, notes: Notes) -> Batch:
    """Skip, with a note, the links and attributes of items that the project does not have."""

    def known(tables: list[Table], columns: list[str]) -> list[Table]:
        return [table.only(locate(table, columns, ids, notes)[1]) for table in tables]

    return replace(
        batch,
        links=known(batch.links, ["source", "target"]),
        attributes=known(batch.attributes, ["id"]),
    )


def _pictures(sources: Sources, folder: Path, notes: Notes) -> Iterator[tuple[str, bytes]]:
    """A project keeps a small copy of each image, so that it can be moved without them."""
    if sources.roles.image is None:
        return
    paths, lost, outside = sources.items.text(sources.roles.image), [], []
    for item, (name, path) in enumerate(zip(sources.ids, paths, strict=True)):
        log.info("Copying pictures: %d of %d", item + 1, len(paths))
        if (jpeg := picture(sources, folder, item, PICTURE)) is not None:
            yield name, jpeg
            if not (folder / path).resolve().is_relative_to(folder.resolve()):
                outside.append(path)
        elif path:
            lost.append(path)
    if outside:
        notes.add(
            f"The project takes a copy of {count(len(outside), 'picture')} from outside {folder}, "
            f"such as {quote(outside[0])}. Whoever gets the project can see them."
        )
    if lost:
        notes.add(f"Could not read {count(len(lost), 'picture')}, such as {quote(lost[0])}.")
