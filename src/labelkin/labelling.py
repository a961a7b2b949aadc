"""A language model as the cheap labeller, of a table or in a project."""

import os
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from labelkin.auditing import audit
from labelkin.campaign.answers import Receipt
from labelkin.campaign.project import Project
from labelkin.data.arguments import each
from labelkin.data.classes import label_text
from labelkin.data.ids import id_text, item_ids, places_of
from labelkin.data.reviews import read_reviews
from labelkin.data.roles import expand, names
from labelkin.errors import InputError, Notes
from labelkin.io.outputs import PathLike
from labelkin.io.reading import TableLike, read_table
from labelkin.io.table import Table
from labelkin.models.batches import fingerprint
from labelkin.models.chat import Server
from labelkin.models.language import Answer, Item, Labeller, Task, Usage
from labelkin.tasks.dataset import Dataset
from labelkin.wording import quote

COLUMN = "model_label"
ROUND = 100  # how many items of a project are labelled, unless the user says

Names = str | Iterable[str] | None


@dataclass(frozen=True)
class Labelled:
    """What a run of `label` gave, and what it cost.

    Attributes:
        table: The items with the model's classes in `column`; for a project, the `id` and `round`
            of those that were asked. A cell is blank where the model gave no class.
        column: The name of that column.
        labelled: How many items got a class.
        abstained: How many got none from the model, by the reason.
        failed: How many requests got no reply, by the reason. The next run sends them again.
        left: How many of the chosen items are still to be asked, after a failure or at the cap.
        requests: How many requests were sent.
        tokens: How many tokens they took, as the server counts them.
        reused: How many answers were kept from an earlier run, and cost nothing.
        receipt: For a project, what it made of the answers.
        original: For a table, that table as it was read.

    Examples:
        >>> import labelkin
        >>> items = pd.DataFrame({"text": ["Great!", "Great!", "Awful."]})
        >>> server = {"model": "llama3.2", "endpoint": "http://localhost:11434/v1"}
        >>> task = {"text": "text", "classes": ["good", "bad"]}
        >>> run = labelkin.label(items, max_requests=0, **server, **task)
        >>> run.labelled, run.left, run.requests
        (0, 3, 0)
    """

    table: pd.DataFrame
    column: str
    labelled: int
    abstained: dict[str, int]
    failed: dict[str, int]
    left: int
    requests: int
    tokens: int
    reused: int
    receipt: Receipt | None = None
    original: Table | None = None

    def summary(self) -> dict[str, Any]:
        """The counts, as `--json` prints them.

        Examples:
            >>> import labelkin
            >>> server = {"model": "llama3.2", "endpoint": "http://localhost:11434/v1"}
            >>> task = {"text": "text", "classes": ["good", "bad"], "max_requests": 0}
            >>> run = labelkin.label(pd.DataFrame({"text": ["Great!"]}), **server, **task)
            >>> run.summary()["left"], run.summary()["tokens"]
            (1, 0)
        """
        whole = ("table", "receipt", "original")
        return {name: value for name, value in vars(self).items() if name not in whole}


def label(
    items: TableLike | Project,
    *,
    model: str,
    endpoint: str,
    text: Names = None,
    use: Names = None,
    classes: Iterable[str] | Mapping[str, str] | PathLike | None = None,
    instructions: str = "",
    examples: int = 0,
    top: int | None = None,
    column: str = COLUMN,
    worksheet: str | None = None,
    id: str | None = None,
    label: str | None = None,
    reviewed: TableLike | Sequence[TableLike] | None = None,
    findings: TableLike | None = None,
    max_requests: int | None = None,
    parallel: int = 8,
    timeout: float = 120,
    parameters: Mapping[str, Any] | None = None,
) -> Labelled:
    """Have a language model give each item a class. This needs the `llm` extra.

    Only the `text` and `use` columns are sent, and never an item's own label. The key is read from
    $OPENAI_API_KEY. Each answer is kept on disk as it arrives, so a second call pays only for
    what is left.

    Args:
        items: A table, or a `Project`. In a project the model answers what the strategy asks,
            under its own name, and its answers are judged like anyone's.
        model: The model's name on the server.
        endpoint: The base address of a server that speaks OpenAI's chat protocol.
        text: Columns of text to send.
        use: Other columns to send, by name or glob.
        classes: Their names, a mapping from names to definitions, or a file with the columns
            `class,definition`. By default, those of the table's labels or of the project.
        instructions: What to judge the items by, if the classes do not say it.
        examples: How many reviewed items to show with each request.
        top: Ask only about this many items: a table's top suspects, or those that a project's
            strategy chooses. For a project the default is 100.
        column: The name of the new column.
        worksheet: The sheet of a workbook that holds the items.
        id: The table's column of ids.
        label: The table's column of labels, if it has one.
        reviewed: Verdicts on the table's items, from which the examples are taken.
        findings: An audit's findings, which say what the top suspects are. Without them, `top`
            first audits the table by the columns that are sent.
        max_requests: The most requests to send. With 0, only the cost is worked out.
        parallel: How many requests to have under way at once.
        timeout: The seconds to wait for a reply before asking again.
        parameters: More fields for each request, such as `{"reasoning_effort": "low"}`. A value
            of None leaves out a field that is usually sent.

    Examples:
        >>> import labelkin
        >>> items = pd.DataFrame({"text": ["Where is my parcel?", "I was charged twice."]})
        >>> run = labelkin.label(
        ...     items,
        ...     model="llama3.2",
        ...     endpoint="http://localhost:11434/v1",
        ...     text="text",
        ...     classes={"delivery": "about a shipment", "billing": "about a payment"},
        ...     max_requests=0,  # leave this out to send the requests
        ... )
        >>> list(run.table.columns), run.left
        (['text', 'model_label'], 2)
    """
    server = Server(model, endpoint, parallel, timeout, max_requests, parameters or {})
    if examples < 0 or (top is not None and top < 1):
        raise InputError("--top must be 1 or more, and --examples 0 or more.")
    brief = _Brief(names(text), names(use), _read_classes(classes), instructions.strip(), examples)
    if not isinstance(items, Project):
        table = read_table(items, "items", [label or "label", *brief.text], Notes(), worksheet)
        choice = each(reviewed), top, findings
        run = _label_table(table, server, brief, column.strip(), id, label, *choice)
        if isinstance(items, pd.DataFrame):  # give the user's own index back
            own = items.assign(**{run.column: run.table[run.column].array})
            return replace(run, table=own)
        return run
    of_a_table = {"id": id, "label": label, "reviewed": reviewed, "findings": findings}
    for option, value in of_a_table.items():
        if value is not None:
            raise InputError(f"--{option} describes a table. A project has its own.")
    return _label_project(items, server, brief, top or ROUND)


@dataclass(frozen=True)
class _Brief:
    """What the user wants the model to be shown."""

    text: list[str]
    use: list[str]
    classes: dict[str, str]
    instructions: str
    examples: int

    def columns(self, table: Table, id_column: str | None, label_column: str | None) -> list[str]:
        """The columns to send. A glob passes over the id and the label."""
        texts = [table.require(name, "Check --text.") for name in self.text]
        others = expand(table, self.use, "use", {str(id_column), str(label_column)})
        if label_column in texts + others:
            raise InputError(
                f"{table.name}: the label column {quote(label_column)} cannot be sent, since the "
                "model would only repeat it."
            )
        if not texts + others:
            raise InputError("Name the columns to send to the model, with --text or --use.")
        return list(dict.fromkeys(texts + others))

    def task(self, known_classes: Iterable[str], verified: Iterable[tuple[Item, str]]) -> Task:
        """The task for the model. Examples are drawn from the `verified` items and classes."""
        classes = self.classes or dict.fromkeys(sorted(set(known_classes) - {""}), "")
        if len(classes) < 2:
            raise InputError("Name two classes or more, with --class NAME or --classes FILE.")
        usable = [(item, name) for item, name in verified if name in classes and any(item.values())]
        if self.examples and not usable:
            raise InputError("--examples needs reviewed items of these classes. See --reviewed.")
        return Task(classes, self.instructions, _evenly(usable, self.examples))


def _evenly(verified: list[tuple[Item, str]], number: int) -> list[tuple[Item, str]]:
    """Some of the items, taking the classes in turn.

    Within a class the order is by a hash, so it does not depend on the order of the rows.
    """
    seen, ranked = Counter[str](), []
    for item, name in sorted(verified, key=lambda pair: fingerprint(*pair)):
        seen[name] += 1
        ranked.append((seen[name], (item, name)))
    return [example for _, example in sorted(ranked, key=lambda pair: pair[0])[:number]]


def _label_table(
    table: Table,
    server: Server,
    brief: _Brief,
    column: str,
    id_column: str | None,
    label_column: str | None,
    reviewed: list[TableLike],
    top: int | None,
    findings: TableLike | None,
) -> Labelled:
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    if not column or table.find(column):
        raise InputError(f"{table.name} needs a new name for the classes. Give one with --column.")
    id_column = table.require(id_column, "Check --id.") if id_column else table.find("id")
    label_column = (
        table.require(label_column, "Check --label.") if label_column else table.find("label")
    )
    cells = _cells(table, brief.columns(table, id_column, label_column))
    ids, verdicts = item_ids(table, id_column), dict[int, str]()
    for source in reviewed:
        reviews = read_reviews(source, id_column, table.notes)
        verdicts.update(zip(places_of(reviews, ids).tolist(), reviews.frame["label"], strict=True))
    labels: Iterable[str] = (
        label_text(table, label_column) if label_column and not brief.classes else []
    )
    task = brief.task(labels, ((cells[at], name) for at, name in verdicts.items()))

    rows = list(range(len(table)))
    if top is not None or findings is not None:
        if findings is None:
            if label_column is None:
                raise InputError("--top asks about suspect labels. Name their column with --label.")
            roles: dict[str, Any] = {"id": id_column, "label": label_column, "text": brief.text}
            data = Dataset(table.frame, use=brief.use, reviewed=reviewed, **roles)
            findings = audit(data).findings
        rows = _suspects(findings, ids, id_column, top, settled=verdicts)

    answers, usage = Labeller(server, task).ask([cells[at] for at in rows])
    said = np.full(len(table), "", object)
    said[rows] = [one.label if one else "" for one in answers]
    run = _outcome(table.frame.assign(**{column: said}), column, answers, usage)
    return replace(run, original=table)


def _suspects(
    findings: TableLike,
    ids: pd.Series,
    id_column: str | None,
    top: int | None,
    settled: Container[int],
) -> list[int]:
    """The rows of the `top` likeliest errors that nobody has reviewed, or else of all the flags."""
    table, fix = read_table(findings, "findings", ["score"], Notes()), "Give an audit's --out file."
    rows = places_of(table.holding(id=id_text(table, id_column, fix)), ids)
    scores = table.numbers(table.require("score", fix))
    wanted = ~np.isnan(scores) if top else table.flags(table.require("flagged", fix))
    order = np.argsort(-scores, kind="stable")
    return [at for at in rows[order[wanted[order]]].tolist() if at not in settled][:top]


def _label_project(project: Project, server: Server, brief: _Brief, number: int) -> Labelled:
    """Items that an earlier run left unanswered come first, and the strategy chooses the rest."""
    state = project.state()
    if state.task.several or state.task.marks_words:
        raise InputError(
            f"A language model gives one class an item, and this project has {state.task.title}."
        )
    table = state.items.sources.items
    cells = _cells(table, brief.columns(table, None, None))

    def items_of(rows: pd.DataFrame) -> list[Item]:
        return [cells[at] for at in state.places(rows["id"])]

    trusted = project.export().query("status == 'trusted'") if brief.examples else state.answers[:0]
    verified = zip(items_of(trusted), trusted["label"], strict=True)
    labeller = Labeller(server, brief.task(project.classes, verified))

    batch = project.waiting(annotator=server.model)[["id", "round"]]
    # An item on which the model abstained goes on waiting, for a person.
    abstained = [one is not None and not one.label for one in labeller.known(items_of(batch))]
    batch = batch[~np.array(abstained, bool)]
    if len(batch) < number:
        fresh = project.ask(number - len(batch), annotator=server.model)
        batch = pd.concat([batch, fresh[["id", "round"]]])
    batch = batch[:number].reset_index(drop=True)

    answers, usage = labeller.ask(items_of(batch))
    batch["label"] = [one.label if one else "" for one in answers]
    given, receipt = batch[batch["label"] != ""], None
    if len(given):
        receipt = project.answer(given, annotator=server.model, model=True, classes=brief.classes)
    return replace(_outcome(batch, "label", answers, usage), receipt=receipt)


def _cells(table: Table, columns: list[str]) -> list[Item]:
    rows = zip(*map(table.text, columns), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _outcome(
    table: pd.DataFrame, column: str, answers: list[Answer | None], usage: Usage
) -> Labelled:
    abstained = Counter(one.why_not for one in answers if one and not one.label)
    left = answers.count(None)
    labelled = len(answers) - left - abstained.total()
    costs = usage.requests, usage.tokens, usage.reused
    return Labelled(table, column, labelled, dict(abstained), dict(usage.failures), left, *costs)


def _read_classes(classes: Iterable[str] | Mapping[str, str] | PathLike | None) -> dict[str, str]:
    """Each class with its definition, which may be empty."""
    pairs: Iterable[tuple[object, object]]
    if isinstance(classes, str | os.PathLike):
        table = read_table(classes, "classes", ["class", "definition"], Notes())
        fix = "A file of classes has the header class,definition."
        name = table.find("class") or table.find("label") or table.require("class", fix)
        if len(table.columns) == 1:
            pairs = ((one, "") for one in table.text(name))
        else:
            meaning = table.find("description") or table.require("definition", fix)
            pairs = zip(table.text(name), table.text(meaning), strict=True)
        if not len(table):
            raise InputError(f"{table.name} lists no classes.")
    elif isinstance(classes, Mapping):
        pairs = classes.items()
    else:
        pairs = ((one, "") for one in ([] if classes is None else classes))
    found: dict[str, str] = {}
    for one, definition in pairs:
        if not (name := str(one).strip()) or name in found:
            raise InputError(f"Each class needs a name of its own, and {quote(name)} is none.")
        found[name] = " ".join(str(definition or "").split())
    return found
