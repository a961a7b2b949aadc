"""The public description of a user's data."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from labelkin.data.attributes import read_attributes
from labelkin.data.classes import label_text, unlisted
from labelkin.data.encode import Encoding, encode
from labelkin.data.features import named_probs, read_features, read_probs
from labelkin.data.ids import UsualName, item_ids
from labelkin.data.in_memory import unpack
from labelkin.data.links import read_links
from labelkin.data.originals import Originals
from labelkin.data.reviews import read_reviews
from labelkin.data.roles import Roles, expand, names, span
from labelkin.data.sources import Sources
from labelkin.data.splits import read_split
from labelkin.data.structured import entities
from labelkin.data.votes import read_votes
from labelkin.errors import InputError, Notes, log
from labelkin.io.formats import conll, labelstudio, token_lists
from labelkin.io.reading import PathLike, TableLike, is_path, read_table
from labelkin.io.table import Table
from labelkin.io.totals import without_totals
from labelkin.models import embedding
from labelkin.wording import count, quote

Names = str | Iterable[str] | None


class Dataset:
    """Labelled items with their content and context.

    A table is a path (CSV, TSV, Parquet, JSON, xlsx, or a Label Studio export) or a pandas or
    polars frame. Keywords match the command line's options. With none of `text`, `use`,
    `features` and `probs`, every column that has no other role is content.

    Named entities are a `.conll` file, or a table with a list of tokens and a list of tags a row.

    Args:
        items: A table with a row per item, or a Hugging Face `Dataset`. With `y`, a frame, a
            dense or sparse matrix, or texts. An array by itself is the labels.
        y: The labels, as an array in the order of the items.
        worksheet: The sheet of a workbook that holds the items.
        id: The column of ids. By default `id`, else the row's position from 0.
        label: The column of labels, by default `label`. An empty cell means unlabelled.
        multi_label: A label cell lists classes, joined by `|`, `;` or `,`, or as a list.
        text: Columns of free text.
        embed: A sentence-embedding model, by Hugging Face name or folder, to read `text` too.
            A name may end in `@REVISION`.
        scheduler: The address of a Dask cluster on which to make the embeddings.
        use: Columns of numbers or categories, by name or glob.
        ignore: Columns to leave alone, by name or glob.
        image: A column of picture paths, to show to people.
        features: A dense or sparse matrix, or a `.npy` or `.npz` file, in the order of the items.
        probs: Out-of-sample probabilities: a table of `id` and a column per class, or an array
            whose columns are the sorted classes.
        links: A table of `source,target[,type][,weight]`, a NetworkX graph over the ids, a SciPy
            matrix or `edge_index` array over row positions, or a list of these.
        directed: Keep the direction of links that have no type.
        attributes: A table of `id,attribute[,confidence]`, COCO detections, or a list of these.
        coco_names: The COCO file that names the images and categories of a results array.
        group: Columns whose equal values make items kin.
        tags: Columns whose cells list attributes.
        sequence: The column that says which sequence an item belongs to.
        start: The column of start times, numbers or dates. It links each item to the next.
        end: The column of end times.
        within: Also link items at most this far apart in time: a number, or a span like "2h".
        position: Columns of coordinates.
        radius: Also link items at most this far apart in space. With `within`, both must hold.
        trusted: A column that is true where the label is known to be right.
        annotator: The column that says who gave the label.
        opinion: Columns with another labeller's class, such as a model's. A blank abstains.
        annotations: Several votes an item: a table of `id,annotator,label`.
        reviewed: Verified labels, `id,label[,random]`, a filled review sheet, or a list of these.
        split: The column that says which items are for training and which are held out.

    Raises:
        InputError: If a table cannot be read. Faults between tables, such as links to unknown
            ids, come to light when the data set is first used.
    """

    def __init__(
        self,
        items: TableLike | Any,
        y: Any = None,
        *,
        worksheet: str | None = None,
        id: str | None = None,
        label: str | None = None,
        multi_label: bool = False,
        text: Names = None,
        embed: str | None = None,
        scheduler: str | None = None,
        use: Names = None,
        ignore: Names = None,
        image: str | None = None,
        features: Any = None,
        probs: TableLike | Any = None,
        links: Any = None,
        directed: bool = False,
        attributes: TableLike | Sequence[TableLike] | None = None,
        coco_names: PathLike | None = None,
        group: Names = None,
        tags: Names = None,
        sequence: str | None = None,
        start: str | None = None,
        end: str | None = None,
        within: float | str | None = None,
        position: Names = None,
        radius: float | None = None,
        trusted: str | None = None,
        annotator: str | None = None,
        opinion: Names = None,
        annotations: TableLike | None = None,
        reviewed: TableLike | Sequence[TableLike] | None = None,
        split: str | None = None,
    ) -> None:
        options = dict(locals())
        log.info("Reading")
        held = unpack(items, y, label, image)
        if held.features is not None and features is not None:
            raise InputError("Give the features once: as the first argument, or as features=.")
        features = features if held.features is None else held.features
        items, label, text, image = held.items, held.label, text or held.text, image or held.image
        self._repack = held.repack
        notes = self.notes = Notes()
        given = [items, features, probs, coco_names, annotations]
        given += [*each(links), *each(attributes), *each(reviewed)]
        self.paths = [Path(source).expanduser() for source in given if is_path(source)]
        self.folder = self.paths[0].resolve().parent if is_path(items) else Path.cwd()
        # A named index is read as columns; any other is given back by `Audit.cleaned`.
        index = items.index if isinstance(items, pd.DataFrame) else None
        self._index = None if index is None or any(index.names) else index

        self._multi_label = multi_label
        self.split = None
        self.corpus = conll.read(items, notes) if conll.is_conll(items) else None
        if self.corpus is None:
            table = read_table(items, "items", [label or "label", *names(text)], notes, worksheet)
            if not multi_label:
                self.corpus = token_lists.read(table, label, names(text), names(group))
        if self.corpus is not None:
            self.sources = entities.read_sources(self.corpus, options, each(reviewed), notes)
            return
        if is_path(items):
            table = without_totals(table, table.find(label or "label"), notes)
        if not len(table):
            raise InputError(f"{table.name} has no rows.")
        as_labels = Table.text if multi_label else label_text
        votes = None if annotations is None else read_votes(annotations, id, notes, as_labels)
        if (export := labelstudio.annotations(table)) is not None:
            column = export.require(label or "label", "Name the choices control with --label.")
            table, own_votes = labelstudio.items_and_votes(export, column)
            votes = votes or own_votes
            annotator = None if own_votes else annotator or "annotator"
            id = "id" if id == "item_id" else id
        if annotator is not None and annotations is not None:
            raise InputError("Give --annotator or --annotations, not both.")
        if multi_label and names(opinion):
            raise InputError("--opinion needs one label an item. Give a model's view as --probs.")
        roles = Roles(
            id=table.find(id) if isinstance(id, UsualName) else id,
            label=label,
            text=names(text),
            embed=embed,
            use=names(use),
            ignore=[*names(ignore), *([table.require(split, "Check --split.")] if split else [])],
            image=image,
            group=names(group),
            tags=names(tags),
            sequence=sequence,
            start=start,
            end=end,
            within=span(within),
            position=position.split(",") if isinstance(position, str) else names(position),
            radius=radius,
            trusted=trusted,
            annotator=annotator,
            opinion=names(opinion),
            directed=directed,
        ).resolved(table)
        table = table if roles.label is None or multi_label else unlisted(table, roles.label)
        spelt_span = isinstance(within, str) and within.strip()[-1:].isalpha()
        if spelt_span and roles.start and pd.notna(table.try_numbers(roles.start)[0]).any():
            notes.add(f"{quote(roles.start)} holds numbers, which --within takes for seconds.")
        ids = item_ids(table, roles.id)
        sources = Sources(table, roles, ids, votes=votes)
        if not multi_label:
            sources.labels()  # a wrong label column is refused before the large files are read
        images = table.text(roles.image) if roles.image else None
        self.split = read_split(table, split) if split else None
        probs = named_probs(probs, table, roles.label)
        sources = replace(
            sources,
            features=None if features is None else read_features(features, table),
            scheduler=scheduler,
            pictures=held.pictures,
            probs=None if probs is None else read_probs(probs, ids, id, notes, not multi_label),
            links=[read_links(source, ids, notes) for source in each(links)],
            attributes=[
                read_attributes(source, coco_names, ids, images, notes, id)
                for source in each(attributes)
            ],
            reviews=[read_reviews(source, id, notes, as_labels) for source in each(reviewed)],
        )
        if embedded := embedding.embed(table, roles, scheduler=scheduler):
            sources = replace(sources, embeddings=embedded.vectors, revision=embedded.revision)
        self.sources = sources.with_codes_named()

    def __len__(self) -> int:
        return len(self.sources.ids)

    def __repr__(self) -> str:
        return f"<labelkin.Dataset of {count(len(self), 'item')}>"

    @property
    def task(self) -> str:
        """The kind of labels: "single label", "label sets" or "entities"."""
        if self.corpus is not None:
            return "entities"
        return "label sets" if self._multi_label else "single label"

    def as_given(self, table: pd.DataFrame, label: str) -> Any:
        """A cleaned table, whose labels are in the column `label`, in the form the user gave."""
        if self._repack is not None and self.task == "single label":
            return self._repack(table, label)
        return table if self._index is None else table.set_axis(self._index)

    _sources = property(lambda self: self.sources)
    _notes = property(lambda self: self.notes)
    _encoding = property(lambda self: self.encoding)
    _originals = property(lambda self: self.originals)
    _paths = property(lambda self: self.paths)
    _folder = property(lambda self: self.folder)
    _split = property(lambda self: self.split)
    _corpus = property(lambda self: self.corpus)
    _columns = property(lambda self: self.columns)
    _texts = property(lambda self: self.texts)

    def _refuse_structure(self, what: str) -> None:
        """For all that needs one label an item."""
        if self.corpus is not None or self._multi_label:
            kind = "several labels an item" if self._multi_label else "named entities"
            raise InputError(
                f"{what} cannot work on {kind}. Use labelkin audit with its default method, and "
                "review with --sheet and --reviewed."
            )

    @cached_property
    def encoding(self) -> Encoding:
        self._refuse_structure("A simulation")
        return encode(self.sources, self.notes)

    def columns(self, patterns: Sequence[str]) -> list[str]:
        """Columns by name or glob. A glob passes over the id and the label."""
        roles = self.sources.roles
        return expand(self.sources.items, patterns, "show", {str(roles.id), str(roles.label)})

    @cached_property
    def texts(self) -> list[pd.Series]:
        return [self.sources.items.text(name) for name in self.encoding.content.columns.text]

    @cached_property
    def originals(self) -> Originals:
        sources, columns = self.sources, self.encoding.content.columns
        items, roles = sources.items, sources.roles
        used = [*columns.text, *columns.numbers, *columns.categories]
        withheld = {roles.id, roles.label, roles.trusted, *roles.ignore}
        allowed = [name for name in items.columns if name in used or name not in withheld]
        return Originals(items, columns.text, columns.numbers, used, allowed, sources.features)


def each(sources: Any) -> list[Any]:
    """One source, several or none, as a list."""
    if sources is None:
        return []
    return list(sources) if isinstance(sources, list | tuple) else [sources]
