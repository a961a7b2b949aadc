"""The arguments of `Dataset`, and the reading of a table of items with all that describes them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from labelkin.data import embeddings, layouts
from labelkin.data.context import read_attributes, read_links
from labelkin.data.features import named_probs, read_features, read_probs
from labelkin.data.ids import UsualName
from labelkin.data.in_memory import unpack
from labelkin.data.layouts import read_votes
from labelkin.data.roles import Roles, names, span
from labelkin.data.sources import Sources
from labelkin.errors import InputError, Notes
from labelkin.io.columnar import with_splits
from labelkin.io.decoding import is_path
from labelkin.io.pictures import is_picture_folder
from labelkin.io.reading import read_table, without_margins
from labelkin.io.table import Table
from labelkin.wording import quote


class Arguments:
    """What a user gave to `Dataset`, for a task to read. `given["links"]` is one keyword's value.

    Attributes:
        options: Every keyword with its value.
        held: The items and labels, where they came as arrays or as a Hugging Face set.
        labels: The names or globs of the label columns.
        label: The name of the label column, if exactly one was given.
        texts: The names of the text columns.
        paths: The files that are read, which no output may replace.
        folder: Where relative paths of pictures start.
        notes: What the user should know about how the input was read.
    """

    def __init__(self, options: dict[str, Any]) -> None:
        self.options, self.notes = options, Notes()
        held = self.held = unpack(self["items"], self["y"], self["label"])
        self.labels, self.texts = names(held.label), names(self["text"] or held.text)
        self.label = self.labels[0] if len(self.labels) == 1 else None
        files = [held.items, *(self[name] for name in ("features", "probs", "coco_names"))]
        files += [self["annotations"], *each(self["links"]), *each(self["attributes"])]
        self.paths = [Path(source).expanduser() for source in files if is_path(source)]
        self.folder = self.paths[0].resolve().parent if is_path(held.items) else Path.cwd()

    def __getitem__(self, keyword: str) -> Any:
        return self.options[keyword]

    @cached_property
    def table(self) -> Table:
        """The items as a plain table."""
        wanted = [*(self.labels or ["label"]), *self.texts, *names(self["votes"])]
        table = read_table(self.held.items, "items", wanted, self.notes, self["worksheet"])
        return with_splits(table, self.held.splits) if self.held.splits else table


def each(sources: Any) -> list[Any]:
    """One source, several or none, as a list."""
    if sources is None:
        return []
    return list(sources) if isinstance(sources, list | tuple) else [sources]


def read_items(
    given: Arguments, as_labels: Callable[[Table, str], pd.Series], several: bool
) -> Sources:
    """Read a table with a row for each item, and its features, links, votes and so on.

    Args:
        given: The arguments.
        as_labels: Reads a column of votes as text.
        several: Whether a label cell may list several classes.
    """
    if given.held.features is not None and given["features"] is not None:
        raise InputError("Give the features once: as the first argument, or as features=.")
    if several and names(given["opinion"]):
        raise InputError("--opinion needs one label an item. Give a model's view as --probs.")
    voters = given["annotator"], given["votes"] or None, given["annotations"]
    if sum(one is not None for one in voters) > 1:
        raise InputError("Give only one of --annotator, --votes and --annotations.")

    table, notes, id = given.table, given.notes, given["id"]
    if is_path(given.held.items) and table.origin.as_records is None:
        table = without_margins(table, table.find(given.label or "label"))
    roles = _roles(given, table)
    sources = layouts.as_items(table, roles, given.labels, names(given["votes"]), several)
    table, roles, ids = sources.items, sources.roles, sources.ids
    has_unit = isinstance(given["within"], str) and given["within"].strip()[-1:].isalpha()
    if has_unit and roles.start and pd.notna(table.try_numbers(roles.start)[0]).any():
        notes.add(f"{quote(roles.start)} holds numbers, which --within takes for seconds.")

    if given["annotations"] is not None:
        ballots = read_votes(given["annotations"], id, notes, as_labels)
        sources = replace(sources, votes=ballots, roles=replace(roles, annotator=None))
    images = table.text(roles.image) if roles.image else None
    features = given["features"] if given.held.features is None else given.held.features
    probs = named_probs(given["probs"], table, roles.label)
    sources = replace(
        sources,
        features=None if features is None else read_features(features, table),
        scheduler=given["scheduler"],
        probs=None if probs is None else read_probs(probs, ids, id, notes, not several),
        links=[read_links(source, ids, notes) for source in each(given["links"])],
        attributes=[
            read_attributes(source, given["coco_names"], ids, images, notes, id)
            for source in each(given["attributes"])
        ],
    )
    return sources.with_codes_named()


def with_embeddings(sources: Sources, folder: Path) -> Sources:
    """The same items with the embeddings of their texts or pictures, if any were asked for."""
    found = embeddings.embed(
        sources.items,
        sources.roles,
        scheduler=sources.scheduler,
        folder=folder,
        held=sources.pictures,
    )
    return replace(sources, embeddings=found.vectors, revision=found.revision) if found else sources


def _roles(given: Arguments, table: Table) -> Roles:
    """The part that each column plays, under the names that the user gave."""
    id, image, embed, position = (given[name] for name in ("id", "image", "embed", "position"))
    if is_picture_folder(given.held.items):
        image, embed = image or "image", True if embed is None else embed
    split = [table.require(given["split"], "Check --split.")] if given["split"] else []
    as_given = ("sequence", "start", "end", "radius", "trusted", "annotator", "directed")
    return Roles(
        id=table.find(id) if isinstance(id, UsualName) else id,
        text=given.texts,
        embed=embeddings.model_name(embed, has_pictures=bool(image or table.origin.pictures)),
        use=names(given["use"]),
        ignore=[*names(given["ignore"]), *split],
        image=image,
        group=names(given["group"]),
        tags=names(given["tags"]),
        within=span(given["within"]),
        position=position.split(",") if isinstance(position, str) else names(position),
        opinion=names(given["opinion"]),
        **{name: given[name] for name in as_given},
    )
