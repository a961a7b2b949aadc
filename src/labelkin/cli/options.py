"""The options that describe data, shared by every command that reads some."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import typer

if TYPE_CHECKING:
    from labelkin.tasks.dataset import Dataset

Seed = Annotated[
    int,
    typer.Option(metavar="N", min=0, max=2**32 - 1, help="The same seed gives the same output."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
Split = Annotated[
    str | None,
    typer.Option(metavar="COL", help="'train' for training items; any other value is held out."),
]

_COLUMN, _COLUMNS = (str | None, "COL"), (list[str] | None, "COL")
_FILE, _FILES = (Path | None, "FILE"), (list[Path] | None, "FILE")
# The names are the keywords of `Dataset`.
DATA_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "worksheet": (str | None, "NAME", "The sheet of a workbook that holds the items."),
    "id": (*_COLUMN, "Ids. Default: 'id', else the row's position."),
    "label": (
        *_COLUMNS,
        "Labels; blank means unlabelled. Default: 'label'. Repeat for 0/1 columns.",
    ),
    "multi_label": (bool, None, "A label cell lists classes, joined by | ; or , or as a list."),
    "task": (str | None, "NAME", "The kind of label. Default: what the file and the options show."),
    "text": (*_COLUMNS, "Free text. Repeatable."),
    "embed": (str | None, "[MODEL]", "Add embeddings of --text or --image. The model is optional."),
    "scheduler": (str | None, "ADDRESS", "A Dask cluster, for --embed or Parquet parts."),
    "use": (*_COLUMNS, "Numbers or categories to use, by name or glob. Repeatable."),
    "ignore": (*_COLUMNS, "Columns to leave alone, by name or glob. Repeatable."),
    "image": (*_COLUMN, "Paths of pictures. They are shown, and --embed makes them evidence."),
    "features": (*_FILE, ".npy or SciPy .npz, with rows in the order of the items."),
    "probs": (*_FILE, "Your model's out-of-sample probabilities: id and a column per class."),
    "links": (*_FILES, "source,target[,type][,weight]. Repeatable."),
    "directed": (bool, None, "Keep the direction of links that have no type."),
    "attributes": (*_FILES, "id,attribute[,confidence], or COCO detections. Repeatable."),
    "coco_names": (*_FILE, "The COCO file that names the images and categories of detections."),
    "group": (*_COLUMNS, "Items that share a value are kin. Repeatable."),
    "tags": (*_COLUMNS, "Cells that list attributes. Repeatable."),
    "sequence": (*_COLUMN, "Which sequence an item belongs to."),
    "start": (*_COLUMN, "Start times, numbers or dates. Links each item to the next."),
    "end": (*_COLUMN, "End times."),
    "within": (str | None, "T", "Also link items this near in time: a number, or 90s, 2h, 7D."),
    "position": (str | None, "X,Y", "Columns of coordinates."),
    "radius": (float | None, "R", "Also link items this near in space."),
    "trusted": (*_COLUMN, "True where the label is known to be right."),
    "annotator": (*_COLUMN, "Who gave the label. Rows with the same id are then votes."),
    "votes": (*_COLUMNS, "One annotator's votes, by name or glob. Repeatable."),
    "opinion": (*_COLUMNS, "Another labeller's class; a blank abstains. Repeatable."),
    "annotations": (*_FILE, "Several votes an item: id,annotator,label."),
    "reviewed": (*_FILES, "Verified labels, id,label[,random], or a filled sheet. Repeatable."),
}
_ITEMS = (
    "A table (CSV, TSV, Parquet, JSON or xlsx), a labelling tool's export, a CoNLL file, or a "
    "folder of pictures with a subfolder for each class."
)


def flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def with_default_model(words: list[str]) -> list[str]:
    """A command line in which each --embed that names no model names the default one.

    Typer has no option whose value may be left out.
    """
    followers = [*words[1:], "-"]
    return [
        "--embed=default" if word == "--embed" and follower.startswith("-") else word
        for word, follower in zip(words, followers, strict=False)
    ]


@dataclass(frozen=True)
class DataOptions:
    """The data that a command was pointed at, not yet read."""

    items: Path | None
    given: dict[str, Any]
    command: ClassVar[str] = "audit"  # that takes these words, in a suggestion of the next step

    def read(self, usual_id: str | None = None) -> "Dataset":
        """`usual_id` stands in for --id, in those of the tables that have such a column."""
        from labelkin.data.ids import UsualName
        from labelkin.tasks.dataset import Dataset

        assert self.items is not None
        usual: dict[str, Any] = {"id": UsualName(usual_id)} if usual_id else {}
        return Dataset(self.items, **usual | self.given)

    def with_split(self, split: str | None) -> "DataOptions":
        return self if split is None else DataOptions(self.items, self.given | {"split": split})

    def paths(self) -> list[Path]:
        return [word for word in self.words() if isinstance(word, Path)]

    def words(self) -> list[object]:
        """The same as words of a command line."""
        words: list[object] = [self.items]
        for name, values in self.given.items():
            for value in values if isinstance(values, list) else [values]:
                words += [flag(name)] if value is True else [flag(name), value]
        return words


def takes_more_data(command: Callable[..., None]) -> Callable[..., None]:
    """The same as `takes_data`, but ITEMS may be left out."""
    return takes_data(command, no_items=None)


def takes_data(
    command: Callable[..., None],
    no_items: Any = inspect.Parameter.empty,
    *,
    metavar: str = "ITEMS",
    about: str = _ITEMS,
    option: str | None = None,
) -> Callable[..., None]:
    """Give a command ITEMS and the data options, in the place of its parameter `data`.

    ITEMS is an argument, unless an `option` is named for it.
    """
    keyword = inspect.Parameter.KEYWORD_ONLY
    described: dict[str, Any] = {"help": about, "metavar": metavar}
    items = typer.Option(option, **described) if option else typer.Argument(**described)
    argument = Annotated[Path, items]
    added = [inspect.Parameter("items", keyword, default=no_items, annotation=argument)]
    for name, (kind, shown, text) in DATA_OPTIONS.items():
        given = typer.Option(flag(name), metavar=shown, help=text)
        default = False if kind is bool else None
        added.append(
            inspect.Parameter(name, keyword, default=default, annotation=Annotated[kind, given])
        )
    parameters = [
        parameter.replace(kind=keyword)
        for own in inspect.signature(command).parameters.values()
        for parameter in (added if own.name == "data" else [own])
    ]

    @wraps(command)
    def with_data(items: Path, **options: Any) -> None:
        values = {name: options.pop(name) for name in DATA_OPTIONS}
        given = {name: v for name, v in values.items() if v is not None and v is not False}
        command(data=DataOptions(items, given), **options)

    with_data.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_data.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_data
