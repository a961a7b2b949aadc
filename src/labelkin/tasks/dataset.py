"""The public description of a user's data."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from labelkin.data.arguments import Arguments, each, with_embeddings
from labelkin.data.encode import Encoding
from labelkin.data.encoded import Encoded, Originals
from labelkin.data.roles import expand
from labelkin.data.sources import Sources, read_split
from labelkin.errors import InputError, log
from labelkin.io.decoding import is_path
from labelkin.io.outputs import PathLike
from labelkin.io.reading import TableLike
from labelkin.tasks import TASKS
from labelkin.tasks.single_label import SingleLabel
from labelkin.tasks.task import Task, check_label_column, check_labels
from labelkin.wording import check_choice, count

Names = str | Iterable[str] | None
# The options that say what the columns mean, and so hold for further items of the same kind.
COLUMN_OPTIONS = (
    *("id", "label", "multi_label", "text", "embed", "scheduler", "use", "image", "directed"),
    *("group", "tags", "sequence", "start", "end", "within", "position", "radius", "annotator"),
    *("opinion", "votes", "trusted", "task"),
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
        task: The kind of label: "single label", "label sets" or "entities". It is seldom needed,
            since `multi_label` asks for the second, and the format of a file shows the third.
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
        task: str | None = None,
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
        options = {name: value for name, value in locals().items() if name != "self"}
        log.info("Reading")
        given = Arguments(options)
        # These attributes are for the rest of labelkin, and not for its users.
        self.task, self.sources = _read(given)
        self.options = {name: options[name] for name in COLUMN_OPTIONS}
        self.notes, self.paths, self.folder = given.notes, given.paths, given.folder
        self.index = self.task.rows(given, self.sources)
        self.split = read_split(self.sources.items, split)
        self._held = given.held
        self.add_reviews(reviewed)
        self.sources = with_embeddings(self.sources, self.folder)

    def __len__(self) -> int:
        return len(self.sources.ids)

    def __repr__(self) -> str:
        return f"<labelkin.Dataset of {count(len(self), 'item')}>"

    def add_reviews(self, reviewed: Any, known: Iterable[str] = ()) -> None:
        """Read the verdicts in `reviewed`. They may name the items' classes, or `known` ones."""
        if files := each(reviewed):
            self.paths += [Path(one).expanduser() for one in files if is_path(one)]
            id = self.options["id"]
            self.sources = self.task.with_reviews(self.sources, files, id, list(known), self.notes)

    def as_given(self, table: pd.DataFrame, label: str) -> Any:
        """A cleaned table, whose labels are in the column `label`, in the form the user gave."""
        own = self._held.index
        if self._held.repack is not None and self.task.has_classifier:
            return self._held.repack(table, label)
        table = self.sources.items.origin.restore(table)
        if own is None or any(own.names):  # an index with a name was read as columns, and stays so
            return table
        index = self.index if self.task.is_tabular else own
        return table.set_axis(index) if len(index) == len(table) else table

    @cached_property
    def encoding(self) -> Encoding:
        """The data as arrays. They carry the content as it came, for a user's own pipeline."""
        encoding = self.task.encode(self.sources, self.notes)
        items, roles, columns = self.sources.items, self.sources.roles, encoding.content.columns
        used = [*columns.text, *columns.numbers, *columns.categories]
        withheld = {roles.id, roles.label, roles.trusted, *roles.ignore}
        allowed = [name for name in items.columns if name in used or name not in withheld]
        own = Originals(items, columns.text, columns.numbers, used, allowed, self.sources.features)
        return replace(encoding, arrays=replace(encoding.arrays, originals=own))

    def labelled(self) -> Encoded:
        """The arrays of `encoding`, unless there are too few labels to audit."""
        check_label_column(self.sources)
        check_labels(self.encoding.arrays, self.sources.items.name)
        return self.encoding.arrays

    def columns(self, patterns: Sequence[str]) -> list[str]:
        """Columns by name or glob. A glob passes over the id and the label."""
        roles = self.sources.roles
        return expand(self.sources.items, patterns, "show", {str(roles.id), str(roles.label)})


def _read(given: Arguments) -> tuple[Task, Sources]:
    """Choose the task, and have it read the input."""
    if (name := given["task"]) is not None:
        check_choice("task", name, TASKS)
        if given["multi_label"] and not TASKS[name].several:
            raise InputError(f"--multi-label does not go with --task {name!r}.")
        return TASKS[name], TASKS[name].read(given)
    for task in TASKS.values():
        if (sources := task.recognise(given)) is not None:
            return task, sources
    task = TASKS[SingleLabel.name]
    return task, task.read(given)
