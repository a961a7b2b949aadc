"""Take in a batch of items: check it against the project, screen its labels, and store it."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from labelkin.campaign import answers, store
from labelkin.campaign.answers import Receipt
from labelkin.campaign.state import State
from labelkin.campaign.store import Store, Write
from labelkin.campaign.store.batches import Batch, Items, Setup
from labelkin.data.context import read_attributes, read_links
from labelkin.data.encode import content_columns, encode_evidence
from labelkin.data.encoded import NONE, Labels, Votes
from labelkin.data.ids import item_ids, locate, positions
from labelkin.data.roles import Roles
from labelkin.data.sources import Sources
from labelkin.errors import InputError, Notes, log
from labelkin.io import cells
from labelkin.io.decoding import is_path
from labelkin.io.outputs import creating, restrict
from labelkin.io.table import Table
from labelkin.tasks.content import picture
from labelkin.tasks.dataset import Dataset
from labelkin.wording import count, quote

PICTURE_PIXELS = 512
# These roles name columns of one file, and may differ from batch to batch. The others are fixed.
OWN_ROLES = ("id", "label", "trusted", "annotator", "image", "ignore")


def start(
    path: Path,
    data: Dataset,
    declared: list[str],
    target: float | None,
    classifier: Any,
    **settings: Any,
) -> None:
    """Make a project's file from its first items. `settings` are the user's fields of `Setup`."""
    task = data.task.in_projects
    sources = task.as_items(data.sources)
    classes, labels, _ = task.read_labels(sources, data.notes)
    # Entities are judged by their words alone, so advice on columns or embeddings would mislead.
    advice = Notes(silent=True) if task.marks_words else data.notes
    setup = Setup(
        sources.roles,
        content_columns(sources, classes, labels, advice),
        classifier=None if classifier is None else type(classifier).__name__,
        revision=sources.revision,
        task=task.name,
        **settings,
    )
    with creating(path, data.paths) as draft:
        store.create(draft)
        with store.transaction(draft, write=True) as opened:
            empty = State.load(opened, classifier, items=Items(setup, [], []))
            write = _plan(empty, sources, data.folder, declared, data.notes)
            write(opened, "init", {"setup": asdict(setup), "target": target})


def plan_add(
    state: State, data: Dataset | None, links: list[Any], attributes: list[Any], declared: list[str]
) -> Write[Receipt]:
    """Check more items, or only more `links` and `attributes`, which may be of older items."""
    known, files = state.items.sources, [one for one in [*links, *attributes] if is_path(one)]
    if data is None:
        nobody, folder, notes = np.zeros(len(known.ids), bool), Path(), Notes()
        new = Sources(known.items.only(nobody), known.roles, known.ids[nobody])
    else:
        new, folder, notes = _under_project_roles(data, state), data.folder, data.notes
        _check_new(new, state, notes)
        files += data.paths
    new = _with_context(new, known, links, attributes, notes)
    planned = _plan(state, new, folder, declared, notes)

    def write(opened: Store) -> Receipt:
        restrict(state.path, files)
        return planned(opened, "add", {})

    return write


def beside(state: State, data: Dataset) -> tuple[State, pd.Series]:
    """The state with these items after its own, unlabelled and not stored; and their own ids."""
    new = _under_project_roles(data, state)
    grown = _with_items(state, _with_unused_ids(new, state), data.folder, data.notes)
    return grown, item_ids(new.items, new.roles.id)


def _plan(
    state: State, sources: Sources, folder: Path, declared: list[str], notes: Notes
) -> Callable[[Store, str, dict[str, Any]], Receipt]:
    """Check and screen a batch, and give a function that stores it as an event of some kind.

    Anything that is wrong with the batch comes to light before a row is written.
    """
    sources = state.task.spelt_like(sources, state.classes)
    classes, labels, votes = state.task.read_labels(sources, notes)
    rows = _as_answers(sources.ids, classes.names, labels, votes)
    if state.classes:
        places = sources.ids.index[pd.Index(sources.ids).get_indexer(pd.Index(rows["id"]))]
        table, known = Table(sources.items.name, rows.set_axis(places)), state.choices + declared
        rows["label"] = state.task.as_stored(table, sources, known, notes).array
    rows["model"] = rows["annotator"].map(state.annotators).eq(True)
    after = _with_items(state, sources, folder, notes).with_answers(rows, declared)
    evidence = after.campaign.evidence
    if state.setup.policy == "cnld" and not evidence.relations and not evidence.attributes:
        notes.add("CNLD judges by context, and there is none yet, so it accepts every answer.")
    screened, pictures = answers.screen(after), list(_pictures(sources, folder, notes))

    def write(opened: Store, kind: str, detail: dict[str, Any]) -> Receipt:
        event = opened.add_event(kind, detail | {"classes": declared, "items": len(sources.ids)})
        for name, content in after.items.batches[-1].files():
            opened.put_file(event, name, content)
        opened.insert("pictures", ["event", "id", "jpeg"], ((event, *one) for one in pictures))
        answers.save(opened, event, screened)
        after.cache_fit(opened, event)
        return answers.receipt(screened)

    return write


def _with_items(state: State, sources: Sources, folder: Path, notes: Notes) -> State:
    """The state with these items too, unlabelled and not stored."""
    batch, earlier = Batch.of(sources, state.setup, folder), state.items.batches
    ids = Items(state.setup, [], [*earlier, batch]).sources.ids

    def known(tables: list[Table], columns: list[str]) -> list[Table]:
        """Skip, with a note, the rows about items that the project does not have."""
        return [table.only(locate(table, columns, ids, notes)[1]) for table in tables]

    links, attributes = known(batch.links, ["source", "target"]), known(batch.attributes, ["id"])
    grown = Items(state.setup, [], [*earlier, replace(batch, links=links, attributes=attributes)])
    vars(grown)["encoded"] = encode_evidence(grown.sources, state.setup.columns, notes)
    return replace(state, items=grown)


def _under_project_roles(data: Dataset, state: State) -> Sources:
    """A new batch with the project's roles for its columns, where it names none of its own.

    Rows without ids are numbered on from the project's last item.
    """
    # A plain table, with at most a class in each label cell, can be read by any project.
    if data.task.name != state.task.name and not data.task.has_classifier:
        raise InputError(
            f"The project has {state.task.title}, and these items have {data.task.title}."
        )
    sources = state.task.as_items(data.sources)
    table, own, fixed, known = sources.items, sources.roles, state.setup.roles, state.items.sources
    for name, value in vars(own).items():
        if name not in OWN_ROLES and value and value != getattr(fixed, name):
            raise InputError(f"--{name} was fixed when the project started. Leave it out.")
    inherited = {
        name: table.find(column)
        for name in OWN_ROLES[:-1]
        if (column := getattr(fixed, name)) and getattr(own, name) in (None, table.find(name))
    }
    roles: Roles = replace(own, **{name: column for name, column in inherited.items() if column})  # type: ignore[arg-type]
    widths = [None if one.features is None else one.features.shape[1] for one in (known, sources)]
    if widths[0] != widths[1]:
        had, has = (width or "no" for width in widths)
        raise InputError(f"The project's items have {had} --features, and these have {has}.")
    if (known.probs is None) != (sources.probs is None):
        raise InputError("Either every batch of a project has --probs, or none has.")
    ids = item_ids(table, roles.id, first=len(known.ids))
    return replace(_with_ids(sources, ids, everywhere=False), roles=roles)


def _check_new(sources: Sources, state: State, notes: Notes) -> None:
    """Refuse items without ids of their own, and say so if they lack the label column."""
    table, ids, label = sources.items, sources.ids, state.setup.roles.label
    if state.setup.roles.id and not sources.roles.id:
        table.require(state.setup.roles.id, "Name the column of ids with --id.")
    if (taken := state.places(ids) != NONE).any():
        raise InputError(
            f"{table.name}, row {ids.index[taken][0]}: the project already has an item "
            f"{quote(ids[taken].iloc[0])}. To label it, use: labelkin answer"
        )
    if label and not sources.roles.label and sources.votes is None:
        notes.add(f"{table.name} has no column {quote(label)}, so its items are unlabelled.")


def _with_unused_ids(sources: Sources, state: State) -> Sources:
    """Items to predict, under ids that the project does not use. A test set often reuses them."""
    table, ids = sources.items, sources.ids
    if not (taken := state.places(ids) != NONE).any():
        return sources
    if any(not links.by_row for links in sources.links):
        raise InputError(
            f"{table.name}, row {ids.index[taken][0]}: the project has an item "
            f"{quote(ids[taken].iloc[0])} too, so a link could mean either. Give the new items "
            "other ids. For the project's own items, use: labelkin export"
        )
    while (positions(ids, state.ids) != NONE).any():
        ids = "new " + ids
    return _with_ids(sources, ids, everywhere=True)


def _with_ids(sources: Sources, ids: pd.Series, everywhere: bool) -> Sources:
    """Rename the items, and their mentions in other tables: all, or those matched by row."""
    if ids.equals(sources.ids):
        return sources
    new_ids = dict(zip(sources.ids, ids, strict=True))

    def renamed(table: Table, *columns: str) -> Table:
        if not (everywhere or table.by_row):
            return table
        old = table.frame
        new = {
            name: old[name].map(new_ids).fillna(old[name]).astype(cells.TEXT) for name in columns
        }
        return replace(table, frame=old.assign(**new))

    return replace(
        sources,
        ids=ids,
        probs=sources.probs and renamed(sources.probs, "id"),
        links=[renamed(table, "source", "target") for table in sources.links],
        attributes=[renamed(table, "id") for table in sources.attributes],
    )


def _with_context(
    new: Sources, known: Sources, links: list[Any], attributes: list[Any], notes: Notes
) -> Sources:
    """A new batch with more links and attributes, which may be of its items or of older ones."""
    ids = pd.concat([known.ids, new.ids], ignore_index=True)
    more_links = [read_links(source, ids, notes) for source in links]
    more_attributes = [read_attributes(source, None, ids, None, notes) for source in attributes]
    return replace(new, links=new.links + more_links, attributes=new.attributes + more_attributes)


def _as_answers(
    ids: pd.Series, names: list[str], labels: Labels, votes: Votes | None
) -> pd.DataFrame:
    """The labels, votes and reviews that come with a batch, as the answers of round 0.

    The answers that agree with an item's label come first, since the earliest wins a tie.
    """
    spelt = np.array([*names, ""], object)
    people = np.array([*(votes.annotators if votes else []), ""], object)
    item = label = who = np.zeros(0, int)
    if votes is not None:
        item, label, who = votes.item, votes.label, votes.annotator
    agrees = label == labels.given[item]
    kept = np.argsort(~agrees, kind="stable")
    if votes is not None and votes.sole:
        kept = kept[~labels.trusted[item[kept]]]
    bare = np.setdiff1d(np.flatnonzero((labels.given != NONE) & ~labels.trusted), item[agrees])
    ruled = np.flatnonzero((labels.verified != NONE) | labels.set_aside)
    rows = np.concatenate([bare, item[kept], ruled])
    trusted = np.arange(len(rows)) >= len(rows) - len(ruled)
    columns = {
        "id": ids.array[rows],
        "label": spelt[np.concatenate([labels.given[bare], label[kept], labels.verified[ruled]])],
        "annotator": people[np.pad(who[kept], (len(bare), len(ruled)), constant_values=NONE)],
        "round": 0,
        "trusted": trusted,
    }
    return pd.DataFrame(columns)


def _pictures(sources: Sources, folder: Path, notes: Notes) -> Iterator[tuple[str, bytes]]:
    """A small copy of each item's picture, so that the project can be moved without them."""
    if sources.roles.image is None:
        return
    paths, lost, outside = sources.items.text(sources.roles.image), [], []
    for item, (name, path) in enumerate(zip(sources.ids, paths, strict=True)):
        log.info("Copying pictures: %d of %d", item + 1, len(paths))
        if (jpeg := picture(sources, folder, item, PICTURE_PIXELS)) is not None:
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
