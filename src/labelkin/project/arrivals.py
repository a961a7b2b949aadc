"""Take in a batch of items: check it against the project, screen its labels, and store it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from labelkin.data.encode import encode_evidence, encode_labels
from labelkin.data.ids import locate
from labelkin.data.sources import Sources
from labelkin.data.table import Table
from labelkin.errors import Notes, log
from labelkin.project import ledger, screening
from labelkin.project.batches import Batch
from labelkin.project.state import Items, State
from labelkin.project.store import Store
from labelkin.views.content import picture
from labelkin.wording import count, quote

PICTURE = 512


@dataclass(frozen=True)
class Arrival:
    """A checked batch, ready to be stored."""

    batch: Batch
    screened: pd.DataFrame
    pictures: list[tuple[str, bytes]]

    def save(self, store: Store, event: int) -> None:
        for name, content in self.batch.files():
            store.put_file(event, name, content)
        store.insert("pictures", ["event", "id", "jpeg"], ((event, *one) for one in self.pictures))
        screening.save(store, event, self.screened)


def receive(
    state: State, sources: Sources, folder: Path, declared: list[str], notes: Notes
) -> Arrival:
    """Anything wrong with the batch comes to light here, before a row is written."""
    batch, items = Batch.of(sources, state.setup), state.items
    _check_times(sources.items, state)
    classes, labels, votes = encode_labels(sources, notes)
    rows = ledger.from_labels(sources.ids, classes.names, labels, votes)
    if state.classes:
        places = sources.ids.index[pd.Index(sources.ids).get_indexer(pd.Index(rows["id"]))]
        table = Table(sources.items.name, rows.set_axis(places))
        rows["label"] = ledger.spelt_as_known(table, state.classes, declared).array
    grown = Items(state.setup, [], [*items.batches, batch])
    batch = with_known_ids(batch, grown.sources.ids, notes)
    grown = replace(grown, batches=[*items.batches, batch])
    vars(grown)["encoded"] = encode_evidence(grown.sources, state.setup.columns, notes)
    after = replace(state, items=grown).with_answers(rows, declared)
    _ = after.campaign
    return Arrival(batch, screening.screen(after), list(_pictures(sources, folder, notes)))


def with_known_ids(batch: Batch, ids: pd.Series, notes: Notes) -> Batch:
    """Skip, with a note, the links and attributes of items that the project does not have."""

    def known(tables: list[Table], columns: list[str]) -> list[Table]:
        return [table.only(locate(table, columns, ids, notes)[1]) for table in tables]

    return replace(
        batch,
        links=known(batch.links, ["source", "target"]),
        attributes=known(batch.attributes, ["id"]),
    )


def _check_times(table: Table, state: State) -> None:
    """Here a fault can still be named by its row in the user's own file."""
    roles = state.setup.roles
    for name in filter(None, [roles.start, roles.end, *roles.position]):
        table.times(table.require(name))


def _pictures(sources: Sources, folder: Path, notes: Notes) -> Iterator[tuple[str, bytes]]:
    """A project keeps a small copy of each image, so that it can be moved without them."""
    if sources.roles.image is None:
        return
    paths, lost = sources.items.text(sources.roles.image), []
    for item, (name, path) in enumerate(zip(sources.ids, paths, strict=True)):
        log.info("Copying pictures: %d of %d", item + 1, len(paths))
        if (jpeg := picture(sources, folder, item, PICTURE)) is not None:
            yield name, jpeg
        elif path:
            lost.append(path)
    if lost:
        notes.add(f"Could not read {count(len(lost), 'picture')}, such as {quote(lost[0])}.")
