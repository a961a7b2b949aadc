"""The public description of a user's data."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from labelkin.data import embeddings, layouts, tagged
from labelkin.data.classes import label_text
from labelkin.data.context import read_attributes, read_links
from labelkin.data.encode import Encoding, encode
from labelkin.data.encoded import Originals
from labelkin.data.features import named_probs, read_features, read_probs
from labelkin.data.ids import UsualName
from labelkin.data.in_memory import unpack
from labelkin.data.reviews import checked, read_reviews
from labelkin.data.roles import Roles, expand, names, span
from labelkin.data.sources import read_split
from labelkin.data.votes import read_votes
from labelkin.errors import InputError, Notes, log
from labelkin.io.columnar import with_splits
from labelkin.io.decoding import is_path
from labelkin.io.formats import conll, offsets, token_lists
from labelkin.io.outputs import PathLike
from labelkin.io.pictures import is_picture_folder
from labelkin.io.reading import TableLike, read_table, without_margins
from labelkin.io.table import Table
from labelkin.wording import count, quote

Names = str | Iterable[str] | None
# The options that say what the columns mean, and so hold for further items of the same kind.
COLUMN_OPTIONS = (
    *("id", "label", "multi_label", "text", "embed", "scheduler", "use", "image", "directed"),
    *("group", "tags", "sequence", "start", "end", "within", "position", "radius", "annotator"),
    *("opinion", "votes", "trusted"),
)


class Dataset:
    """Labelled items with their content and context.

    A table is a path (CSV, TSV, Parquet, JSON, xlsx, or a labelling tool's export) or a pandas or
    polars frame. Keywords match the command line's options. With none of `text`, `use`,
    `features` and `probs`, every column that has no other role is content.

    Named entities are a CoNLL file, or a table with a row for each text that holds either lists
    of tokens and tags, or the entities' offsets.

    Args:
        items: A table with a row per item, or a Hugging Face `Dataset` or `DatasetDict`. A folder
            of pictures with a subfolder for each class implies `image` and `embed`. With `y`, a
            frame, a dense or sparse matrix, or texts. An array by itself is the labels.
        y: The labels, as an array in the order of the items.
        worksheet: The sheet of a workbook that holds the items.
        id: The column of ids. By default `id`, else the row's position from 0.
        label: The column of labels, by default `label`. An empty cell means unlabelled.
            Several columns, by name or glob, are one 0/1 column for each class.
        multi_label: A label cell lists classes, joined by `|`, `;` or `,`, or as a list.
        text: Columns of free text.
        embed: True to add embeddings of the `text`, or of the `image` pictures, by the default
            model. Or a model's Hugging Face name, which may end in `@REVISION`, or its folder.
        scheduler: The address of a Dask cluster on which to make the embeddings.
        use: Columns of numbers or categories, by name or glob.
        ignore: Columns to leave alone, by name or glob.
        image: A column of picture paths. People see them, and `embed` makes them evidence.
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
        annotator: The column that says who gave the label. Rows with the same id are then votes.
        votes: Columns of votes, one for each annotator, by name or glob.
        opinion: Columns with another labeller's class, such as a model's. A blank abstains.
        annotations: Several votes an item: a table of `id,annotator,label`.
        reviewed: Verified labels, `id,label[,random]`, a filled review sheet, or a list of these.
        split: The column that says which items are for training and which are held out.

    Raises:
        InputError: If a table cannot be read. Faults between tables, such as links to unknown
            ids, come to light when the data set is first used.

    Examples:
        >>> import pandas as pd
        >>> tickets = pd.DataFrame(
        ...     {
        ...         "text": ["Where is my parcel?", "I was charged twice", "It never came"],
        ...         "customer": ["ann", "bo", "ann"],
        ...         "label": ["delivery", "billing", ""],
        ...     }
        ... )
        >>> Dataset(tickets, text="text", group="customer")
        <labelkin.Dataset of 3 items>
    """

    def __init__(
        self,
        items: TableLike | Any,
        y: Any = None,
        *,
        worksheet: str | None = None,
        id: str | None = None,
        label: Names | Any = None,
        multi_label: bool = False,
        text: Names = None,
        embed: str | bool | None = None,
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
        votes: Names = None,
        annotations: TableLike | None = None,
        reviewed: TableLike | Sequence[TableLike] | None = None,
        split: str | None = None,
    ) -> None:
        options = dict(locals())
        log.info("Reading")
        self.options = {name: one for name, one in options.items() if name in COLUMN_OPTIONS}
        held = self._held = unpack(items, y, label)
        if held.features is not None and features is not None:
            raise InputError("Give the features once: as the first argument, or as features=.")
        features = features if held.features is None else held.features
        items, labels, texts = held.items, names(held.label), names(text or held.text)
        if is_picture_folder(items):
            image, embed = image or "image", True if embed is None else embed
        if multi_label and names(opinion):
            raise InputError("--opinion needs one label an item. Give a model's view as --probs.")
        if sum(one is not None for one in (annotator, votes or None, annotations)) > 1:
            raise InputError("Give only one of --annotator, --votes and --annotations.")

        # The attributes without an underscore are for the rest of labelkin, and not for its users.
        notes = self.notes = Notes()
        given = [items, features, probs, coco_names, annotations]
        given += [*each(links), *each(attributes), *each(reviewed)]
        self.paths = [Path(source).expanduser() for source in given if is_path(source)]
        self.folder = self.paths[0].resolve().parent if is_path(items) else Path.cwd()
        self.task = "label sets" if multi_label else "single label"
        self.split = None
        self.index: pd.Index  # the items' rows, as a pandas frame of the user's table would have it

        table, self.corpus = None, None
        label = labels[0] if len(labels) == 1 else None
        if conll.is_conll(items):
            self.corpus = conll.read(items, label, notes)
        else:
            wanted = [*(labels or ["label"]), *texts, *names(votes)]
            table = read_table(items, "items", wanted, notes, worksheet)
            table = with_splits(table, held.splits) if held.splits else table
            self.corpus = offsets.read(table, label, texts, names(group))
            if self.corpus is None and not multi_label:
                self.corpus = token_lists.read(table, label, texts, names(group))
        if self.corpus is not None:
            self.task, self.index = "entities", pd.RangeIndex(len(self.corpus.words))
            self.sources = tagged.read_sources(self.corpus, options, each(reviewed), notes)
            return

        assert table is not None
        if is_path(items) and table.origin.as_records is None:
            table = without_margins(table, table.find(label or "label"))
        roles = Roles(
            id=table.find(id) if isinstance(id, UsualName) else id,
            text=texts,
            embed=embeddings.model_name(embed, has_pictures=bool(image or table.origin.pictures)),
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
        )
        sources = layouts.as_items(table, roles, labels, names(votes), multi_label)
        places = table.frame.index.get_indexer(sources.items.frame.index)
        self.index = pd.Index(places) if held.index is None else held.index[places]
        table, roles, ids = sources.items, sources.roles, sources.ids
        self.split = read_split(table, split)
        spelt_span = isinstance(within, str) and within.strip()[-1:].isalpha()
        if spelt_span and roles.start and pd.notna(table.try_numbers(roles.start)[0]).any():
            notes.add(f"{quote(roles.start)} holds numbers, which --within takes for seconds.")

        as_labels = Table.text if multi_label else label_text
        if annotations is not None:
            ballots = read_votes(annotations, id, notes, as_labels)
            sources = replace(sources, votes=ballots, roles=replace(roles, annotator=None))
        images = table.text(roles.image) if roles.image else None
        probs = named_probs(probs, table, roles.label)
        sources = replace(
            sources,
            features=None if features is None else read_features(features, table),
            scheduler=scheduler,
            probs=None if probs is None else read_probs(probs, ids, id, notes, not multi_label),
            links=[read_links(source, ids, notes) for source in each(links)],
            attributes=[
                read_attributes(source, coco_names, ids, images, notes, id)
                for source in each(attributes)
            ],
            reviews=[read_reviews(source, id, notes, as_labels) for source in each(reviewed)],
        )
        embedded = embeddings.embed(
            table, roles, scheduler=scheduler, folder=self.folder, held=sources.pictures
        )
        if embedded:
            sources = replace(sources, embeddings=embedded.vectors, revision=embedded.revision)
        self.sources = checked(sources.with_codes_named(), multi_label, notes)

    def __len__(self) -> int:
        return len(self.sources.ids)

    def __repr__(self) -> str:
        return f"<labelkin.Dataset of {count(len(self), 'item')}>"

    def as_given(self, table: pd.DataFrame, label: str) -> Any:
        """A cleaned table, whose labels are in the column `label`, in the form the user gave."""
        if self._held.repack is not None and self.task == "single label":
            return self._held.repack(table, label)
        table = self.sources.items.origin.restore(table)
        index = self._held.index if self.corpus is not None else self.index
        # An index with a name was read as columns, and stays so.
        if self._held.index is None or index is None or any(index.names):
            return table
        return table.set_axis(index) if len(index) == len(table) else table

    def require_single_labels(self, what: str) -> None:
        """Refuse label sets and entities. `what` names the work that cannot be done on them."""
        if self.task != "single label":
            kind = "several labels an item" if self.task == "label sets" else "named entities"
            raise InputError(
                f"{what} cannot work on {kind}. Use labelkin audit with its default method, and "
                "review with --sheet and --reviewed."
            )

    @cached_property
    def encoding(self) -> Encoding:
        """The data as integer-coded arrays, if each item has a single label."""
        self.require_single_labels("A simulation")
        return encode(self.sources, self.notes)

    def columns(self, patterns: Sequence[str]) -> list[str]:
        """Columns by name or glob. A glob passes over the id and the label."""
        roles = self.sources.roles
        return expand(self.sources.items, patterns, "show", {str(roles.id), str(roles.label)})

    @cached_property
    def originals(self) -> Originals:
        """The content before encoding, for a user's own pipeline. It never includes the labels."""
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
